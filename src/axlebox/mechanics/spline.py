"""Smooth curves through regular tables: how rails and wheels are read at each time step."""

import functools

import numpy as np

from axlebox.arrays import Complexes, Floats
from axlebox.jit import kernel


def spline_table(amplitudes: Complexes) -> Floats:
    """The periodic table of 2N points whose spline is Re Σ amplitudes[n]·exp(inθ), for n up to N."""
    size = 2 * (amplitudes.shape[-1] - 1)
    return np.fft.irfft(amplitudes * _sharpening(size))


@functools.cache
def _sharpening(size: int) -> Floats:
    """Undoes the spline's smoothing, and scales amplitudes for the inverse transform."""
    return size / 2 / np.sinc(np.fft.rfftfreq(size)) ** 4


def add_spline(total: Floats, table: Floats, positions: Floats, *, origin: float, spacing: float) -> None:
    """Add to `total` the cubic B-spline of `table`, whose first knot is at `origin`, read at `positions`."""
    _add_spline(total, table, positions, origin, 1 / spacing, -1)


def add_periodic(total: Floats, table: Floats, positions: Floats, *, period: float) -> None:
    """As `add_spline`, for a table that repeats and whose length is a power of two."""
    _add_spline(total, table, positions, 0.0, len(table) / period, len(table) - 1)


@kernel(reorder=True)
def spline_weights(fraction: float) -> tuple[float, float, float, float]:
    """The four cubic B-splines that reach a point `fraction` of the way from the second knot to the third."""
    rest = 1 - fraction
    return (
        rest * rest * rest / 6,
        2 / 3 - fraction * fraction * (1 - fraction / 2),
        2 / 3 - rest * rest * (1 - rest / 2),
        fraction * fraction * fraction / 6,
    )


@kernel(reorder=True)
def _add_spline(
    total: Floats, table: Floats, positions: Floats, origin: float, scale: float, mask: int
) -> None:
    """`mask` wraps the index of a table that repeats. With -1 it leaves the index as it is."""
    for index in range(len(positions)):
        place = (positions[index] - origin) * scale
        knot = np.floor(place)
        weights = spline_weights(place - knot)
        value = 0.0
        for tap in range(4):
            value += weights[tap] * table[np.uint64((int(knot) + tap - 1) & mask)]
        total[index] += value
