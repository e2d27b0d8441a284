"""The steps that any fitted classifier is written down as.

A model is a chain of these: plain arrays that NumPy runs. So it needs no scikit-learn, outlives that
library's releases, and has nowhere to keep code.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from axlebox.arrays import Floats, Ints
from axlebox.learn.margins import class_scores, gaussian

_ROWS_A_BATCH = 1024  # Bounds the kernel matrices.


class Layer(Protocol):
    def __call__(self, rows: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Pick:
    """Keep these columns, in this order."""

    columns: Ints

    def __call__(self, rows: Floats) -> Floats:
        return rows[:, self.columns]


@dataclass(frozen=True, eq=False)
class Scale:
    centre: Floats
    spread: Floats

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.centre) / self.spread


@dataclass(frozen=True, eq=False)
class Dense:
    """`weights` is (n_in, n_out)."""

    weights: Floats
    bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self.weights + self.bias


@dataclass(frozen=True, eq=False)
class Sigmoid:
    def __call__(self, rows: Floats) -> Floats:
        return 0.5 + 0.5 * np.tanh(rows / 2)


@dataclass(frozen=True, eq=False)
class Convolution:
    """Unpadded, with ReLU. `weights` is (size, depth, filters); rows run position by position."""

    weights: Floats
    bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        size, depth, _ = self.weights.shape
        patches = np.lib.stride_tricks.sliding_window_view(rows, size * depth, axis=1)[:, ::depth]
        return np.maximum(patches @ self.weights.reshape(size * depth, -1) + self.bias, 0).reshape(
            len(rows), -1
        )


@dataclass(frozen=True, eq=False)
class Likeness:
    """A Gaussian kernel against each of `centres`. `gamma` holds one number."""

    centres: Floats
    gamma: Floats

    def __call__(self, rows: Floats) -> Floats:
        return gaussian(rows, self.centres, self.gamma.item())


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """The class scores of a `MultipleKernelSVC`, from its attributes of these names."""

    support_vectors: Floats
    kernel_columns: Ints
    gammas: Floats
    kernel_weights: Floats
    dual_coef: Floats
    intercept: Floats

    def __call__(self, rows: Floats) -> Floats:
        return class_scores(rows, **vars(self))


LAYERS = {
    layer.__name__: layer for layer in (Pick, Scale, Dense, Sigmoid, Convolution, Likeness, KernelMachine)
}
"""The only classes that a model file can name."""


def run_layers(layers: Sequence[Layer], rows: Floats) -> Floats:
    """Pass rows (n, n_in) down a chain."""
    outputs = []
    for first in range(0, len(rows), _ROWS_A_BATCH):
        batch: Floats = np.asarray(rows[first : first + _ROWS_A_BATCH], dtype=np.float64)
        for layer in layers:
            batch = layer(batch)
        outputs.append(batch)
    return np.concatenate(outputs)
