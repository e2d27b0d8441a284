"""The description of a wheel and its faults."""

from typing import Self

from pydantic import Field, model_validator

from axlebox.vehicle.table import Table


class Polygon(Table):
    """A radius deviation of amplitude·cos(order·θ + phase). Order 1 is eccentricity."""

    order: int = Field(ge=1, le=200)
    amplitude_mm: float = Field(ge=0, le=5)
    phase_deg: float = 0


class Flat(Table):
    """A new flat is a chord, L²/8R deep. A rounded one is a raised cosine, L²/16R or `depth_mm` deep."""

    length_mm: float = Field(ge=5, le=200)
    angle_deg: float = 180
    rounded: bool = False
    depth_mm: float | None = Field(default=None, gt=0, le=5)

    @model_validator(mode="after")
    def _chord_has_its_own_depth(self) -> Self:
        if self.depth_mm is not None and not self.rounded:
            raise ValueError("a new flat's depth follows from its length; set rounded to give it a depth")
        return self


class BearingFault(Table):
    """A pit on the turning ring: rollers strike it `order` times a turn, hardest as it passes under the load.

    Each strike rings the box at `ring_hz`. `peak` [m/s²] is the hardest one at 80 km/h.
    """

    peak: float = Field(default=30, gt=0)
    order: float = Field(default=9.43, gt=1, le=50)
    ring_hz: float = Field(default=2500, ge=300, le=6000)


class Wheel(Table):
    """One wheel. The point at angle θ meets the rail when the wheel has turned by θ since time zero.

    Parameters
    ----------
    diameter_mm : float, optional
        If not the vehicle's.
    polygons, flats : tuples
    measured_mm : tuple of float
        Radius deviations at even steps round the wheel, in place of the random roughness.
    roughness_db : float
        Added to the level of the random roughness that every sound wheel has.
    bearing : BearingFault, optional
    """

    diameter_mm: float | None = Field(default=None, ge=200, le=2000)
    polygons: tuple[Polygon, ...] = ()
    flats: tuple[Flat, ...] = ()
    measured_mm: tuple[float, ...] = Field(default=(), repr=False)
    roughness_db: float = Field(default=0, le=30)
    bearing: BearingFault | None = None

    @model_validator(mode="after")
    def _measurement_is_of_a_wheel(self) -> Self:
        if self.measured_mm and (
            len(self.measured_mm) < 8 or max(self.measured_mm) - min(self.measured_mm) > 10
        ):
            raise ValueError(
                "a measured outline needs 8 points or more, in millimetres, that span 10 mm at most"
            )
        return self
