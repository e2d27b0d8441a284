"""What the gauge finds of one wheel over one stretch."""

from dataclasses import dataclass

from axlebox.arrays import Complexes, Floats
from axlebox.diagnosis.roundness.flats import FoundFlat

N_ORDERS = 40
"""Orders that are always reported. Higher ones find flats, and are reported where one is large."""

SPECTRUM_TURNS = 16


@dataclass(frozen=True, eq=False)
class Reading:
    """One wheel over one stretch. Arrays run over orders 1 and up, and amplitudes are in µm.

    `noise` is the variance that longer running would remove, and is infinite for an unknown order. `doubt` is the
    relative variance of the amplitude that it would not: the track's response. `spans` holds the amplitudes
    through the stretch, at `span_times_s`, and `spectrum` the acceleration's power in sixteenths of an order.
    `rail_um` is the rail's own unevenness over one turn, in the long waves that any axle follows.
    `is_new` says that the wheel grew worse within the stretch, and that only what followed was read.
    """

    orders: Complexes
    noise: Floats
    doubt: Floats
    flats: tuple[FoundFlat, ...]
    smallest_flat: float | None
    rail_um: float
    is_new: bool
    turns: int
    rotation_hz: float
    span_times_s: Floats
    spans: Floats
    spectrum: Floats
