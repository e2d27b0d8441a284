"""Turning each revolution until it matches the pattern that all of them share."""

import numpy as np
from scipy import fft, ndimage

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.dsp.orders import power
from axlebox.dsp.rotation.comb import best_path

_SEED_TURNS = (12, 32, 80)
_PLACES = 384
_GROUP = 4
_COST_PER_PLACE, _COST_PER_SLOPE = 1.5, 1.5
_MISMATCH = (
    0.1  # The pattern changes a little with speed and track, which caps what one strong order can weigh.
)


class Pattern:
    """What repeats from turn to turn in whitened `orders` (n_signals, n_rows, n_orders), judged on `rows`.

    `line_snr` (n_signals, n_orders) is each order's power over the noise left in its mean.
    """

    def __init__(self, orders: Complexes, rows: Bools) -> None:
        self.orders, self.rows = orders, rows
        self.count = max(int(rows.sum()), 1)
        self.mean = orders[:, rows].sum(axis=1) / self.count
        scatter = orders[:, rows] - self.mean[:, None]
        noise = power(scatter).sum(axis=1) / self.count
        noise = ndimage.uniform_filter1d(noise, 3, axis=-1) + 1e-6 * noise.mean() + np.float32(1e-30)
        # Neighbouring rows share a turn, and perhaps an echo, so their noise averages out more slowly.
        shared = (scatter[:, 1:] * scatter[:, :-1].conj()).real.sum(axis=1) / (noise * self.count)
        noise *= 1 + 2.5 * np.maximum(ndimage.uniform_filter1d(shared, 21, axis=-1), 0.13)
        self.line_snr = power(self.mean) / (noise / self.count)
        trust = 1 - 1 / np.maximum(ndimage.uniform_filter1d(np.minimum(self.line_snr, 30), 9, axis=-1), 1.1)
        self.weight = trust / (noise + _MISMATCH * power(self.mean))
        self.numbers = np.arange(1, orders.shape[-1] + 1, dtype=np.float32)

    def matches(self) -> Complexes:
        """Each row against the mean of the rows that share none of its noise, (n_rows, n_orders)."""
        counted = self.orders * self.rows[:, None]
        own = counted.copy()
        own[:, 1:] += counted[:, :-1]
        own[:, :-1] += counted[:, 1:]
        others = (self.mean[:, None] * self.count - own) / max(self.count - 3, 1)
        return (self.orders * others.conj() * self.weight[:, None]).sum(axis=0)

    def strength(self) -> Floats:
        """What `matches` gives on average for a row that is in step, (n_orders,)."""
        return (power(self.mean) * np.maximum(1 - 1 / (self.line_snr + 1e-9), 0.05) * self.weight).sum(
            axis=0
        ) + 1e-12

    def sharpness(self) -> float:
        """Inverse variance [1/turns²] of one row's angle."""
        return float(2 * (self.strength() * (2 * np.pi * self.numbers) ** 2).sum())

    def rows_in_step(self) -> Bools:
        strength = float(self.strength().sum())
        agreement = np.minimum(self.matches().real.sum(axis=1) / strength, 1 + 3 / np.sqrt(strength))
        span = int(np.clip(16 / strength, 3, len(agreement)))
        return ndimage.uniform_filter1d(agreement, span | 1) > 0.5


def seed_rows(orders: Complexes) -> Bools:
    """The span whose turns agree best, to start the pattern from. A faint pattern needs a long one."""
    sums = np.cumsum(orders, axis=1)
    noise = power(orders).mean(axis=1, keepdims=True) + np.float32(1e-30)
    best, rows = -np.inf, np.ones(orders.shape[1], bool)
    for span in (span for span in _SEED_TURNS if span < orders.shape[1]):
        agreement = np.minimum(power(sums[:, span::2] - sums[:, :-span:2]) / (noise * span), 6).sum(
            axis=(0, 2)
        )
        if agreement.max() > best:
            best, first = agreement.max(), 2 * int(agreement.argmax()) + 1
            rows = (np.arange(orders.shape[1]) - first) // span == 0
    return rows


def search_errors(pattern: Pattern, *, drifting: bool = False) -> Floats:
    """Each row's error of angle [turns], as one path through all of them that moves little.

    A `drifting` path may also slide steadily, as it does where the rate is up to 1.3% wrong.
    """
    likelihood = fft.irfft(np.pad(pattern.matches().conj(), ((0, 0), (1, 0))), _PLACES) * _PLACES
    n_rows, n_places = len(likelihood), _PLACES * (2 if drifting else 1)
    groups = np.pad(likelihood, ((0, -n_rows % _GROUP), (0, 0))).reshape(-1, _GROUP, _PLACES)
    groups = np.tile(groups.astype(np.float32), 4)
    slopes = np.arange(-10, 11) if drifting else np.zeros(1, int)
    within = (np.arange(_GROUP) - (_GROUP - 1) / 2) * 2 / _GROUP
    score = np.zeros((len(groups), len(slopes), n_places), np.float32)
    for index, slope in enumerate(slopes):
        for row, shift in enumerate(np.rint(slope * within).astype(int)):
            first = 2 * _PLACES - n_places // 2 + shift
            score[:, index] += groups[:, row, first : first + n_places]
    slope_index, places = best_path(score, slopes, _COST_PER_PLACE, _COST_PER_SLOPE)
    path = places[:, None] - n_places // 2 + slopes[slope_index, None] * within
    return path.ravel()[:n_rows] / _PLACES


def small_errors(pattern: Pattern) -> Floats:
    """Each row's error of angle [turns] by one Newton step, where it is already a fraction of a wave."""
    return 2 * (pattern.matches().imag @ (2 * np.pi * pattern.numbers)).astype(float) / pattern.sharpness()
