"""A wheel's true outline, and the path that its centre takes over a level rail."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from axlebox.arrays import Complexes, Floats
from axlebox.simulate.spectra import contact_filter, wheel_roughness_amplitudes
from axlebox.simulate.spline import spline_table
from axlebox.simulate.wheel import Flat, Wheel

POINTS = 4096
HIGHEST_ORDER = 60
_ANGLES = np.arange(POINTS) * (2 * np.pi / POINTS)
_ORDERS = np.arange(1.0, POINTS // 2 + 1)


@dataclass(frozen=True, eq=False)
class WheelShape:
    """What a perfect gauge would find.

    Attributes
    ----------
    diameter : float [m]
    outline : (4096,) [m]
        Radius minus its mean, at even steps of the wheel's angle from zero.
    flats : tuple of Flat
    """

    diameter: float
    outline: Floats
    flats: tuple[Flat, ...]

    @property
    def runout(self) -> float:
        """Peak to peak [m]."""
        return float(np.ptp(self.outline))

    @cached_property
    def orders(self) -> Complexes:
        """Amplitudes (61,) [m], indexed by order: the outline is Re Σ orders[n]·exp(inθ) and finer detail."""
        return _amplitudes(self.outline)[: HIGHEST_ORDER + 1]

    def centre_path(self, wheel_load: float) -> Floats:
        """The height [m] of the wheel's centre over one turn, as a table for `add_periodic`.

        The wheel rests on whichever point reaches lowest, so it pivots on the ends of a flat and bridges a
        hollow. The contact patch, under `wheel_load` [N], then evens out what is shorter than itself.
        """
        radius = self.diameter / 2
        outline = radius + self.outline
        reach = math.ceil(math.acos(1 - self.runout / outline.max()) / _ANGLES[1])
        wrapped = np.pad(outline, reach, mode="wrap")
        height = outline.copy()
        for shift in range(2 * reach + 1):
            np.maximum(
                height, wrapped[shift : shift + POINTS] * math.cos((shift - reach) * _ANGLES[1]), out=height
            )
        passed = contact_filter(_ORDERS / (np.pi * self.diameter), wheel_load, self.diameter)
        return spline_table(_amplitudes(height - radius) * np.r_[0, passed])


def shape_wheel(wheel: Wheel, diameter: float, rng: np.random.Generator) -> WheelShape:
    """Draw the roughness of a wheel of `diameter` [m], and add its faults."""
    amplitudes = np.zeros(POINTS // 2 + 1, complex)
    if wheel.measured_mm:
        measured = _amplitudes(np.array(wheel.measured_mm) / 1e3)[
            : min(len(wheel.measured_mm) + 1, POINTS) // 2
        ]
        amplitudes[: len(measured)] = measured
    else:
        typical = 10 ** (wheel.roughness_db / 20) * wheel_roughness_amplitudes(_ORDERS, np.pi * diameter)
        amplitudes[1:] = typical * rng.normal(scale=math.sqrt(0.5), size=POINTS).view(complex)
    for polygon in wheel.polygons:
        amplitudes[polygon.order] += polygon.amplitude_mm / 1e3 * np.exp(1j * math.radians(polygon.phase_deg))
    outline = np.fft.irfft(amplitudes * (POINTS / 2))
    if wheel.flats:
        outline -= np.max([_worn_away(flat, diameter / 2) for flat in wheel.flats], axis=0)
    return WheelShape(diameter, outline - outline.mean(), wheel.flats)


def _amplitudes(outline: Floats) -> Complexes:
    return np.fft.rfft(outline) * (2 / len(outline))


def _worn_away(flat: Flat, radius: float) -> Floats:
    length = flat.length_mm / 1e3
    half_angle = math.asin(min(length / (2 * radius), 1))
    angle = np.minimum(
        np.abs((_ANGLES - math.radians(flat.angle_deg) + np.pi) % (2 * np.pi) - np.pi), half_angle
    )
    if not flat.rounded:
        return radius * (1 - math.cos(half_angle) / np.cos(angle))
    depth = length**2 / (16 * radius) if flat.depth_mm is None else flat.depth_mm / 1e3
    return depth * np.cos(np.pi / 2 * angle / half_angle) ** 2
