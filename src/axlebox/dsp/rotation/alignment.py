"""Searching for the angle at which each revolution matches the pattern that all of them share."""

import numpy as np
from scipy import fft

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.dsp.orders import phasors
from axlebox.dsp.rotation.pattern import Pattern
from axlebox.dsp.rotation.viterbi import best_path
from axlebox.dsp.spectra import power

_SEED_TURNS = (12, 32, 80)
_PLACES = 384
_GROUP = 4
_COST_PER_PLACE, _COST_PER_SLOPE = 1.5, 1.5


def seed_rows(orders: Complexes) -> Bools:
    """The span whose turns agree best, to start the pattern from. A faint pattern needs a long one."""
    n_rows = orders.shape[1]
    sums = np.cumsum(orders[:, 1:-1:2] + orders[:, 2::2], axis=1)
    sums = np.concatenate([np.zeros_like(orders[:, :1]), sums], axis=1)
    noise = power(orders).mean(axis=1, keepdims=True) + np.float32(1e-30)
    best, rows = -np.inf, np.ones(n_rows, bool)
    for span in (span for span in _SEED_TURNS if span < n_rows):
        lines = power(sums[:, span // 2 :] - sums[:, : -span // 2]) / (noise * span)
        agreement = np.minimum(lines, 6).sum(axis=(0, 2))
        if agreement.max() > best:
            best, first = agreement.max(), 2 * int(agreement.argmax()) + 1
            rows = (np.arange(n_rows) - first) // span == 0
    return rows


def search_errors(pattern: Pattern, *, drifting: bool = False) -> Floats:
    """Each row's error of angle [turns], as one path through all of them that moves little.

    A `drifting` path may also slide steadily, as it does where the rate is up to 1.3% wrong.
    """
    matches = pattern.matches()
    n_rows, n_orders = matches.shape
    groups = np.zeros((n_rows + -n_rows % _GROUP, 1 + n_orders), np.complex64)
    np.conjugate(matches, out=groups[:n_rows, 1:])
    groups = groups.reshape(-1, _GROUP, 1, 1 + n_orders)
    slopes = np.arange(-10, 11) if drifting else np.zeros(1, int)
    within = (np.arange(_GROUP) - (_GROUP - 1) / 2) * 2 / _GROUP
    # Each row of a group is turned by its share of the slope, and all by half a turn to put no error in the middle.
    turning = phasors(
        (np.rint(within[:, None] * slopes) / _PLACES + 0.5)[..., None] * np.arange(1 + n_orders)
    )
    spectra = sum(groups[:, row] * turning[row] for row in range(_GROUP))
    score = fft.irfft(spectra, _PLACES, norm="forward")
    if drifting:  # The path may then stray by more than half a turn.
        score = np.concatenate([score[..., _PLACES // 2 :], score, score[..., : _PLACES // 2]], axis=-1)
    slope_index, places = best_path(score, slopes, _COST_PER_PLACE, _COST_PER_SLOPE)
    path = places[:, None] - score.shape[-1] // 2 + slopes[slope_index, None] * within
    return path.ravel()[:n_rows] / _PLACES
