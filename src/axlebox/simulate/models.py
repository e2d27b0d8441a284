"""What a vehicle model must offer, and the table of them."""

from typing import Any, ClassVar, Protocol

import numpy as np

from axlebox.arrays import Floats
from axlebox.simulate.excitation import Excitation, Passage
from axlebox.simulate.metro import MetroModel
from axlebox.simulate.scenario import Scenario
from axlebox.simulate.wagon import WagonModel
from axlebox.vehicle import Vehicle


class VehicleModel(Protocol):
    """The dynamics of one kind of vehicle on flexible track.

    Attributes
    ----------
    usual_channels, usual_track : what is recorded, and on what line, unless the scenario says otherwise.
    settling_s : how long the vehicle runs before the recording starts.
    """

    usual_channels: ClassVar[tuple[str, ...]]
    usual_track: ClassVar[dict[str, Any]]
    settling_s: ClassVar[float]

    def __init__(self, scenario: Scenario, excitation: Excitation, step: float) -> None:
        """Stand at rest at `excitation.start_distance`. `scenario.channels` is filled in."""

    def advance(self, passage: Passage) -> dict[str, Floats]:
        """Take the passage's steps, and return (n_steps,) arrays by name, in SI units.

        They are the accelerations of the boxes with a sensor ("1L_z", "1L_y"), and any inner quantity that a
        scenario may keep as a trace ("1L_load"). A derailment raises `AxleboxError`.
        """

    @staticmethod
    def longest_step(scenario: Scenario) -> float:
        """The time step [s] for a stable, accurate result. The sample rate may ask for less."""

    @staticmethod
    def vary(vehicle: Vehicle, rng: np.random.Generator) -> Vehicle:
        """Draw what differs from run to run in service, such as the load."""


MODELS: dict[str, type[VehicleModel]] = {
    "metro": MetroModel,
    "freight-wagon": WagonModel,
}
