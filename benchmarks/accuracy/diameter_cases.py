"""Unseen wagon runs of 120 s for judging the diameter-difference model. Each serves two tasks, one a bogie."""

import itertools
from pathlib import Path

from axlebox.papers.diameter_model.runs import draw_curves, draw_wheel_fault, true_motion
from axlebox.simulate import build_scenario, draw_conditions, with_load
from axlebox.simulate.seeds import random_stream
from axlebox.vehicle import load_vehicle

CACHE = Path(__file__).parents[1] / ".cache" / "diameter"
WAGON = load_vehicle("freight-wagon")
FIVE_CLASSES, THREE_CLASSES = (0, 1, 2, 3, 4), (0.8, 2.1, 4)
RUN_S = 120

# Well outside what the model learnt from, in nearly every part that it never saw varied.
OTHER_WAGON = WAGON.changed(
    name="other wagon",
    wheelset={"diameter_mm": 920, "mass": 1400, "roll_inertia": 900, "primary_vertical_stiffness": 17e6},
    car={
        "wheelbase": 1.75,
        "bogie_spacing": 9.2,
        "body_mass": 14600,
        "side_frame_mass": 400,
        "primary_longitudinal_stiffness": 6e6,
        "primary_lateral_stiffness": 6e6,
        "secondary_lateral_stiffness": 4.1e6,
        "secondary_vertical_stiffness": 5.3e6,
        "warp_stiffness": 2.5e6,
    },
)


def _differences(rng, **given):
    """An axle that is not named is sound: anywhere under 0.5 mm."""
    return {axle: given.get(f"axle{axle}", rng.uniform(-0.5, 0.5)) for axle in (1, 2, 3, 4)}


def _in_service(seed, wdd_mm, vehicle=WAGON, **fixed):
    return draw_conditions(vehicle, seed, duration_s=RUN_S, rate_hz=1000, wdd_mm=wdd_mm, **fixed)


def service(seed, rng):
    """Five classes on axle 1. Any difference on axle 3 (even seeds) or 4."""
    rear = {f"axle{3 + seed % 2}": rng.uniform(-4, 4)}
    return _in_service(seed, _differences(rng, axle1=FIVE_CLASSES[seed % 5], **rear))


def neighbours(seed, rng):
    """Three classes on axle 1. Two to four millimetres on axle 3 (even seeds) or 4, beside a sound axle."""
    rear = {f"axle{3 + seed % 2}": rng.choice((-1, 1)) * rng.uniform(2, 4)}
    return _in_service(seed, _differences(rng, axle1=THREE_CLASSES[seed % 3], **rear))


def paper(seed, rng):
    """The one condition of Sui et al. on fresh track. Five classes on axle 1, and three on axle 3."""
    wdd_mm = {1: FIVE_CLASSES[seed % 5], 3: THREE_CLASSES[seed % 3]}
    return build_scenario(
        vehicle=with_load(WAGON, 0), speed_kmh=80, duration_s=RUN_S, wdd_mm=wdd_mm, seed=seed
    )


def curves(seed, rng):
    """A sound front bogie, and any difference on axle 3, on a line that mostly curves."""
    return _in_service(
        seed, _differences(rng, axle3=rng.uniform(-4, 4)), track={"curves": draw_curves(rng, RUN_S)}
    )


def polygons(seed, rng):
    """As `curves`, on straight track with a polygon or flat on one wheel of axles 1 and 3."""
    wheels = {f"{axle}{rng.choice(['L', 'R'])}": draw_wheel_fault(rng) for axle in (1, 3)}
    return _in_service(seed, _differences(rng, axle3=rng.uniform(-4, 4)), wheels=wheels)


def other_wagon(seed, rng):
    """Any difference on one axle of each bogie."""
    faulty = {f"axle{first + rng.integers(2)}": rng.uniform(-4, 4) for first in (1, 3)}
    return _in_service(seed, _differences(rng, **faulty), OTHER_WAGON)


COUNTS = {service: 135, paper: 50, neighbours: 60, other_wagon: 30, curves: 33, polygons: 20}


def runs(kind):
    """Each scenario of a kind with its motion. A run that derails is left out."""
    first = 3_000_000 + 30_000 * list(COUNTS).index(kind)
    for seed in range(first, first + COUNTS[kind]):
        scenario = kind(seed, random_stream(seed, "diameter test"))
        if (motion := true_motion(scenario, CACHE)) is not None:
            yield scenario, motion


if __name__ == "__main__":
    for scenario, _ in itertools.chain(*map(runs, COUNTS)):
        print(scenario.seed, flush=True)
