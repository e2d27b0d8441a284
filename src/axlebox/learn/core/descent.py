"""Minibatch gradient descent: the batches and the steps, whatever the loss."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import float32

from axlebox.arrays import Floats, Ints
from axlebox.errors import InputError
from axlebox.jit import kernel

_ADAM_MEMORY = 0.999


class Optimizer(NamedTuple):
    """How a gradient becomes a step: by Adam, or by plain descent with momentum."""

    adam: bool
    learning_rate: float
    momentum: float
    weight_decay: float


class Budget(NamedTuple):
    """How long to train. An epoch is one pass over the rows, unless `updates_per_epoch` is set."""

    epochs: int
    batch_size: int
    updates_per_epoch: int | None = None

    def batches(self, n_rows: int, random: np.random.Generator) -> Iterator[Ints]:
        """Each epoch's row numbers, (n_updates, batch_size). The last batch is filled from the first."""
        size = min(self.batch_size, n_rows)
        n_updates = self.updates_per_epoch or -(-n_rows // size)
        places = np.arange(n_updates * size).reshape(n_updates, size)
        passes = np.tile(np.arange(n_rows), (max(1, places.size // n_rows), 1))
        for _ in range(self.epochs):
            yield random.permuted(passes, axis=1, out=passes).take(places, mode="wrap")


def unless_diverged(losses: list[float], parameters: Floats) -> Floats:
    """Return the losses as an array, or raise if training blew up."""
    if not (np.isfinite(losses).all() and np.isfinite(parameters).all()):
        raise InputError("Training diverged: the weights grew without bound. Lower the learning rate.")
    return np.array(losses)


@kernel(no_cpython_wrapper=True)
def gather(rows: Floats, batch: Ints, columns: Floats) -> None:
    """Copy the batch's rows into the first rows of `columns`, transposed."""
    for column in range(len(batch)):
        row = batch[column]
        for i in range(rows.shape[1]):
            columns[i, column] = rows[row, i]


@kernel(reorder=True, no_cpython_wrapper=True)
def squared_error(outputs: Floats, wanted: Floats, errors: Floats) -> float:
    """Mean of half the squared error; its derivative by each output goes to `errors`."""
    share, total = float32(1 / outputs.shape[1]), float32(0)
    output, want, error = (
        outputs.reshape(outputs.size),
        wanted.reshape(wanted.size),
        errors.reshape(errors.size),
    )
    for i in range(len(output)):
        difference = output[i] - want[i]
        error[i] = difference * share
        total += difference * difference
    return 0.5 * float(total * share)


@kernel(reorder=True, no_cpython_wrapper=True)
def step(parameters: Floats, n_weights: int, state: Floats, optimizer: Optimizer, count: int) -> None:
    """Take step number `count`, and clear the gradient. `state` is the gradient, its mean and mean square."""
    gradient, mean, square = state[0], state[1], state[2]
    decay, momentum, memory = (
        float32(optimizer.weight_decay),
        float32(optimizer.momentum),
        float32(_ADAM_MEMORY),
    )
    for i in range(n_weights):
        gradient[i] += decay * parameters[i]
    if optimizer.adam:
        unbias = math.sqrt(1 - _ADAM_MEMORY ** float(count)) / (1 - optimizer.momentum ** float(count))
        rate, one = float32(optimizer.learning_rate * unbias), float32(1)
        for i in range(len(parameters)):
            g, gradient[i] = gradient[i], 0
            m, s = momentum * mean[i] + (one - momentum) * g, memory * square[i] + (one - memory) * g * g
            mean[i], square[i] = m, s
            parameters[i] -= rate * m / (np.sqrt(s) + float32(1e-8))
    else:
        rate = float32(optimizer.learning_rate)
        for i in range(len(parameters)):
            mean[i], gradient[i] = momentum * mean[i] + gradient[i], 0
            parameters[i] -= rate * mean[i]
