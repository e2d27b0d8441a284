"""Diagnoses into rows, and back."""

import datetime as dt
import functools
import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from axlebox.diagnosis.results import Diagnosis, Wheel, Wheelset, WheelsetMeasurement
from axlebox.diagnosis.verdict import judge_wheelset
from axlebox.errors import InputError
from axlebox.fleet.parsing import is_future, readable_name
from axlebox.fleet.prognosis.levels import Levels
from axlebox.fleet.prognosis.packed_run import PackedRun
from axlebox.fleet.provenance import Provenance, hash_file, hash_text
from axlebox.fleet.results import StoredRecording
from axlebox.fleet.storage.database import Row, require_row, upsert
from axlebox.fleet.storage.runs import RUNS, packed_run
from axlebox.fleet.storage.schema import measurements, recordings, settings, wheelset_measurements
from axlebox.fleet.storage.vehicles import KnownVehicle
from axlebox.places import axle_of
from axlebox.vehicle import Limits

if TYPE_CHECKING:
    from axlebox.io import Setup

_REJUDGED_AT_ONCE = 200

_version = functools.cache(version)


def find_recording(
    connection: sa.Connection, vehicle_id: str, sha256: str, setup: "Setup | None"
) -> StoredRecording | None:
    """The same file, for the same vehicle or read from the same channels.

    One logger may serve several vehicles of a train, each on channels of its own.
    """
    twins = sa.select(recordings, settings.c.settings).join(settings).where(recordings.c.sha256 == sha256)
    rows, channels = connection.execute(twins).all(), _setup_fields(setup).get("channels")
    same = [row for row in rows if row.vehicle_id == vehicle_id]
    same += [row for row in rows if json.loads(row.settings)["setup"].get("channels") == channels]
    return StoredRecording(**same[0]._mapping) if same else None


def require_recording(connection: sa.Connection, recording_id: int) -> Row:
    return require_row(connection, recordings, recording_id, "recording")


def latest_recordings(connection: sa.Connection, vehicle_id: str, most: int) -> tuple[StoredRecording, ...]:
    query = sa.select(recordings).where(recordings.c.vehicle_id == vehicle_id).limit(most)
    rows = connection.execute(query.order_by(recordings.c.recorded_at.desc(), recordings.c.id.desc()))
    return tuple(StoredRecording(**row._mapping) for row in rows)


def insert_recording(
    connection: sa.Connection, diagnosis: Diagnosis, provenance: Provenance, today: dt.date
) -> StoredRecording:
    """Its wheels are judged by the limits of `provenance.vehicle`."""
    if not diagnosis.wheels:
        raise InputError(f"{diagnosis.file} has no wheel's sensor. Name its channels: --channel left=1L_z.")
    place = {"vehicle_id": provenance.vehicle_id, "recorded_at": provenance.date}
    row = place | diagnosis.model_dump(include={"origin", "duration_s", "rate_hz", "notes"})
    row |= {
        "file": readable_name(diagnosis.file),
        "sha256": provenance.sha256,
        "odometer_km": provenance.odometer_km,
        "settings_digest": _save_settings(connection, provenance),
    }
    number = connection.execute(recordings.insert().returning(recordings.c.id), row).scalar_one()
    for table, rows in (
        (measurements, _wheel_rows(diagnosis, provenance, today)),
        (wheelset_measurements, [_wheelset_row(wheelset) for wheelset in diagnosis.wheelsets]),
    ):
        if rows:
            connection.execute(table.insert(), [place | {"recording_id": number} | own for own in rows])
    return StoredRecording(id=number, **row)


def delete_recording(connection: sa.Connection, recording_id: int) -> None:
    for table in (measurements, wheelset_measurements):
        connection.execute(table.delete().where(table.c.recording_id == recording_id))
    connection.execute(recordings.delete().where(recordings.c.id == recording_id))


def load_diagnosis(connection: sa.Connection, recording: Row, vehicle: KnownVehicle) -> Diagnosis:
    """The stored measurements, judged by the vehicle's limits as they are now."""
    rows = connection.execute(RUNS.where(recordings.c.id == recording.id))
    wheels = [packed_run(row).judge(vehicle.limits) for row in rows]
    axles = wheelset_measurements.c
    texts = connection.scalars(
        sa.select(axles.details).where(axles.recording_id == recording.id).order_by(axles.axle)
    )
    wheelsets = map(WheelsetMeasurement.model_validate_json, texts)
    return Diagnosis(
        **recording._mapping,
        vehicle=vehicle.vehicle_type,
        wheels=tuple(sorted(wheels, key=lambda wheel: (axle_of(wheel.wheel), wheel.wheel))),
        wheelsets=tuple(judge_wheelset(wheelset, vehicle.limits) for wheelset in wheelsets),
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
        chosen = recordings.c.id.in_(numbers[first : first + _REJUDGED_AT_ONCE])
        rows = connection.execute(RUNS.where(chosen)).all()
        runs = [packed_run(row) for row in rows]
        verdicts = _verdicts(runs, [run.judge(limits) for run in runs], limits)
        keys = ({"number": row.recording_id, "name": row.wheel} for row in rows)
        connection.execute(update, [key | verdict for key, verdict in zip(keys, verdicts, strict=True)])


def _setup_fields(setup: "Setup | None") -> dict[str, Any]:
    return setup.model_dump(mode="json", exclude_defaults=True) if setup else {}


def _save_settings(connection: sa.Connection, provenance: Provenance) -> str:
    """Keep, once for all that share them, the settings that a diagnosis was made with. Returns their key."""
    used = {
        "axlebox": _version("axlebox"),
        "vehicle": provenance.vehicle.model_dump(),
        "setup": _setup_fields(provenance.setup),
        "models": {
            path.name: hash_file(path) if path.is_file() else None for path in map(Path, provenance.models)
        },
    }
    text = json.dumps(used, sort_keys=True)
    digest = hash_text(text)
    upsert(connection, settings, digest, {"settings": text})
    return digest


def _wheel_rows(diagnosis: Diagnosis, provenance: Provenance, today: dt.date) -> list[dict[str, Any]]:
    limits, added_on = provenance.vehicle.limits, today if is_future(provenance.date, today) else None
    runs = [PackedRun.pack(wheel, provenance.date, added_on=added_on) for wheel in diagnosis.wheels]
    judged = diagnosis.wheels if diagnosis.limits == limits else [run.judge(limits) for run in runs]
    lot = int(hash_text(provenance.sha256)[:8], 16) / 16**8
    return [
        verdict
        | {
            "wheel": wheel.wheel,
            "lot": lot,
            "details": run.details,
            "orders": run.orders,
            "outline": run.outline,
        }
        for wheel, run, verdict in zip(judged, runs, _verdicts(runs, judged, limits), strict=True)
    ]


def _verdicts(runs: Sequence[PackedRun], judged: Sequence[Wheel], limits: Limits) -> list[dict[str, Any]]:
    """The columns that follow from the limits."""
    excess_db = Levels.of(runs).excess_db(limits).tolist()
    return [
        {"state": wheel.state, "excess_db": excess} for wheel, excess in zip(judged, excess_db, strict=True)
    ]


def _wheelset_row(wheelset: Wheelset) -> dict[str, Any]:
    details = wheelset.model_dump_json(include=set(WheelsetMeasurement.model_fields))
    return {"axle": wheelset.axle, "difference_mm": wheelset.diameter_difference_mm, "details": details}
