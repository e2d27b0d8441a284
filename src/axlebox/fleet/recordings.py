"""Diagnoses into rows, and back."""

import datetime as dt
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sa

from axlebox.diagnosis.results import Diagnosis, WheelsetMeasurement
from axlebox.diagnosis.verdict import judge_wheelset
from axlebox.errors import InputError
from axlebox.fleet.entries import NotFoundError, is_future
from axlebox.fleet.history import Row, axle_of
from axlebox.fleet.jobs import hash_file
from axlebox.fleet.levels import Levels, PackedRun
from axlebox.fleet.results import StoredRecording
from axlebox.fleet.schema import measurements, recordings, settings, wheelset_measurements
from axlebox.fleet.vehicles import KnownVehicle, upsert
from axlebox.vehicle import Limits, Vehicle

if TYPE_CHECKING:
    from axlebox.io import Setup

_OUTLINE = np.dtype("<f2")
_REJUDGED_AT_ONCE = 200


@dataclass(frozen=True)
class Source:
    """What identifies a recording, and how it was read."""

    vehicle_id: str
    sha256: str
    setup: "Setup | None"
    models: Sequence[str | Path] = ()

    @property
    def setup_fields(self) -> dict[str, Any]:
        return self.setup.model_dump(mode="json", exclude_defaults=True) if self.setup else {}


def find_recording(connection: sa.Connection, source: Source) -> StoredRecording | None:
    """The same file, for the same vehicle or read from the same channels.

    One logger may serve several vehicles of a train, each on channels of its own.
    """
    twins = (
        sa.select(recordings, settings.c.settings).join(settings).where(recordings.c.sha256 == source.sha256)
    )
    rows = connection.execute(twins).all()
    channels = source.setup_fields.get("channels")
    same = [row for row in rows if row.vehicle_id == source.vehicle_id]
    same += [row for row in rows if json.loads(row.settings)["setup"].get("channels") == channels]
    return StoredRecording(**same[0]._mapping) if same else None


def require_recording(connection: sa.Connection, recording_id: int) -> Row:
    row = row_by_id(connection, recordings, recording_id)
    if row is None:
        raise NotFoundError(f"There is no recording {recording_id}. `axlebox fleet show VEHICLE` lists them.")
    return row


def row_by_id(connection: sa.Connection, table: sa.Table, number: int) -> Row | None:
    return (
        connection.execute(sa.select(table).where(table.c.id == number)).first()
        if 0 < number < 2**31
        else None
    )


def insert_recording(
    connection: sa.Connection,
    diagnosis: Diagnosis,
    source: Source,
    vehicle: Vehicle,
    recorded_at: dt.datetime,
    odometer_km: float | None,
    today: dt.date,
) -> StoredRecording:
    if not diagnosis.wheels:
        raise InputError(f"{diagnosis.file} has no wheel's sensor. Name its channels: --channel left=1L_z.")
    used = {"axlebox": version("axlebox"), "vehicle": vehicle.model_dump(), "setup": source.setup_fields}
    used["models"] = {Path(m).name: hash_file(Path(m)) if Path(m).is_file() else None for m in source.models}
    text = json.dumps(used, sort_keys=True)
    digest = hashlib.sha256(text.encode()).hexdigest()
    upsert(connection, settings, digest, {"settings": text})

    when = {"vehicle_id": source.vehicle_id, "recorded_at": recorded_at}
    row = when | diagnosis.model_dump(include={"origin", "duration_s", "rate_hz", "notes"})
    row |= {"sha256": source.sha256, "odometer_km": odometer_km, "settings_digest": digest}
    row["file"] = os.fsencode(diagnosis.file).decode(errors="replace").replace("\0", "")
    number = connection.execute(recordings.insert().returning(recordings.c.id), row).scalar_one()

    when["recording_id"] = number
    lot = int(hashlib.sha256(source.sha256.encode()).hexdigest()[:8], 16) / 16**8
    added = {"added_on": today.isoformat()} if is_future(recorded_at, today) else {}
    rows = []
    for wheel in diagnosis.wheels:
        run = PackedRun.pack(wheel, recorded_at)
        packed = {"details": json.dumps(run.details | added), "orders": run.orders}
        outline = np.array(wheel.outline_mm, _OUTLINE).tobytes()
        rows.append(
            when
            | packed
            | _verdict(run, vehicle.limits)
            | {"wheel": wheel.wheel, "lot": lot, "outline": outline}
        )
    connection.execute(measurements.insert(), rows)
    rows = [
        when
        | {
            "axle": wheelset.axle,
            "difference_mm": wheelset.diameter_difference_mm,
            "details": wheelset.model_dump_json(include=set(WheelsetMeasurement.model_fields)),
        }
        for wheelset in diagnosis.wheelsets
    ]
    if rows:
        connection.execute(wheelset_measurements.insert(), rows)
    return StoredRecording(id=number, **row)


def delete_recording(connection: sa.Connection, recording_id: int) -> None:
    for table in (measurements, wheelset_measurements):
        connection.execute(table.delete().where(table.c.recording_id == recording_id))
    connection.execute(recordings.delete().where(recordings.c.id == recording_id))


def load_diagnosis(connection: sa.Connection, recording: Row, vehicle: KnownVehicle) -> Diagnosis:
    """The stored measurements, judged by the vehicle's limits as they are now."""
    rows = connection.execute(sa.select(measurements).where(measurements.c.recording_id == recording.id))
    wheels = [
        _packed(row).judge(vehicle.limits, np.frombuffer(row.outline, _OUTLINE).tolist())
        for row in sorted(rows, key=lambda row: (axle_of(row.wheel), row.wheel))
    ]
    table = wheelset_measurements
    texts = connection.scalars(
        sa.select(table.c.details).where(table.c.recording_id == recording.id).order_by(table.c.axle)
    )
    wheelsets = [
        judge_wheelset(WheelsetMeasurement.model_validate_json(text), vehicle.limits) for text in texts
    ]
    return Diagnosis(
        **recording._mapping,
        vehicle=vehicle.vehicle_type,
        wheels=tuple(wheels),
        wheelsets=tuple(wheelsets),
        limits=vehicle.limits,
    )


def judge_again(connection: sa.Connection, vehicle_id: str, limits: Limits) -> None:
    """Bring the verdict on each of a vehicle's runs into line with new limits."""
    numbers = connection.scalars(
        sa.select(recordings.c.id).where(recordings.c.vehicle_id == vehicle_id)
    ).all()
    update = measurements.update().where(
        measurements.c.recording_id == sa.bindparam("number"), measurements.c.wheel == sa.bindparam("name")
    )
    for first in range(0, len(numbers), _REJUDGED_AT_ONCE):
        chosen = measurements.c.recording_id.in_(numbers[first : first + _REJUDGED_AT_ONCE])
        verdicts = [
            {"number": row.recording_id, "name": row.wheel} | _verdict(_packed(row), limits)
            for row in connection.execute(sa.select(measurements).where(chosen))
        ]
        connection.execute(update, verdicts)


def _packed(row: Row) -> PackedRun:
    return PackedRun(row.recorded_at, None, json.loads(row.details), row.orders)


def _verdict(run: PackedRun, limits: Limits) -> dict[str, Any]:
    return {"state": run.judge(limits).state, "excess_db": float(Levels.of([run]).excess_db(limits)[0])}
