"""What the vibration between the wheel's orders says of the track's response.

Its logarithm is a sum: the response, which belongs to a frequency, and the rail's roughness, which belongs to a
wavelength. Roughness is taken to be a smooth power law, except where corrugation or sleepers lift it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, ndimage

from axlebox.arrays import Floats
from axlebox.dsp.orders import AngleGrid
from axlebox.dsp.rotation.angle import Angle

STEP = 0.04
FREQUENCY_HZ = 14 * np.exp(STEP * np.arange(96))
_ORDERS = 2.3 * np.exp(STEP * np.arange(100))
_LINE_VARIANCE = 2.8  # Of the log of one periodogram line, counting its overlap with its neighbours.
_CELL_VARIANCE = 0.03
_RIPPLE = 0.1
_WIDEST_BUMP = 11
_USUAL_SLOPE = -3.3


def smooth_kernel(n_bins: int, size: float, length: float) -> Floats:
    """Matérn 3/2 covariance between logarithmic bins; `length` is in natural-log units."""
    apart = np.sqrt(3) * STEP / length * np.arange(n_bins)
    return linalg.toeplitz(size**2 * (1 + apart) * np.exp(-apart))


_LOG_ORDER = np.log(_ORDERS / 15)
_ROUGHNESS = 30.0**2 + 0.6**2 * np.outer(_LOG_ORDER, _LOG_ORDER) + smooth_kernel(len(_ORDERS), 0.8, 2.0)


@dataclass(frozen=True, eq=False)
class Background:
    """Mean log power of displacement in cells of frequency by order, and each cell's weight."""

    level: Floats
    weight: Floats

    @classmethod
    def measure(cls, grid: AngleGrid, angle: Angle, merit: Floats, highest_hz: float) -> list[Self]:
        """One background for each signal of `grid`. `merit` (n_turns - 1,) is each row's weight, up to 1."""
        rates = angle.rate_at(np.arange(grid.n_turns + 1.0))
        steady = np.median(np.abs(np.log(rates[8:] / rates[:-8]))) < 1.5 * STEP
        unbroken = ndimage.minimum_filter1d(merit > 0, 7).sum() > (merit > 0).sum() / 2
        window = 8 if steady and unbroken else 4
        orders, squared = grid.spectra(window)
        starts = np.arange(squared.shape[1]) * (window // 2)
        smear = np.abs(np.log(rates[starts + window] / rates[starts])) / STEP
        trust = np.array([merit[start : start + window - 1].min() for start in starts]) / (
            1 + (smear / 3) ** 2
        )
        # A Hann window confines each of the wheel's lines to three bins.
        between = np.isin(np.arange(len(orders)) % window, range(2, window - 1))
        between &= (orders >= _ORDERS[0]) & (orders <= _ORDERS[-1])
        frequency = rates[starts + window // 2, None] * orders[between]
        row = np.rint(np.log(frequency / FREQUENCY_HZ[0]) / STEP).astype(int)
        inside = (row >= 0) & (row < len(FREQUENCY_HZ)) & (frequency < highest_hz)
        column = np.rint(np.log(orders[between] / _ORDERS[0]) / STEP).astype(int)
        cell = (row * len(_ORDERS) + column)[inside]
        counts = (inside * trust[:, None])[inside]
        shape = len(FREQUENCY_HZ), len(_ORDERS)
        count = np.bincount(cell, counts, shape[0] * shape[1]).reshape(shape)
        shape_of_law = 4 * np.log(frequency) + _USUAL_SLOPE * np.log(orders[between])
        weight = count / (_LINE_VARIANCE + _CELL_VARIANCE * count)
        backgrounds = []
        for lines in squared:
            level = (np.log(lines[:, between] + np.float32(1e-30)) - shape_of_law)[inside]
            total = np.bincount(cell, counts * level, count.size).reshape(shape)
            backgrounds.append(cls(total / np.maximum(count, 1e-9), weight))
        return backgrounds

    def evidence(self, ripple: Floats) -> tuple[Floats, Floats]:
        """A and b such that log-power response h has misfit h·A·h - 2·b·h, whatever the roughness.

        `ripple` is how far the roughness may leave its smooth curve in each bin of order.
        """
        explained = self.weight @ self._roughness_covariance(ripple)
        weighted = self.weight * self.level
        matrix = np.diag(self.weight.sum(axis=1)) - explained @ self.weight.T
        return matrix, weighted.sum(axis=1) - explained @ weighted.sum(axis=0)

    def ripple(self, response: Floats | None = None) -> Floats:
        """Widen the ripple where the roughness, given a log-power `response`, stands above its smooth curve.

        With no response yet, every narrow bump is suspect. A resonance still shows by the step that follows it.
        """
        ripple = np.full(len(_ORDERS), _RIPPLE)
        seen = self.weight.sum(axis=0)
        level = self.level if response is None else self.level - response[:, None]
        roughness = (self.weight * level).sum(axis=0) / np.maximum(seen, 1e-9)
        noise = 1 / np.maximum(seen, 1e-6)
        if response is None:
            filled = (
                np.interp(_LOG_ORDER, _LOG_ORDER[seen > 0], roughness[seen > 0]) if seen.any() else roughness
            )
            return ripple + 2 * np.maximum(filled - ndimage.grey_opening(filled, _WIDEST_BUMP) - 0.7, 0)
        for _ in range(3):
            smooth = _ROUGHNESS @ np.linalg.solve(_ROUGHNESS + np.diag(noise + ripple**2), roughness)
            excess = np.maximum(roughness - smooth - 2 * np.sqrt(noise + _RIPPLE**2), 0)
            ripple = _RIPPLE + 3 * np.maximum(excess, 0.4 * ndimage.maximum_filter1d(excess, 3))
        return ripple

    def _roughness_covariance(self, ripple: Floats) -> Floats:
        root = np.sqrt(self.weight.sum(axis=0) + 1e-6)
        scaled = (_ROUGHNESS + np.diag(ripple**2)) * np.outer(root, root)
        identity = np.eye(len(root))
        return (identity - np.linalg.inv(identity + scaled)) / np.outer(root, root)
