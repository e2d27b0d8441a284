"""Turning each revolution until it matches the pattern that all of them share."""

import numpy as np
from scipy import fft, ndimage

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.dsp.orders import power
from axlebox.dsp.rotation.comb import best_path

_SEED_TURNS = 12
_PLACES = 384
_COST_PER_PLACE = 2.0
_OVERLAP = 1.33  # Neighbouring rows share a turn, so their noise averages out this much slower.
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
        noise = power(orders[:, rows] - self.mean[:, None]).sum(axis=1) / self.count
        noise = ndimage.uniform_filter1d(noise, 3, axis=-1) + 1e-6 * noise.mean() + np.float32(1e-30)
        self.line_snr = power(self.mean) / (noise * _OVERLAP / self.count)
        trust = 1 - 1 / np.maximum(ndimage.uniform_filter1d(np.minimum(self.line_snr, 30), 9, axis=-1), 1.1)
        self.weight = trust / (_OVERLAP * noise + _MISMATCH * power(self.mean))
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
    """The short span whose turns agree best, to start the pattern from."""
    span = min(_SEED_TURNS, orders.shape[1])
    sums = np.cumsum(orders, axis=1)
    means = sums[:, span - 1 :] - sums[:, : orders.shape[1] - span + 1]
    noise = power(orders).mean(axis=1, keepdims=True) * span + np.float32(1e-30)
    first = int(np.log1p(power(means) / (2 * noise)).sum(axis=(0, 2)).argmax())
    return (np.arange(orders.shape[1]) - first + 0.5) // span == 0


def search_errors(pattern: Pattern) -> Floats:
    """Each row's error of angle [turns], up to half a turn either way, as one path that moves little."""
    likelihood = fft.irfft(np.pad(pattern.matches().conj(), ((0, 0), (1, 0))), _PLACES) * _PLACES
    centred = np.ascontiguousarray(np.roll(likelihood, _PLACES // 2, axis=1)[:, None], np.float32)
    _, places = best_path(centred, np.zeros(1, int), _COST_PER_PLACE, 0.0)
    return (places - _PLACES // 2) / _PLACES


def small_errors(pattern: Pattern) -> Floats:
    """Each row's error of angle [turns] by one Newton step, where it is already a fraction of a wave."""
    return 2 * (pattern.matches().imag @ (2 * np.pi * pattern.numbers)).astype(float) / pattern.sharpness()
