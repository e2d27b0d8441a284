"""The steps that both papers' experiments are built from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from axlebox.methods import choose_method
from axlebox.methods.data.dataset import Dataset
from axlebox.methods.features.front_end import FrontEnd
from axlebox.methods.fitting.method import Method
from axlebox.methods.fitting.scoring import Score
from axlebox.papers.findings import Share
from axlebox.papers.workspace import Workspace
from axlebox.recording import Channel, Recording
from axlebox.simulate.parallel import Outcome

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

    def map(self, function: Callable[[Recording], Outcome]) -> list[Outcome]:
        return self.workspace.map(lambda load: function(load()), self.loaders)

    def suited(self, method: Method) -> Method:
        first = self.loaders[0]()
        return method.suited_to(first.rate_hz, first.n_times, with_speed=first.speed is not None)

    def described(self, method: Method) -> Dataset:
        if (front_end := self.suited(method).front_end()) not in self._described:
            rows = self.map(front_end.describe)
            self._described[front_end] = Dataset.of(rows, self.labels, self.groups or range(len(rows)))
        return self._described[front_end]

    def changed(self, change: Callable[[Recording], Recording]) -> Self:
        def changed_one(load: Callable[[], Recording]) -> Recording:
            return change(load())

        return replace(self, loaders=[partial(changed_one, load) for load in self.loaders])


def renamed(recording: Recording, names: Mapping[str, str]) -> Recording:
    """Only these channels, under their new names."""
    return replace(recording.pick(*names), channels=tuple(map(Channel, names.values())))


def contender(name: str, preset: str = "paper", /, **settings: Any) -> Method:
    """Calibration changes no label, so the experiments save its time."""
    return choose_method(name, preset, {"calibrate": False, **settings})


def tested(method: Method, split: Split, seed: int = 0) -> Score:
    return tested_on_each(method, split[0], split[1:], seed)[0]


def tested_on_each(method: Method, train: Dataset, tests: Sequence[Dataset], seed: int = 0) -> list[Score]:
    classifier = method.fit(train, seed)
    return [Score(test, *classifier.classify(test.features, test.conditions)) for test in tests]


def over_trials(workspace: Workspace, method: Method, splits: Sequence[Split]) -> Share:
    """The share of windows right. Each trial has its own split and seed."""
    scores = workspace.map(lambda seed: tested(method, splits[seed], seed), range(len(splits)))
    return Share.over_trials([score.window_accuracy for score in scores])


def shuffled_splits(dataset: Dataset, count: int, test_share: float) -> list[Split]:
    """The papers' protocol: windows dealt at random, whatever recording they are from."""
    splitter = StratifiedShuffleSplit(count, test_size=test_share, random_state=0)
    return [(dataset.subset(a), dataset.subset(b)) for a, b in splitter.split(dataset.labels, dataset.labels)]


def drawn(dataset: Dataset, count: int, seed: int) -> Dataset:
    """Up to `count` windows at random, as many of each label."""
    rng, labels = np.random.default_rng(seed), np.unique(dataset.labels)
    picks = [
        rng.permutation(np.flatnonzero(dataset.labels == label))[: count // len(labels)] for label in labels
    ]
    return dataset.subset(np.sort(np.concatenate(picks)))
