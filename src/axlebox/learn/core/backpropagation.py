"""Train a classifier or a sparse autoencoder on the network core."""

import math

import numpy as np
from numpy import float32

from axlebox.arrays import Floats, Ints
from axlebox.dsp.exponential import LOG2_E, exp2
from axlebox.jit import kernel
from axlebox.learn.core.descent import Budget, Optimizer, gather, squared_error, step, unless_diverged
from axlebox.learn.core.network import (
    BIASES,
    FAN_IN,
    FIRST,
    SIGMOID,
    STOP,
    UNITS,
    Layer,
    backward,
    forward,
    initial_parameters,
    lay_out,
    layer_parameters,
)

_LEAST_ACTIVITY = 1e-6  # Keeps the sparsity penalty finite when a unit saturates.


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
    return unless_diverged(losses, parameters)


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
        gather(rows, batches[update], activations)
        forward(layout, parameters, activations)
        for i in range(len(flat_errors)):
            flat_errors[i] = 0
        if len(targets):
            loss += _cross_entropy(activations[top:], targets, batches[update], errors[top:])
        else:
            loss += squared_error(activations[top:], activations, errors[top:])
        if sparsity_weight:
            loss += _sparsity_penalty(activations[code], sparsity, sparsity_weight, errors[code])
        backward(layout, parameters, activations, errors, scratch, state[0])
        step(parameters, layout[0, BIASES], state, optimizer, updates_done + update + 1)
    return loss / len(batches)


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
def _sparsity_penalty(codes: Floats, wanted: float, weight: float, errors: Floats) -> float:
    """Weighted divergence of each unit's mean from `wanted`; its derivative goes to `errors`."""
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
