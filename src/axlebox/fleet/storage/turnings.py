"""The record of turnings and wheelset changes."""

import datetime as dt
from typing import Any, get_args

import sqlalchemy as sa

from axlebox.errors import InputError
from axlebox.fleet.parsing import When, parse_date, parse_note, parse_odometer
from axlebox.fleet.results import END_OF_DAY, Turning, TurningKind
from axlebox.fleet.storage.database import require_row
from axlebox.fleet.storage.entries import wheel_names
from axlebox.fleet.storage.schema import turnings
from axlebox.places import axle_of


def checked_fields(
    axle: int | None, date: When | None, kind: str | None, odometer_km: float | str | None, note: str | None
) -> dict[str, Any]:
    """The columns for those of a turning's fields that are given."""
    if kind is not None and kind not in get_args(TurningKind):
        raise InputError(f'A wheelset is "turned" or "replaced", not "{kind}".')
    fields = {
        "axle": axle,
        "turned_at": None if date is None else parse_date(date, default_time=END_OF_DAY),
        "kind": kind,
        "odometer_km": parse_odometer(odometer_km),
        "note": None if note is None else parse_note(note),
    }
    return {name: value for name, value in fields.items() if value is not None}


def save_turning(connection: sa.Connection, fields: dict[str, Any]) -> Turning:
    """Write a turning, or change the one that has this `id`. The same entry made twice is kept once."""
    vehicle_id, axle = fields["vehicle_id"], fields["axle"]
    axles = sorted({axle_of(wheel) for wheel in wheel_names(connection, vehicle_id)})
    if axle not in axles:
        raise InputError(
            f"{vehicle_id} has no runs of axle {axle}. Choose from {', '.join(map(str, axles))}."
        )
    same = sa.and_(*(turnings.c[name] == fields[name] for name in ("vehicle_id", "axle", "turned_at")))
    twin = connection.scalar(sa.select(turnings.c.id).where(same))
    number = fields.get("id", twin)
    if twin not in (None, number):
        raise InputError(f"Turning {twin} has that axle and date already. Remove one of the two.")
    if number is None:
        number = connection.execute(
            turnings.insert().returning(turnings.c.id), {"note": ""} | fields
        ).scalar_one()
    else:
        connection.execute(turnings.update().where(turnings.c.id == number), fields)
    return require_turning(connection, number)


def require_turning(connection: sa.Connection, turning_id: int) -> Turning:
    return Turning(**require_row(connection, turnings, turning_id, "turning")._mapping)


def delete_turning(connection: sa.Connection, turning_id: int) -> None:
    connection.execute(turnings.delete().where(turnings.c.id == turning_id))


def turned_later_that_day(connection: sa.Connection, vehicle_id: str, at: dt.datetime) -> list[Turning]:
    """The turnings that keep a run of their own day out of the new trend."""
    every = list_turnings(connection, vehicle_id)
    return [turning for turning in every if at <= turning.turned_at and at.date() == turning.turned_at.date()]


def list_turnings(connection: sa.Connection, vehicle_id: str) -> tuple[Turning, ...]:
    query = sa.select(turnings).where(turnings.c.vehicle_id == vehicle_id)
    rows = connection.execute(query.order_by(turnings.c.turned_at.desc(), turnings.c.axle))
    return tuple(Turning(**row._mapping) for row in rows)
