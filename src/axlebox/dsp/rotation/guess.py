"""A logged speed as a first guess of the angle. Such a speed is stepped, late, and blind to wheel wear."""

import statistics
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from axlebox.arrays import Bools, Floats
from axlebox.dsp.rotation.angle import STEP_S, Angle

_END_KNOTS, _MARGIN_KNOTS, _SMOOTHING_KNOTS = 25, 50, 7


class Correction(NamedTuple):
    """The true rate is `ratio` times the one that is logged `delay_s` later."""

    ratio: float = 1.0
    delay_s: float = 0.0


@dataclass(frozen=True, eq=False)
class Guess:
    """`rotation_hz` is at the knots of an `Angle`, and NaN where unknown."""

    rotation_hz: Floats

    @property
    def known(self) -> Bools:
        return np.isfinite(self.rotation_hz)

    @property
    def is_useful(self) -> bool:
        return bool(self.known.mean() > 0.5)

    @property
    def is_steady(self) -> bool:
        """A steady speed reads the same however late it is."""
        return bool(np.ptp(self.rotation_hz[self.known]) < 0.04 * np.nanmean(self.rotation_hz))

    def angles(self, corrections: list[Correction]) -> list[Angle]:
        n_knots = len(self.rotation_hz)
        knots = np.arange(-_MARGIN_KNOTS, n_knots + _MARGIN_KNOTS)
        rates = np.interp(knots, np.flatnonzero(self.known), self.rotation_hz[self.known])
        inside = slice(_MARGIN_KNOTS, -_MARGIN_KNOTS)
        # Straight lines carry a ramp on past both ends.
        for outside, end in ((knots < 0, slice(_END_KNOTS)), (knots >= n_knots, slice(-_END_KNOTS, None))):
            line = statistics.linear_regression(knots[inside][end].tolist(), rates[inside][end].tolist())
            rates[outside] = line.intercept + line.slope * knots[outside]
        smooth = np.maximum(ndimage.gaussian_filter1d(rates, _SMOOTHING_KNOTS), 0)
        return [
            Angle.from_rate(ratio * np.interp(knots[inside] + delay_s / STEP_S, knots, smooth))
            for ratio, delay_s in corrections
        ]

    def correction_to(self, angle: Angle) -> Correction:
        """What would have made this guess agree with `angle`."""
        true, known = angle.rotation_hz, self.known
        terms = np.column_stack([true, -np.gradient(true, STEP_S)])[known]
        # The ridge leaves the delay at zero where the speed is too steady to show it.
        scale, lag = np.linalg.solve(
            terms.T @ terms + np.diag([1e-9, 0.05]), terms.T @ self.rotation_hz[known]
        )
        return Correction(1 / scale, float(np.clip(lag / scale, -1, 3)))
