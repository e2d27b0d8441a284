"""aeon's MiniRocket beside the diameter-difference model: the same training runs, and the same test runs.

It sees each whole recording of the front bogie, and a ridge regression on its features gives axle 1's
difference. Voting over short windows, or classes in place of a regression, would give it less to go on.
It has 1,680 kernels, more than there are training runs, in place of the default 10,000.
"""

import numpy as np
from sklearn.linear_model import RidgeCV

from axlebox.papers.diameter_model.building import FIRST_SEED
from axlebox.papers.diameter_model.runs import training_scenario, true_motion
from benchmarks import peers
from benchmarks.accuracy import diameter_cases as cases
from benchmarks.accuracy.diameter import Outcome, accuracy, error, recording_of
from benchmarks.accuracy.simulator import table

CHANNELS = ("1L_y", "1L_z", "1R_z", "2L_y", "2L_z", "2R_z")
TRAINING_RUNS = [run for run in range(1200) if run % 6]
MINUTE = 60_000


def transform(ask, scenario, motion):
    minutes = (
        recording_of(scenario, motion, CHANNELS)
        .samples.astype(np.float32)
        .reshape(6, -1, MINUTE)
        .swapaxes(0, 1)
    )

    minutes = minutes / minutes.std(axis=-1, keepdims=True)  # Or the track's roughness swamps all else.

    def features(kept):
        from aeon.transformations.collection.convolution_based import MiniRocket

        if "rocket" not in kept:
            kept["rocket"] = MiniRocket(n_kernels=1680, random_state=0).fit(minutes)
        return kept["rocket"].transform(minutes).mean(axis=0)

    return ask(features), scenario.wdd_mm[1]


def main():
    scenarios = (training_scenario(cases.WAGON, FIRST_SEED + run, duration_s=60) for run in TRAINING_RUNS)
    groups = [
        ((s, true_motion(s, cases.CACHE)) for s in scenarios),
        cases.runs(cases.service),
        cases.runs(cases.neighbours),
    ]
    with peers.connect("peers-aeon") as ask:
        (features, truths), *tests = [
            tuple(map(np.array, zip(*(transform(ask, *run) for run in group), strict=True)))
            for group in groups
        ]
    scale = features.std(axis=0) + 1e-6
    ridge = RidgeCV(np.logspace(-2, 4, 13)).fit((features / scale).astype(float), truths)
    rows = []
    for (features, truths), classes in zip(tests, (cases.FIVE_CLASSES, cases.THREE_CLASSES), strict=True):
        found = Outcome(truths, ridge.predict(features / scale), None, None, None)
        rows.append((f"{len(classes)} classes", accuracy(found, classes), error(found)))
    table("MiniRocket", ("task", "right", "mean error [mm]"), rows)


if __name__ == "__main__":
    main()
