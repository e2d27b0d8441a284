"""Adam with decoupled weight decay, and a rate that warms up and then falls to nothing."""

from collections.abc import Callable, Sequence

import numpy as np

from axlebox.arrays import Floats
from axlebox.progress import Progress, silent

_WARM_UP = 100


def descend(
    weights: Sequence[Floats],
    gradients: Callable[[], Sequence[Floats]],
    *,
    steps: int,
    rate: float,
    decay: float,
    progress: Progress = silent,
) -> None:
    """Change `weights` in place. `gradients` draws a batch and gives the loss's gradient by each of them."""
    means, squares = ([np.zeros_like(matrix) for matrix in weights] for _ in range(2))
    for step in range(1, steps + 1):
        size = rate * min(step / _WARM_UP, 1 - step / steps)
        for matrix, gradient, mean, square in zip(weights, gradients(), means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 + 1e-20 - square)
            matrix -= size * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + decay * matrix)
        progress(step / steps)


def random_matrix(rng: np.random.Generator, rows: int, columns: int, size: float = 1.0) -> Floats:
    return rng.normal(0, size / np.sqrt(rows), (rows, columns)).astype(np.float32)
