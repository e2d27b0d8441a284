"""The ringing of a damaged axle bearing: a fault that is not the wheel's."""

import numpy as np

from axlebox.arrays import Floats
from axlebox.simulate.speed import REFERENCE_SPEED
from axlebox.simulate.wheel import BearingFault

_DAMPING_RATIO = 0.04
_CRAWL = 1e-3


def bearing_ringing(fault: BearingFault, distance: Floats, speed: Floats, circumference: float) -> Floats:
    """What the latest strike adds to the box's vertical acceleration [m/s²] at each `distance` [m]."""
    turns = distance / circumference
    # The cage slips by a percent or so, and the strikes never lock to the wheel.
    strikes = fault.order * (turns + 0.02 * np.sin(0.37 * turns) + 0.005 * np.sin(1.13 * turns))
    since = strikes % 1 * circumference / (fault.order * np.maximum(speed, _CRAWL))
    phase = 2 * np.pi * fault.ring_hz * since
    swell = np.cos(np.pi * turns) ** 4
    return fault.peak * speed / REFERENCE_SPEED * swell * np.exp(-_DAMPING_RATIO * phase) * np.sin(phase)
