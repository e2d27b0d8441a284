"""Creep forces by Kalker's FASTSIM, and the table of it that the simulator reads.

Both work on *demands*: the forces that the linear theory asks for, as shares of the friction limit µN.
With FASTSIM's three flexibilities, the result depends on nothing else but the patch's shape.
"""

import functools

import numpy as np

from axlebox.arrays import Floats
from axlebox.jit import kernel
from axlebox.mechanics.kalker import creep_stiffnesses

_CELLS = 20
_SHAPE_CELLS = 4
_SPIN_WEIGHT = 0.3


def fastsim(
    creepages: Floats, *, a: Floats | float, b: Floats | float, limit: Floats | float, strips: int = 40
) -> Floats:
    """Longitudinal and lateral creep force, (2, ...) [N], by FASTSIM with a parabolic traction bound.

    Parameters
    ----------
    creepages : (3, ...)
        Longitudinal, lateral and spin [1/m] creepage of the body on which the force acts.
    a, b : [m]
        The patch's semi-axes along and across the rail.
    limit : [N]
        Friction coefficient times normal load.
    strips : int
        Cells each way across the patch.

    Examples
    --------
    >>> fastsim(np.array([0.1, 0, 0]), a=0.008, b=0.004, limit=24600.0).round(-2).tolist()[0]
    -24600.0
    """
    cases = np.broadcast_arrays(*creep_demands(creepages, a=a, b=b, limit=limit), np.divide(b, a))
    shares = _fastsim(np.stack([case.ravel() for case in cases]), strips)
    return -shares.reshape(2, *cases[0].shape) * limit


def creep_demands(
    creepages: Floats, *, a: Floats | float, b: Floats | float, limit: Floats | float
) -> Floats:
    """The linear theory's force for each of the three creepages over `limit`, (3, ...)."""
    pairs = zip(creep_stiffnesses(a, b), creepages, strict=True)
    return np.array(np.broadcast_arrays(*(stiffness * creepage / limit for stiffness, creepage in pairs)))


@functools.cache
def creep_table() -> Floats:
    """FASTSIM's forces over µN for `look_up_creep`, by patch shape and the three demands.

    The demands are squeezed into the unit ball by d / sqrt(1 + |d|²). The force is then linear in them
    both at small creepage and in full slip, so a coarse table serves for every creepage.
    """
    half, whole = np.linspace(0, 1, _CELLS + 1), np.linspace(-1, 1, 2 * _CELLS + 1)
    shape, *ball = np.meshgrid(np.linspace(0.1, 0.9, _SHAPE_CELLS + 1), half, whole, half, indexing="ij")
    radius = np.linalg.norm(ball, axis=0)
    # Corners outside the ball continue the force along their ray, to keep the edge cells true.
    excess = np.maximum(radius / 0.999, 1)
    demands = np.array(ball) / excess / np.sqrt(1 - (radius / excess) ** 2)
    demands[2] /= _SPIN_WEIGHT
    shares = _fastsim(np.vstack([demands.reshape(3, -1), (shape / (1 - shape)).ravel()]), 16)
    return np.ascontiguousarray((shares * excess.ravel()).T, dtype=np.float32).ravel()


@kernel(reorder=True, inline="always")
def look_up_creep(
    table: Floats, along: float, across: float, spin: float, shape: float
) -> tuple[float, float]:
    """Force over µN in the direction of the demands, for use inside kernels. `shape` is b / (a + b)."""
    spin *= _SPIN_WEIGHT
    scale = _CELLS / np.sqrt(1.000001 * (1 + along * along + across * across + spin * spin))
    mirror = 1.0 if spin >= 0 else -1.0
    s = min(max((shape - 0.1) * (_SHAPE_CELLS / 0.8), 0.0), _SHAPE_CELLS - 1e-6)
    u, v, w = abs(along) * scale, mirror * across * scale + _CELLS, abs(spin) * scale
    cell_s, cell_u, cell_v, cell_w = int(s), int(u), int(v), int(w)
    s, u, v, w = s - cell_s, u - cell_u, v - cell_v, w - cell_w
    step_v = 2 * (_CELLS + 1)
    step_u = step_v * (2 * _CELLS + 1)
    step_s = step_u * (_CELLS + 1)
    origin = cell_s * step_s + cell_u * step_u + cell_v * step_v + 2 * cell_w
    near_x = near_y = far_x = far_y = 0.0
    for corner in range(8):
        i, j, k = corner >> 2, (corner >> 1) & 1, corner & 1
        weight = (s if i else 1 - s) * (u if j else 1 - u) * (v if k else 1 - v)
        at = np.uint64(origin + i * step_s + j * step_u + k * step_v)
        near_x += weight * table[at]
        near_y += weight * table[at + np.uint64(1)]
        far_x += weight * table[at + np.uint64(2)]
        far_y += weight * table[at + np.uint64(3)]
    x, y = near_x + w * (far_x - near_x), near_y + w * (far_y - near_y)
    if x * x + y * y > 1:
        size = np.sqrt(x * x + y * y)
        x, y = x / size, y / size
    return (x if along >= 0 else -x), mirror * y


@kernel(reorder=True)
def _fastsim(cases: Floats, strips: int) -> Floats:
    """Rows of `cases`: the three demands and b/a. The patch is the unit circle and µN is 1."""
    shares = np.empty((2, cases.shape[1]))
    y, reach, area = np.empty(strips), np.empty(strips), np.empty(strips)
    capacity = 0.0
    for strip in range(strips):
        # Strips crowd towards the edges, where their length changes fastest.
        angle = np.pi * (strip + 0.5) / strips
        y[strip], reach[strip] = np.cos(angle), np.sin(angle)
        area[strip] = 2 * np.pi * (reach[strip] / strips) ** 2
        capacity += area[strip] * reach[strip] ** 2 * (2 * strips / 3 + 1 / (3 * strips))
    stress_x, stress_y = np.empty(strips), np.empty(strips)
    for case in range(cases.shape[1]):
        along, across, spin = 3 / 8 * cases[0, case], 3 / 8 * cases[1, case], 4 / np.pi * cases[2, case]
        twist = spin * cases[3, case]
        force_x = force_y = 0.0
        for strip in range(strips):
            stress_x[strip] = stress_y[strip] = 0.0
        previous = 1.0
        for cell in range(strips):
            x = 1 - (2 * cell + 1) / strips
            for strip in range(strips):
                travel = (previous - x) * reach[strip]
                trial_x = stress_x[strip] + travel * (along - twist * y[strip])
                trial_y = stress_y[strip] + travel * (across + spin * (previous + x) / 2 * reach[strip])
                bound = reach[strip] ** 2 * (1 - x * x) / capacity
                held = min(1.0, bound / np.sqrt(trial_x * trial_x + trial_y * trial_y + 1e-30))
                stress_x[strip], stress_y[strip] = held * trial_x, held * trial_y
                force_x += area[strip] * held * trial_x
                force_y += area[strip] * held * trial_y
            previous = x
        shares[0, case], shares[1, case] = force_x, force_y
    return shares
