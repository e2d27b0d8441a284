"""A wheel's latest runs, combined into one verdict."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from axlebox.arrays import Bools, Floats
from axlebox.diagnosis.results import WORST_FIRST, Z90, Flat, Order, State, Wheel, WheelMeasurement
from axlebox.diagnosis.verdict import judge_wheel
from axlebox.fleet.levels import (
    FIRST_ORDER,
    FLAT,
    RUNOUT,
    Levels,
    PackedRun,
    days_before_last,
    limits_db,
    order_of,
    to_mm,
)
from axlebox.vehicle import Limits

POOLED_RUNS = 5
"""The runs that set the level."""
RECENT_RUNS = 9
"""The runs that set the slope along which those are carried forward."""
SCATTER_DB = 1.0
"""Typical standard deviation between runs, beyond what each states: other track, speed and load."""

_AGEING_DAYS = 60
_OLD_WEIGHT = 0.6
"""Over a half, so that age alone never lets one run outvote two."""
_AGREEMENT = 2.5
_SURE_MARGIN_DB = 1.5


class Combined(NamedTuple):
    """`levels` has one row. `excess_db` is how far the worst finding stands above its action limit."""

    wheel: Wheel
    levels: Levels
    severe: bool
    excess_db: float


def combine_runs(runs: Sequence[PackedRun], limits: Limits) -> Combined:
    """Judge a wheel by its assessed runs, given oldest first.

    The last five are carried along their trend to the newest one's date, weighted by uncertainty and age,
    and averaged without those far from the weighted median. `_held_findings` keeps that from hiding a fault.
    """
    recent = runs[-RECENT_RUNS:]
    levels = _pool(Levels.of(recent), days_before_last(recent))
    if len(runs) == 1:
        wheel = runs[0].judge(limits)
    else:
        faulty = [run.opinion for run in runs[-3:] if run.opinion and run.opinion.is_fault]
        opinion = faulty[-1] if 2 * len(faulty) >= len(runs[-3:]) else None
        wheel = judge_wheel(_as_measurement(levels, runs), limits, opinion)
    excess_db = float(levels.excess_db(limits)[0])

    each = Levels.of(runs)
    state, index, advice = min(_held_findings(each, limits), key=lambda held: WORST_FIRST.index(held[0]))
    if WORST_FIRST.index(state) < WORST_FIRST.index(wheel.state):
        alone = runs[index].judge(limits)
        reasons = [f"On {runs[index].at:%Y-%m-%d}: {alone.reasons[0]}", *alone.reasons[1:], advice]
        if wheel.state == "watch":
            reasons.append(f"Over the latest runs: {wheel.reasons[0]}")
        wheel = alone.model_copy(update={"state": state, "reasons": tuple(reasons)})
        excess_db = max(excess_db, float(each.excess_db(limits)[index]))
    elif wheel.state == "ok" and (alone := runs[-1].judge(limits)).state == "watch":
        note = f"Earlier runs outweigh the newest, which alone says: {alone.reasons[0]}"
        wheel = wheel.model_copy(update={"reasons": (*wheel.reasons, note)})
    return Combined(wheel, levels, (state, index) == ("action", -1), excess_db)


def _sure_findings(each: Levels, limits: Limits) -> tuple[Bools, Bools]:
    """What is past its watch and its action limit by more than uncertainty and scatter could explain."""
    watch, action = limits_db(limits, each.level.shape[1])
    margin = np.hypot(each.uncertainty, _SURE_MARGIN_DB)
    # Scatter makes no flats: one that shows is there.
    margin[:, FLAT], watch[FLAT] = 0, -np.inf
    least = np.where(each.seen, each.level - margin, np.nan)
    return least >= watch, least >= action


def _held_findings(each: Levels, limits: Limits) -> Iterator[tuple[State, int, str]]:
    """The states that single runs ask for, whatever the others say: (state, run, advice)."""
    past_watch, past_action = _sure_findings(each, limits)
    watch, action = np.any([past_watch, past_action], axis=2)
    newest = "Earlier runs showed less, but this is the newest: gauge the wheel or record again."
    is_suspect = watch[-1] or each.excess_db(limits)[-1] >= 0
    yield "action" if action[-1] else "watch" if is_suspect else "ok", -1, newest
    doubt = "The newest run shows less, but one run does not clear it."
    if action[-3:-1].sum() == 2:
        yield "action", -2, doubt
    if watch[-2:-1].any():
        yield "watch", -2, doubt
    # A run lists a high order only where it is large. One that does not may have been unable to see it.
    unseen = np.isnan(each.level[-POOLED_RUNS:]).all(axis=0) & (past_watch.sum(axis=0) >= 2)
    for index in np.flatnonzero(past_watch[:, unseen].any(axis=1))[-1:].tolist():
        yield "watch", index, "Later runs do not show this, but may have been unable to: gauge the wheel."


def _pool(each: Levels, days: Floats) -> Levels:
    estimates = np.where(each.seen, each.level, np.nan)
    slope = np.fmax(robust_slope(days, estimates), 0)
    recent = slice(-POOLED_RUNS, None)
    level, seen, age = each.level[recent], each.seen[recent], -days[recent, None]
    # A trend may carry an old run forward, but never past anything measured.
    carried = np.where(seen, np.fmin(level + slope * age, np.fmax.reduce(estimates[recent])), level)
    variance = (each.uncertainty[recent] * seen / Z90) ** 2 + SCATTER_DB**2
    freshness = _OLD_WEIGHT + (1 - _OLD_WEIGHT) * np.exp(-age / _AGEING_DAYS)
    weight = np.where(np.isnan(level), 0, freshness / variance)

    # An upper bound has a say only where it contradicts the estimates: a noisy run outvotes nothing.
    estimated = weighted_median(carried, weight * seen)
    is_low = ~seen & ~(level >= estimated)
    weight *= seen | is_low
    centre = weighted_median(carried, weight)
    is_seen = (weight * seen).sum(axis=0) >= (weight * is_low).sum(axis=0)
    is_seen &= seen.any(axis=0)
    centre = np.where(is_seen, estimated, np.fmin(centre, np.fmax.reduce(np.where(is_low, level, np.nan))))

    weight *= seen & (np.abs(carried - centre) <= _AGREEMENT * np.sqrt(variance))
    total = np.where(is_seen, weight.sum(axis=0), 1)
    mean = np.nansum(weight * carried, axis=0) / total
    # Runs share errors such as the track model's, so many are no surer than the best of them.
    uncertainty = np.where(weight > 0, each.uncertainty[recent], np.inf).min(axis=0)
    return Levels(
        np.where(is_seen, mean, centre)[None], np.where(is_seen, uncertainty, 0)[None], is_seen[None]
    )


def weighted_median(values: Floats, weight: Floats) -> Floats:
    """Along the first axis; the higher value on a tie, and NaN where nothing has weight."""
    ranks = np.argsort(np.where(weight > 0, values, np.inf), axis=0)
    running = np.take_along_axis(weight, ranks, axis=0).cumsum(axis=0)
    middle = np.take_along_axis(ranks, (running > running[-1] / 2 * (1 + 1e-9)).argmax(axis=0)[None], axis=0)
    return np.where(running[-1] > 0, np.take_along_axis(values, middle, axis=0)[0], np.nan)


def robust_slope(x: Floats, values: Floats) -> Floats:
    """Siegel's repeated-median slope of each column of (n, columns), or 0 from fewer than three points.

    Points less than half a unit of `x` apart give no slope. Ties go to the lower slope.
    """
    step = x[:, None] - x
    step = np.where(np.abs(step) < 0.5, np.nan, step)
    slope = _low_median(_low_median((values[:, None] - values) / step[..., None]))
    return np.where(np.isfinite(values).sum(axis=0) >= 3, np.nan_to_num(slope), 0)


def _low_median(values: Floats) -> Floats:
    middle = np.maximum(np.isfinite(values).sum(axis=0, keepdims=True) - 1, 0) // 2
    return np.take_along_axis(np.sort(values, axis=0), middle, axis=0)[0]


def _as_measurement(levels: Levels, runs: Sequence[PackedRun]) -> WheelMeasurement:
    """The newest run, with the pooled values in the place of its own."""
    level, uncertainty, seen = (part[0].tolist() for part in (levels.level, levels.uncertainty, levels.seen))
    orders = [
        Order(order=order_of(column))
        if level[column] != level[column]
        else Order(
            order=order_of(column),
            amplitude_mm=to_mm(level[column]) * 2**0.5 / 1000,
            level_db=round(level[column], 6),
            uncertainty_db=uncertainty[column],
            significant=seen[column],
        )
        for column in range(FIRST_ORDER, len(level))
    ]
    flats = []
    if seen[FLAT]:
        newest = next(run.details["flats"] for run in reversed(runs) if "flats" in run.details)
        *others, longest = sorted((Flat(**flat) for flat in newest), key=lambda flat: flat.length_mm)
        length_mm = round(to_mm(level[FLAT]), 6)
        flats = [Flat(length_mm=length_mm, angle_deg=longest.angle_deg)]
        flats += [flat for flat in others if flat.length_mm <= length_mm]
    runout, spread = round(to_mm(level[RUNOUT]), 6), to_mm(uncertainty[RUNOUT]) - 1
    pooled: dict[str, Any] = {"orders": orders, "flats": flats, "runout_mm": None, "runout_interval_mm": None}
    if seen[RUNOUT]:
        pooled["runout_mm"] = runout
        pooled["runout_interval_mm"] = max(runout * (1 - spread), 0), runout * (1 + spread)
    if not seen[FLAT] and np.isfinite(level[FLAT]):
        pooled["smallest_flat_mm"] = round(to_mm(level[FLAT]), 6)
    return WheelMeasurement.model_validate(runs[-1].details | pooled)
