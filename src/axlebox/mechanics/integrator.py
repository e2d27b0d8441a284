"""The time step that vehicles and track share: Zhai's explicit, second-order scheme.

A state is one flat array of four blocks with a value for each coordinate: position, velocity, the velocity
half a step ago, and acceleration. Fill in the accelerations, then call `advance`.
"""

import math

from axlebox.arrays import Floats
from axlebox.jit import kernel

POSITION, VELOCITY, HALF_STEP_VELOCITY, ACCELERATION = range(4)
BLOCKS = 4


@kernel(reorder=True, inline="always")
def advance(state: Floats, size: int, step: float) -> None:
    """Move `size` coordinates on by `step` [s]. For use inside kernels; fastest where `size` is a constant.

    This is x' = x + vh + (a - a₋/2)h² and v' = v + (3a - a₋)h/2, arranged as a leapfrog.
    """
    for index in range(size):
        change = step * state[ACCELERATION * size + index]
        midway = state[HALF_STEP_VELOCITY * size + index] + change
        state[HALF_STEP_VELOCITY * size + index] = midway
        state[VELOCITY * size + index] = midway + 0.5 * change
        state[POSITION * size + index] += step * midway


def stable_step(mass: float, stiffness: float, damping: float) -> float:
    """The step [s] beyond which `advance` diverges on one mass, spring and dashpot.

    >>> stable_step(mass=1.0, stiffness=100.0, damping=0.0)
    0.2
    """
    return 2 * mass / (damping + math.sqrt(damping**2 + stiffness * mass))
