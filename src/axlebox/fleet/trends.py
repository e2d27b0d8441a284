"""A wheel's history as points and fitted curves, ready to plot."""

import datetime as dt
from collections.abc import Sequence

import numpy as np

from axlebox.fleet.combine import combine_runs
from axlebox.fleet.forecast import History
from axlebox.fleet.growth import Growth
from axlebox.fleet.levels import (
    FIRST_ORDER,
    RUNOUT,
    Levels,
    PackedRun,
    limit_of,
    limits_db,
    quantity_name,
    to_mm,
)
from axlebox.fleet.results import Trend, TrendPoint
from axlebox.vehicle import Limits

_CURVE_POINTS = 40
_MOST_PAST_FAULTS = 3


def draw_trends(
    runs: Sequence[PackedRun], since_turning: Sequence[PackedRun], limits: Limits
) -> tuple[Trend, ...]:
    """Run-out, what the forecast follows, and what has been past a limit: the nearest its limit first."""
    if not runs:
        return ()
    levels = Levels.of(runs)
    watch, action = limits_db(limits, levels.level.shape[1])
    peak = np.where(levels.seen, levels.level, -np.inf).max(axis=0)
    worst = np.argsort(action - peak)[:_MOST_PAST_FAULTS]
    columns = {RUNOUT, *worst[(peak >= watch)[worst]].tolist()}
    curves = {}
    if since_turning:
        history = History(since_turning)
        for column in history.followed_columns(combine_runs(since_turning, limits).levels, limits):
            columns.add(column)
            if growth := history.growth(column):
                curves[column] = _curve(history, column, growth, action[column])
    return tuple(
        Trend(
            quantity=quantity_name(column),
            unit="mm" if column < FIRST_ORDER else "dB",
            watch=limit_of(column, limits).watch,
            action=limit_of(column, limits).action,
            points=_points(runs, levels, column),
            curve=curves.get(column, ()),
        )
        for column in sorted(columns, key=lambda column: action[column] - peak[column])
    )


def _points(runs: Sequence[PackedRun], levels: Levels, column: int) -> tuple[TrendPoint, ...]:
    parts = (part[:, column].tolist() for part in (levels.level, levels.uncertainty, levels.seen))
    return tuple(
        _point(column, run.at, level, level - uncertainty if seen else None, level + uncertainty * seen)
        for run, level, uncertainty, seen in zip(runs, *parts, strict=True)
        if level == level
    )


def _curve(history: History, column: int, growth: Growth, action_db: float) -> tuple[TrendPoint, ...]:
    """From the first run to just past the action limit, but no further ahead than the history is long."""
    past = -history.days[0]
    ahead = min(1.2 * float(np.median(growth.until(action_db))), 1.5 * past) if growth.is_evident else 0
    days = np.linspace(history.days[history.levels.seen[:, column]][0], ahead, _CURVE_POINTS)
    wear = np.where(days > 0, days, np.interp(days, history.days, history.wear))
    middle, low, high = np.minimum(np.quantile(growth.at(wear), [0.5, 0.05, 0.95], axis=1), action_db + 30)
    return tuple(
        _point(column, history.last + dt.timedelta(days=day), *values)
        for day, *values in zip(days.tolist(), middle, low, high, strict=True)
    )


def _point(column: int, at: dt.datetime, level: float, low: float | None, high: float) -> TrendPoint:
    def shown(level_db: float) -> float:
        return round(float(to_mm(level_db) if column < FIRST_ORDER else level_db), 4)

    return TrendPoint(at=at, value=shown(level), low=None if low is None else shown(low), high=shown(high))
