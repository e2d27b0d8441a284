"""A wave round the wheel."""

import cmath
import math

from pydantic import Field

from axlebox.simulate.faults.fault import Fault


class Polygon(Fault):
    """A radius deviation of amplitude·cos(order·θ + phase).

    Parameters
    ----------
    order : int
        Waves round the wheel. Order 1 is eccentricity.
    amplitude_mm : float
        Radial, so the run-out is twice this.
    phase_deg : float

    Examples
    --------
    >>> Polygon(order=8, amplitude_mm=0.1).waves()
    {8: (0.0001+0j)}
    """

    order: int = Field(ge=1, le=200)
    amplitude_mm: float = Field(ge=0, le=5)
    phase_deg: float = 0

    def waves(self) -> dict[int, complex]:
        return {self.order: cmath.rect(self.amplitude_mm / 1e3, math.radians(self.phase_deg))}
