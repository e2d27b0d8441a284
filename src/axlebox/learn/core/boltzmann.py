"""Train one layer of the network core as a restricted Boltzmann machine."""

import numpy as np
from numpy import float32

from axlebox.arrays import Floats, Ints
from axlebox.jit import kernel
from axlebox.learn.core.descent import (
    Optimizer,
    Plan,
    gather,
    new_state,
    squared_error,
    step,
    unless_diverged,
)
from axlebox.learn.core.network import LINEAR, SIGMOID, activate, add_row_sums


def fit_boltzmann_machine(
    weights: Floats, biases: Floats, rows: Floats, plan: Plan, *, gaussian: bool
) -> Floats:
    """Train a layer in place as a restricted Boltzmann machine, by one-step contrastive divergence.

    Visible units are Gaussian with unit variance, or Bernoulli. Returns each epoch's mean of half the
    squared reconstruction error.
    """
    rows = np.ascontiguousarray(rows, float32)
    n_hidden, n_visible = weights.shape
    size = min(plan.batch_size, len(rows))
    parameters = np.concatenate([weights.ravel(), biases, np.zeros(n_visible, float32)])
    visible, hidden = np.empty((2, n_visible, size), float32), np.empty((3, n_hidden, size), float32)
    work = visible, hidden, np.empty_like(weights), new_state(parameters)
    kind = LINEAR if gaussian else SIGMOID
    losses = []
    for epoch, batches in enumerate(plan.batches(len(rows))):
        chances = plan.random.random((len(batches), n_hidden, size), float32)
        done = epoch * len(batches)
        losses.append(_contrast_epoch(parameters, kind, rows, batches, chances, *work, plan.optimizer, done))
    weights[:] = parameters[: weights.size].reshape(weights.shape)
    biases[:] = parameters[weights.size :][:n_hidden]
    return unless_diverged(losses, parameters)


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
        gather(rows, batches[update], seen)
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
        squared_error(echoed, evoked, sampled)  # For the difference over the batch size that it leaves.
        add_row_sums(sampled, gradient[n_weights:])
        loss += squared_error(dreamt, seen, seen)
        add_row_sums(seen, gradient[n_weights + n_hidden :])
        step(parameters, n_weights, state, optimizer, updates_done + update + 1)
    return loss / len(batches)
