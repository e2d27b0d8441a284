"""The simulated runs that the roundness gauge is scored on."""

from pathlib import Path

import joblib
import numpy as np

from axlebox import load_vehicle
from axlebox.simulate import Accelerometer, SpeedSensor, draw_conditions, simulate, stop_and_go
from benchmarks.references.measured_run import AXLE_MODES

CACHE = joblib.Memory(Path(__file__).parents[1] / ".cache" / "roundness", verbose=0)
STRUCTURES = ("slab", "booted-blocks", "ballast")
FAULTS = ("sound", "polygon", "polygon", "flat", "sound", "polygon", "flat")


def draw_wheel(fault, rng):
    wheel = {"polygons": [], "flats": []}
    if fault == "polygon":
        for order in rng.choice(np.arange(3, 26), rng.integers(1, 4), replace=False):
            level_db = rng.uniform(16, 42 if order <= 14 else 37)
            wheel["polygons"].append(
                {
                    "order": int(order),
                    "amplitude_mm": 2**0.5 * 10 ** (level_db / 20 - 3),
                    "phase_deg": rng.uniform(0, 360),
                }
            )
        if rng.random() < 0.3:
            wheel["polygons"].append({"order": 1, "amplitude_mm": rng.uniform(0.05, 0.35)})
    if fault == "flat":
        first = rng.uniform(0, 360)
        for angle in [first, (first + rng.uniform(40, 320)) % 360][: 1 + (rng.random() < 0.2)]:
            wheel["flats"].append(
                {"length_mm": rng.uniform(20, 60), "angle_deg": angle, "rounded": rng.random() < 0.5}
            )
    if rng.random() < 0.1:
        wheel["bearing"] = {}
    return wheel


@CACHE.cache
def run(seed, measured_mm=None, flexible=False):
    """A recording and the shapes of its wheels. Every condition is drawn independently of the fault."""
    rng = np.random.default_rng([seed, 4])
    preset = load_vehicle("metro").wheelset
    heavier, duration_s = rng.uniform(0.7, 1.3), round(rng.uniform(30, 60))
    wheelset = {
        "mass": preset.mass * heavier,
        "roll_inertia": preset.roll_inertia * heavier * rng.uniform(0.9, 1.1),
        "diameter_mm": preset.diameter_mm * rng.uniform(0.975, 1),  # The drawn conditions wear it 8% more.
    }
    hum = rng.uniform(0.05, 0.5) * (rng.random() < 0.15)
    names = ("1L_z", "1R_z")[: rng.integers(1, 3)]
    fixed = {
        "rate_hz": rng.choice([2000, 2000, 2560, 5000, 10000]),
        "channels": {name: Accelerometer(hum=hum, gain=rng.normal(1, 0.015)) for name in names},
        "speed_sensor": SpeedSensor(
            delay_s=rng.uniform(0, 1), gain=rng.normal(1, 0.01), update_hz=rng.choice([1, 10])
        ),
    }
    if rng.random() < 0.1:
        fixed["speed_kmh"] = stop_and_go(
            rng.uniform(35, 70), duration_s, cruise_s=rng.uniform(5, 20), dwell_s=4
        )
    track = {"structure": STRUCTURES[seed % 3]}
    if rng.random() < 0.1:
        track["joints"] = {"depth_mm": rng.uniform(0.5, 2)}
    partner = FAULTS[rng.integers(len(FAULTS))] if rng.random() < 0.3 else "sound"
    wheels = {"1L": draw_wheel(FAULTS[seed % len(FAULTS)], rng), "1R": draw_wheel(partner, rng)}
    if measured_mm:
        wheels["1L"] = {"measured_mm": measured_mm}
    vehicle = load_vehicle("metro").changed(
        wheelset=wheelset, car={"axle_modes": AXLE_MODES if flexible else ()}
    )
    return simulate(
        draw_conditions(vehicle, seed, track=track, duration_s=duration_s, wheels=wheels, **fixed),
        keep_clean=False,
    )


@CACHE.cache
def wagon_run(seed):
    """One flat of 20 to 90 mm, at any load from empty to full."""
    rng = np.random.default_rng([seed, 9])
    flat = {"length_mm": rng.uniform(20, 90), "angle_deg": rng.uniform(0, 360), "rounded": rng.random() < 0.5}
    fixed = {"duration_s": 20, "channels": ("1L_z", "1R_z"), "wheels": {"1L": {"flats": [flat]}}}
    return simulate(draw_conditions("freight-wagon", seed, **fixed), keep_clean=False)
