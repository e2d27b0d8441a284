"""The whole way from a wagon's description to its model."""

from functools import partial
from pathlib import Path

import numpy as np

from axlebox.diagnosis.diameter.frames import symmetries
from axlebox.diagnosis.diameter.layout_model import LayoutModel
from axlebox.diagnosis.diameter.model import LAYOUTS, Card, DifferenceModel, sizes_of
from axlebox.errors import InputError
from axlebox.papers.diameter_model.bogies import Bogie, bogies_of
from axlebox.papers.diameter_model.layout_fitting import fit_layout, pool_bogies
from axlebox.papers.diameter_model.network_training import train_network
from axlebox.papers.diameter_model.runs import SPEEDS_KMH, WIDEST_MM, training_scenario, true_motion
from axlebox.progress import Progress, silent
from axlebox.simulate.parallel import map_on_threads
from axlebox.simulate.wagon import FreightWagon
from axlebox.vehicle import Vehicle

FIRST_SEED = 1_000_000
"""Runs are seeded from here up, far from the seeds of any test."""

_CALIBRATION_EVERY = 6
_RUN_S = 60.0
_SIMULATING = 0.7  # Of the time.
_EPOCH_SHARES = {1: 0.6, 2: 1.0}  # By the number of boxes.


def build_difference_model(
    vehicle: Vehicle,
    cache: Path,
    *,
    runs: int,
    epochs: float,
    jobs: int | None = None,
    progress: Progress = silent,
) -> DifferenceModel:
    """Simulate `runs` minutes of a wagon and learn from them. Every sixth run only calibrates.

    Runs are kept in `cache`, 3 MB each, so that an interrupted build carries on where it stopped.
    """
    vehicle.car_as(FreightWagon)  # Refuses any other kind before the work begins.
    by_run = map_on_threads(
        partial(_simulated_bogies, vehicle, cache),
        range(runs),
        jobs=jobs,
        progress=lambda done: progress(_SIMULATING * done),
    )
    by_layout = {}
    for index, (boxes, layout) in enumerate(LAYOUTS.items()):
        training, calibration = list[Bogie](), list[Bogie]()
        for run, bogies in enumerate(by_run):
            (training if run % _CALIBRATION_EVERY else calibration).extend(bogies.get(boxes, ()))
        if not (training and calibration):
            raise InputError(
                f"Too few runs of {vehicle.name} stayed on the rails. Check its values, or add runs."
            )

        def learning_progress(fraction: float, done: int = index) -> None:
            progress(_SIMULATING + (1 - _SIMULATING) * (done + fraction) / len(LAYOUTS))

        by_layout[layout] = _learn_layout(boxes, training, calibration, epochs, learning_progress)
    card = Card(
        trained_on="simulated",
        runs=runs,
        vehicle=vehicle.name,
        speeds_kmh=SPEEDS_KMH,
        widest_mm=WIDEST_MM,
        **sizes_of(vehicle),
    )
    return DifferenceModel(card, by_layout)


def _simulated_bogies(vehicle: Vehicle, cache: Path, run: int) -> dict[int, list[Bogie]]:
    scenario = training_scenario(vehicle, FIRST_SEED + run, duration_s=_RUN_S)
    motion = true_motion(scenario, cache)
    return {} if motion is None else bogies_of(scenario, motion)


def _learn_layout(
    boxes: int, training: list[Bogie], calibration: list[Bogie], epochs: float, progress: Progress
) -> LayoutModel:
    rng, signs = np.random.default_rng(boxes - 1), symmetries(boxes)
    layers, upright = train_network(training, signs, epochs * _EPOCH_SHARES[boxes], rng, progress)
    known, unseen = (pool_bogies(layers, bogies, signs.mirrors) for bogies in (training, calibration))
    return fit_layout(layers, upright, known, unseen, rng)
