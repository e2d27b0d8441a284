"""How far an axle moves for a given roughness, frequency by frequency, on a continuously supported rail."""

from typing import NamedTuple

import numpy as np

from axlebox.arrays import Complexes, Floats

_RAIL_BENDING = 6.5e6  # N·m², a 60 kg rail
_RAIL_MASS = 60.4  # kg/m
_SEAT_SPACING = 0.6


class Seat(NamedTuple):
    """What carries the rail: a pad on a sleeper on a bed. Each may be an array that broadcasts with frequency."""

    pad_stiffness: Floats
    pad_damping: Floats
    sleeper_mass: Floats
    bed_stiffness: Floats
    bed_damping: Floats


def rail_receptance(frequency_hz: Floats, seat: Seat) -> Complexes:
    """Deflection for each newton [m/N] of an endless Euler beam under a point load: 1 / (8·EI·β³)."""
    omega = 2 * np.pi * frequency_hz
    pad = seat.pad_stiffness + 1j * omega * seat.pad_damping
    below = seat.bed_stiffness - seat.sleeper_mass * omega**2 + 1j * omega * seat.bed_damping
    foundation = pad * below / (pad + below) / _SEAT_SPACING - _RAIL_MASS * omega**2
    beta_squared = np.sqrt(foundation / (4 * _RAIL_BENDING))
    return np.asarray(1 / (8 * _RAIL_BENDING * beta_squared * np.sqrt(beta_squared)), complex)


def contact_stiffness(wheel_load: float, radius: float) -> float:
    """Slope [N/m] of the Hertz spring of a worn tread under `wheel_load` [N].

    >>> round(contact_stiffness(70e3, 0.42) / 1e9, 2)
    1.45
    """
    return float(1.5 * wheel_load ** (1 / 3) / (3.86e-8 * radius**-0.115))


def axle_motion(wheel_stiffness: Complexes, receptance: Complexes, contact: float) -> Complexes:
    """Motion of the axle over the roughness that drives it.

    `wheel_stiffness` [N/m] is the force that moves the wheel a metre: -mω² for a bare mass. The ratio is 1 at
    low frequency, peaks where the wheel bounces on the track (the P2 resonance), and falls above it.
    """
    return 1 / (1 + wheel_stiffness * (receptance + 1 / contact))
