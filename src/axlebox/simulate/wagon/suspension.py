"""The wagon's masses, and the springs, dashpots and friction between them.

Coordinates count from the static position in a frame that follows the track's design line: x forward, y to
the left, z up, roll lifting the left, pitch lifting the front, yaw to the left.
"""

from typing import NamedTuple

import numpy as np

from axlebox.arrays import Floats, Ints
from axlebox.errors import InputError
from axlebox.jit import kernel
from axlebox.mechanics.integrator import ACCELERATION
from axlebox.recording import STANDARD_GRAVITY
from axlebox.vehicle import Vehicle
from axlebox.vehicle.wagon import FreightWagon

X, Y, Z, ROLL, YAW, SPIN = range(6)
PER_WHEELSET = 6
RAILS, _SIDE_FRAMES, _BODY, _BOLSTERS, CURVATURES, COORDINATES = 24, 32, 52, 57, 59, 64
"""Four wheelsets come first, then the rail under each wheel. A bogie's curvature counts as a coordinate."""

_RAIL_MASS, _RAIL_DAMPING_RATIO = 100.0, 0.3
_STUCK_WEDGE, _STUCK_PLATE = 20e6, 20e6  # Stiffness before friction gives way, [N/m] and [N·m/rad].


class _Link(NamedTuple):
    """A spring, a dashpot and a slider side by side, along one `stretch` for a unit of each coordinate.

    The slider gives way at `limit`, less `relief` times the stretch of link number `bearer`.
    """

    stretch: Floats
    stiffness: float
    damping: float
    stuck: float = 0.0
    limit: float = 0.0
    relief: float = 0.0
    bearer: int = 0


class Suspension(NamedTuple):
    """The links as arrays for `add_suspension_forces`.

    Attributes
    ----------
    mobility, sways : (COORDINATES,) inverse mass or inertia; 1 where a curve throws the coordinate outwards.
    places, levers : (n_entries, 2), (n_entries,) each entry's link and coordinate, and its factor.
    links : (n_links, 6) the numbers of a `_Link`.
    memory : (n_links, 3) stretch, the stretch a step ago, and the slider's force.
    pulls : (n_links,) each link's whole force.
    """

    mobility: Floats
    sways: Floats
    places: Ints
    levers: Floats
    links: Floats
    memory: Floats
    pulls: Floats


def wagon_of(vehicle: Vehicle) -> FreightWagon:
    if not isinstance(vehicle.car, FreightWagon):
        raise InputError(f"The vehicle {vehicle.name} is no wagon. Start from the freight-wagon preset.")
    return vehicle.car


def empty_axle_load(vehicle: Vehicle) -> float:
    """[N]"""
    car = wagon_of(vehicle)
    mass = car.body_mass / 4 + car.bolster_mass / 2 + car.side_frame_mass + vehicle.wheelset.mass
    return mass * STANDARD_GRAVITY


