"""A simulated run as lessons: each bogie's features, and what its wheels were truly doing at each frame."""

from typing import NamedTuple

import numpy as np

from axlebox.arrays import Floats
from axlebox.diagnosis.diameter.frames import HOP_S, frame_starts
from axlebox.diagnosis.diameter.model import LAYOUTS
from axlebox.diagnosis.diameter.sensors import UnusableError, view_axle
from axlebox.papers.diameter_runs import CHANNELS, SPEEDS_KMH, record
from axlebox.simulate import Accelerometer, Scenario
from axlebox.simulate.route import Route
from axlebox.simulate.seeds import random_stream
from axlebox.simulate.speed import travel
from axlebox.simulate.wagon import FreightWagon


class Bogie(NamedTuple):
    """Arrays are (2, n_frames, ...), for two axles, in half precision.

    Features and hints come in two parts: what a mirror negates, and what it keeps. `backwards` (n_features,)
    is -1 for the features that change sign when every sensor is turned round.
    """

    negated: Floats
    kept: Floats
    negated_hints: Floats
    kept_hints: Floats
    differences_mm: Floats
    backwards: Floats


def bogies_of(scenario: Scenario, motion: Floats) -> dict[str, list[Bogie]]:
    """A run's bogies for each layout of sensors. The lone box is on a random side."""
    rng = random_stream(scenario.seed, "diameter sensors")
    bogies: dict[str, list[Bogie]] = {layout: [] for layout in LAYOUTS.values()}
    for axles in ((1, 2), (3, 4)):
        side, sensor = str(rng.choice(["L", "R"])), Accelerometer(noise=rng.uniform(0.01, 0.12))
        names = [f"{axle}{place}" for axle in axles for place in (f"{side}_y", "L_z", "R_z")]
        whole = record(scenario, motion, dict.fromkeys(names, sensor))
        lone = whole.pick(*(name for name in names if side in name))
        negated_hints, kept_hints = _hints(scenario, motion, axles)
        differences = np.array([scenario.wdd_mm[axle] for axle in axles])
        for layout, recording, sign in (("axle", whole, 1), ("box", lone, 1 if side == "L" else -1)):
            try:
                views = [view_axle(recording, axle, SPEEDS_KMH) for axle in axles]
            except UnusableError:
                continue
            if any(turned < 0 for view in views for turned in view.signs.values()):
                continue
            negated, kept = (
                np.array(part, np.float16) for part in zip(*(v.features() for v in views), strict=True)
            )
            backwards = np.sign(
                np.sum(np.hstack(views[0].features()) * np.hstack(views[0].negated().features()), 0)
            )
            bogies[layout].append(
                Bogie(negated, kept, sign * negated_hints, kept_hints, sign * differences, backwards)
            )
    return bogies


def _hints(scenario: Scenario, motion: Floats, axles: tuple[int, int]) -> tuple[Floats, Floats]:
    """Quantities that no sensor gives. One label a run teaches little; these teach at every frame.

    Each is scaled to about one.
    """
    hop = round(HOP_S * scenario.rate_hz)
    starts = frame_starts(motion.shape[1], scenario.rate_hz)
    gains = (
        np.add.reduceat(motion[len(CHANNELS) :, : starts[-1] + hop + hop // 2], starts + hop // 2, axis=1)
        / hop
    )
    car, load = scenario.vehicle.car_as(FreightWagon), scenario.vehicle.wheelset.axle_load
    route = Route(
        scenario.track,
        scenario.seed,
        wheel_load=load / 2,
        diameter=scenario.vehicle.wheelset.diameter_mm / 1e3,
    )
    curvature = 1e3 * route.curving(travel(scenario.speed_profile, (starts + hop) / scenario.rate_hz)[0])[0]
    negated, kept = [], []
    for axle, partner in (axles, axles[::-1]):
        left, right = gains[2 * axle - 2 : 2 * axle]
        built_in = scenario.wdd_mm[axle] / 2
        rolling = np.arcsinh([left - right, left - right + built_in, curvature])
        negated.append(np.broadcast_arrays(*rolling, built_in, scenario.wdd_mm[partner] / 4))
        state = np.log(load / 120e3), 4 * car.rail_friction - 1.4, car.wheel_wear - 0.5, axle % 2 - 0.5
        kept.append(np.broadcast_arrays(np.arcsinh(left + right) - 0.5, *state))
    return np.array(negated, np.float16).swapaxes(1, 2), np.array(kept, np.float16).swapaxes(1, 2)
