"""The wheel's angle as a smooth curve through time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, ndimage

from axlebox.arrays import Floats
from axlebox.jit import kernel

_STEP_S = 0.1
_THIRD_DIFFERENCE = np.array([-1.0, 3.0, -3.0, 1.0])
# Change of angular acceleration in one step [turns/s²]: while coasting, and as first assumed.
_QUIET_JERK, _FIRST_JERK = 2e-4, 1e-2


@dataclass(frozen=True, eq=False)
class Angle:
    """Turns made by each of `times_s`, which are 0.1 s apart."""

    turns: Floats

    @staticmethod
    def knots(duration_s: float) -> Floats:
        return np.arange(int(duration_s / _STEP_S) + 2) * _STEP_S

    @classmethod
    def from_rate(cls, rotation_hz: Floats) -> Self:
        """Integrate a rate given at the knots."""
        return cls(np.r_[0.0, np.cumsum(rotation_hz[1:] + rotation_hz[:-1]) * (_STEP_S / 2)])

    @property
    def times_s(self) -> Floats:
        return np.arange(len(self.turns)) * _STEP_S

    @property
    def rotation_hz(self) -> Floats:
        return np.gradient(self.turns, _STEP_S, edge_order=2)

    def sampled(self, n_times: int, rate_hz: float) -> Floats:
        """The angle at each sample. Halving the step first keeps a braking wheel true to order 200."""
        bend = np.pad(np.diff(self.turns, 2), 1, mode="edge")
        halves = np.empty(2 * len(self.turns) - 1)
        halves[::2] = self.turns
        halves[1::2] = (self.turns[1:] + self.turns[:-1]) / 2 - (bend[1:] + bend[:-1]) / 16
        turns = np.full(n_times, self.turns[-1])
        _fill_between(halves, 2 / (_STEP_S * rate_hz), turns)
        return turns

    def time_of(self, turns: Floats) -> Floats:
        return np.interp(turns, self.turns, self.times_s)

    def rate_at(self, turns: Floats) -> Floats:
        return np.interp(turns, self.turns, self.rotation_hz)

    def corrected(self, at_turns: Floats, errors: Floats, weights: Floats) -> "Angle":
        """Add measured `errors` [turns] of inverse variance `weights`, and smooth the sum.

        A vehicle holds its acceleration for long spells and changes it quickly, so the penalty on jerk is
        fitted again a few times: stiff where the wheel coasts, and loose where the driver acts.
        """
        n_knots = len(self.turns)
        place = self.time_of(at_turns) / _STEP_S
        knot = np.minimum(place.astype(int), n_knots - 2)
        after = place - knot
        pairs = ((knot, 1 - after), (knot + 1, after))
        data = np.zeros((4, n_knots))
        data[0] = sum(np.bincount(at, weights * share**2, n_knots) for at, share in pairs) + 1e-2
        data[1] = np.bincount(knot, weights * after * (1 - after), n_knots)
        pull = sum(np.bincount(at, weights * share * errors, n_knots) for at, share in pairs)
        jerk = np.diff(self.turns, 3)
        variance = np.full(len(jerk), _FIRST_JERK**2)
        for _ in range(4):
            stiffness = 1 / (variance * _STEP_S**4)
            bands = data.copy()
            for offset in range(4):
                products = _THIRD_DIFFERENCE[offset:] * _THIRD_DIFFERENCE[: 4 - offset]
                bands[offset, : n_knots - offset] += np.convolve(stiffness, products)
            load = pull - np.convolve(stiffness * jerk, _THIRD_DIFFERENCE)
            turns = self.turns + linalg.solveh_banded(bands, load, lower=True, check_finite=False)
            found = ndimage.uniform_filter1d((np.diff(turns, 3) / _STEP_S**2) ** 2, 15)
            variance = 8 * found + _QUIET_JERK**2
        return Angle(np.maximum.accumulate(turns))


@kernel(reorder=True)
def _fill_between(knots: Floats, knots_a_sample: float, out: Floats) -> None:
    """`numpy.interp` for even steps, without its search."""
    for knot in range(len(knots) - 1):
        span = out[int(np.ceil(knot / knots_a_sample)) : int(np.ceil((knot + 1) / knots_a_sample))]
        rise, first = knots[knot + 1] - knots[knot], np.ceil(knot / knots_a_sample) * knots_a_sample - knot
        for i in range(len(span)):
            span[i] = knots[knot] + rise * (first + i * knots_a_sample)
