"""One realisation of a `Track`: the shape of both rails at any place."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from axlebox.arrays import Floats
from axlebox.simulate.random_profile import RandomProfile
from axlebox.simulate.roughness import FRA_BAND, contact_filter, fra_density, rail_roughness_density
from axlebox.simulate.seeds import random_stream
from axlebox.simulate.track import Corrugation, Dips, Track

FINE_SPACING, _COARSE_SPACING = 0.004, 0.25
"""Between the knots [m] of the waves below and within the band of the track classes."""

_CORRUGATION_WIDTH = 0.05  # Of its band, as a share of its wavenumber.
_CORRUGATION_ONSET = 5.0  # [m]
_DIP_REACH = 0.5  # [m] to either side
_SCATTERED_SLEEPERS = 16381  # The scatter repeats after about 10 km.


class Route:
    """Rows are the left and the right rail. Heights are positive upwards, and shifts to the left.

    `wheel_load` [N] and `diameter` [m] size the contact filter.
    """

    def __init__(self, track: Track, seed: int, *, wheel_load: float, diameter: float) -> None:
        self._track, self._seed = track, seed
        self._contact_filter = partial(contact_filter, wheel_load=wheel_load, diameter=diameter)
        self.geometry = {
            component: self._long_waves(component)
            for component in ("vertical", "cross-level", "alignment", "gauge")
        }
        self._roughness = [self._short_waves(self._roughness_density, f"roughness {side}") for side in "LR"]
        self._corrugation = [
            (patch, side, self._short_waves(partial(_corrugation_density, patch), f"patch {index}{side}"))
            for index, patch in enumerate(track.corrugation)
            for side in patch.rails
        ]
        self.scatter = _draw_scatter(track, random_stream(seed, "scatter"))

    def heights(self, positions: Floats) -> Floats:
        """The unloaded rail tops (2, n) [m] at ascending `positions` [m], without the cant of curves."""
        heights = self._pair("vertical", "cross-level", positions)
        for height, roughness in zip(heights, self._roughness, strict=True):
            roughness.add_to(height, positions)
        for patch, side, waves in self._corrugation:
            start = -np.inf if patch.start_m is None else patch.start_m
            end = np.inf if patch.end_m is None else patch.end_m
            if start < positions[-1] and positions[0] < end:
                share = _plateau(positions, start, end, _CORRUGATION_ONSET)
                heights["LR".index(side)] += share * waves.at(positions)
        for name, dips, shape in (
            ("_weld", self._track.welds, _weld),
            ("_joint", self._track.joints, _joint),
        ):
            if dips is not None:
                _add_dips(heights, positions, dips, shape, partial(random_stream, self._seed, name))
        return heights

    def shifts(self, positions: Floats) -> Floats:
        """How far each rail lies to the left of its design line, (2, n) [m]."""
        return self._pair("alignment", "gauge", positions)

    def curving(self, positions: Floats) -> tuple[Floats, Floats]:
        """Curvature [1/m] and the right rail's height over the left [m]. Both are positive in a left turn."""
        curvature, cant = np.zeros((2, len(positions)))
        for curve in self._track.curves:
            share = _plateau(positions, curve.start_m, curve.start_m + curve.length_m, curve.transition_m)
            curvature += share / curve.radius_m
            cant += share * math.copysign(curve.cant_mm / 1e3, curve.radius_m)
        return curvature, cant

    def _long_waves(self, component: str) -> RandomProfile:
        def density(wavenumber: Floats) -> Floats:
            return self._track.geometry_scale**2 * fra_density(component, self._track.fra_class, wavenumber)

        return RandomProfile(density, FRA_BAND, _COARSE_SPACING, self._seed, component)

    def _short_waves(self, density: Callable[[Floats], Floats], name: str) -> RandomProfile:
        def felt(wavenumber: Floats) -> Floats:
            return density(wavenumber) * self._contact_filter(wavenumber) ** 2

        return RandomProfile(felt, (3 * FINE_SPACING, FRA_BAND[0]), FINE_SPACING, self._seed, name)

    def _roughness_density(self, wavenumber: Floats) -> Floats:
        track = self._track
        return 10 ** (track.roughness_db / 10) * rail_roughness_density(track.fra_class, wavenumber)

    def _pair(self, mean: str, difference: str, positions: Floats) -> Floats:
        middle, half = self.geometry[mean].at(positions), self.geometry[difference].at(positions) / 2
        return np.array([middle + half, middle - half])


def _draw_scatter(track: Track, rng: np.random.Generator) -> Floats:
    """Factors with a mean of 1 on each sleeper's two pads and two beds, (n_sleepers, 4)."""
    spread = math.sqrt(math.log1p(track.support_scatter**2))
    factors = rng.lognormal(-(spread**2) / 2, spread, (_SCATTERED_SLEEPERS if spread else 1, 4))
    return np.minimum(factors, track.support.stiffest_seat)


def _add_dips(
    heights: Floats,
    positions: Floats,
    dips: Dips,
    shape: Callable[[Floats], Floats],
    stream: Callable[..., np.random.Generator],
) -> None:
    origin = stream().uniform(0, dips.spacing_m)
    first, last = (positions[[0, -1]] - origin) // dips.spacing_m
    for index in range(int(first), int(last) + 2):
        centre = origin + index * dips.spacing_m
        near = slice(*np.searchsorted(positions, [centre - _DIP_REACH, centre + _DIP_REACH]))
        depths = dips.depth_mm / 1e3 * stream(index).uniform(0.5, 1.5, 2)
        heights[:, near] -= np.outer(depths, shape(np.abs(positions[near] - centre) / _DIP_REACH))


def _plateau(positions: Floats, start: float, end: float, ramp: float) -> Floats:
    return np.clip(np.minimum(positions - start, end - positions) / ramp, 0, 1)


def _corrugation_density(patch: Corrugation, wavenumber: Floats) -> Floats:
    centre = 1e3 / patch.wavelength_mm
    width = _CORRUGATION_WIDTH * centre
    bell = np.exp(-(((wavenumber - centre) / width) ** 2) / 2) / (width * math.sqrt(2 * math.pi))
    return (patch.amplitude_mm / 1e3) ** 2 / 2 * bell


def _weld(distance: Floats) -> Floats:
    """A hollow a metre long, with a short one in its middle where the heated steel has worn."""
    long, short = np.cos(np.pi / 2 * distance) ** 2, np.cos(np.pi / 2 * np.minimum(10 * distance, 1)) ** 2
    return 0.75 * long + 0.25 * short


def _joint(distance: Floats) -> Floats:
    """Two rail ends that droop to a cusp."""
    return (1 - distance) ** 2
