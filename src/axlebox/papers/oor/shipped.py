"""Building the out-of-round model that ships with Axlebox."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from axlebox.methods import Model, train
from axlebox.methods.models.placement import Placement
from axlebox.papers.oor.study import IDEAL_SENSORS, SNR_DB, STATES, TRAINING_S, WHEELS, with_noise
from axlebox.papers.workspace import Workspace
from axlebox.progress import Progress, silent
from axlebox.recording import Recording
from axlebox.simulate import Polygon, Scenario, SpeedSensor, Wheel, draw_conditions
from axlebox.simulate.seeds import draw_seed, random_stream
from axlebox.vehicle import load_vehicle

MODEL_NAME = "out-of-round"
TRAINING_RUNS, QUICK_RUNS = 900, 6

AMPLITUDES_MM = {"normal": (0.003, 0.016), "incipient": (0.03, 0.07), "serious": (0.09, 0.25)}
"""Of the strongest polygon. The default limits for `watch` and `action`, 0.025 and 0.08 mm, lie between."""

_SIMULATING = 0.9  # Its share of the time.
_ORDERS = (5, 24)
_WIDE_SNR_DB = (0.0, 40.0)
_AXLE = Placement.of(("1L_z", "1R_z"), "1L")


def build_model(workspace: Workspace, runs: int = TRAINING_RUNS, progress: Progress = silent) -> Model:
    """Train `sae-mkl` on each wheel of simulated bogies, from its own box and the other of its axle."""
    simulating = replace(workspace, progress=lambda done: progress(_SIMULATING * done))
    return train(
        *labelled_wheels(simulating, range(runs)),
        method="sae-mkl",
        settings={
            "inputs": "lines,speed",
            "screen": False,
            "window_s": TRAINING_S,
            "max_windows": 4 * runs + 10,
        },
        wheel="1L",
        progress=lambda done: progress(_SIMULATING + (1 - _SIMULATING) * done),
    )


def labelled_wheels(
    workspace: Workspace, numbers: Sequence[int], duration_s: float = TRAINING_S
) -> tuple[list[Recording], list[str], list[int]]:
    """Four recordings a run, each with one wheel in the place of 1L, and their labels and runs."""

    def wheels_of(number: int) -> list[tuple[Recording, str, int]]:
        scenario, labels = _draw_bogie(number, duration_s)
        # Half the runs are as noisy as those of Huang et al.
        snr_db = _WIDE_SNR_DB if number % 2 else SNR_DB
        recording = with_noise(workspace.recording(scenario), scenario.seed, snr_db)
        return [(_AXLE.as_trained(recording, wheel), label, number) for wheel, label in labels.items()]

    recordings, labels, runs = zip(*chain.from_iterable(workspace.map(wheels_of, numbers)), strict=True)
    return list(recordings), list(labels), list(runs)


def _draw_bogie(number: int, duration_s: float) -> tuple[Scenario, dict[str, str]]:
    """Each wheel has its own state, so the model learns not to blame a wheel for its neighbour."""
    rng = random_stream(number, "shipped out-of-round model")
    labels = {wheel: str(rng.choice(STATES, p=(0.44, 0.28, 0.28))) for wheel in WHEELS}
    shared_order = int(rng.integers(*_ORDERS, endpoint=True)) if rng.random() < 0.3 else None
    wheels = {wheel: _draw_wheel(label, shared_order, rng) for wheel, label in labels.items()}
    metro = load_vehicle("metro")
    heavier = rng.uniform(0.75, 1.35)
    unsprung = {
        "mass": metro.wheelset.mass * heavier,
        "roll_inertia": metro.wheelset.roll_inertia * heavier * rng.uniform(0.9, 1.1),
    }
    scenario = draw_conditions(
        metro.changed(wheelset=unsprung),
        draw_seed(rng),
        duration_s=duration_s,
        wheels=wheels,
        speed_sensor=SpeedSensor(gain=rng.uniform(0.95, 1.05), update_hz=rng.choice((1, 10))),
        **IDEAL_SENSORS,
    )
    return scenario, labels


def _draw_wheel(label: str, shared_order: int | None, rng: np.random.Generator) -> Wheel:
    def polygon(order: int, amplitude_mm: float) -> Polygon:
        return Polygon(order=order, amplitude_mm=amplitude_mm, phase_deg=rng.uniform(0, 360))

    order = shared_order or int(rng.integers(*_ORDERS, endpoint=True))
    amplitude_mm = float(np.exp(rng.uniform(*np.log(AMPLITUDES_MM[label]))))
    polygons = [] if label == "normal" and rng.random() < 0.6 else [polygon(order, amplitude_mm)]
    if polygons and rng.random() < 0.3:
        polygons.append(polygon(order + int(rng.choice((-1, 1))), amplitude_mm * rng.uniform(0.2, 0.7)))
    if rng.random() < 0.3:
        polygons.append(polygon(1, rng.uniform(0.02, 0.12)))
    return Wheel(polygons=tuple(polygons))
