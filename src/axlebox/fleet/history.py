"""Reading one wheel's stored runs, and keeping its work-list entry in step with them."""

import datetime as dt
import json
from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from axlebox.diagnosis.results import WheelsetMeasurement
from axlebox.fleet.combine import POOLED_RUNS, RECENT_RUNS
from axlebox.fleet.levels import PackedRun
from axlebox.fleet.schema import measurements, recordings, turnings, wheels, wheelset_measurements
from axlebox.fleet.summary import WheelRecord, summarise
from axlebox.vehicle import Limits

TREND_RUNS = 100
"""About how many runs a trend is fitted to, so that adding one costs the same however long the history."""
TREND_DAYS = 2 * 365

Row = sa.Row[*tuple[Any, ...]]

_OF_WHEEL = sa.and_(
    measurements.c.vehicle_id == sa.bindparam("vehicle_id"),
    measurements.c.wheel == sa.bindparam("wheel"),
    measurements.c.recorded_at > sa.bindparam("since"),
)
_IS_ASSESSED = measurements.c.state != "unassessed"
# Of runs that bear one date and no time, the worst counts as the newest.
_NEWEST_FIRST = (
    sa.select(
        *(column for column in measurements.c if column.name != "outline"),
        recordings.c.odometer_km,
        recordings.c.origin,
    )
    .join(recordings)
    .where(_OF_WHEEL)
    .order_by(
        measurements.c.recorded_at.desc(),
        sa.func.coalesce(recordings.c.odometer_km, 0).desc(),
        sa.case((measurements.c.state.in_(["action", "watch"]), 0), else_=1),
        measurements.c.excess_db.desc(),
        measurements.c.lot,
    )
)
_NEWEST = _NEWEST_FIRST.limit(1)
_RECENT = _NEWEST_FIRST.where(_IS_ASSESSED).limit(RECENT_RUNS)
_SAMPLE = _NEWEST_FIRST.where(measurements.c.lot < sa.bindparam("share"))
_COUNT = sa.select(sa.func.count()).where(_OF_WHEEL)
_LAST_TURNING = sa.select(sa.func.max(turnings.c.turned_at)).where(
    turnings.c.vehicle_id == sa.bindparam("vehicle_id"), turnings.c.axle == sa.bindparam("axle")
)
_WHEELSET = (
    sa.select(wheelset_measurements.c.details)
    .where(
        wheelset_measurements.c.vehicle_id == sa.bindparam("vehicle_id"),
        wheelset_measurements.c.axle == sa.bindparam("axle"),
        wheelset_measurements.c.recorded_at > sa.bindparam("since"),
        wheelset_measurements.c.difference_mm.is_not(None),
    )
    .order_by(wheelset_measurements.c.recorded_at.desc(), wheelset_measurements.c.difference_mm)
    .limit(POOLED_RUNS)
)


def axle_of(wheel: str) -> int:
    """The number in a name such as ``12L``, or 0 for a sensor that has no place on the vehicle."""
    return int(wheel[:-1]) if wheel[:-1].isdecimal() and wheel[-1] in "LR" else 0


def unpack(row: Row) -> PackedRun:
    return PackedRun(row.recorded_at, row.odometer_km, json.loads(row.details), row.orders)


def sample_runs(
    connection: sa.Connection, vehicle_id: str, wheel: str, since: dt.datetime | None, most: int
) -> tuple[list[Row], int]:
    """The runs after `since`, oldest first, and their number.

    Of more than `most`, the newest assessed ones are all there, with an even sample of the others.
    """
    key = {"vehicle_id": vehicle_id, "wheel": wheel, "since": since or dt.datetime.min}
    count = connection.execute(_COUNT, key).scalar_one()
    rows = list(connection.execute(_SAMPLE, key | {"share": most / max(count, 1)}))
    if count > most:
        newest = [*connection.execute(_NEWEST, key), *connection.execute(_RECENT, key)]
        once = {row.recording_id: row for row in newest + rows}
        rows = sorted(once.values(), key=lambda row: row.recorded_at, reverse=True)
    return rows[::-1], count


def assessed_runs(rows: Sequence[Row]) -> list[PackedRun]:
    assessed = [row for row in rows if row.state != "unassessed"]
    older, recent = assessed[:-RECENT_RUNS], assessed[-RECENT_RUNS:]
    older = [row for row in older if (recent[-1].recorded_at - row.recorded_at).days <= TREND_DAYS]
    return [unpack(row) for row in older + recent]


def refresh(connection: sa.Connection, vehicle_id: str, names: Iterable[str], limits: Limits) -> None:
    """Rewrite these wheels' entries. One with neither runs nor a turning leaves the list."""
    names, entries = list(names), []
    for wheel in names:
        record = _load(connection, vehicle_id, wheel)
        if record.runs or record.turned_at:
            item, rank = summarise(record, limits)
            columns = item.model_dump(include={"vehicle_id", "wheel", "state", "severe"})
            columns["assessed_at"] = max((run.added_on or run.at for run in record.assessed), default=None)
            columns |= {"rank": rank, "due_on": item.due.date if item.due else None}
            entries.append(columns | {"item": item.model_dump_json(exclude_defaults=True)})
    connection.execute(wheels.delete().where(wheels.c.vehicle_id == vehicle_id, wheels.c.wheel.in_(names)))
    if entries:
        connection.execute(wheels.insert(), entries)


def wheel_names(connection: sa.Connection, vehicle_id: str) -> list[str]:
    return list(connection.scalars(sa.select(wheels.c.wheel).where(wheels.c.vehicle_id == vehicle_id)))


def _load(connection: sa.Connection, vehicle_id: str, wheel: str) -> WheelRecord:
    axle = {"vehicle_id": vehicle_id, "axle": axle_of(wheel)}
    turned_at = connection.scalar(_LAST_TURNING, axle)
    rows, count = sample_runs(connection, vehicle_id, wheel, turned_at, TREND_RUNS)
    differences = connection.scalars(_WHEELSET, axle | {"since": turned_at or dt.datetime.min}).all()
    origins = {row.origin for row in rows}
    return WheelRecord(
        vehicle_id=vehicle_id,
        wheel=wheel,
        turned_at=turned_at,
        runs=count,
        assessed=assessed_runs(rows),
        failed=unpack(rows[-1]) if rows and rows[-1].state == "unassessed" else None,
        wheelset=[WheelsetMeasurement.model_validate_json(text) for text in reversed(differences)],
        origin="simulated" if "simulated" in origins else next(iter(origins), None),
    )
