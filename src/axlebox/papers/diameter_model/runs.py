"""The simulated runs from which the diameter-difference model learns, and a cache for them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from axlebox.arrays import Floats
from axlebox.papers.workspace import Workspace
from axlebox.recording import Recording
from axlebox.simulate import (
    Accelerometer,
    Curve,
    Flat,
    Polygon,
    Scenario,
    SimulationError,
    SpeedSensor,
    Wheel,
    build_scenario,
    draw_conditions,
    simulate,
    with_load,
)
from axlebox.simulate.logger import Logger
from axlebox.simulate.scenario import AXLES, WHEELS
from axlebox.simulate.seeds import random_stream
from axlebox.vehicle import Vehicle

CHANNELS = tuple(f"{wheel}_{direction}" for wheel in WHEELS for direction in "yz")
RADIUS_GAINS = tuple(f"{wheel}_radius_gain" for wheel in WHEELS)
WIDEST_MM = 5.0
SPEEDS_KMH = (40.0, 100.0)
_FASTEST = 28  # [m/s] Curves are laid as far as a run could reach.


def training_scenario(vehicle: Vehicle, seed: int, *, duration_s: float) -> Scenario:
    """A run in service with a difference drawn for each axle, and what might be mistaken for one."""
    rng = random_stream(seed, "diameter training")
    differences = {
        axle: rng.normal(0, 0.2) if rng.random() < 0.45 else rng.uniform(-WIDEST_MM, WIDEST_MM)
        for axle in AXLES
    }
    fixed: dict[str, Any] = {
        "wheels": {wheel: draw_wheel_fault(rng) for wheel in WHEELS if rng.random() < 0.06},
        "track": {"curves": draw_curves(rng, duration_s) if rng.random() < 0.3 else ()},
    }
    # Wagons often run on newly turned wheels or quite empty, which even draws would seldom give.
    if rng.random() < 0.12:
        fixed["car"] = {"wheel_wear": 0}
    if rng.random() < 0.2:
        fixed["speed_kmh"] = rng.uniform(*SPEEDS_KMH)
    scenario = draw_conditions(
        vehicle, seed, duration_s=duration_s, rate_hz=1000, wdd_mm=differences, **fixed
    )
    if rng.random() < 0.12:
        return build_scenario(scenario, vehicle=with_load(scenario.vehicle, 0))
    return scenario


def draw_wheel_fault(rng: np.random.Generator) -> Wheel:
    """A polygon, or one time in four a flat."""
    if rng.random() < 0.25:
        return Wheel(flats=(Flat(length_mm=rng.uniform(20, 50), rounded=bool(rng.integers(2))),))
    return Wheel(polygons=(Polygon(order=int(rng.integers(1, 25)), amplitude_mm=rng.uniform(0.03, 0.25)),))


def draw_curves(rng: np.random.Generator, duration_s: float) -> tuple[Curve, ...]:
    """Curves of 400 to 5000 m to either side, from a share of the run to all of it."""
    curves, start = [], rng.uniform(-400, 400)
    while start < _FASTEST * duration_s:
        radius, length = 400 * 12.5 ** rng.random(), rng.uniform(200, 1500)
        # The cant that balances a speed of 50 to 80 km/h on standard gauge.
        cant_mm = min(11.8 * rng.uniform(50, 80) ** 2 / radius, 150)
        side = rng.choice((-1, 1))
        curves.append(
            Curve(radius_m=side * radius, start_m=start, length_m=length, transition_m=80, cant_mm=cant_mm)
        )
        start += length + rng.uniform(0, 1000)
    return tuple(curves)


def true_motion(scenario: Scenario, cache: Path) -> Floats | None:
    """Rows of `CHANNELS` [m/s²], then of `RADIUS_GAINS` [mm], kept in `cache`. None if the wagon derailed."""
    scenario = build_scenario(scenario, channels=CHANNELS, traces=RADIUS_GAINS)

    def compute() -> dict[str, Floats]:
        try:
            truth = simulate(scenario).truth
        except SimulationError:
            return {}
        gains_mm = [1e3 * truth.traces[name] for name in RADIUS_GAINS]
        return {"motion": np.vstack([truth.clean, *gains_mm]).astype(np.float16)}

    kept = Workspace(cache).simulated("motion", scenario, compute)
    return kept["motion"].astype(np.float32) if kept else None


def record(scenario: Scenario, motion: Floats, sensors: Mapping[str, Accelerometer]) -> Recording:
    """What these sensors would have stored of `motion`, so that one run can try many mountings."""
    n_times = motion.shape[1]
    logged = {
        "channels": dict(sensors),
        "speed_sensor": SpeedSensor(),
        "duration_s": n_times / scenario.rate_hz,
    }
    logger = Logger(build_scenario(scenario, **logged))
    logger.store(slice(0, n_times), dict(zip(CHANNELS, motion, strict=False)))
    return logger.recording()
