"""A wheel's entry on the work list, from its runs since the last turning."""

import datetime as dt
from collections.abc import Sequence
from typing import Any, NamedTuple

from axlebox.diagnosis.faults import FLAT, POLYGON, RUNOUT
from axlebox.diagnosis.faults.kind import Size
from axlebox.diagnosis.faults.polygon import dominant_order
from axlebox.diagnosis.results import PATIENCE_S, WORST_FIRST, WheelsetMeasurement
from axlebox.diagnosis.verdict import Verdict, WheelSizes
from axlebox.fleet.prognosis.combining import Combined, combine_runs, with_wheelset
from axlebox.fleet.prognosis.forecast import HORIZON_DAYS, SHORTEST_HISTORY_DAYS, Forecaster
from axlebox.fleet.prognosis.growth import FEWEST_POINTS
from axlebox.fleet.prognosis.packed_run import PackedRun
from axlebox.fleet.results import Forecast, WorkItem
from axlebox.recording import Origin
from axlebox.vehicle import Limits

PARKED_PATIENCE = dt.timedelta(days=4)
"""How long an all-clear outlives standstill: a long weekend. Beyond it, the speed signal may have failed."""

_NOMINAL_DB_A_DAY = 0.03
"""Ranks a wheel that has no forecast among those that have."""
_LAST_RANK = 1e9
_TOO_SHORT = (
    f"The history is too short for a forecast: it takes readings on {FEWEST_POINTS} days, "
    f"spread over at least {SHORTEST_HISTORY_DAYS}."
)
_NO_GROWTH = (
    "No forecast: growth does not stand out from the scatter, "
    f"or would take over {HORIZON_DAYS // 365} years to reach an action limit."
)


class WheelRecord(NamedTuple):
    """What is known since `turned_at`. Sequences come oldest first, and `runs` counts them all.

    `unassessed` holds runs that are no older than the last of `assessed`.
    """

    vehicle_id: str
    wheel: str
    runs: int
    assessed: Sequence[PackedRun]
    unassessed: Sequence[PackedRun] = ()
    wheelset: Sequence[WheelsetMeasurement] = ()
    turned_at: dt.datetime | None = None
    origin: Origin | None = None


def make_entry(record: WheelRecord, limits: Limits) -> tuple[WorkItem, float]:
    """The entry, and its rank among wheels of the same state: the lowest needs the lathe first."""
    if record.assessed:
        runs, combined = _combine(record.assessed, limits)
        verdict = _with_unassessed(combined.verdict, record, limits)
        fields, rank = _outlook(runs, combined, limits)
        fields |= _columns(combined.sizes, limits) | {"severe": combined.severe, "assessed_at": runs[-1].at}
    else:
        verdict = Verdict("unassessed", (_why_unknown(record, limits),))
        fields, rank = {"outlook": "No forecast without an assessed run."}, _LAST_RANK
    item = WorkItem(
        vehicle_id=record.vehicle_id,
        wheel=record.wheel,
        measurements=record.runs,
        turned_at=record.turned_at,
        origin=record.origin,
        **with_wheelset(verdict, record.wheelset, limits)._asdict(),
        **fields,
    )
    return item, rank


def last_assessed(runs: Sequence[PackedRun]) -> dt.datetime | None:
    return max((run.made_by for run in runs), default=None)


def _combine(runs: Sequence[PackedRun], limits: Limits) -> tuple[Sequence[PackedRun], Combined]:
    """Runs dated in the future may not be the newest. So they can show a fault, but not clear one."""
    rightly_dated = [run for run in runs if not run.is_misdated]
    choices = [runs, rightly_dated] if 0 < len(rightly_dated) < len(runs) else [runs]
    combined = [(chosen, combine_runs(chosen, limits)) for chosen in choices]
    return min(combined, key=lambda choice: WORST_FIRST.index(choice[1].verdict.state))


def _with_unassessed(verdict: Verdict, record: WheelRecord, limits: Limits) -> Verdict:
    """A run that cannot be assessed may hide a new fault, as when that makes the sensor clip."""
    if not record.unassessed:
        return verdict
    last = max(run.made_by for run in record.assessed)
    blind = _blind_runs(record, last)
    run = (blind or record.unassessed)[-1]
    reason = f"A run of {run.at:%Y-%m-%d} could not be assessed: {run.judge(limits).reasons[0]}"
    if blind and verdict.state == "ok":
        return verdict.raised("unassessed", reason).noting(f"It was inside the limits on {last:%Y-%m-%d}.")
    return verdict.noting(reason)


def _blind_runs(record: WheelRecord, last: dt.datetime) -> list[PackedRun]:
    """The unassessed runs that an all-clear made at `last` does not outlive."""
    running = [run for run in record.unassessed if not run.stood_still]
    later = [run for run in running if run.at > last]
    # Samples that are sent faster than they were recorded bear dates closer than their length.
    if (
        later
        and max((later[-1].at - last).total_seconds(), sum(run.duration_s for run in later)) > PATIENCE_S
    ):
        return later
    # Nothing tells which is the newest of runs that bear one date and no time, so there most of them decide.
    if len(running) - len(later) >= sum(run.made_by == last for run in record.assessed):
        return running
    return [run for run in record.unassessed if run.at - last > PARKED_PATIENCE]


def _why_unknown(record: WheelRecord, limits: Limits) -> str:
    if not record.unassessed:
        return f"Nothing has been recorded since the turning on {record.turned_at:%Y-%m-%d}."
    run = record.unassessed[-1]
    return f"No run could be assessed. The newest, on {run.at:%Y-%m-%d}: {run.judge(limits).reasons[0]}"


def _outlook(runs: Sequence[PackedRun], combined: Combined, limits: Limits) -> tuple[dict[str, Any], float]:
    """The entry's fields that look ahead, and its rank."""
    forecasts, too_short = Forecaster(runs, combined.each).forecast(combined.now, limits)
    if combined.verdict.state == "action":
        return {"forecasts": forecasts, "outlook": "Past an action limit now."}, -combined.excess_db
    if due := next((forecast for forecast in forecasts if forecast.limit == "action"), None):
        return {"forecasts": forecasts, "due": due, "outlook": _in_words(due)}, due.date.toordinal()
    rank = runs[-1].at.toordinal() - combined.excess_db / _NOMINAL_DB_A_DAY
    return {"forecasts": forecasts, "outlook": _TOO_SHORT if too_short else _NO_GROWTH}, rank


def _in_words(due: Forecast) -> str:
    early, late = due.date_interval
    interval = f"{early} to {late}" if late else f"{early} or later"
    distance = "" if due.distance_km is None else f", {due.distance_km:,.0f} km after the last run"
    return (
        f"{due.quantity.capitalize()} reaches its action limit about {due.date} (90%: {interval}){distance}."
    )


def _columns(sizes: WheelSizes, limits: Limits) -> dict[str, Any]:
    """The sizes that have a column of their own on the work list. Any other shows in the reasons."""

    def shown(size: Size | None, digits: int) -> float | None:
        return round(size.value, digits) if size and size.low is not None else None

    order = dominant_order(sizes[POLYGON], limits)
    return {
        "runout_mm": shown(sizes[RUNOUT][0], 3),
        "dominant_order": order,
        "dominant_level_db": order and shown(sizes[POLYGON][order - 1], 1),
        "flat_mm": shown(sizes[FLAT][0], 0),
    }
