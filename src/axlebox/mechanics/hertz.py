"""Hertz's contact patch between two steel bodies."""

import functools
from dataclasses import dataclass

import numpy as np

from axlebox.arrays import Floats

SHEAR_MODULUS = 82e9
POISSON_RATIO = 0.28


@dataclass(frozen=True, eq=False)
class Patch:
    """Semi-axes `a` along the rail and `b` across it, and the bodies' `approach`, all [m]."""

    a: Floats
    b: Floats
    approach: Floats


def hertz_patch(load: Floats | float, along: Floats | float, across: Floats | float) -> Patch:
    """The elliptical patch where the unloaded gap is `along` x² + `across` y².

    Parameters
    ----------
    load : [N]
    along, across : [1/m]
        Half the relative curvature along and across the rail. All three broadcast together.

    Returns
    -------
    Patch
        The semi-axes `a` and `b`, and the `approach` [m].

    Examples
    --------
    >>> patch = hertz_patch(82e3, 0.8464, 2.406)
    >>> round(float(patch.a) * 1000, 2), round(float(patch.b) * 1000, 2)
    (8.0, 4.0)
    """
    log_ratios, aspects, first, second = _ellipses()
    log_ratio = np.abs(np.log(np.divide(across, along)))
    aspect, first, second = (np.interp(log_ratio, log_ratios, row) for row in (aspects, first, second))
    scale = 3 * np.asarray(load) * (1 - POISSON_RATIO) / (2 * np.pi * SHEAR_MODULUS)
    major = np.cbrt(scale * second / (aspect**2 * np.add(along, across)))
    lengthwise = np.less(along, across)
    return Patch(
        a=np.where(lengthwise, major, major * aspect),
        b=np.where(lengthwise, major * aspect, major),
        approach=scale * first / major,
    )


def tread_flexibility(radius: float) -> float:
    """G [m/N^(2/3)] in approach = G·load^(2/3), for a worn tread of `radius` [m], after Zhai.

    >>> round(tread_flexibility(0.42) * 1e8, 2)
    4.26
    """
    return float(3.86e-8 * radius**-0.115)


@functools.cache
def _ellipses() -> tuple[Floats, Floats, Floats, Floats]:
    """Log curvature ratio and both complete elliptic integrals, against minor over major axis."""
    # The midpoint rule converges fast on these periodic integrands, and spares importing SciPy.
    aspect = np.geomspace(1, 0.02, 400)
    sine2 = np.sin((np.arange(200) + 0.5) * np.pi / 400) ** 2
    root = np.sqrt(1 - (1 - aspect[:, None] ** 2) * sine2)
    first, second = np.pi / 2 * np.mean(1 / root, axis=1), np.pi / 2 * np.mean(root, axis=1)
    ratio = np.mean((1 - sine2) / root, axis=1) / (aspect**2 * np.mean(sine2 / root, axis=1))
    return np.log(ratio), aspect, first, second
