"""The diameter-difference model, its card and its file."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeInt

from axlebox.diagnosis.diameter.frames import symmetries
from axlebox.diagnosis.diameter.layout_model import LayoutModel, Traits
from axlebox.diagnosis.diameter.network import REACH, frame_traits
from axlebox.methods.models.model_file import arrays_of, opened_model, write_model_file
from axlebox.recording import Origin
from axlebox.vehicle import Vehicle

MODEL_KIND = "diameter-difference"
SHIPPED_MODEL = Path(__file__).with_name("freight-wagon.safetensors")

LAYOUTS = {1: "box", 2: "axle"}
"""By the number of an axle's boxes that have a vertical sensor."""


class Card(BaseModel):
    """What a model learnt from, and so where it may speak."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    trained_on: Origin
    runs: NonNegativeInt
    gauged_wheelsets: NonNegativeInt = 0
    vehicle: str
    diameters_mm: tuple[float, float]
    wheelbases: tuple[float, float]
    speeds_kmh: tuple[float, float]
    widest_mm: float


@dataclass(frozen=True, eq=False)
class DifferenceModel:
    """What estimates diameter differences, as `load_difference_model` and `adapt_difference_model` give it.

    Attributes
    ----------
    card : Card
        The origin of its training data, and the wheels and speeds that it knows.
    by_layout : a `LayoutModel` for one "box", and one for a whole "axle"
    """

    card: Card
    by_layout: dict[str, LayoutModel]

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, atomically."""
        arrays = {name: np.asarray(array, np.float32) for name, array in arrays_of(self.by_layout).items()}
        write_model_file(path, kind=MODEL_KIND, description=self.card.model_dump_json(), arrays=arrays)

    def objection(self, vehicle: Vehicle) -> str | None:
        """Why the model cannot speak for this vehicle, if it cannot."""
        if not shows_difference(vehicle):
            return (
                "A diameter difference can be estimated only on a wagon with three-piece bogies. "
                "For one, add --vehicle freight-wagon."
            )
        sizes = (
            ("wheels", vehicle.wheelset.diameter_mm, self.card.diameters_mm, "mm"),
            ("a wheelbase", vehicle.car.wheelbase, self.card.wheelbases, "m"),
        )
        for part, size, (low, high), unit in sizes:
            if not low <= size <= high:
                return (
                    f"The diameter model knows {part} of {low:.3g} to {high:.3g} {unit}, not {size:g}. "
                    "Adapt it to this wagon with `axlebox diameter-model adapt`."
                )
        return None


def shows_difference(vehicle: Vehicle) -> bool:
    """Whether a diameter difference can be told on this kind of vehicle at all."""
    return vehicle.car.kind == "freight-wagon"


def sizes_of(vehicle: Vehicle) -> dict[str, tuple[float, float]]:
    """The card's ranges for a model of this vehicle: its wheels from worn to new, and its wheelbase."""
    diameter, wheelbase = vehicle.wheelset.diameter_mm, vehicle.car.wheelbase
    return {
        "diameters_mm": (0.92 * diameter, 1.02 * diameter),
        "wheelbases": (0.95 * wheelbase, 1.05 * wheelbase),
    }


def load_difference_model(path: str | Path | None = None) -> DifferenceModel:
    """Open a model file, or the shipped one. Nothing in the file is run.

    Examples
    --------
    >>> load_difference_model().card.trained_on
    'simulated'
    """
    if path is None:
        return _shipped()
    with opened_model(path, kind=MODEL_KIND) as stored:
        by_layout = {layout: stored.part(layout, LayoutModel) for layout in LAYOUTS.values()}
        for boxes, layout in LAYOUTS.items():
            _try_out(by_layout[layout], boxes)
        return DifferenceModel(Card.model_validate_json(stored.description), by_layout)


@functools.cache
def _shipped() -> DifferenceModel:
    return load_difference_model(SHIPPED_MODEL)


def _try_out(layout_model: LayoutModel, boxes: int) -> None:
    """Raise unless one frame passes through every array and gives numbers."""
    mirrors = symmetries(boxes).mirrors
    features = np.zeros((2, 2 * REACH + 1, mirrors.shape[1]), np.float32)
    signed, unsigned = frame_traits(layout_model.layers, features, mirrors, paired=True)[:, 0, 0]
    traits = Traits(signed, unsigned, np.ones(()))
    interval, distance = layout_model.half_width_mm(traits, 1.0), layout_model.distance(traits)
    if not np.isfinite([interval, distance, unsigned @ layout_model.upright]).all():
        raise ValueError
