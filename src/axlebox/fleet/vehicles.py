"""Each vehicle's description and limits, as the database keeps them."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from axlebox.errors import InputError
from axlebox.fleet.entries import NotFoundError, parse_name
from axlebox.fleet.schema import type_limits, vehicles
from axlebox.vehicle import PRESETS, Limits, Vehicle, load_vehicle


def find_vehicle(connection: sa.Connection, vehicle_id: str) -> tuple[str, Vehicle | None]:
    """The id as it was first spelt, whatever its letter case now, and the description if there is one."""
    name = parse_name(vehicle_id)
    for match in (vehicles.c.vehicle_id == name, sa.func.lower(vehicles.c.vehicle_id) == sa.func.lower(name)):
        if row := connection.execute(sa.select(vehicles).where(match)).first():
            return row.vehicle_id, Vehicle.model_validate_json(row.description)
    return name, None


def require_vehicle(connection: sa.Connection, vehicle_id: str) -> tuple[str, Vehicle]:
    name, vehicle = find_vehicle(connection, vehicle_id)
    if vehicle is None:
        raise NotFoundError(f"The fleet has no vehicle {name}. `axlebox fleet worklist` shows those it has.")
    return name, vehicle


def with_fleet_limits(connection: sa.Connection, given: Vehicle | None, stored: Vehicle | None) -> Vehicle:
    """The description to diagnose with. Adding a recording never changes limits that are in force."""
    vehicle = given or stored or load_vehicle("metro")
    if stored:
        return vehicle.model_copy(update={"limits": stored.limits})
    limits = connection.scalar(
        sa.select(type_limits.c.limits).where(type_limits.c.vehicle_type == vehicle.name)
    )
    if limits and has_preset_limits(vehicle):
        return vehicle.model_copy(update={"limits": Limits.model_validate_json(limits)})
    return vehicle


def has_preset_limits(vehicle: Vehicle) -> bool:
    return any(vehicle.limits == load_vehicle(preset).limits for preset in PRESETS)


def save_vehicle(connection: sa.Connection, vehicle_id: str, vehicle: Vehicle) -> None:
    values = {"vehicle_type": vehicle.name, "description": vehicle.model_dump_json()}
    upsert(connection, vehicles, vehicle_id, values)


def choose_vehicles(connection: sa.Connection, vehicle: Vehicle, vehicle_ids: Sequence[str]) -> list[str]:
    """Those named, or else every vehicle of this one's type, whose limits are then kept for newcomers."""
    if vehicle_ids:
        return [require_vehicle(connection, vehicle_id)[0] for vehicle_id in vehicle_ids]
    types = dict(connection.execute(sa.select(vehicles.c.vehicle_id, vehicles.c.vehicle_type)).all())
    chosen = sorted(vehicle_id for vehicle_id, name in types.items() if name == vehicle.name)
    if types and not chosen:
        raise InputError(
            f'No vehicle is of the type "{vehicle.name}". Set `name` in the vehicle file to one of '
            f"{', '.join(sorted(set(types.values())))}, or choose vehicles with --vehicle-id."
        )
    upsert(connection, type_limits, vehicle.name, {"limits": vehicle.limits.model_dump_json()})
    return chosen


def upsert(connection: sa.Connection, table: sa.Table, key: str, values: dict[str, Any]) -> None:
    """Safe in two steps, because the database has one writer at a time."""
    (column,) = table.primary_key
    if not connection.execute(table.update().where(column == key).values(values)).rowcount:
        connection.execute(table.insert().values({column.name: key, **values}))
