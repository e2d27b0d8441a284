"""From the orders of each turn to the orders of the wheel: what repeats is kept, what belongs to a place is not."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.dsp.orders import power

_LOCAL_TURNS = 11
_NEAR_LINES = 10


@dataclass(frozen=True, eq=False)
class Average:
    """`mean` and the variance of its `noise` are (n_signals, n_orders); `weight` is each row's share in them."""

    mean: Complexes
    noise: Floats
    weight: Floats


def robust_average(rows: Complexes, trust: Bools, merit: Floats) -> Average:
    """Average `rows` (n_signals, n_rows, n_orders), each weighted by the quiet around it.

    A weld or joint is loud in one row and corrugation in a few orders, so both weigh little. `trust`
    (n_rows, n_orders) is false where a value must not count, and `merit` (n_rows,) scales each row's weight.
    An order with no trusted row has infinite noise.
    """
    counted, prior = trust.astype(np.float32), (trust * merit[:, None]).astype(np.float32)
    coverage = ndimage.uniform_filter(counted, (_LOCAL_TURNS, 3)) + np.float32(1e-3)
    weight = np.broadcast_to(prior / (prior.sum(axis=0) + np.float32(1e-20)), rows.shape)
    for _ in range(2):
        mean = (weight * rows).sum(axis=1)
        scatter = power(rows - mean[:, None]) * counted
        usual = (weight * scatter).sum(axis=1, keepdims=True) + np.float32(1e-20)
        loudness = scatter / usual
        nearby = ndimage.uniform_filter(loudness, (1, _LOCAL_TURNS, 3)) / coverage
        burst = ndimage.uniform_filter1d(loudness, 13, axis=2)
        weight = prior / (np.maximum(nearby, burst / 1.5) + np.float32(0.3))
        weight /= weight.sum(axis=1, keepdims=True) + np.float32(1e-20)
    mean = (weight * rows).sum(axis=1)
    # The noise in the mean is the scatter's spectrum at the order itself, which its nearest lines stand in for.
    lines = power(fft.fft(weight * (rows - mean[:, None]), axis=1))
    near = min(_NEAR_LINES, rows.shape[1] // 5)
    noise = (lines[:, 1 : near + 1].mean(axis=1) + lines[:, -near:].mean(axis=1)) / 2
    return Average(mean, np.where(trust.sum(axis=0) >= 10, noise + 1e-12, np.inf), weight)
