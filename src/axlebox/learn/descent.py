"""Minibatch training on the network core: of a classifier, a sparse autoencoder, or a Boltzmann machine."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import float32

from axlebox.arrays import Floats, Ints
from axlebox.dsp.exponential import LOG2_E, exp2
from axlebox.errors import InputError
from axlebox.jit import kernel
from axlebox.learn.network import (
    BIASES,
    FAN_IN,
    FIRST,
    LINEAR,
    SIGMOID,
    STOP,
    UNITS,
    Layer,
    activate,
    add_row_sums,
    backward,
    forward,
    initial_parameters,
    lay_out,
    layer_parameters,
)

_ADAM_MEMORY = 0.999
_LEAST_ACTIVITY = 1e-6  # Keeps the sparsity penalty finite when a unit saturates.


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


def descend(
    layout: Ints,
    parameters: Floats,
    rows: Floats,
    targets: Ints | None,
    *,
    optimizer: Optimizer,
    budget: Budget,
    random: np.random.Generator,
    sparsity: float = 0.5,
    sparsity_weight: float = 0.0,
) -> Floats:
    """Train `parameters` in place by back-propagation, and return each epoch's mean loss.

    The loss is the cross-entropy of `targets` or, without any, half the squared error of reproducing the
    rows. Added is `sparsity_weight` times the divergence of each first-layer unit's mean from `sparsity`.
    """
    rows = np.ascontiguousarray(rows, float32)
    targets = np.empty(0, np.int64) if targets is None else targets.astype(np.int64)
    size = min(budget.batch_size, len(rows))
    activations, errors = np.zeros((2, layout[-1, STOP], size), float32)
    scratch = np.empty((layout[:, FAN_IN] * np.maximum(layout[:, UNITS], size)).max(), float32)
    state = np.zeros((3, len(parameters)), float32)
    penalty = float(sparsity), float(sparsity_weight)
    work = activations, errors, scratch
    losses = [
        _descend_epoch(
            layout,
            parameters,
            rows,
            targets,
            batches,
            *penalty,
            *work,
            state,
            optimizer,
            epoch * len(batches),
        )
        for epoch, batches in enumerate(budget.batches(len(rows), random))
    ]
    return _unless_diverged(losses, parameters)


def fit_boltzmann_machine(
    weights: Floats,
    biases: Floats,
    rows: Floats,
    *,
    gaussian: bool,
    optimizer: Optimizer,
    budget: Budget,
    random: np.random.Generator,
) -> Floats:
    """Train a layer in place as a restricted Boltzmann machine, by one-step contrastive divergence.

    Visible units are Gaussian with unit variance, or Bernoulli. Returns each epoch's mean of half the
    squared reconstruction error.
    """
    rows = np.ascontiguousarray(rows, float32)
    n_hidden, n_visible = weights.shape
    size = min(budget.batch_size, len(rows))
    parameters = np.concatenate([weights.ravel(), biases, np.zeros(n_visible, float32)])
    state = np.zeros((3, len(parameters)), float32)
    visible, hidden = np.empty((2, n_visible, size), float32), np.empty((3, n_hidden, size), float32)
    work = visible, hidden, np.empty_like(weights), state
    kind = LINEAR if gaussian else SIGMOID
    losses = []
    for epoch, batches in enumerate(budget.batches(len(rows), random)):
        chances = random.random((len(batches), n_hidden, size), float32)
        done = epoch * len(batches)
        losses.append(_contrast_epoch(parameters, kind, rows, batches, chances, *work, optimizer, done))
    weights[:], biases[:] = (
        parameters[: weights.size].reshape(weights.shape),
        parameters[weights.size :][:n_hidden],
    )
    return _unless_diverged(losses, parameters)


def fit_autoencoder(
    weights: Floats,
    biases: Floats,
    rows: Floats,
    *,
    sparsity: float,
    sparsity_weight: float,
    optimizer: Optimizer,
    budget: Budget,
    random: np.random.Generator,
) -> Floats:
    """Train a layer in place as the encoder of a sparse autoencoder of rows in [0, 1]. Returns the losses."""
    n_hidden, n_visible = weights.shape
    layout = lay_out(n_visible, [Layer(n_hidden, n_visible, SIGMOID), Layer(n_visible, n_hidden, SIGMOID)])
    parameters = initial_parameters(layout, random)
    encoder = layer_parameters(layout[0], parameters)
    encoder[0][:], encoder[1][:] = weights, biases
    losses = descend(
        layout,
        parameters,
        rows,
        None,
        optimizer=optimizer,
        budget=budget,
        random=random,
        sparsity=sparsity,
        sparsity_weight=sparsity_weight,
    )
    weights[:], biases[:] = encoder
    return losses


def _unless_diverged(losses: list[float], parameters: Floats) -> Floats:
    if not (np.isfinite(losses).all() and np.isfinite(parameters).all()):
        raise InputError("Training diverged: the weights grew without bound. Lower the learning rate.")
    return np.array(losses)


@kernel()
def _descend_epoch(
    layout: Ints,
    parameters: Floats,
    rows: Floats,
    targets: Ints,
    batches: Ints,
    sparsity: float,
    sparsity_weight: float,
    activations: Floats,
    errors: Floats,
    scratch: Floats,
    state: Floats,
    optimizer: Optimizer,
    updates_done: int,
) -> float:
    top, code = layout[-1, FIRST], slice(layout[0, FIRST], layout[0, STOP])
    flat_errors = errors.reshape(errors.size)
    loss = 0.0
    for update in range(len(batches)):
        _gather(rows, batches[update], activations)
        forward(layout, parameters, activations)
        for i in range(len(flat_errors)):
            flat_errors[i] = 0
        if len(targets):
            loss += _cross_entropy(activations[top:], targets, batches[update], errors[top:])
        else:
            loss += _squared_error(activations[top:], activations, errors[top:])
        if sparsity_weight:
            loss += _sparsity_penalty(activations[code], sparsity, sparsity_weight, errors[code])
        backward(layout, parameters, activations, errors, scratch, state[0])
        _step(parameters, layout[0, BIASES], state, optimizer, updates_done + update + 1)
    return loss / len(batches)


@kernel()
def _contrast_epoch(
    parameters: Floats,
    visible_kind: int,
    rows: Floats,
    batches: Ints,
    chances: Floats,
    visible: Floats,
    hidden: Floats,
    product: Floats,
    state: Floats,
    optimizer: Optimizer,
    updates_done: int,
) -> float:
    n_hidden, n_visible = product.shape
    n_weights, share = product.size, float32(1 / batches.shape[1])
    weights = parameters[:n_weights].reshape(n_hidden, n_visible)
    hidden_biases, visible_biases = parameters[n_weights:], parameters[n_weights + n_hidden :]
    seen, dreamt = visible[0], visible[1]
    evoked, sampled, echoed = hidden[0], hidden[1], hidden[2]
    gradient, flat_product = state[0], product.reshape(n_weights)
    sigmoid = np.int64(SIGMOID)  # Not a literal, for which `activate` would be compiled again.
    loss = 0.0
    for update in range(len(batches)):
        _gather(rows, batches[update], seen)
        np.dot(weights, seen, evoked)
        activate(evoked, hidden_biases, sigmoid)
        for unit in range(n_hidden):
            for column in range(batches.shape[1]):
                sampled[unit, column] = chances[update, unit, column] < evoked[unit, column]
        np.dot(weights.T, sampled, dreamt)
        activate(dreamt, visible_biases, visible_kind)
        np.dot(weights, dreamt, echoed)
        activate(echoed, hidden_biases, sigmoid)

        np.dot(echoed, dreamt.T, gradient[:n_weights].reshape(n_hidden, n_visible))
        np.dot(evoked, seen.T, product)
        for i in range(n_weights):
            gradient[i] = (gradient[i] - flat_product[i]) * share
        _squared_error(echoed, evoked, sampled)  # For the difference over the batch size that it leaves.
        add_row_sums(sampled, gradient[n_weights:])
        loss += _squared_error(dreamt, seen, seen)
        add_row_sums(seen, gradient[n_weights + n_hidden :])
        _step(parameters, n_weights, state, optimizer, updates_done + update + 1)
    return loss / len(batches)


@kernel(no_cpython_wrapper=True)
def _gather(rows: Floats, batch: Ints, columns: Floats) -> None:
    for column in range(len(batch)):
        row = batch[column]
        for i in range(rows.shape[1]):
            columns[i, column] = rows[row, i]


@kernel(no_cpython_wrapper=True)
def _cross_entropy(logits: Floats, targets: Ints, batch: Ints, errors: Floats) -> float:
    """Mean loss over the batch; its derivative by each logit goes to `errors`."""
    n_classes, size = logits.shape
    share, loss = float32(1 / size), 0.0
    for column in range(size):
        highest, total = logits[0, column], float32(0)
        for c in range(n_classes):
            highest = logits[c, column] if logits[c, column] > highest else highest
        for c in range(n_classes):
            errors[c, column] = exp2(LOG2_E * (logits[c, column] - highest))
            total += errors[c, column]
        for c in range(n_classes):
            errors[c, column] *= share / total
        target = targets[batch[column]]
        errors[target, column] -= share
        loss += math.log(total) + highest - logits[target, column]
    return loss / size


@kernel(reorder=True, no_cpython_wrapper=True)
def _squared_error(outputs: Floats, wanted: Floats, errors: Floats) -> float:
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
    return 0.5 * total * share


@kernel(reorder=True, no_cpython_wrapper=True)
def _sparsity_penalty(codes: Floats, wanted: float, weight: float, errors: Floats) -> float:
    """Weighted Kullback-Leibler divergence of each unit's mean from `wanted`; its derivative goes to `errors`."""
    size, divergence = codes.shape[1], 0.0
    for unit in range(len(codes)):
        total = float32(0)
        for column in range(size):
            total += codes[unit, column]
        mean = _LEAST_ACTIVITY + (1 - 2 * _LEAST_ACTIVITY) * total / size
        on, off = wanted / mean, (1 - wanted) / (1 - mean)
        divergence += wanted * math.log(on) + (1 - wanted) * math.log(off)
        for column in range(size):
            errors[unit, column] = weight * (off - on) / size
    return weight * divergence


@kernel(reorder=True, no_cpython_wrapper=True)
def _step(parameters: Floats, n_weights: int, state: Floats, optimizer: Optimizer, count: int) -> None:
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
