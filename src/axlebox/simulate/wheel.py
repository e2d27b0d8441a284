"""The description of a wheel and its faults."""

from typing import Self

from pydantic import Field, model_validator

from axlebox.simulate.faults.bearing import BearingFault
from axlebox.simulate.faults.fault import Fault
from axlebox.simulate.faults.flat import Flat
from axlebox.simulate.faults.polygon import Polygon
from axlebox.vehicle.table import Table

_FEWEST_POINTS, _WIDEST_SPAN_MM = 8, 10


class Wheel(Table):
    """One wheel. The point at angle θ meets the rail when the wheel has turned by θ since time zero.

    Parameters
    ----------
    diameter_mm : float, optional
        If not the vehicle's.
    polygons, flats : tuples of Polygon and of Flat
    measured_mm : tuple of float
        Radius deviations at even steps round the wheel, in place of the random roughness.
    roughness_db : float
        Added to the level of the random roughness that every sound wheel has.
    bearing : BearingFault, optional

    Examples
    --------
    >>> Wheel(flats=[{"length_mm": 30}]).faults
    [Flat(length_mm=30.0, angle_deg=180, rounded=False, depth_mm=None)]
    """

    diameter_mm: float | None = Field(default=None, ge=200, le=2000)
    polygons: tuple[Polygon, ...] = ()
    flats: tuple[Flat, ...] = ()
    measured_mm: tuple[float, ...] = Field(default=(), repr=False)
    roughness_db: float = Field(default=0, le=30)
    bearing: BearingFault | None = None

    @property
    def faults(self) -> list[Fault]:
        """Of every field that holds a fault, or a tuple of them."""
        values = (each for _, value in self for each in (value if isinstance(value, tuple) else [value]))
        return [value for value in values if isinstance(value, Fault)]

    @model_validator(mode="after")
    def _measurement_is_of_a_wheel(self) -> Self:
        points = self.measured_mm
        if points and (len(points) < _FEWEST_POINTS or max(points) - min(points) > _WIDEST_SPAN_MM):
            raise ValueError(
                f"a measured outline needs {_FEWEST_POINTS} points or more, in millimetres, that span "
                f"{_WIDEST_SPAN_MM} mm at most"
            )
        return self
