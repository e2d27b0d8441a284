"""Teaching the network: the hints at every frame, and the difference from the mean over a stretch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from axlebox.arrays import Floats
from axlebox.diagnosis.diameter.frames import Symmetries
from axlebox.diagnosis.diameter.network import PARTNER_LAYER, REACH, TAPS, propagate
from axlebox.papers.diameter_model.bogies import HINT_MIRRORS, Bogie
from axlebox.papers.diameter_model.schedule import descend, random_matrix
from axlebox.progress import Progress

UNITS = (40, 64, 64)
_BATCH, _FRAMES = 6, 200
_ALONE, _BACKWARDS = 0.24, 0.06  # Shares of a batch that see no partner, and that read backwards as well.
_DIFFERENCE, _UPRIGHT, _HINTS = range(3)  # The outputs.
_HUBER_MM = 0.7


class Batch(NamedTuple):
    """`upright` is 0 for a bogie whose sensors were all turned round; it teaches nothing else."""

    features: Floats
    hints: Floats
    differences_mm: Floats
    paired: Floats
    upright: Floats


def train_network(
    bogies: Sequence[Bogie],
    symmetries: Symmetries,
    epochs: float,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[list[Floats], Floats]:
    """The layers, and the reading of the top one that tells upright sensors from backward ones."""
    sample = draw_batch(bogies, symmetries, rng)
    weights, below = [], sample.features.shape[-1]
    for layer, (taps, units) in enumerate(zip(TAPS, UNITS, strict=True)):
        n_inputs = below * len(taps) * (2 if layer == PARTNER_LAYER else 1) + 1
        weights.append(random_matrix(rng, n_inputs, units))
        below = units
    weights.append(np.zeros((below, _HINTS + sample.hints.shape[-1]), np.float32))
    steps = round(epochs * sum(bogie.features.shape[1] for bogie in bogies) / (_BATCH * _FRAMES))
    descend(
        weights,
        lambda: gradients(weights, draw_batch(bogies, symmetries, rng)),
        steps=steps,
        rate=4e-3,
        decay=0.05,
        progress=progress,
    )
    return weights[:-1], weights[-1][:, _UPRIGHT]


def draw_batch(bogies: Sequence[Bogie], symmetries: Symmetries, rng: np.random.Generator) -> Batch:
    rows = []
    for index in rng.integers(len(bogies), size=_BATCH):
        bogie, chance = bogies[index], rng.random()
        sign = rng.choice((-1, 1)) if len(symmetries.mirrors) > 1 else 1
        mirror, upright = int(sign < 0), chance > _BACKWARDS
        first = rng.integers(bogie.features.shape[1] - _FRAMES - 2 * REACH + 1)
        seen, told = slice(first, first + _FRAMES + 2 * REACH), slice(first + REACH, first + REACH + _FRAMES)
        features = bogie.features[:, seen] * (
            symmetries.mirrors[mirror] * symmetries.polarities[int(not upright)]
        )
        hints = bogie.hints[:, told] * HINT_MIRRORS[mirror]
        rows.append((features, hints, sign * bogie.differences_mm, chance > _ALONE, upright))
    return Batch(*(np.array(part, np.float32) for part in zip(*rows, strict=True)))


def output_errors(outputs: Floats, batch: Batch) -> Floats:
    """The loss's derivative by each output, (n_bogies, 2, n_frames, n_outputs)."""
    errors, upright = np.empty_like(outputs), batch.upright[:, None, None]
    means = outputs[..., :_HINTS].mean(axis=2, keepdims=True)
    miss = means[..., _DIFFERENCE] - batch.differences_mm[..., None]
    errors[..., _DIFFERENCE] = 2 * miss.clip(-_HUBER_MM, _HUBER_MM) * upright
    errors[..., _UPRIGHT] = (1 + np.tanh(means[..., _UPRIGHT])) / 2 - upright
    errors[..., _HINTS:] = (outputs[..., _HINTS:] - batch.hints) * upright[..., None]
    return errors / errors[..., 0].size


def gradients(weights: Sequence[Floats], batch: Batch) -> list[Floats]:
    inputs, outputs = propagate(weights[:-1], batch.features, batch.paired)
    errors = output_errors(outputs[-1] @ weights[-1], batch)
    found: list[Floats] = [_flat(outputs[-1]).T @ _flat(errors)]
    errors = errors @ weights[-1].T
    for layer in reversed(range(len(TAPS))):
        errors *= outputs[layer] > 0
        found.insert(0, _flat(inputs[layer]).T @ _flat(errors))
        if layer:
            by_tap = (_flat(errors) @ weights[layer][:-1].T).reshape(*errors.shape[:3], len(TAPS[layer]), -1)
            errors = _gather_taps(by_tap, layer, batch.paired)
    return found


def _gather_taps(by_tap: Floats, layer: int, paired: Floats) -> Floats:
    """The transpose of `layer_inputs`."""
    taps, (bogies, axles, length, _, units) = TAPS[layer], by_tap.shape
    errors = np.zeros((bogies, axles, length + 2 * taps[-1], units), by_tap.dtype)
    for index, tap in enumerate(taps):
        errors[:, :, taps[-1] + tap :][:, :, :length] += by_tap[:, :, :, index]
    if layer != PARTNER_LAYER:
        return errors
    own, partner = np.split(errors, 2, axis=-1)
    return own + partner[:, ::-1] * paired[:, None, None, None]


def _flat(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[-1])
