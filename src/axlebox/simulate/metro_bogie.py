"""The linear equations of one metro bogie under half a body."""

from typing import NamedTuple

import numpy as np

from axlebox.arrays import Floats
from axlebox.errors import InputError
from axlebox.recording import STANDARD_GRAVITY
from axlebox.vehicle.description import Wheelset
from axlebox.vehicle.metro import MetroCar

COORDINATES = 16
"""Five for body and frame, five for each wheelset (bounce, roll, three bending modes), and one to spare."""


class BogieEquations(NamedTuple):
    """Wheels are in the order front left, front right, rear left, rear right.

    Attributes
    ----------
    response : (16, 40)
        Each coordinate's acceleration for a unit of: each position; each velocity; each wheel's load above
        static; each axle's drive force; the lateral acceleration that a curve's cant leaves unbalanced.
    contacts, boxes : (4, 16)
        The height of each wheel's contact point and box for a unit of each coordinate.
    """

    response: Floats
    contacts: Floats
    boxes: Floats


def bogie_equations(wheelset: Wheelset, car: MetroCar) -> BogieEquations:
    body_mass = 2 * (wheelset.axle_load / STANDARD_GRAVITY - wheelset.mass) - car.frame_mass
    if body_mass < car.frame_mass / 10:
        raise InputError(
            f"An axle load of {wheelset.axle_load:g} N leaves nothing for the body once wheelsets and bogie "
            "frames are counted. Give the load in newtons, or lighten those parts."
        )
    unit = np.eye(COORDINATES)
    body, body_roll, frame, frame_roll, frame_pitch = unit[:5]
    inertia = np.ones(COORDINATES)
    inertia[:2] = body_mass, body_mass * car.body_roll_radius**2
    inertia[2:5] = car.frame_mass, car.frame_roll_inertia, car.frame_pitch_inertia

    # A spring is its stretch for a unit of each coordinate, its stiffness and its damping.
    springs = [(body_roll - frame_roll, car.anti_roll_stiffness, 0.0)]
    for side in (1, -1):
        stretch = body - frame + side * car.secondary_spacing / 2 * (body_roll - frame_roll)
        springs.append((stretch, car.secondary_vertical_stiffness, car.secondary_vertical_damping))
    contacts, boxes, gearboxes = [], [], []
    for first, end in ((5, 1), (10, -1)):
        bounce, roll, *bending = unit[first : first + 5]
        inertia[first : first + 2] = wheelset.mass, wheelset.roll_inertia
        gearboxes.append(bounce + end * car.drive.offset * roll)
        modes = list(zip(car.axle_modes, bending, strict=False))
        for mode, shape in modes:
            inertia[shape.argmax()] = mode.modal_mass
            omega = 2 * np.pi * mode.frequency_hz
            springs.append(
                (shape, mode.modal_mass * omega**2, 2 * mode.damping_ratio * mode.modal_mass * omega)
            )
        for side in (1, -1):
            bent = [(mode.at_wheel, shape if mode.symmetric else side * shape) for mode, shape in modes]
            arm = side * wheelset.box_spacing / 2
            contacts.append(bounce + side * wheelset.contact_spacing / 2 * roll + sum(a * s for a, s in bent))
            boxes.append(bounce + arm * roll + sum(shape for _, shape in bent))
            stretch = frame + arm * frame_roll + end * car.wheelbase / 2 * frame_pitch - boxes[-1]
            springs.append((stretch, wheelset.primary_vertical_stiffness, wheelset.primary_vertical_damping))

    stretches, stiffness, damping = map(np.array, zip(*springs, strict=True))
    restoring = [-stretches.T * rate @ stretches for rate in (stiffness, damping)]
    leaning = body_mass * car.body_height * body_roll
    forces = np.column_stack([*restoring, *contacts, *gearboxes, leaning, np.zeros(COORDINATES)])
    return BogieEquations(
        np.ascontiguousarray(forces / inertia[:, None]), np.array(contacts), np.array(boxes)
    )
