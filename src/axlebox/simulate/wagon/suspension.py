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
from axlebox.simulate.wagon.car import FreightWagon, empty_axle_load
from axlebox.vehicle import Vehicle

X, Y, Z, ROLL, YAW, SPIN = range(6)
PER_WHEELSET = 6
RAILS, _SIDE_FRAMES, _BODY, _BOLSTERS, CURVATURES, COORDINATES = 24, 32, 52, 57, 59, 64
"""Four wheelsets come first, then the rail under each wheel. A bogie's curvature counts as a coordinate."""

_RAIL_MASS, _RAIL_DAMPING_RATIO = 100.0, 0.3
_STUCK_WEDGE, _STUCK_PLATE = 20e6, 20e6  # Stiffness before friction gives way, [N/m] and [N·m/rad].
_UNIT = np.eye(COORDINATES)
_PER_SIDE_FRAME = 5
_STIFFNESS, _DAMPING, _STUCK, _LIMIT, _RELIEF, _BEARER = range(6)
_STRETCH, _LAST_STRETCH, _SLIDER = range(3)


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


def build_suspension(vehicle: Vehicle) -> Suspension:
    wagon = _Assembly(vehicle)
    stretches = np.array([link.stretch for link in wagon.links])
    places = np.argwhere(stretches)
    return Suspension(
        mobility=1 / wagon.inertias,
        sways=wagon.sways,
        places=np.ascontiguousarray(places, dtype=np.uint64),
        levers=stretches[*places.T],
        links=np.array([link[1:] for link in wagon.links], dtype=float),
        memory=np.zeros((len(stretches), 3)),
        pulls=np.zeros(len(stretches)),
    )


def _payload(vehicle: Vehicle, car: FreightWagon) -> float:
    """The mass [kg] that makes up the axle load."""
    load, empty = vehicle.wheelset.axle_load, empty_axle_load(vehicle)
    payload = 4 * (load - empty) / STANDARD_GRAVITY
    if payload < -0.01 * car.body_mass:
        raise InputError(
            f"The empty wagon weighs {empty:.0f} N an axle, more than the axle load of {load:g} N. "
            "Give the load in newtons, or lighten the wagon."
        )
    return payload


