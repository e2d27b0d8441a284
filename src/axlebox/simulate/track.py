"""The description of a line: how it is built, how rough it is, and where it curves."""

import math
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from axlebox.mechanics.flexible_track import Layer, Support
from axlebox.vehicle.table import Table

_SCATTER_REACH = 6  # Standard deviations beyond which no seat lies.

Structure = Literal["slab", "ballast", "booted-blocks"]

STRUCTURES: dict[Structure, Support] = {
    "slab": Support(spacing=0.6, pad_stiffness=50e6, pad_damping=40e3),
    # Zhai, Wang and Lin (2004).
    "ballast": Support(
        spacing=0.6,
        pad_stiffness=65e6,
        pad_damping=75e3,
        sleeper=Layer(mass=125.5, stiffness=137.75e6, damping=58.8e3),
        ballast=Layer(mass=531.4, stiffness=77.5e6, damping=31.15e3),
        shear_stiffness=78e6,
        shear_damping=80e3,
    ),
    "booted-blocks": Support(
        spacing=0.6,
        pad_stiffness=120e6,
        pad_damping=60e3,
        sleeper=Layer(mass=100, stiffness=30e6, damping=30e3),
    ),
}


class Corrugation(Table):
    """A narrow band of waves on the rail head, with the power of a sine of `amplitude_mm`.

    Parameters
    ----------
    wavelength_mm, amplitude_mm : float
    rails : "L", "R" or "LR"
    start_m, end_m : float, optional
        Where on the line it lies; by default everywhere.

    Examples
    --------
    >>> Corrugation(wavelength_mm=250, amplitude_mm=0.05, start_m=100).rails
    'LR'
    """

    wavelength_mm: float = Field(ge=20, le=1500)
    amplitude_mm: float = Field(gt=0, le=1)
    rails: Literal["L", "R", "LR"] = "LR"
    start_m: float | None = None
    end_m: float | None = None

    @model_validator(mode="after")
    def _starts_first(self) -> Self:
        if self.start_m is not None and self.end_m is not None and self.end_m <= self.start_m:
            raise ValueError(f"it must end ({self.end_m:g} m) after it starts ({self.start_m:g} m)")
        return self


class Dips(Table):
    """Welds or joints on both rails.

    Parameters
    ----------
    depth_mm : float
        Each dip has its own depth, from half to one and a half times this.
    spacing_m : float

    Examples
    --------
    >>> Track(welds=Dips(depth_mm=0.2)).welds.spacing_m
    25
    """

    depth_mm: float = Field(gt=0, le=10)
    spacing_m: float = Field(default=25, ge=2)


class Curve(Table):
    """A curve with a linear transition at each end.

    Parameters
    ----------
    radius_m : float
        Positive to the left.
    start_m, length_m, transition_m : float
        The length includes both transitions.
    cant_mm : float
        Of the outer rail above the inner.

    Examples
    --------
    >>> Curve(radius_m=-600, cant_mm=80).transition_m
    50
    """

    radius_m: float
    start_m: float = 0
    length_m: PositiveFloat = 1e6
    transition_m: PositiveFloat = 50
    cant_mm: float = Field(default=0, ge=0, le=200)

    @model_validator(mode="after")
    def _can_be_laid(self) -> Self:
        if abs(self.radius_m) < 50:
            raise ValueError(f"the radius must be 50 m or more, to either side, not {self.radius_m:g} m")
        if self.length_m < 2 * self.transition_m:
            raise ValueError(f"a curve of {self.length_m:g} m is shorter than its two transitions")
        return self


class Track(Table):
    """A line. Distances count from where axle 1 stands when the recording starts.

    A `structure` or `fra_class` that is not given is the one usual for the vehicle.

    Parameters
    ----------
    structure : "slab", "ballast" or "booted-blocks"
        Pads on a rigid slab; pads, sleepers and ballast; or pads on blocks in resilient boots.
    pad_stiffness [N/m], pad_damping [N·s/m], sleeper_spacing [m] : optional
        The structure's own unless given. Damping follows the square root of a given stiffness.
    support_scatter : float
        Relative standard deviation of pads and beds from seat to seat.
    fra_class : 1 (worst) to 6
    geometry_scale : float
        Factor on the class's irregularities from 1.524 m up. Zero makes level, straight rails.
    roughness_db : float
        Added to the level of all shorter waves.
    corrugation, curves : tuples of Corrugation and of Curve
    welds, joints : Dips, optional

    Examples
    --------
    >>> Track(structure="slab", pad_stiffness=12.5e6).support.pad_damping
    20000.0
    """

    structure: Structure = "slab"
    pad_stiffness: float | None = Field(default=None, ge=3e6, le=1500e6)
    pad_damping: float | None = Field(default=None, ge=1e3, le=500e3)
    sleeper_spacing: float | None = Field(default=None, ge=0.5, le=0.8)
    support_scatter: float = Field(default=0, ge=0, le=0.3)
    fra_class: int = Field(default=6, ge=1, le=6)
    geometry_scale: NonNegativeFloat = Field(default=1, le=10)
    roughness_db: float = Field(default=0, le=30)
    corrugation: tuple[Corrugation, ...] = ()
    welds: Dips | None = None
    joints: Dips | None = None
    curves: tuple[Curve, ...] = ()

    @property
    def support(self) -> Support:
        usual = STRUCTURES[self.structure]
        stiffness = self.pad_stiffness or usual.pad_stiffness
        return replace(
            usual,
            spacing=self.sleeper_spacing or usual.spacing,
            stiffest_seat=1 + _SCATTER_REACH * self.support_scatter,
            pad_stiffness=stiffness,
            pad_damping=self.pad_damping or usual.pad_damping * math.sqrt(stiffness / usual.pad_stiffness),
        )
