"""The whole way from a wagon's description to its model."""

from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from axlebox.diagnosis.diameter.model import LAYOUTS, Card, DifferenceModel, sizes_of
from axlebox.errors import InputError
from axlebox.papers.diameter_model.bogies import Bogie, bogies_of
from axlebox.papers.diameter_model.network_training import train_network
from axlebox.papers.diameter_model.reader_fitting import fit_reader, pool_bogies
from axlebox.papers.diameter_runs import SPEEDS_KMH, WIDEST_MM, training_scenario, true_motion
from axlebox.progress import Progress, silent
from axlebox.simulate.wagon import FreightWagon
from axlebox.vehicle import Vehicle

FIRST_SEED = 1_000_000
"""Runs are seeded from here up, far from the seeds of any test."""

_CALIBRATION_EVERY = 6
_RUN_S = 60.0
_SIMULATING = 0.7
_EPOCH_SHARES = {"axle": 1.0, "box": 0.6}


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
    vehicle.car_as(FreightWagon)

    def lessons(run: int) -> dict[str, list[Bogie]]:
        scenario = training_scenario(vehicle, FIRST_SEED + run, duration_s=_RUN_S)
        motion = true_motion(scenario, cache)
        return {} if motion is None else bogies_of(scenario, motion)

    training, calibration = ({layout: list[Bogie]() for layout in LAYOUTS.values()} for _ in range(2))
    workers = Parallel(jobs or -1, prefer="threads", return_as="generator")
    for run, bogies in enumerate(workers(map(delayed(lessons), range(runs)))):
        for layout, found in bogies.items():
            (training if run % _CALIBRATION_EVERY else calibration)[layout].extend(found)
        progress(_SIMULATING * (run + 1) / runs)
    if not all((*training.values(), *calibration.values())):
        raise InputError(
            f"Too few runs of {vehicle.name} stayed on the rails. Check its values, or add runs."
        )

    readers = {}
    for index, layout in enumerate(LAYOUTS.values()):

        def training_progress(fraction: float, done: int = index) -> None:
            progress(_SIMULATING + (1 - _SIMULATING) * (done + fraction) / len(LAYOUTS))

        rng = np.random.default_rng(index)
        layers, upright = train_network(
            training[layout], epochs * _EPOCH_SHARES[layout], rng, training_progress
        )
        pooled = (pool_bogies(layers, bogies[layout]) for bogies in (training, calibration))
        readers[layout] = fit_reader(layers, upright, next(pooled), next(pooled), rng)
    card = Card(
        trained_on="simulated",
        runs=runs,
        vehicle=vehicle.name,
        speeds_kmh=SPEEDS_KMH,
        widest_mm=WIDEST_MM,
        **sizes_of(vehicle),
    )
    return DifferenceModel(card, readers)
