"""Simulated bogies to learn from: their features, and what their wheels were truly doing at each frame."""

from typing import NamedTuple

import numpy as np

from axlebox.arrays import Floats
from axlebox.diagnosis.diameter.frames import HOP_S, frame_starts
from axlebox.diagnosis.diameter.model import LAYOUTS
from axlebox.diagnosis.diameter.sensors import UnusableError, view_axle
from axlebox.papers.diameter_model.runs import CHANNELS, SPEEDS_KMH, record
from axlebox.recording import Recording
from axlebox.simulate import Accelerometer, Scenario
from axlebox.simulate.route import Route
from axlebox.simulate.seeds import random_stream
from axlebox.simulate.speed import travel
from axlebox.simulate.wagon import FreightWagon

HINT_MIRRORS = np.repeat(np.array([[1, 1], [-1, 1]], np.float16), 5, axis=1)
"""Factors on the hints: as they are, and with left and right swapped."""


class Bogie(NamedTuple):
    """Two axles: `features` and `hints` are (2, n_frames, n) in half precision, and `differences_mm` (2,)."""

    features: Floats
    hints: Floats
    differences_mm: Floats

    def mirrored(self) -> "Bogie":
        """The same truth for a lone right box, whose features are already those of a left one."""
        return Bogie(self.features, self.hints * HINT_MIRRORS[1], -self.differences_mm)


def bogies_of(scenario: Scenario, motion: Floats) -> dict[int, list[Bogie]]:
    """A run's bogies, by the number of an axle's boxes with a vertical sensor. A lone one is on a random side."""
    rng = random_stream(scenario.seed, "diameter sensors")
    bogies: dict[int, list[Bogie]] = {boxes: [] for boxes in LAYOUTS}
    for axles in ((1, 2), (3, 4)):
        side, sensor = str(rng.choice(["L", "R"])), Accelerometer(noise=rng.uniform(0.01, 0.12))
        names = [f"{axle}{place}" for axle in axles for place in (f"{side}_y", "L_z", "R_z")]
        whole = record(scenario, motion, dict.fromkeys(names, sensor))
        lone = whole.pick(*(name for name in names if side in name))
        hints, differences = (
            _hints(scenario, motion, axles),
            np.array([scenario.wdd_mm[axle] for axle in axles]),
        )
        for boxes, recording in ((2, whole), (1, lone)):
            if (features := _features(recording, axles)) is not None:
                bogie = Bogie(features, hints, differences)
                bogies[boxes].append(bogie.mirrored() if (boxes, side) == (1, "R") else bogie)
    return bogies


def _features(recording: Recording, axles: tuple[int, int]) -> Floats | None:
    """None where an axle cannot be read, or a sensor is wrongly taken to be backwards."""
    try:
        views = [view_axle(recording, axle, SPEEDS_KMH) for axle in axles]
    except UnusableError:
        return None
    if any(view.backwards for view in views):
        return None
    return np.array([view.features for view in views], np.float16)


def _hints(scenario: Scenario, motion: Floats, axles: tuple[int, int]) -> Floats:
    """Quantities that no sensor gives. One label a run teaches little; these teach at every frame.

    Each is scaled to about one. A mirror negates the first five and keeps the rest.
    """
    hop = round(HOP_S * scenario.rate_hz)
    starts = frame_starts(motion.shape[1], scenario.rate_hz)
    radius_gains = motion[len(CHANNELS) :, : starts[-1] + hop + hop // 2]
    gains = np.add.reduceat(radius_gains, starts + hop // 2, axis=1) / hop
    car, load = scenario.vehicle.car_as(FreightWagon), scenario.vehicle.wheelset.axle_load
    route = Route(
        scenario.track,
        scenario.seed,
        wheel_load=load / 2,
        diameter=scenario.vehicle.wheelset.diameter_mm / 1e3,
    )
    curvature = 1e3 * route.curving(travel(scenario.speed_profile, (starts + hop) / scenario.rate_hz)[0])[0]
    hints = []
    for axle, partner in (axles, axles[::-1]):
        left, right = gains[2 * axle - 2 : 2 * axle]
        built_in = scenario.wdd_mm[axle] / 2
        rolling = np.arcsinh([left - right, left - right + built_in, curvature])
        negated = *rolling, built_in, scenario.wdd_mm[partner] / 4
        state = np.log(load / 120e3), 4 * car.rail_friction - 1.4, car.wheel_wear - 0.5, axle % 2 - 0.5
        hints.append(np.broadcast_arrays(*negated, np.arcsinh(left + right) - 0.5, *state))
    return np.array(hints, np.float16).swapaxes(1, 2)
