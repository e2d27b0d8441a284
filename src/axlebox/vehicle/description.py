"""The vehicle description, its presets and its TOML file."""

import tomllib
from importlib import resources
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, ValidationError

from axlebox.errors import InputError, invalid_fields
from axlebox.vehicle.calibration import Calibration
from axlebox.vehicle.limits import Limits
from axlebox.vehicle.metro import MetroCar
from axlebox.vehicle.table import Table
from axlebox.vehicle.wagon import FreightWagon

_PRESET_FOLDER = resources.files("axlebox.vehicle") / "presets"
PRESETS = tuple(sorted(entry.name.removesuffix(".toml") for entry in _PRESET_FOLDER.iterdir()))


class Wheelset(Table):
    """One axle with its wheels, boxes and whatever else is unsprung.

    Suspension values are for one box, as is `frame_share_mass`: the part of the bogie frame that moves with it.
    """

    diameter_mm: float = Field(ge=200, le=2000)
    mass: PositiveFloat
    roll_inertia: PositiveFloat
    contact_spacing: PositiveFloat
    box_spacing: PositiveFloat
    axle_load: PositiveFloat
    primary_vertical_stiffness: PositiveFloat
    primary_vertical_damping: PositiveFloat
    frame_share_mass: PositiveFloat


class Vehicle(Table):
    """A vehicle type and its limits. Values are SI unless the name says otherwise.

    >>> load_vehicle("metro").changed(wheelset={"diameter_mm": 920}).wheelset.diameter_mm
    920.0
    """

    format_version: Literal[1] = 1
    name: str
    wheelset: Wheelset
    limits: Limits
    calibration: Calibration | None = None
    car: MetroCar | FreightWagon = Field(discriminator="kind")

    def changed(self, **changes: Any) -> Self:
        """A checked copy. A dictionary changes only the keys of a table that it names."""
        try:
            return self.model_validate(_merged(self.model_dump(), changes))
        except ValidationError as error:
            raise invalid_fields("The vehicle", error) from error


def preset_text(name: str) -> str:
    """A preset's TOML, as a starting point for a file of your own."""
    if name not in PRESETS:
        raise InputError(f"There is no vehicle preset {name!r}. Choose from {', '.join(PRESETS)}.")
    return (_PRESET_FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def load_vehicle(vehicle: str | Path | Vehicle) -> Vehicle:
    """Load a preset by name, or a TOML file. A file that sets ``preset`` lists only what differs from it."""
    if isinstance(vehicle, Vehicle):
        return vehicle
    if (name := str(vehicle).lower()) in PRESETS:
        return Vehicle.model_validate(tomllib.loads(preset_text(name)))
    try:
        tables = tomllib.loads(Path(vehicle).read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise InputError(
            f"The vehicle {vehicle} is neither a file nor a preset ({', '.join(PRESETS)})."
        ) from None
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(
            f"{vehicle} is not UTF-8 TOML: {error}. Start from `axlebox vehicle metro`."
        ) from error
    if "preset" in tables:
        tables = _merged(tomllib.loads(preset_text(str(tables.pop("preset")).lower())), tables)
    try:
        return Vehicle.model_validate(tables)
    except ValidationError as error:
        raise invalid_fields(str(vehicle), error) from error


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged
