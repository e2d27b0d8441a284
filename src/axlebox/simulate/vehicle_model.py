"""What the model of a kind of vehicle must offer."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from axlebox.arrays import Floats
from axlebox.errors import AxleboxError
from axlebox.simulate.excitation import Excitation, Passage
from axlebox.simulate.scenario import Scenario
from axlebox.simulate.track import Structure
from axlebox.vehicle import Vehicle


class SimulationError(AxleboxError):
    """A possible scenario that ended badly: the vehicle derailed, or the solution diverged."""


class Service(NamedTuple):
    """The ranges that a kind of vehicle meets. `acceleration` [m/s²] is the greatest, either way."""

    speed_kmh: tuple[float, float]
    acceleration: float
    structures: tuple[Structure, ...]
    pad_stiffness: tuple[float, float]
    fra_classes: tuple[int, ...]


class VehicleModel(ABC):
    """The dynamics of one kind of vehicle on its track.

    Attributes
    ----------
    usual_channels, usual_track
        What is recorded, and on what line, unless the scenario says otherwise.
    settling_s
        How long the vehicle runs before the recording starts.
    service
        What `draw_conditions` draws from.
    shows_diameter_difference
        Whether the wheelsets can move sideways.
    """

    usual_channels: ClassVar[tuple[str, ...]]
    usual_track: ClassVar[dict[str, Any]]
    settling_s: ClassVar[float]
    service: ClassVar[Service]
    shows_diameter_difference: ClassVar[bool] = False

    @abstractmethod
    def __init__(self, scenario: Scenario, excitation: Excitation, step: float) -> None:
        """Stand at rest at `excitation.start_distance`, ready for steps of `step` [s]."""

    @abstractmethod
    def advance(self, passage: Passage) -> dict[str, Floats]:
        """Take the passage's steps, and return (n_steps,) arrays by name, in SI units.

        They are the accelerations of the boxes with a sensor ("1L_z", "1L_y"), and any inner quantity that a
        scenario may keep as a trace ("1L_load"). A derailment raises `SimulationError`.
        """

    @staticmethod
    @abstractmethod
    def longest_step(scenario: Scenario) -> float:
        """The time step [s] for a stable, accurate result. The sample rate may ask for less."""

    @staticmethod
    def vary(vehicle: Vehicle, rng: np.random.Generator) -> Vehicle:
        """Draw what differs from run to run in service, such as the load."""
        return vehicle
