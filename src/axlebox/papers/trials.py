"""The steps that both papers' experiments are built from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from axlebox.arrays import Ints
from axlebox.methods import choose_method
from axlebox.methods.data.dataset import Dataset
from axlebox.methods.features.front_end import FrontEnd
from axlebox.methods.fitting.method import Method
from axlebox.methods.fitting.scoring import Score
from axlebox.papers.workspace import Workspace
from axlebox.recording import Recording

Split = tuple[Dataset, Dataset]
"""Windows to learn from, and windows to test on."""


@dataclass(frozen=True, eq=False)
class Collection:
    """Labelled recordings, loaded on use. Their windows are described once for each front end."""

    workspace: Workspace
    loaders: Sequence[Callable[[], Recording]]
    labels: Sequence[str]
    groups: Sequence[object] | None = None
    _described: dict[FrontEnd, Dataset] = field(default_factory=dict, init=False)

    def suited(self, method: Method) -> Method:
        first = self.loaders[0]()
        return method.suited_to(first.rate_hz, first.n_times, with_speed=first.speed is not None)

    def described(self, method: Method) -> Dataset:
        if (front_end := self.suited(method).front_end()) not in self._described:
            rows = self.workspace.map(lambda load: front_end.describe(load()), self.loaders)
            self._described[front_end] = Dataset.of(rows, self.labels, self.groups or range(len(rows)))
        return self._described[front_end]

    def changed(self, change: Callable[[Recording], Recording]) -> "Collection":
        def changed_one(load: Callable[[], Recording]) -> Recording:
            return change(load())

        return replace(self, loaders=[partial(changed_one, load) for load in self.loaders])


def contender(name: str, preset: str = "paper", /, **settings: Any) -> Method:
    """Calibration changes no label, so the experiments save its time."""
    return choose_method(name, preset, {"calibrate": False, **settings})


def tested(method: Method, split: Split, seed: int = 0) -> Score:
    train, test = split
    return Score(test, *method.fit(train, seed).classify(test.features, test.conditions))


def shuffled_splits(dataset: Dataset, count: int, test_share: float) -> list[Split]:
    """The papers' protocol: windows dealt at random, whatever recording they are from."""
    splitter = StratifiedShuffleSplit(count, test_size=test_share, random_state=0)
    return [(dataset.subset(a), dataset.subset(b)) for a, b in splitter.split(dataset.labels, dataset.labels)]


def drawn(dataset: Dataset, count: int, seed: int) -> Dataset:
    """Up to `count` windows at random, as many of each label."""
    random = np.random.default_rng(seed)
    by_label = [
        random.permutation(np.flatnonzero(dataset.labels == label)) for label in np.unique(dataset.labels)
    ]
    return dataset.subset(
        np.sort(np.concatenate([windows[: count // len(by_label)] for windows in by_label]))
    )


def on_sensors(dataset: Dataset, sensors: Sequence[int] | Ints) -> Dataset:
    n_channels = dataset.features.shape[1]
    conditions = [*sensors, *(n_channels + sensor for sensor in sensors), -1]
    return replace(
        dataset, features=dataset.features[:, sensors], conditions=dataset.conditions[:, conditions]
    )
