"""Equivalent conicity by EN 15302."""

import numpy as np

from axlebox.arrays import Floats
from axlebox.errors import InputError


def equivalent_conicity(offsets: Floats, radius_difference: Floats, *, amplitude: float = 3e-3) -> float:
    """The conicity of the cone that hunts with the same wavelength at this amplitude.

    A free wheelset obeys y'' = -Δr(y) / (e r), so it swings in the potential S = ∫Δr dy. Klingel's
    formula turns the period of the swing that spans twice `amplitude` into a conicity; e and r cancel.

    Parameters
    ----------
    offsets, radius_difference : (n_offsets,) [m]
        Lateral offset, ascending, and the difference in rolling radius, which rises with it.
    amplitude : float [m]

    Examples
    --------
    >>> offsets = np.linspace(-0.006, 0.006, 25)
    >>> round(equivalent_conicity(offsets, 2 * 0.1 * offsets), 3)
    0.1
    """
    y = np.linspace(offsets[0], offsets[-1], 20001)
    slope = np.interp(y, offsets, radius_difference)
    potential = np.append(0, np.cumsum((slope[1:] + slope[:-1]) / 2 * np.diff(y)))
    starts = y[y + 2 * amplitude <= y[-1]]
    imbalance = np.interp(starts + 2 * amplitude, y, potential) - potential[: len(starts)]
    if not (amplitude > 0 and len(starts) and imbalance[0] <= 0 <= imbalance[-1]):
        raise InputError(
            f"A swing of ±{amplitude * 1000:g} mm does not fit the offsets given. Choose a smaller amplitude."
        )
    start = np.interp(0, np.maximum.accumulate(imbalance), starts)
    # A cosine spacing removes the singularities at the turning points.
    phase = (np.arange(100) + 0.5) * np.pi / 100
    depth = np.interp(start, y, potential) - np.interp(start + amplitude * (1 - np.cos(phase)), y, potential)
    if depth.min() <= 0:
        return 0.0  # Nothing drives the wheelset across this swing, so its wavelength is endless.
    return float(1 / (2 * np.mean(amplitude * np.sin(phase) / np.sqrt(2 * depth)) ** 2))
