"""A fitted method, and how its windows add up to one verdict on a recording."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from axlebox.arrays import Bools, Floats
from axlebox.learn.layers import Layer, run_layers
from axlebox.methods.models.training_range import TrainingRange

_LEAST_PROBABILITY = 1e-4  # No one window can veto a label that all the others give.


class Verdict(NamedTuple):
    probabilities: Floats
    in_range: bool
    windows_used: int


@dataclass(frozen=True, eq=False)
class Classifier:
    """`layers` turn a window's features into each label's log-odds."""

    layers: tuple[Layer, ...]
    training_range: TrainingRange

    def classify(self, features: Floats, conditions: Floats) -> tuple[Floats, Bools]:
        """Each window's probabilities (n_windows, n_labels), and whether it is in the training range."""
        rows = features.reshape(len(features), -1)
        return _softmax(run_layers(self.layers, rows)), self.training_range.holds(conditions, rows)


def pool(probabilities: Floats, inside: Bools) -> Verdict:
    """Join the windows of one recording, leaving out any minority beyond the training range.

    They share a wheel and a track, so their log-odds are averaged, not added: a longer recording steadies
    the probability and does not drive it to 1.
    """
    in_range = bool(inside.mean() >= 0.5)
    used = probabilities[inside] if in_range else probabilities
    return Verdict(_softmax(np.log(np.maximum(used, _LEAST_PROBABILITY)).mean(axis=0)), in_range, len(used))


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
