"""Building the out-of-round model that ships with Axlebox."""

from collections.abc import Sequence

import numpy as np

from axlebox.methods import Model, train
from axlebox.methods.models.placement import Placement
from axlebox.papers.oor.study import IDEAL_SENSORS, SENSORS, SNR_DB, STATES, TRAINING_S, with_noise
from axlebox.papers.workspace import Workspace
from axlebox.progress import Progress, silent
from axlebox.recording import Recording
from axlebox.simulate import Polygon, Scenario, SpeedSensor, Wheel, draw_conditions
from axlebox.simulate.seeds import random_stream
from axlebox.vehicle import load_vehicle

MODEL_NAME = "out-of-round"
TRAINING_RUNS, QUICK_RUNS = 900, 6

AMPLITUDES_MM = {"normal": (0.003, 0.016), "incipient": (0.03, 0.07), "serious": (0.09, 0.25)}
"""Of the strongest polygon. The default limits for `watch` and `action`, 0.025 and 0.08 mm, lie between."""

_WHEELS = tuple(name[:2] for name in SENSORS)
_ORDERS = (5, 24)
_WIDE_SNR_DB = (0.0, 40.0)
_AXLE = Placement.of(("1L_z", "1R_z"), "1L")


def build_model(workspace: Workspace, runs: int = TRAINING_RUNS, progress: Progress = silent) -> Model:
    """Train `sae-mkl` on each wheel of simulated bogies, from its own box and the other of its axle."""
    recordings, labels, groups = labelled_wheels(
        workspace.reporting_to(lambda done: progress(0.9 * done)), range(runs)
    )
    return train(
        recordings,
        labels,
        groups,
        method="sae-mkl",
        settings={
            "inputs": "lines,speed",
            "screen": False,
            "window_s": TRAINING_S,
            "max_windows": 4 * runs + 10,
        },
        wheel="1L",
        progress=lambda done: progress(0.9 + 0.1 * done),
    )


def labelled_wheels(
    workspace: Workspace, numbers: Sequence[int], duration_s: float = TRAINING_S
) -> tuple[list[Recording], list[str], list[int]]:
    """Four recordings a run, each with one wheel in the place of 1L, and their labels and runs."""

    def wheels_of(number: int) -> list[tuple[Recording, str, int]]:
        scenario, labels = _draw_bogie(number, duration_s)
        # Half the runs are as noisy as those of Huang et al.
        recording = with_noise(
            workspace.run(scenario).recording, scenario.seed, _WIDE_SNR_DB if number % 2 else SNR_DB
        )
        return [(_AXLE.as_trained(recording, wheel), label, number) for wheel, label in labels.items()]

    found = [wheel for run in workspace.map(wheels_of, numbers) for wheel in run]
    return [each[0] for each in found], [each[1] for each in found], [each[2] for each in found]


def _draw_bogie(number: int, duration_s: float) -> tuple[Scenario, dict[str, str]]:
    """Each wheel has its own state, so the model learns not to blame a wheel for its neighbour."""
    random = random_stream(number, "shipped out-of-round model")
    labels = {wheel: str(random.choice(STATES, p=(0.44, 0.28, 0.28))) for wheel in _WHEELS}
    shared_order = int(random.integers(*_ORDERS, endpoint=True)) if random.random() < 0.3 else None
    wheels = {wheel: _draw_wheel(label, shared_order, random) for wheel, label in labels.items()}
    metro = load_vehicle("metro")
    heavier = random.uniform(0.75, 1.35)
    unsprung = {
        "mass": metro.wheelset.mass * heavier,
        "roll_inertia": metro.wheelset.roll_inertia * heavier * random.uniform(0.9, 1.1),
    }
    scenario = draw_conditions(
        metro.changed(wheelset=unsprung),
        int(random.integers(2**53)),
        duration_s=duration_s,
        wheels=wheels,
        speed_sensor=SpeedSensor(gain=random.uniform(0.95, 1.05), update_hz=random.choice((1, 10))),
        **IDEAL_SENSORS,
    )
    return scenario, labels


def _draw_wheel(label: str, shared_order: int | None, random: np.random.Generator) -> Wheel:
    def polygon(order: int, amplitude_mm: float) -> Polygon:
        return Polygon(order=order, amplitude_mm=amplitude_mm, phase_deg=random.uniform(0, 360))

    order = shared_order or int(random.integers(*_ORDERS, endpoint=True))
    amplitude_mm = float(np.exp(random.uniform(*np.log(AMPLITUDES_MM[label]))))
    polygons = [] if label == "normal" and random.random() < 0.6 else [polygon(order, amplitude_mm)]
    if polygons and random.random() < 0.3:
        polygons.append(polygon(order + int(random.choice((-1, 1))), amplitude_mm * random.uniform(0.2, 0.7)))
    if random.random() < 0.3:
        polygons.append(polygon(1, random.uniform(0.02, 0.12)))
    return Wheel(polygons=tuple(polygons))
