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


def layer_inputs(below: Floats, layer: int, paired: Floats | None) -> Floats:
    """Lay a layer's taps side by side, and a one for its bias.

    `below` is (n_bogies, n_axles, n_frames, n_units), and `paired` (n_bogies,) is 0 where an axle is to see
    nothing of its partner. None leaves out the partner's columns. Frames that lack a tap at either end are dropped.
    """
    taps = TAPS[layer]
    if layer == PARTNER_LAYER and paired is not None:
        below = np.concatenate([below, below[:, ::-1] * paired[:, None, None, None]], axis=-1)
    length = below.shape[2] - 2 * taps[-1]
    seen = [below[:, :, taps[-1] + tap :][:, :, :length] for tap in taps]
    return np.concatenate([*seen, np.ones_like(seen[0][..., :1])], axis=-1)


def propagate(
    weights: Sequence[Floats], features: Floats, paired: Floats | None
) -> tuple[list[Floats], list[Floats]]:
    """Each layer's inputs and its rectified outputs. The last are `REACH` frames shorter at each end.

    With `paired` None no axle sees another, which takes half the work, and any number may come together.
    """
    inputs, outputs = [], [features]
    for layer, matrix in enumerate(weights):
        inputs.append(layer_inputs(outputs[-1], layer, paired))
        if layer == PARTNER_LAYER and paired is None:
            matrix = _own_rows(matrix)
        sums = inputs[-1].reshape(-1, len(matrix)) @ matrix
        outputs.append(np.maximum(sums, 0, out=sums).reshape(*inputs[-1].shape[:-1], -1))
    return inputs, outputs[1:]


def frame_traits(weights: Sequence[Floats], features: Floats, mirrors: Floats, *, paired: bool) -> Floats:
    """Signed and unsigned traits of each frame, (2, n_axles, n_frames - 2 REACH, n_units).

    `features` is (n_axles, n_frames, n_features), and `mirrors` those of `frames.symmetries`.
    """
    seeing = np.ones(len(mirrors), np.float32) if paired else None
    top = propagate(weights, mirrors[:, None, None] * features, seeing)[1][-1]
    return np.array([top[0] - top[1], top[0] + top[1]]) / 2 if len(top) == 2 else top[[0, 0]]


def _own_rows(matrix: Floats) -> Floats:
    """The partner layer's weights without those on the partner."""
    by_tap = matrix[:-1].reshape(len(TAPS[PARTNER_LAYER]), 2, -1, matrix.shape[1])
    return np.concatenate([*by_tap[:, 0], matrix[-1:]])
