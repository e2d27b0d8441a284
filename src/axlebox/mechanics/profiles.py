"""Wheel and rail cross-sections: the standard ones, worn ones, and measured points put in one frame."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from axlebox.arrays import Floats
from axlebox.errors import InputError

MM = 1e-3
GAUGE_DEPTH = 14 * MM
"""The gauge is measured this far below the top of the rail."""

TAPE_CIRCLE = 70 * MM
"""The diameter is measured this far from the back of the flange."""

_S1002_TREAD = (
    *(0, -3.358537058e-2, 1.565681624e-3, -2.810427944e-5, 5.844240864e-8),
    *(-1.562379023e-8, 5.309217349e-15, -5.957839843e-12, 2.646656573e-13),
)
_S1002_ROOT = (
    *(4320.221063, 1038.384026, 106.5501873, 6.051367875),
    *(0.2054332446, 4.169739389e-3, 4.687195829e-5, 2.252755540e-7),
)


@dataclass(frozen=True, eq=False)
class Profile:
    """A cross-section, (n_points,) [m] each. `y` rises towards the field side and `z` points down.

    A wheel runs from its flange tip, with its origin on the tape circle. A rail has y = 0 at its
    gauge point and z = 0 at its top.

    Examples
    --------
    >>> float(uic60().z.min())
    0.0
    """

    y: Floats
    z: Floats


def s1002() -> Profile:
    """The S1002 wheel, from its defining polynomials and arcs.

    >>> round(float(s1002().z.max()) * 1000, 1)  # flange height [mm]
    28.0
    """
    # Where each section ends across the wheel, and its height [mm].
    sections = (
        (-49.662510381, lambda s: 16 + np.sqrt(12**2 - (s + 55) ** 2)),
        (-39.764473993, lambda s: 8.834924130 + np.sqrt(20**2 - (s + 58.558326413) ** 2)),
        (-38.426669071, lambda s: -93.576667419 - 2.747477419 * s),
        (-35.0, lambda s: 16.446 - np.sqrt(13**2 - (s + 26.210665) ** 2)),
        (-26.0, lambda s: -polynomial.polyval(s, _S1002_ROOT)),
        (32.15796, lambda s: polynomial.polyval(s, _S1002_TREAD)),
        (np.inf, lambda s: 1.364323640 - s / 15),
    )
    y = np.linspace(-55, 60, 2301)
    section = np.searchsorted([end for end, _ in sections], y)
    z = np.concatenate([shape(y[section == index]) for index, (_, shape) in enumerate(sections)])
    return Profile(y * MM, z * MM)


def uic60(*, inclination: float = 1 / 40) -> Profile:
    """The UIC60 (60E1) rail head: tangent arcs of 300, 80 and 13 mm into 1:20 sides.

    Parameters
    ----------
    inclination : float
        The slope at which the rail leans inwards.

    Examples
    --------
    >>> round(float(np.ptp(uic60(inclination=0).y)) * 1000)  # width of the head [mm]
    74
    """
    # Each arc's radius, and where it ends across the head [mm].
    arcs = ((300.0, 10.228), (80.0, 26.027), (13.0, 36.0))
    y, z, slope = [np.zeros(1)], [np.zeros(1)], 0.0
    for radius, end in arcs:
        final = min(np.arcsin(min(np.sin(slope) + (end - y[-1][-1]) / radius, 1)), np.arctan(20))
        angles = np.linspace(slope, final, 500)[1:]
        y.append(y[-1][-1] + radius * (np.sin(angles) - np.sin(slope)))
        z.append(z[-1][-1] + radius * (np.cos(slope) - np.cos(angles)))
        slope = final
    half = np.concatenate(y) + 1j * np.concatenate(z)
    half = np.append(half, half[-1] + 1 + 20j)
    head = np.concatenate([-half[:0:-1].conj(), half]) * np.exp(-1j * np.arctan(inclination))
    return rail_from_points(head.real * MM, head.imag * MM)


def worn(wheel: Profile, wear: float) -> Profile:
    """Wear a wheel. At `wear` = 1 the running band has lost 1 mm and the flange 2 mm of thickness.

    The shape is our assumption: a raised cosine across the tread, and a flange face set back evenly.

    Parameters
    ----------
    wheel : Profile
    wear : float
        0 leaves the wheel as it is.

    Examples
    --------
    >>> round(float(worn(s1002(), 1).z.max()) * 1000)  # flange height [mm]
    29
    """
    band = np.clip((wheel.y - 5 * MM) / (55 * MM), -1, 1)
    z = wheel.z - wear * MM * np.cos(np.pi / 2 * band) ** 2
    face = np.clip((-20 * MM - wheel.y) / (18 * MM), 0, 1)
    y = wheel.y - wear * 2 * MM * np.sin(np.pi / 2 * face) ** 2
    return Profile(y, z - np.interp(0, y, z))


def wheel_from_points(y: Floats, z: Floats) -> Profile:
    """A wheel from points [m] that include the back of the flange, whichever way up or round they lie."""
    y, z = _checked(y, z, "wheel", narrowest=90 * MM, widest=200 * MM)
    across = (y - y.min()) / np.ptp(y)
    # The flange tip lies furthest from the middle of the tread, once the side faces are left out.
    height = np.where(np.abs(across - 0.5) < 0.46, z - np.median(z[np.abs(across - 0.5) < 0.2]), 0)
    tip = int(np.abs(height).argmax())
    if abs(height[tip]) < 15 * MM:
        raise InputError("The wheel profile has no flange. Check that it is a wheel and not a rail.")
    y, z = (y if across[tip] < 0.5 else -y), z * np.sign(height[tip])
    # Standard profiles have their origin on the tape circle, but may stop just short of the back.
    if abs(y.min() + TAPE_CIRCLE) > 2 * MM:
        y = y - y.min() - TAPE_CIRCLE
    running = slice(tip, None) if y[-1] > y[0] else slice(tip, None, -1)
    y, z = _single_valued(y[running], z[running])
    return Profile(y, z - np.interp(0, y, z))


def rail_from_points(y: Floats, z: Floats) -> Profile:
    """A rail from points [m], already inclined, with its gauge side at low `y` and either way up."""
    y, z = _checked(y, z, "rail", narrowest=40 * MM, widest=90 * MM)
    if y[0] > y[-1]:
        y, z = y[::-1], z[::-1]
    z = z * np.sign((z[0] + z[-1]) / 2 - z[np.abs(y - (y[0] + y[-1]) / 2).argmin()])
    z, top = z - z.min(), int(z.argmin())
    if z[: top + 1].max() < GAUGE_DEPTH:
        raise InputError("The rail profile must reach 14 mm down its gauge side, which is the side of low y.")
    inner_y, inner_z = _single_valued(-y[top::-1], z[top::-1])
    outer_y, outer_z = _single_valued(y[top:], z[top:])
    gauge_point = -np.interp(GAUGE_DEPTH, np.maximum.accumulate(z[top::-1]), -y[top::-1])
    y, z = np.concatenate([-inner_y[:0:-1], outer_y]), np.concatenate([inner_z[:0:-1], outer_z])
    return Profile(y - gauge_point, z)


def _checked(y: Floats, z: Floats, part: str, *, narrowest: float, widest: float) -> tuple[Floats, Floats]:
    y, z = np.asarray(y, dtype=float), np.asarray(z, dtype=float)
    if len(y) < 20 or not np.isfinite([y, z]).all():
        raise InputError(f"A {part} profile needs at least 20 points, all finite; this one has {len(y)}.")
    if not narrowest <= np.ptp(y) <= widest:
        raise InputError(
            f"The {part} profile is {np.ptp(y) / MM:.4g} mm wide, not {narrowest / MM:.0f} to "
            f"{widest / MM:.0f} mm. Check that it is a {part}, and its unit."
        )
    return y, z


def _single_valued(y: Floats, z: Floats) -> tuple[Floats, Floats]:
    """Drop the points at which the outline stands still or turns back."""
    advances = np.append(True, y[1:] > np.maximum.accumulate(y)[:-1])
    return y[advances], z[advances]
