"""A wheel's entry on the work list, from its history since the last turning."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

from axlebox.diagnosis.results import WheelsetMeasurement
from axlebox.diagnosis.verdict import judge_wheelset
from axlebox.fleet.combine import combine_runs
from axlebox.fleet.forecast import HORIZON_DAYS, SHORTEST_HISTORY_DAYS, History
from axlebox.fleet.growth import FEWEST_POINTS
from axlebox.fleet.levels import PackedRun
from axlebox.fleet.results import Forecast, WorkItem
from axlebox.recording import Origin
from axlebox.vehicle import Limits

_NOMINAL_DB_A_DAY = 0.03
"""Ranks a wheel that has no forecast among those that have."""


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
    rank = 0.0
    if record.assessed:
        item, rank = _with_runs(item, record.assessed, limits)
    state, reasons = item.state, item.reasons
    if record.failed:
        which = "The newest run" if record.assessed else "No run could be assessed. The newest"
        reasons += (f"{which}, on {record.failed.at:%Y-%m-%d}: {record.failed.judge(limits).reasons[0]}",)
    elif not record.runs and record.turned_at:
        reasons = (f"Nothing has been recorded since the turning on {record.turned_at:%Y-%m-%d}.",)
    if finding := wheelset_finding(record.wheelset, limits):
        reasons = (finding, *(() if state == "ok" else reasons)) if state != "action" else (*reasons, finding)
        state = "action" if state == "action" else "watch"
    return item.model_copy(update={"state": state, "reasons": reasons}), rank


def wheelset_finding(measurements: Sequence[WheelsetMeasurement], limits: Limits) -> str | None:
    """Why to gauge the wheelset, if at least half of these estimates of its diameter difference say so."""
    judged = [judge_wheelset(measurement, limits) for measurement in measurements]
    reasons = [wheelset.reasons[0] for wheelset in judged if wheelset.state == "watch"]
    return reasons[-1] if reasons and 2 * len(reasons) >= len(judged) else None


def _with_runs(item: WorkItem, runs: Sequence[PackedRun], limits: Limits) -> tuple[WorkItem, float]:
    wheel, levels, severe, excess_db = combine_runs(runs, limits)
    forecasts = History(runs).forecast(levels, limits)
    due = next((forecast for forecast in forecasts or () if forecast.limit == "action"), None)
    if wheel.state == "action":
        rank, due, outlook = -excess_db, None, "Past an action limit now."
    elif due:
        rank, outlook = due.date.toordinal(), _in_words(due)
    else:
        rank = runs[-1].at.toordinal() - excess_db / _NOMINAL_DB_A_DAY
        outlook = f"No growth shows that would reach an action limit within {HORIZON_DAYS // 365} years."
        if forecasts is None:
            outlook = (
                f"The history is too short for a forecast: it takes runs on {FEWEST_POINTS} days, "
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
        "forecasts": forecasts or (),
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
