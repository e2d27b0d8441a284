"""The networks' Adam on a schedule: a rate that warms up and falls to nothing, and decoupled weight decay."""

from collections.abc import Callable, Sequence

import numpy as np

from axlebox.arrays import Floats
from axlebox.learn.core import descent
from axlebox.progress import Progress, silent

_WARM_UP = 100
_MOMENTUM, _MEMORY = 0.9, 0.99


def descend(
    weights: Sequence[Floats],
    gradients: Callable[[], Sequence[Floats]],
    *,
    steps: int,
    rate: float,
    decay: float,
    progress: Progress = silent,
) -> None:
    """Change single-precision `weights` in place. `gradients` draws a batch and gives the gradient by each."""
    states = [descent.new_state(matrix) for matrix in weights]
    for step in range(1, steps + 1):
        size = rate * min(step / _WARM_UP, 1 - step / steps)
        # The mean gradient's slow start is left uncorrected, as part of the warm-up.
        adam = descent.Optimizer(True, size * (1 - _MOMENTUM**step), _MOMENTUM, 0.0, _MEMORY)
        for matrix, gradient, state in zip(weights, gradients(), states, strict=True):
            state[0] = gradient.ravel()
            matrix *= 1 - size * decay
            descent.step(matrix.ravel(), 0, state, adam, step)
        progress(step / steps)


def random_matrix(rng: np.random.Generator, rows: int, columns: int, size: float = 1.0) -> Floats:
    return rng.normal(0, size / np.sqrt(rows), (rows, columns)).astype(np.float32)