def build_suspension(vehicle: Vehicle) -> Suspension:
    wheelset, car = vehicle.wheelset, wagon_of(vehicle)
    payload = 4 * (wheelset.axle_load - empty_axle_load(vehicle)) / STANDARD_GRAVITY
    if payload < -0.01 * car.body_mass:
        raise InputError(
            f"The empty wagon weighs {empty_axle_load(vehicle):.0f} N an axle, more than the axle load of "
            f"{wheelset.axle_load:g} N. Give the load in newtons, or lighten the wagon."
        )
    # The bolsters move with the body, except in yaw.
    sprung = car.body_mass + payload + 2 * car.bolster_mass
    height = (car.body_mass * car.body_height + payload * car.payload_height) / sprung
    nest_load, arm = sprung * STANDARD_GRAVITY / 4, wheelset.box_spacing / 2
    wedge = (
        _STUCK_WEDGE,
        car.wedge_friction * nest_load,
        car.wedge_friction * car.secondary_vertical_stiffness,
    )
    rail_damping = 2 * _RAIL_DAMPING_RATIO * np.sqrt(car.rail_lateral_stiffness * _RAIL_MASS)

    unit, inertia, sways = np.eye(COORDINATES), np.full(COORDINATES, np.inf), np.zeros(COORDINATES)

    def part(first: int, *inertias: float) -> Floats:
        inertia[first : first + len(inertias)] = inertias
        return unit[first : first + len(inertias)]

    radii = car.body_roll_radius, car.body_pitch_radius, car.body_pitch_radius
    body_y, body_z, body_roll, body_pitch, body_yaw = part(
        _BODY, sprung, sprung, *(sprung * r**2 for r in radii)
    )
    sways += body_y
    links = [_Link(body_roll, -sprung * STANDARD_GRAVITY * height, 0)]  # Its weight tips a leaning body.
    links += [
        _Link(rail, car.rail_lateral_stiffness, rail_damping) for rail in part(RAILS, *[_RAIL_MASS] * 8)
    ]
    for bogie, ahead in enumerate((car.bogie_spacing / 2, -car.bogie_spacing / 2)):
        (bolster,), curvature = part(_BOLSTERS + bogie, car.bolster_yaw_inertia), unit[CURVATURES + bogie]
        torque = car.side_bearer_torque + car.centre_plate_arm * 2 * nest_load
        links.append(_Link(bolster + ahead * curvature - body_yaw, 0, 0, _STUCK_PLATE, torque))
        inertias = *[wheelset.mass] * 3, *[wheelset.roll_inertia] * 2, car.wheelset_spin_inertia
        axles = [part((2 * bogie + axle) * PER_WHEELSET, *inertias) for axle in range(2)]
        sways += axles[0][Y] + axles[1][Y]
        warp = np.zeros(COORDINATES)
        for frame, left in ((2 * bogie, arm), (2 * bogie + 1, -arm)):
            inertias = *[car.side_frame_mass] * 3, *[car.side_frame_inertia] * 2
            x, y, z, pitch, yaw = part(_SIDE_FRAMES + 5 * frame, *inertias)
            sways += y
            warp += (yaw + x / left) / 2
            vertical = body_z + left * body_roll + ahead * body_pitch - z
            lateral = body_y + height * body_roll + ahead * body_yaw - y
            # The wedges rub in every direction, the harder the more their own nest carries.
            nest = (
                (vertical, car.secondary_vertical_stiffness),
                (lateral, car.secondary_lateral_stiffness),
                (x + left * bolster, car.secondary_longitudinal_stiffness),
            )
            links += [_Link(*spring, car.secondary_damping, *wedge, len(links)) for spring in nest]
            for axle, end in zip(axles, (car.wheelbase / 2, -car.wheelbase / 2), strict=True):
                along = axle[X] - left * (axle[YAW] + end * curvature) - x
                up = axle[Z] + left * axle[ROLL] - z - end * pitch
                links += [
                    _Link(along, car.primary_longitudinal_stiffness, car.primary_horizontal_damping),
                    _Link(
                        axle[Y] - y - end * yaw, car.primary_lateral_stiffness, car.primary_horizontal_damping
                    ),
                    _Link(up, wheelset.primary_vertical_stiffness, wheelset.primary_vertical_damping),
                ]
        links.append(_Link(warp, car.warp_stiffness, 0))

    stretches = np.array([link.stretch for link in links])
    places = np.argwhere(stretches)
    numbers = np.array([link[1:] for link in links], dtype=float)
    return Suspension(
        1 / inertia,
        sways,
        np.ascontiguousarray(places, dtype=np.uint64),
        stretches[*places.T],
        numbers,
        np.zeros((len(links), 3)),
        np.zeros(len(links)),
    )


@kernel(reorder=True)
def add_suspension_forces(
    state: Floats, places: Ints, levers: Floats, links: Floats, memory: Floats, pulls: Floats, step: float
) -> None:
    """Add each link's force to the state's acceleration block."""
    for link in range(len(links)):
        memory[link, 1], memory[link, 0] = memory[link, 0], 0.0
    for entry in range(len(levers)):
        memory[places[entry, 0], 0] += levers[entry] * state[places[entry, 1]]
    for link in range(len(links)):
        change = memory[link, 0] - memory[link, 1]
        limit = max(links[link, 3] - links[link, 4] * memory[np.uint64(links[link, 5]), 0], 0.0)
        memory[link, 2] = min(max(memory[link, 2] + links[link, 2] * change, -limit), limit)
        pulls[link] = links[link, 0] * memory[link, 0] + links[link, 1] * change / step + memory[link, 2]
    for entry in range(len(levers)):
        state[np.uint64(ACCELERATION * COORDINATES) + places[entry, 1]] -= (
            levers[entry] * pulls[places[entry, 0]]
        )
