"""Reading one wheel's stored runs, at a cost that does not grow with its history."""

import datetime as dt
from collections.abc import Sequence

import sqlalchemy as sa

from axlebox.diagnosis.results import WheelsetMeasurement
from axlebox.fleet.prognosis.entry import PARKED_PATIENCE, WheelRecord, last_assessed
from axlebox.fleet.prognosis.packed_run import PackedRun
from axlebox.fleet.prognosis.pooling import POOLED_RUNS, RECENT_RUNS
from axlebox.fleet.storage.database import Row
from axlebox.fleet.storage.schema import measurements, recordings, turnings, wheelset_measurements
from axlebox.places import axle_of

TREND_RUNS = 100
"""About how many runs a trend is fitted to."""
TREND_DAYS = 2 * 365

RUNS = sa.select(measurements, recordings.c.odometer_km, recordings.c.duration_s, recordings.c.origin).join(
    recordings
)
"""The rows that `packed_run` takes."""

_OF_WHEEL = sa.and_(
    measurements.c.vehicle_id == sa.bindparam("vehicle_id"),
    measurements.c.wheel == sa.bindparam("wheel"),
    measurements.c.recorded_at > sa.bindparam("since"),
)
_IS_ASSESSED = measurements.c.state != "unassessed"
# Of runs that bear one date and no time, the worst counts as the newest.
_NEWEST_FIRST = RUNS.where(_OF_WHEEL).order_by(
    measurements.c.recorded_at.desc(),
    sa.func.coalesce(recordings.c.odometer_km, 0).desc(),
    sa.case((measurements.c.state.in_(["action", "watch"]), 0), else_=1),
    measurements.c.excess_db.desc(),
    measurements.c.lot,
)
_NEWEST = _NEWEST_FIRST.limit(1)
_RECENT = _NEWEST_FIRST.where(_IS_ASSESSED).limit(RECENT_RUNS)
_SAMPLE = _NEWEST_FIRST.where(measurements.c.lot < sa.bindparam("share"))
_UNASSESSED_WHILE_RUNNING = _NEWEST_FIRST.where(
    ~_IS_ASSESSED,
    measurements.c.recorded_at.between(sa.bindparam("first"), sa.bindparam("last")),
    ~measurements.c.details.contains('"stood_still": true'),
).limit(TREND_RUNS)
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


def load_record(connection: sa.Connection, vehicle_id: str, wheel: str) -> WheelRecord:
    """What a wheel's entry on the work list rests on."""
    axle = {"vehicle_id": vehicle_id, "axle": axle_of(wheel)}
    turned_at = connection.scalar(_LAST_TURNING, axle)
    since = {"since": turned_at or dt.datetime.min}
    rows, count = sample_runs(connection, vehicle_id, wheel, turned_at, TREND_RUNS)
    assessed = assessed_runs(rows)
    last = last_assessed(assessed) or dt.datetime.min
    unassessed = [row for row in rows if row.state == "unassessed" and row.recorded_at >= last]
    if assessed and count > TREND_RUNS:
        # The sample may have missed the runs that matter among many of a parked vehicle.
        key = {"vehicle_id": vehicle_id, "wheel": wheel, "first": last, "last": last + PARKED_PATIENCE}
        unassessed = oldest_first(
            unassessed, connection.execute(_UNASSESSED_WHILE_RUNNING, key | since).all()[::-1]
        )
    differences = connection.scalars(_WHEELSET, axle | since).all()
    origins = {row.origin for row in rows}
    return WheelRecord(
        vehicle_id=vehicle_id,
        wheel=wheel,
        runs=count,
        assessed=assessed,
        unassessed=[packed_run(row) for row in unassessed],
        wheelset=[WheelsetMeasurement.model_validate_json(text) for text in reversed(differences)],
        turned_at=turned_at,
        origin="simulated" if "simulated" in origins else next(iter(origins), None),
    )


def sample_runs(
    connection: sa.Connection, vehicle_id: str, wheel: str, since: dt.datetime | None, most: int
) -> tuple[list[Row], int]:
    """The runs after `since`, oldest first, and their number.

    Of more than `most`, the newest assessed ones are all there, with an even sample of the others.
    """
    key = {"vehicle_id": vehicle_id, "wheel": wheel, "since": since or dt.datetime.min}
    count = connection.execute(_COUNT, key).scalar_one()
    rows = list(connection.execute(_SAMPLE, key | {"share": most / max(count, 1)}))[::-1]
    if count > most:
        newest = (connection.execute(query, key).all()[::-1] for query in (_RECENT, _NEWEST))
        rows = oldest_first(rows, *newest)
    return rows, count


def oldest_first(*samples: Sequence[Row]) -> list[Row]:
    """The runs of several samples, each once. Of those with one date, a later sample's come last."""
    once = {row.recording_id: row for sample in reversed(samples) for row in reversed(sample)}
    return sorted(once.values(), key=lambda row: row.recorded_at, reverse=True)[::-1]


def assessed_runs(rows: Sequence[Row]) -> list[PackedRun]:
    """Those that a trend is fitted to."""
    assessed = [packed_run(row) for row in rows if row.state != "unassessed"]
    older, recent = assessed[:-RECENT_RUNS], assessed[-RECENT_RUNS:]
    return [run for run in older if (recent[-1].at - run.at).days <= TREND_DAYS] + recent


def packed_run(row: Row) -> PackedRun:
    return PackedRun(row.details, row.orders, row.outline, row.recorded_at, row.odometer_km, row.duration_s)
