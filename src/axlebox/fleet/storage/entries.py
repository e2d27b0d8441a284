"""Keeping each wheel's stored entry on the work list in step with its runs."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from axlebox.fleet.prognosis.entry import WheelRecord, last_assessed, make_entry
from axlebox.fleet.storage.runs import load_record
from axlebox.fleet.storage.schema import wheels
from axlebox.fleet.storage.vehicles import require_vehicle
from axlebox.vehicle import Limits


def rewrite_entries(connection: sa.Connection, vehicle_id: str, names: Collection[str] | None = None) -> None:
    """Those of these wheels, or of all that have one. A wheel with neither runs nor a turning leaves the list."""
    limits = require_vehicle(connection, vehicle_id).limits
    names = wheel_names(connection, vehicle_id) if names is None else names
    records = (load_record(connection, vehicle_id, wheel) for wheel in names)
    rows = [_entry_row(record, limits) for record in records if record.runs or record.turned_at]
    connection.execute(wheels.delete().where(wheels.c.vehicle_id == vehicle_id, wheels.c.wheel.in_(names)))
    if rows:
        connection.execute(wheels.insert(), rows)


def wheel_names(connection: sa.Connection, vehicle_id: str) -> list[str]:
    return list(connection.scalars(sa.select(wheels.c.wheel).where(wheels.c.vehicle_id == vehicle_id)))


def _entry_row(record: WheelRecord, limits: Limits) -> dict[str, Any]:
    item, rank = make_entry(record, limits)
    return item.model_dump(include={"vehicle_id", "wheel", "state", "severe"}) | {
        "rank": rank,
        "assessed_at": last_assessed(record.assessed),
        "due_on": item.due and item.due.date,
        "item": item.model_dump_json(exclude_defaults=True),
    }
