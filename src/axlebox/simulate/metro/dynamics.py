"""A metro bogie's time step: contact, track and suspension."""

import math

import numpy as np

from axlebox.arrays import Floats
from axlebox.jit import kernel
from axlebox.mechanics.flexible_track import follow_bogie, press_rail, rail_motion, step_track
from axlebox.mechanics.integrator import ACCELERATION, advance
from axlebox.simulate.metro.suspension import CAUSES, COORDINATES, INPUTS, LOADS

_A = ACCELERATION * COORDINATES


@kernel(reorder=True)
def run_bogie(
    state: Floats,
    response: Floats,
    contacts: Floats,
    box_shapes: Floats,
    window: Floats,
    scatter: Floats,
    centre: Floats,
    heights: Floats,
    inputs: Floats,
    constants: tuple[float, float, float, float],
    boxes: Floats,
    loads: Floats,
) -> None:
    """Take a passage's steps, with the bogie's `centre` [m] at each, and fill `boxes` and `loads`.

    `response`, `contacts` and `box_shapes` are the `BogieEquations`. The rows of `inputs` are each axle's
    drive force and the unbalanced lateral acceleration. `heights`, `boxes` and `loads` are (4, n_steps).
    """
    wheelbase, static_load, flexibility, step = constants
    static_squeeze = flexibility * static_load ** (2 / 3)
    causes = np.zeros(CAUSES)
    for now in range(len(centre)):
        follow_bogie(window, centre[now], scatter)
        for index in range(LOADS):
            causes[index] = state[index]
        for wheel in range(4):
            position = centre[now] + wheelbase * (0.5 - wheel // 2)
            squeeze = static_squeeze + heights[wheel, now] + rail_motion(window, wheel % 2, position)[0]
            for index in range(COORDINATES):
                squeeze -= contacts[wheel, index] * state[index]
            ratio = max(squeeze, 0.0) / flexibility
            load = ratio * math.sqrt(ratio)
            press_rail(window, wheel % 2, position, load)
            loads[wheel, now] = load
            causes[LOADS + wheel] = load - static_load
        for index in range(3):
            causes[INPUTS + index] = inputs[index, now]
        for row in range(COORDINATES):
            total = 0.0
            for index in range(CAUSES):
                total += response[row, index] * causes[index]
            state[_A + row] = total
        for wheel in range(4):
            total = 0.0
            for index in range(COORDINATES):
                total += box_shapes[wheel, index] * state[_A + index]
            boxes[wheel, now] = total
        advance(state, COORDINATES, step)
        step_track(window, step)
