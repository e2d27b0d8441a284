"""A metro car in the vertical plane, on flexible track.

Each bogie carries half the body, which is exact when the body's radius of gyration in pitch is half the bogie
spacing, as it nearly is. So only the bogies that are watched need to run. Coordinates count from the static
position: heights upwards, roll lifting the left, pitch lifting the front.
"""

import logging
import math
from typing import Any, ClassVar

import numpy as np

from axlebox.arrays import Floats
from axlebox.jit import kernel
from axlebox.mechanics.integrator import ACCELERATION, BLOCKS, VELOCITY, advance
from axlebox.mechanics.track import follow_bogie, press_rail, rail_motion, step_track, track_window
from axlebox.recording import STANDARD_GRAVITY
from axlebox.simulate.excitation import Excitation, Passage
from axlebox.simulate.metro_bogie import COORDINATES, bogie_equations
from axlebox.simulate.metro_drive import drive_force
from axlebox.simulate.scenario import Scenario
from axlebox.vehicle import Vehicle
from axlebox.vehicle.metro import MetroCar

_BOGIE_AXLES = ((1, 2), (3, 4))


class MetroModel:
    """Gives "1L_z" [m/s²] and "1L_load" [N] for each wheel of the bogies that run."""

    usual_channels: ClassVar[tuple[str, ...]] = ("1L_z", "1R_z")
    usual_track: ClassVar[dict[str, Any]] = {"structure": "slab", "fra_class": 6}
    settling_s: ClassVar[float] = 1.5

    def __init__(self, scenario: Scenario, excitation: Excitation, step: float) -> None:
        if any(scenario.wdd_mm.values()):
            logging.getLogger("axlebox").warning(
                "The metro car moves only vertically, so a diameter difference does not show. Use the wagon."
            )
        watched = {name[:1] for name in (*scenario.channels, *scenario.traces)}
        self._bogies = [
            _Bogie(scenario, excitation, step, axles)
            for axles in _BOGIE_AXLES
            if watched & set(map(str, axles))
        ]

    def advance(self, passage: Passage) -> dict[str, Floats]:
        return {name: values for bogie in self._bogies for name, values in bogie.advance(passage).items()}

    @staticmethod
    def longest_step(scenario: Scenario) -> float:
        return scenario.track.support.longest_step

    @staticmethod
    def vary(vehicle: Vehicle, rng: np.random.Generator) -> Vehicle:
        """From empty to crush load, and wheels from new to worn."""
        wheelset = vehicle.wheelset
        load, diameter = (
            wheelset.axle_load * rng.uniform(0.75, 1.25),
            wheelset.diameter_mm * rng.uniform(0.92, 1),
        )
        return vehicle.changed(wheelset={"axle_load": load, "diameter_mm": diameter})


class _Bogie:
    def __init__(
        self, scenario: Scenario, excitation: Excitation, step: float, axles: tuple[int, int]
    ) -> None:
        wheelset, car = scenario.vehicle.wheelset, scenario.vehicle.car
        assert isinstance(car, MetroCar)
        self._scenario, self._car, self._excitation, self._step = scenario, car, excitation, step
        front = 0.0 if 1 in axles else car.bogie_spacing
        self._behind = dict(zip(axles, (front, front + car.wheelbase), strict=True))
        self._centre = front + car.wheelbase / 2
        self._equations = bogie_equations(wheelset, car)
        self._state = np.zeros(BLOCKS * COORDINATES)
        self._window = track_window(scenario.track.support, excitation.start_distance - self._centre)
        # Hertz's constant for a worn tread [m/N^(2/3)], after Zhai.
        self._flexibility = 3.86e-8 * (wheelset.diameter_mm / 2e3) ** -0.115

    def advance(self, passage: Passage) -> dict[str, Floats]:
        boxes, loads = np.empty((2, 4, len(passage.time)))
        _run_bogie(
            self._state,
            *self._equations,
            self._window,
            self._excitation.route.scatter,
            passage.distance - self._centre,
            self._excitation.heights(passage, self._behind).reshape(4, -1),
            self._inputs(passage),
            self._car.wheelbase,
            self._scenario.vehicle.wheelset.axle_load / 2,
            self._flexibility,
            self._step,
            boxes,
            loads,
        )
        wheels = [f"{axle}{side}" for axle in self._behind for side in "LR"]
        names = [f"{wheel}_{quantity}" for quantity in ("z", "load") for wheel in wheels]
        return dict(zip(names, (*boxes, *loads), strict=True))

    def _inputs(self, passage: Passage) -> Floats:
        inputs = np.zeros((3, len(passage.time)))
        for row, axle in enumerate(self._behind):
            inputs[row] = drive_force(self._car.drive, passage, self._excitation.circumference(axle))
        if self._scenario.track.curves:
            curvature, cant = self._excitation.curving(passage, {0: self._centre})[0]
            slope = cant / self._scenario.vehicle.wheelset.contact_spacing
            inputs[2] = passage.speed**2 * curvature - STANDARD_GRAVITY * slope
        return inputs


@kernel(reorder=True)
def _run_bogie(
    state: Floats,
    response: Floats,
    contacts: Floats,
    box_shapes: Floats,
    window: Floats,
    scatter: Floats,
    centre: Floats,
    heights: Floats,
    inputs: Floats,
    wheelbase: float,
    static_load: float,
    flexibility: float,
    step: float,
    boxes: Floats,
    loads: Floats,
) -> None:
    static_squeeze = flexibility * static_load ** (2 / 3)
    causes = np.zeros(response.shape[1])
    for now in range(len(centre)):
        follow_bogie(window, centre[now], scatter)
        for index in range((VELOCITY + 1) * COORDINATES):
            causes[index] = state[index]
        for wheel in range(4):
            position = centre[now] + wheelbase * (0.5 - wheel // 2)
            squeeze = static_squeeze + heights[wheel, now] + rail_motion(window, wheel % 2, position)[0]
            for index in range(COORDINATES):
                squeeze -= contacts[wheel, index] * state[index]
            ratio = max(squeeze, 0.0) / flexibility
            load = ratio * math.sqrt(ratio)
            press_rail(window, wheel % 2, position, load)
            loads[wheel, now] = load
            causes[2 * COORDINATES + wheel] = load - static_load
        for index in range(3):
            causes[2 * COORDINATES + 4 + index] = inputs[index, now]
        for row in range(COORDINATES):
            total = 0.0
            for index in range(2 * COORDINATES + 8):
                total += response[row, index] * causes[index]
            state[ACCELERATION * COORDINATES + row] = total
        for wheel in range(4):
            total = 0.0
            for index in range(COORDINATES):
                total += box_shapes[wheel, index] * state[ACCELERATION * COORDINATES + index]
            boxes[wheel, now] = total
        advance(state, COORDINATES, step)
        step_track(window, step)
