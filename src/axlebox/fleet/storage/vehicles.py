"""Each vehicle's description and limits, as the database keeps them."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from axlebox.errors import InputError
from axlebox.fleet.parsing import parse_name
from axlebox.fleet.storage.database import NotFoundError, upsert
from axlebox.fleet.storage.schema import type_limits, vehicles
from axlebox.vehicle import PRESETS, Limits, Vehicle, load_vehicle


class KnownVehicle(NamedTuple):
    """The history needs only the limits. The description is read when there is a recording to diagnose."""

    vehicle_id: str
    vehicle_type: str
    limits: Limits
    description: str


def find_vehicle(connection: sa.Connection, vehicle_id: str) -> tuple[str, KnownVehicle | None]:
    """The id as it was first spelt, whatever its letter case now, and the vehicle if the fleet has it."""
    name = parse_name(vehicle_id)
    for match in (vehicles.c.vehicle_id == name, sa.func.lower(vehicles.c.vehicle_id) == sa.func.lower(name)):
        if row := connection.execute(sa.select(vehicles).where(match)).first():
            limits = Limits.model_validate_json(row.limits)
            return row.vehicle_id, KnownVehicle(row.vehicle_id, row.vehicle_type, limits, row.description)
    return name, None


def require_vehicle(connection: sa.Connection, vehicle_id: str) -> KnownVehicle:
    name, vehicle = find_vehicle(connection, vehicle_id)
    if vehicle is None:
        raise NotFoundError(f"The fleet has no vehicle {name}. `axlebox fleet worklist` shows those it has.")
    return vehicle


def with_fleet_limits(
    connection: sa.Connection, given: Vehicle | None, known: KnownVehicle | None
) -> Vehicle:
    """The description to diagnose with. Adding a recording never changes limits that are in force."""
    if known:
        subject = f"Give --vehicle again: the stored description of {known.vehicle_id}"
        vehicle = given or Vehicle.checked(json.loads(known.description), subject)
        return vehicle.model_copy(update={"limits": known.limits})
    vehicle = given or load_vehicle("metro")
    limits = connection.scalar(
        sa.select(type_limits.c.limits).where(type_limits.c.vehicle_type == vehicle.name)
    )
    if limits and _has_preset_limits(vehicle):
        return vehicle.model_copy(update={"limits": Limits.model_validate_json(limits)})
    return vehicle


def check_limits(vehicle_id: str, given: Vehicle, known: KnownVehicle | None, in_force: Limits) -> None:
    """A preset's limits yield to the depot's own, but not to those of another type of vehicle."""
    is_other_type = known is not None and known.vehicle_type != given.name
    if given.limits != in_force and (is_other_type or not _has_preset_limits(given)):
        raise InputError(
            f'The limits of "{given.name}" are not those that {vehicle_id} is kept to. Apply them first with '
            f"`axlebox fleet limits PRESET|FILE --vehicle-id {vehicle_id}`, or leave --vehicle out."
        )


def _has_preset_limits(vehicle: Vehicle) -> bool:
    return any(vehicle.limits == load_vehicle(preset).limits for preset in PRESETS)


def save_vehicle(connection: sa.Connection, vehicle_id: str, vehicle: Vehicle) -> None:
    texts = {"description": vehicle.model_dump_json(), "limits": vehicle.limits.model_dump_json()}
    upsert(connection, vehicles, vehicle_id, {"vehicle_type": vehicle.name} | texts)


def save_limits(connection: sa.Connection, vehicle_id: str, limits: Limits) -> None:
    upsert(connection, vehicles, vehicle_id, {"limits": limits.model_dump_json()})


def choose_vehicles(connection: sa.Connection, vehicle: Vehicle, vehicle_ids: Sequence[str]) -> list[str]:
    """Those named, or else every vehicle of this one's type, whose limits are then kept for newcomers."""
    if vehicle_ids:
        return [require_vehicle(connection, vehicle_id).vehicle_id for vehicle_id in vehicle_ids]
    types = dict(connection.execute(sa.select(vehicles.c.vehicle_id, vehicles.c.vehicle_type)).all())
    chosen = sorted(vehicle_id for vehicle_id, name in types.items() if name == vehicle.name)
    if types and not chosen:
        raise InputError(
            f'No vehicle is of the type "{vehicle.name}". Set `name` in the vehicle file to one of '
            f"{', '.join(sorted(set(types.values())))}, or choose vehicles with --vehicle-id."
        )
    upsert(connection, type_limits, vehicle.name, {"limits": vehicle.limits.model_dump_json()})
    return chosen
