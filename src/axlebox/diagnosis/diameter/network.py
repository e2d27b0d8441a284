"""The small network that reads a bogie's frames: what each axle is doing, seen over a second, beside its partner."""

from collections.abc import Sequence

import numpy as np

from axlebox.arrays import Floats

TAPS = ((0,), (-2, -1, 0, 1, 2), (-4, 0, 4))
"""For each layer, the frames of the layer below that it sees."""

PARTNER_LAYER = 1
"""This layer sees the bogie's other axle as well."""

REACH = sum(taps[-1] for taps in TAPS)
"""Frames to each side on which an output depends."""


def layer_inputs(below: Floats, layer: int, paired: Floats) -> Floats:
    """Lay a layer's taps side by side, and a one for its bias.

    `below` is (n_bogies, n_axles, n_frames, n_units), and `paired` (n_bogies,) is 0 where an axle is to see
    nothing of its partner. Frames that lack a tap at either end are dropped.
    """
    taps = TAPS[layer]
    if layer == PARTNER_LAYER:
        below = np.concatenate([below, below[:, ::-1] * paired[:, None, None, None]], axis=-1)
    length = below.shape[2] - 2 * taps[-1]
    seen = [below[:, :, taps[-1] + tap :][:, :, :length] for tap in taps]
    return np.concatenate([*seen, np.ones_like(seen[0][..., :1])], axis=-1)


def propagate(
    weights: Sequence[Floats], features: Floats, paired: Floats
) -> tuple[list[Floats], list[Floats]]:
    """Each layer's inputs and its rectified outputs. The last are `REACH` frames shorter at each end."""
    inputs, outputs = [], [features]
    for layer, matrix in enumerate(weights):
        inputs.append(layer_inputs(outputs[-1], layer, paired))
        sums = inputs[-1].reshape(-1, len(matrix)) @ matrix
        outputs.append(np.maximum(sums, 0, out=sums).reshape(*inputs[-1].shape[:-1], -1))
    return inputs, outputs[1:]
