"""How rough track and wheels are, by wavelength. Densities are one-sided, in m² for each cycle a metre."""

import numpy as np

from axlebox.arrays import Floats

FRA_BAND = (1.524, 304.8)
"""The wavelengths [m] that the American track classes describe."""

# For each class: vertical and alignment scale [cm²·rad/m], and the cross-level's corner [rad/m].
_FRA_CLASSES = {
    1: (1.2107, 3.3634, 0.6046),
    2: (1.0181, 1.2107, 0.9308),
    3: (0.6816, 0.4128, 0.8520),
    4: (0.5376, 0.3027, 1.1312),
    5: (0.2095, 0.0762, 0.8209),
    6: (0.0339, 0.0339, 0.4380),
}
_FRA_CORNER = 0.8245

# CNOSSOS-EU, by wavelength [mm]: third-octave levels [dB re 1 µm], and the contact filter [dB].
_AVERAGE_RAIL = {1: -15, 400: 11}
_DISC_BRAKED_WHEEL = {4: -10.9, 10: -10.1, 16: -9.3, 20: -8.6, 25: -7, 40: -2.9, 63: -0.3, 100: 2.1, 250: 2.3}
_CONTACT_FILTER = {1: -21.6, 5: -14.5, 10: -12, 16: -5.8, 20: -3.8, 25: -2.5, 31.5: -1.6, 50: -0.5, 80: 0}
_FILTER_LOAD, _FILTER_DIAMETER = 50e3, 0.92
# Measured axle-box vibration from 100 to 500 Hz calls for rail this much rougher than that average.
_SERVICE_EXCESS_DB = 8
_THIRD_OCTAVE = 10**0.05 - 10**-0.05


def fra_density(component: str, track_class: int, wavenumber: Floats) -> Floats:
    """The American spectrum of "vertical", "alignment", "cross-level" or "gauge" at `wavenumber` [1/m]."""
    vertical, alignment, corner = _FRA_CLASSES[track_class]
    scale, knee = {
        "vertical": (vertical / 4, 0.0),
        "alignment": (alignment / 4, 0.0),
        "cross-level": (vertical, corner),
        "gauge": (vertical, corner),
    }[component]
    squared = (2 * np.pi * wavenumber) ** 2
    return 2e-4 * np.pi * scale * _FRA_CORNER**2 / ((squared + knee**2) * (squared + _FRA_CORNER**2))


def rail_roughness_density(track_class: int, wavenumber: Floats) -> Floats:
    """One rail's short waves: the class's spectrum carried on, over the acoustic roughness of worn rail.

    Acoustic spectra hold up to a few decimetres and the classes from 1.5 m. Carrying the class on joins the
    two without a step.
    """
    one_rail = fra_density("vertical", track_class, wavenumber)
    one_rail += fra_density("cross-level", track_class, wavenumber) / 4
    return one_rail + 10 ** (_SERVICE_EXCESS_DB / 10) * _band_density(_AVERAGE_RAIL, wavenumber)


def wheel_roughness_amplitudes(orders: Floats, circumference: float) -> Floats:
    """The root-mean-square amplitude [m] of each order over many sound wheels.

    Low orders follow measured metro wheels, and high ones a disc-braked wheel.
    """
    acoustic = 2 * _band_density(_DISC_BRAKED_WHEEL, orders / circumference) / circumference
    return np.sqrt(np.where(orders <= 2, 25e-6, 25e-6 * orders**-1.5) ** 2 + acoustic)


def contact_filter(wavenumber: Floats, wheel_load: float, diameter: float) -> Floats:
    """The share of a wave's amplitude that the contact patch passes on. The patch grows as Hertz says."""
    patch = np.cbrt(wheel_load * diameter / (_FILTER_LOAD * _FILTER_DIAMETER))
    return 10 ** (_level(_CONTACT_FILTER, wavenumber * patch) / 20)


def _level(table: dict, wavenumber: Floats) -> Floats:
    return np.interp(np.log(1e3 / wavenumber), np.log(list(table)), list(table.values()))


def _band_density(table: dict, wavenumber: Floats) -> Floats:
    return 1e-12 * 10 ** (_level(table, wavenumber) / 10) / (_THIRD_OCTAVE * wavenumber)
