"""A wheel's entry on the work list, from its history since the last turning."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

from axlebox.diagnosis.results import WORST_FIRST, State, WheelsetMeasurement
from axlebox.diagnosis.verdict import judge_wheelset
from axlebox.fleet.combine import Combined, combine_runs
from axlebox.fleet.forecast import HORIZON_DAYS, SHORTEST_HISTORY_DAYS, History
from axlebox.fleet.growth import FEWEST_POINTS
from axlebox.fleet.levels import PackedRun
from axlebox.fleet.results import Forecast, WorkItem
from axlebox.recording import Origin
from axlebox.vehicle import Limits

_NOMINAL_DB_A_DAY = 0.03
"""Ranks a wheel that has no forecast among those that have."""
_LAST = 1e9


class WheelRecord(NamedTuple):
    """What is known since `turned_at`. Sequences come oldest first, and `runs` counts them all.

    `failed` is the newest run if it could not be assessed.
    """

    vehicle_id: str
    wheel: str
    turned_at: dt.datetime | None
    runs: int
    assessed: Sequence[PackedRun]
    failed: PackedRun | None
    wheelset: Sequence[WheelsetMeasurement]
    origin: Origin | None


def summarise(record: WheelRecord, limits: Limits) -> tuple[WorkItem, float]:
    """The entry, and its rank among wheels of the same state: the lowest needs the lathe first."""
    item = WorkItem(
        vehicle_id=record.vehicle_id,
        wheel=record.wheel,
        state="unassessed",
        reasons=(),
        measurements=record.runs,
        turned_at=record.turned_at,
        origin=record.origin,
        outlook="No forecast without an assessed run.",
    )
    rank = _LAST
    if record.assessed:
        item, rank = _with_runs(item, record.assessed, limits)
    reasons = item.reasons
    if record.failed:
        which = "The newest run" if record.assessed else "No run could be assessed. The newest"
        reasons += (f"{which}, on {record.failed.at:%Y-%m-%d}: {record.failed.judge(limits).reasons[0]}",)
    elif not record.runs and record.turned_at:
        reasons = (f"Nothing has been recorded since the turning on {record.turned_at:%Y-%m-%d}.",)
    state, reasons = with_wheelset(item.state, reasons, record.wheelset, limits)
    return item.model_copy(update={"state": state, "reasons": reasons}), rank


def with_wheelset(
    state: State, reasons: tuple[str, ...], estimates: Sequence[WheelsetMeasurement], limits: Limits
) -> tuple[State, tuple[str, ...]]:
    """Raise a wheel to `watch` if at least half the estimates of its axle's diameter difference ask it."""
    judged = [judge_wheelset(estimate, limits) for estimate in estimates]
    findings = [wheelset.reasons[0] for wheelset in judged if wheelset.state == "watch"]
    if not findings or 2 * len(findings) < len(judged):
        return state, reasons
    if state in ("action", "watch"):
        return state, (*reasons, findings[-1])
    # The first reason of an `ok` wheel is its all-clear.
    return "watch", (findings[-1], *reasons[state == "ok" :])


def _combine(runs: Sequence[PackedRun], limits: Limits) -> tuple[Sequence[PackedRun], Combined]:
    """Runs dated in the future may not be the newest. So they can show a fault, but not clear one."""
    rightly_dated = [run for run in runs if not run.added_on]
    choices = [runs, rightly_dated] if 0 < len(rightly_dated) < len(runs) else [runs]
    verdicts = [(chosen, combine_runs(chosen, limits)) for chosen in choices]
    return min(verdicts, key=lambda verdict: WORST_FIRST.index(verdict[1].wheel.state))


def _with_runs(item: WorkItem, runs: Sequence[PackedRun], limits: Limits) -> tuple[WorkItem, float]:
    runs, (wheel, levels, severe, excess_db) = _combine(runs, limits)
    forecasts, too_short = History(runs).forecast(levels, limits)
    due = next((forecast for forecast in forecasts if forecast.limit == "action"), None)
    if wheel.state == "action":
        rank, due, outlook = -excess_db, None, "Past an action limit now."
    elif due:
        rank, outlook = due.date.toordinal(), _in_words(due)
    else:
        rank = runs[-1].at.toordinal() - excess_db / _NOMINAL_DB_A_DAY
        outlook = (
            "No forecast: growth does not stand out from the scatter, "
            f"or would take over {HORIZON_DAYS // 365} years to reach an action limit."
        )
        if too_short:
            outlook = (
                f"The history is too short for a forecast: it takes readings on {FEWEST_POINTS} days, "
                f"spread over at least {SHORTEST_HISTORY_DAYS}."
            )
    dominant = next((order for order in wheel.orders if order.order == wheel.dominant_order), None)
    found = {
        "state": wheel.state,
        "reasons": wheel.reasons,
        "severe": severe,
        "assessed_at": runs[-1].at,
        "runout_mm": _rounded(wheel.runout_mm, 3),
        "dominant_order": wheel.dominant_order,
        "dominant_level_db": _rounded(dominant.level_db if dominant else None, 1),
        "flat_mm": _rounded(max((flat.length_mm for flat in wheel.flats), default=None), 0),
        "forecasts": forecasts,
        "due": due,
        "outlook": outlook,
    }
    return item.model_copy(update=found), rank


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def _in_words(due: Forecast) -> str:
    early, late = due.date_interval
    interval = f"{early} to {late}" if late else f"{early} or later"
    distance = "" if due.distance_km is None else f", {due.distance_km:,.0f} km after the last run"
    return (
        f"{due.quantity.capitalize()} reaches its action limit about {due.date} (90%: {interval}){distance}."
    )