class _Assembly:
    """The wagon, put together part by part. A coordinate is a row of the identity, so a stretch is a sum."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._wheelset, self._car = vehicle.wheelset, vehicle.car_as(FreightWagon)
        self.inertias, self.sways = np.full(COORDINATES, np.inf), np.zeros(COORDINATES)
        self.links: list[_Link] = []
        self._add_body(_payload(vehicle, self._car))
        self._add_rails()
        self._add_bogie(0, ahead=self._car.bogie_spacing / 2)
        self._add_bogie(1, ahead=-self._car.bogie_spacing / 2)

    def _add_part(self, first: int, *inertias: float) -> Floats:
        """The coordinates of a new part."""
        self.inertias[first : first + len(inertias)] = inertias
        return _UNIT[first : first + len(inertias)]

    def _add_body(self, payload: float) -> None:
        car = self._car
        # The bolsters move with the body, except in yaw.
        mass = car.body_mass + payload + 2 * car.bolster_mass
        self._height = (car.body_mass * car.body_height + payload * car.payload_height) / mass
        self._nest_load = mass * STANDARD_GRAVITY / 4
        radii = car.body_roll_radius, car.body_pitch_radius, car.body_pitch_radius
        self._body = self._add_part(_BODY, mass, mass, *(mass * radius**2 for radius in radii))
        y, _, roll, _, _ = self._body
        self.sways += y
        # Its weight tips a leaning body.
        self.links.append(_Link(roll, -mass * STANDARD_GRAVITY * self._height, 0))

    def _add_rails(self) -> None:
        stiffness = self._car.rail_lateral_stiffness
        damping = 2 * _RAIL_DAMPING_RATIO * np.sqrt(stiffness * _RAIL_MASS)
        self.links += [_Link(rail, stiffness, damping) for rail in self._add_part(RAILS, *[_RAIL_MASS] * 8)]

    def _add_bogie(self, bogie: int, *, ahead: float) -> None:
        car, curvature, body_yaw = self._car, _UNIT[CURVATURES + bogie], self._body[-1]
        (bolster,) = self._add_part(_BOLSTERS + bogie, car.bolster_yaw_inertia)
        torque = car.side_bearer_torque + car.centre_plate_arm * 2 * self._nest_load
        self.links.append(_Link(bolster + ahead * curvature - body_yaw, 0, 0, _STUCK_PLATE, torque))
        axles = [self._add_wheelset(2 * bogie + axle) for axle in range(2)]
        warp, arm = np.zeros(COORDINATES), self._wheelset.box_spacing / 2
        for side, left in enumerate((arm, -arm)):
            frame = self._add_side_frame(2 * bogie + side)
            self._add_nest(frame, bolster, left=left, ahead=ahead)
            for axle, end in zip(axles, (car.wheelbase / 2, -car.wheelbase / 2), strict=True):
                self._add_box(frame, axle, curvature, left=left, end=end)
            x, *_, yaw = frame
            warp += (yaw + x / left) / 2
        self.links.append(_Link(warp, car.warp_stiffness, 0))

    def _add_wheelset(self, number: int) -> Floats:
        inertias = *[self._wheelset.mass] * 3, *[self._wheelset.roll_inertia] * 2
        axle = self._add_part(number * PER_WHEELSET, *inertias, self._car.wheelset_spin_inertia)
        self.sways += axle[Y]
        return axle

    def _add_side_frame(self, number: int) -> Floats:
        """Its coordinates are x, y, z, pitch and yaw."""
        inertias = *[self._car.side_frame_mass] * 3, *[self._car.side_frame_inertia] * 2
        frame = self._add_part(_SIDE_FRAMES + number * _PER_SIDE_FRAME, *inertias)
        self.sways += frame[Y]
        return frame

    def _add_nest(self, frame: Floats, bolster: Floats, *, left: float, ahead: float) -> None:
        """Secondary springs. Their wedges rub in every direction, the harder the more this nest carries."""
        car, (y, z, roll, pitch, yaw) = self._car, self._body
        springs = (
            (z + left * roll + ahead * pitch - frame[Z], car.secondary_vertical_stiffness),
            (y + self._height * roll + ahead * yaw - frame[Y], car.secondary_lateral_stiffness),
            (frame[X] + left * bolster, car.secondary_longitudinal_stiffness),
        )
        limit = car.wedge_friction * self._nest_load
        relief, bearer = car.wedge_friction * car.secondary_vertical_stiffness, len(self.links)
        for spring in springs:
            self.links.append(_Link(*spring, car.secondary_damping, _STUCK_WEDGE, limit, relief, bearer))

    def _add_box(self, frame: Floats, axle: Floats, curvature: Floats, *, left: float, end: float) -> None:
        """Primary springs."""
        car, wheelset, (x, y, z, pitch, yaw) = self._car, self._wheelset, frame
        along = axle[X] - left * (axle[YAW] + end * curvature) - x
        across = axle[Y] - y - end * yaw
        up = axle[Z] + left * axle[ROLL] - z - end * pitch
        self.links += [
            _Link(along, car.primary_longitudinal_stiffness, car.primary_horizontal_damping),
            _Link(across, car.primary_lateral_stiffness, car.primary_horizontal_damping),
            _Link(up, wheelset.primary_vertical_stiffness, wheelset.primary_vertical_damping),
        ]


@kernel(reorder=True)
def add_suspension_forces(
    state: Floats, places: Ints, levers: Floats, links: Floats, memory: Floats, pulls: Floats, step: float
) -> None:
    """Add each link's force to the state's acceleration block."""
    for link in range(len(links)):
        memory[link, _LAST_STRETCH], memory[link, _STRETCH] = memory[link, _STRETCH], 0.0
    for entry in range(len(levers)):
        memory[places[entry, 0], _STRETCH] += levers[entry] * state[places[entry, 1]]
    for link in range(len(links)):
        stretch = memory[link, _STRETCH]
        change = stretch - memory[link, _LAST_STRETCH]
        borne = memory[np.uint64(links[link, _BEARER]), _STRETCH]
        limit = max(links[link, _LIMIT] - links[link, _RELIEF] * borne, 0.0)
        slider = min(max(memory[link, _SLIDER] + links[link, _STUCK] * change, -limit), limit)
        memory[link, _SLIDER] = slider
        pulls[link] = links[link, _STIFFNESS] * stretch + links[link, _DAMPING] * change / step + slider
    accelerations = np.uint64(ACCELERATION * COORDINATES)
    for entry in range(len(levers)):
        state[accelerations + places[entry, 1]] -= levers[entry] * pulls[places[entry, 0]]
