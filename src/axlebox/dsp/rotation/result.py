"""A tracked rotation."""

from dataclasses import dataclass

import numpy as np

from axlebox.arrays import Bools, Floats
from axlebox.dsp.rotation.angle import Angle
from axlebox.dsp.rotation.guess import Correction

FEWEST_TURNS = 16
FEWEST_ROWS = FEWEST_TURNS - 1
"""A row covers two turns. Fewer rows than this agree with their own mean, whatever they hold."""

MANY_LINES = 12.0
"""Evidence that confirms a guess. Aligning pure noise reaches about 6, and a short run on smooth wheels little more."""

BEYOND_DOUBT = 30.0
"""Evidence that needs no guess. A search over every rate can follow one strong line, and fit noise to it up to 25."""


@dataclass(frozen=True, eq=False)
class Rotation:
    """A wheel's angle, and the evidence for it.

    Parameters
    ----------
    angle : Angle
    in_step : (n_turns - 1,)
        Whether the turns about each whole turn match the common pattern.
    line_snr : (n_signals, n_orders)
        Power of orders 1 and up over the noise in their means.
    multiple : float
        Other than 1 where the lines show that the wheel really turns this many times as fast.
    correction : Correction, optional
        How the guess erred, to speed up the next stretch of the same run.
    guided : bool
        Whether a speed or a tacho guided the search.
    """

    angle: Angle
    in_step: Bools
    line_snr: Floats
    multiple: float = 1.0
    correction: Correction | None = None
    guided: bool = False

    @classmethod
    def nothing(cls, angle: Angle) -> "Rotation":
        """A guessed angle that no signal supports."""
        return cls(angle, np.zeros(1, bool), np.zeros((1, 1)))

    @property
    def evidence(self) -> float:
        """Grows with the number of lines far more than with their height, since only a wheel has so many."""
        return float(line_evidence(self.line_snr).sum() * self.in_step.mean())

    @property
    def is_nothing(self) -> bool:
        return not self.in_step.any()

    @property
    def is_whole(self) -> bool:
        """Whether nearly every turn is in step, at the wheel's own rate."""
        return bool(self.multiple == 1 and self.in_step.mean() > 0.97)

    @property
    def is_firm(self) -> bool:
        """Whether no further search could do much better."""
        return self.is_whole and self.evidence > 22


def line_evidence(line_snr: Floats) -> Floats:
    """What each order adds to the evidence, over all signals. Aligning pure noise makes many faint lines."""
    return np.log(np.clip(line_snr / 8, 1, 12)).sum(axis=0)
