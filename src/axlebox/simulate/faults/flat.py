"""The mark of a skid."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from axlebox.arrays import Floats
from axlebox.simulate.faults.fault import Fault


class Flat(Fault):
    """A new flat is a chord, L²/8R deep. A rounded one is a raised cosine, L²/16R or `depth_mm` deep.

    Parameters
    ----------
    length_mm : float
    angle_deg : float
        Of its middle.
    rounded : bool
    depth_mm : float, optional
        Of a rounded flat.

    Examples
    --------
    >>> Flat(length_mm=40, rounded=True).wear(np.array([0, np.pi]), radius=0.4).round(6).tolist()
    [0.0, 0.00025]
    """

    length_mm: float = Field(ge=5, le=200)
    angle_deg: float = 180
    rounded: bool = False
    depth_mm: float | None = Field(default=None, gt=0, le=5)

    def wear(self, angles: Floats, radius: float) -> Floats:
        length = self.length_mm / 1e3
        half_angle = math.asin(min(length / (2 * radius), 1))
        from_middle = np.abs((angles - math.radians(self.angle_deg) + np.pi) % (2 * np.pi) - np.pi)
        within = np.minimum(from_middle, half_angle)
        if not self.rounded:
            return radius * (1 - math.cos(half_angle) / np.cos(within))
        depth = length**2 / (16 * radius) if self.depth_mm is None else self.depth_mm / 1e3
        return depth * np.cos(np.pi / 2 * within / half_angle) ** 2

    @model_validator(mode="after")
    def _chord_has_its_own_depth(self) -> Self:
        if self.depth_mm is not None and not self.rounded:
            raise ValueError("a new flat's depth follows from its length; set rounded to give it a depth")
        return self
