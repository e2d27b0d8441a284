"""What repeats from turn to turn, and how well each turn matches it."""

import functools

import numpy as np

from axlebox.arrays import Bools, Complexes, Floats, Ints
from axlebox.dsp.smoothing import moving_mean
from axlebox.dsp.spectra import power
from axlebox.jit import kernel

# The pattern changes a little with speed and track, which caps what one strong order can weigh.
_MISMATCH = 0.1


class Pattern:
    """The mean of whitened `orders` (n_signals, n_rows, n_orders) over `rows`, by default all.

    `line_snr` (n_signals, n_orders) is each order's power over the noise left in its mean.
    """

    def __init__(self, orders: Complexes, rows: Bools | None = None) -> None:
        self.orders = np.ascontiguousarray(orders, np.complex64)
        self.rows = np.ones(orders.shape[1], bool) if rows is None else np.ascontiguousarray(rows)
        self._count = max(int(self.rows.sum()), 1)
        self._mean = np.zeros(orders.shape[::2], np.complex64)
        variance, shared = (np.zeros(self._mean.shape, np.float32) for _ in range(2))
        _moments(self.orders, np.flatnonzero(self.rows), self._mean, variance, shared)
        noise = moving_mean(variance, 3) + np.float32(1e-6 * variance.sum() / variance.size + 1e-30)
        # Neighbouring rows share a turn, and perhaps an echo, so their noise averages out more slowly.
        self._noise = noise * (1 + 2.5 * np.maximum(moving_mean(shared / noise, 21), 0.13))
        self.line_snr = power(self._mean) * self._count / self._noise

    def matches(self) -> Complexes:
        """Each row against the mean of the rows that share none of its noise, (n_rows, n_orders)."""
        matches = np.zeros(self.orders.shape[1:], np.complex64)
        counted = np.concatenate([[False], self.rows, [False]]).astype(np.float32)
        _match(
            self.orders, counted, self._mean * self._count, self._weight / max(self._count - 3, 1), matches
        )
        return matches

    def sharpness(self) -> float:
        """Inverse variance [1/turns²] of one row's angle."""
        return float(2 * self._strength @ self._radians_a_turn**2)

    def small_errors(self) -> Floats:
        """Each row's error of angle [turns] by one Newton step, where it is already a fraction of a wave."""
        return (self.matches() @ self._radians_a_turn).imag.astype(float) * (2 / self.sharpness())

    def rows_in_step(self) -> Bools:
        strength = float(self._strength.sum())
        agreement = np.minimum(self.matches().sum(axis=1).real / strength, 1 + 3 / np.sqrt(strength))
        span = int(min(max(16 / strength, 3), len(agreement)))
        return moving_mean(agreement, span | 1) > 0.5

    @functools.cached_property
    def _weight(self) -> Floats:
        trust = 1 - 1 / np.maximum(moving_mean(np.minimum(self.line_snr, 30), 9), 1.1)
        return trust / (self._noise + _MISMATCH * power(self._mean))

    @functools.cached_property
    def _strength(self) -> Floats:
        """What `matches` gives on average for a row that is in step, (n_orders,)."""
        real_share = np.maximum(1 - 1 / (self.line_snr + 1e-9), 0.05)
        return (power(self._mean) * real_share * self._weight).sum(axis=0) + 1e-12

    @property
    def _radians_a_turn(self) -> Floats:
        return 2 * np.pi * np.arange(1, self.orders.shape[-1] + 1, dtype=np.float32)


@kernel(reorder=True)
def _moments(orders: Complexes, rows: Ints, means: Complexes, variances: Floats, covariances: Floats) -> None:
    """Over the listed rows: the mean, the variance, and the covariance of each row with the one before."""
    share = np.float32(1 / max(len(rows), 1))
    for signal in range(len(orders)):
        mean, variance, covariance = means[signal], variances[signal], covariances[signal]
        for row in rows:
            values = orders[signal, row]
            for i in range(len(mean)):
                mean[i] += values[i] * share
        before = mean
        for row in rows:
            values = orders[signal, row]
            for i in range(len(mean)):
                now, earlier = values[i] - mean[i], before[i] - mean[i]
                variance[i] += (now.real * now.real + now.imag * now.imag) * share
                covariance[i] += (now.real * earlier.real + now.imag * earlier.imag) * share
            before = values


@kernel(reorder=True)
def _match(
    orders: Complexes, counted: Floats, totals: Complexes, weights: Floats, matches: Complexes
) -> None:
    """`counted` is 1 for each row in `totals`, and has a 0 added at each end."""
    last = len(matches) - 1
    for signal in range(len(orders)):
        rows, total, weight = orders[signal], totals[signal], weights[signal]
        for row in range(last + 1):
            before, here, after, out = (
                rows[max(row - 1, 0)],
                rows[row],
                rows[min(row + 1, last)],
                matches[row],
            )
            of_before, of_here, of_after = counted[row], counted[row + 1], counted[row + 2]
            for i in range(len(out)):
                others = total[i] - before[i] * of_before - here[i] * of_here - after[i] * of_after
                out[i] += here[i] * others.conjugate() * weight[i]
