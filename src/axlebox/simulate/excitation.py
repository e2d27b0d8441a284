"""What drives a vehicle model: its travel, and the shapes of rails and wheels under it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from axlebox.arrays import Floats
from axlebox.simulate.route import FINE_SPACING, Route
from axlebox.simulate.scenario import AXLES, Scenario
from axlebox.simulate.seeds import random_stream
from axlebox.simulate.speed import travel
from axlebox.simulate.spline import add_periodic, add_spline
from axlebox.simulate.wheel import Wheel
from axlebox.simulate.wheel_shape import WheelShape, shape_wheel

_EASING_S = 0.5
_AXLE_SPREAD_MM = 1.5


@dataclass(frozen=True)
class Passage:
    """A stretch of consecutive time steps. Each array is (n_steps,).

    Attributes
    ----------
    time : [s] from the start of the recording; negative while the vehicle settles.
    distance : [m] of axle 1 along the line.
    speed : [m/s]
    easing : rises from 0 to 1 as the settling begins, so that a model may start at rest on perfect track.
    """

    time: Floats
    distance: Floats
    speed: Floats
    easing: Floats


class Excitation:
    """One scenario's line and wheels, for a run that starts at `start_time` [s].

    Methods take `behind`: for each axle wanted, by number, how far [m] it runs behind axle 1. They return
    (n_axles, 2, n_steps) arrays, left before right, already eased in.
    """

    def __init__(self, scenario: Scenario, start_time: float) -> None:
        self._profile, self._start_time = scenario.speed_profile, start_time
        wheelset = scenario.vehicle.wheelset
        self._wheel_load = wheelset.axle_load / 2
        self.route = Route(
            scenario.track, scenario.seed, wheel_load=self._wheel_load, diameter=wheelset.diameter_mm / 1e3
        )
        self.wheels = _shape_wheels(scenario)
        self.start_distance = float(travel(self._profile, np.array([start_time]))[0][0])
        self._centre_paths: dict[str, Floats] = {}

    def passage(self, time: Floats) -> Passage:
        easing = np.ones(len(time))
        early = slice(np.searchsorted(time, self._start_time + _EASING_S))
        easing[early] = np.sin(np.pi / 2 * (time[early] - self._start_time) / _EASING_S) ** 2
        return Passage(time, *travel(self._profile, time), easing)

    def circumference(self, axle: int) -> float:
        """How far [m] an axle rolls in a turn."""
        return rolling_circumference(self.wheels, axle)

    def heights(self, passage: Passage, behind: Mapping[int, float]) -> Floats:
        """How far [m] rail and wheel irregularities together lift each wheel, were nothing to yield."""
        first = math.floor((passage.distance[0] - max(behind.values())) / FINE_SPACING) - 2
        last = math.ceil((passage.distance[-1] - min(behind.values())) / FINE_SPACING) + 3
        rails = self.route.heights(np.arange(first, last) * FINE_SPACING)
        heights = np.zeros((len(behind), 2, len(passage.time)))
        for pair, (axle, lag) in zip(heights, behind.items(), strict=True):
            for height, rail, side in zip(pair, rails, "LR", strict=True):
                add_spline(
                    height, rail, passage.distance, origin=first * FINE_SPACING + lag, spacing=FINE_SPACING
                )
                path = self._centre_path(f"{axle}{side}")
                add_periodic(height, path, passage.distance, period=self.circumference(axle))
        heights *= passage.easing
        return heights

    def rail_shifts(self, passage: Passage, behind: Mapping[int, float]) -> Floats:
        """How far [m] the rail under each wheel lies to the left of its design line."""
        return passage.easing * np.array(
            [self.route.shifts(passage.distance - lag) for lag in behind.values()]
        )

    def curving(self, passage: Passage, behind: Mapping[int, float]) -> Floats:
        """Curvature [1/m] and cant [m] in place of left and right, as `Route.curving` gives them."""
        return passage.easing * np.array(
            [self.route.curving(passage.distance - lag) for lag in behind.values()]
        )

    def _centre_path(self, wheel: str) -> Floats:
        if wheel not in self._centre_paths:
            self._centre_paths[wheel] = self.wheels[wheel].centre_path(self._wheel_load)
        return self._centre_paths[wheel]


def rolling_circumference(wheels: Mapping[str, WheelShape], axle: int) -> float:
    """How far [m] an axle rolls in a turn: both wheels turn together, at their mean diameter."""
    return math.pi * (wheels[f"{axle}L"].diameter + wheels[f"{axle}R"].diameter) / 2


def _shape_wheels(scenario: Scenario) -> dict[str, WheelShape]:
    # No two axles of a real vehicle turn in step, or a neighbour's roughness would pass for this wheel's.
    spread = random_stream(scenario.seed, "diameters").uniform(-_AXLE_SPREAD_MM, _AXLE_SPREAD_MM, len(AXLES))
    spread[0] = 0
    shapes = {}
    for axle, offset in zip(AXLES, spread.tolist(), strict=True):
        for side, sign in (("L", 1), ("R", -1)):
            name = f"{axle}{side}"
            wheel = scenario.wheels.get(name, Wheel())
            diameter_mm = wheel.diameter_mm or scenario.vehicle.wheelset.diameter_mm + offset
            diameter_mm += sign * scenario.wdd_mm.get(axle, 0) / 2
            shapes[name] = shape_wheel(wheel, diameter_mm / 1e3, random_stream(scenario.seed, "wheel", name))
    return shapes
