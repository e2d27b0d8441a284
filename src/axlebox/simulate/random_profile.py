"""An endless random profile with a given spectrum."""

import math
from collections.abc import Callable

import numpy as np

from axlebox.arrays import Floats
from axlebox.mechanics.spline import add_spline, spline_table
from axlebox.simulate.seeds import random_stream

_HOP = 8192  # Knots from one block to the next. Blocks are twice as long, and overlap.
_TAPER = np.sin(np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP))


class RandomProfile:
    """Blocks of sines with random phases, each seeded by its place and blended into the next at equal power.

    Any stretch can be read at any time and is always the same, so memory does not grow with the route.

    Parameters
    ----------
    density : callable
        One-sided spectrum [m³] at wavenumbers [1/m].
    band : (shortest, longest) wavelength [m]
    spacing : float [m]
        Distance between knots: a third of the shortest wavelength or less.
    seed, name
        Together they choose the phases.
    """

    def __init__(
        self,
        density: Callable[[Floats], Floats],
        band: tuple[float, float],
        spacing: float,
        seed: int,
        name: str,
    ) -> None:
        self._spacing, self._seed, self._name = spacing, seed, name
        wavenumber = np.fft.rfftfreq(2 * _HOP, spacing)
        width = wavenumber[1]
        # A line at the edge of the band carries only the part of its width that lies inside.
        low = np.maximum(wavenumber - width / 2, 1 / band[1])
        high = np.minimum(wavenumber + width / 2, 1 / band[0])
        self._lines = np.flatnonzero(high > low)
        low, high = low[self._lines], high[self._lines]
        self._amplitudes = np.sqrt(2 * density(np.sqrt(low * high)) * (high - low))
        self._blocks: dict[int, Floats] = {}

    def add_to(self, total: Floats, positions: Floats) -> None:
        """Add the profile [m] at ascending `positions` [m] to `total`."""
        first = (math.floor(positions[0] / self._spacing) - 2) // _HOP
        last = (math.floor(positions[-1] / self._spacing) + 3) // _HOP
        self._blocks = {index: block for index, block in self._blocks.items() if index >= first - 1}
        hops = [self._block(index)[_HOP:] + self._block(index + 1)[:_HOP] for index in range(first, last + 1)]
        origin = first * _HOP * self._spacing
        add_spline(total, np.concatenate(hops), positions, origin=origin, spacing=self._spacing)

    def at(self, positions: Floats) -> Floats:
        """The profile [m] at ascending `positions` [m]."""
        profile = np.zeros(len(positions))
        self.add_to(profile, positions)
        return profile

    def _block(self, index: int) -> Floats:
        if index not in self._blocks:
            rng = random_stream(self._seed, self._name, index)
            phases = 2 * np.pi * rng.random(len(self._lines), np.float32)
            amplitudes = np.zeros(_HOP + 1, complex)
            amplitudes[self._lines] = self._amplitudes * (np.cos(phases) + 1j * np.sin(phases))
            self._blocks[index] = _TAPER * spline_table(amplitudes)
        return self._blocks[index]
