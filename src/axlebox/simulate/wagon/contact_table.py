"""All that the wagon's time step needs to know of a wheel on its rail, against the wheel's lateral shift."""

import functools

import numpy as np

from axlebox import io
from axlebox.arrays import Floats
from axlebox.mechanics.creep import creep_demands
from axlebox.mechanics.geometry import SHIFTS, Contact, find_contacts
from axlebox.mechanics.hertz import hertz_patch
from axlebox.mechanics.profiles import s1002, uic60, worn
from axlebox.simulate.wagon.car import FreightWagon
from axlebox.vehicle import Vehicle

LIFT, SINE, COSINE, RADIUS_GAIN, HERTZ, ALONG, ACROSS, SPIN_DEMAND, SHAPE, ON_WHEEL = range(10)

# The gap's curvature [1/m] across a nearly conformal patch, and across the sharpest that steel sustains.
_CURVATURE_RANGE = (0.1, 100.0)


def contact_table(vehicle: Vehicle) -> Floats:
    """(2, n_shifts, 10) for tread and flange.

    LIFT is such that a wheel at height zero in the middle carries its static load. Under a squeeze δ the
    normal load is HERTZ δ^1.5, the creep demands are ALONG and ACROSS times creepage over √δ, and the
    demand of the contact angle's spin, outwards, is SPIN_DEMAND.
    """
    car, wheelset = vehicle.car_as(FreightWagon), vehicle.wheelset
    wheel = io.read_wheel_profile(car.wheel_profile) if car.wheel_profile else s1002()
    rail = io.read_rail_profile(car.rail_profile) if car.rail_profile else uic60()
    zone = functools.partial(_zone, radius=wheelset.diameter_mm / 2e3, friction=car.rail_friction)
    table = np.array([zone(contact) for contact in find_contacts(worn(wheel, car.wheel_wear), rail)])
    central = table[0, np.abs(SHIFTS).argmin()]
    table[:, :, LIFT] += (wheelset.axle_load / 2 / central[HERTZ]) ** (2 / 3) - central[LIFT]
    return table


def _zone(contact: Contact, *, radius: float, friction: float) -> Floats:
    sine, cosine = np.sin(contact.angle), np.cos(contact.angle)
    radii = radius + np.clip(contact.radius_gain, -radius / 10, None)
    patch = hertz_patch(1.0, cosine / (2 * radii), np.clip(contact.curvature, *_CURVATURE_RANGE))
    root = np.sqrt(patch.approach)
    demands = creep_demands(np.array([root, root, sine / radii]), a=patch.a, b=patch.b, limit=friction)
    shape = patch.b / (patch.a + patch.b)
    return np.column_stack(
        [contact.lift, sine, cosine, contact.radius_gain, root**-3, *demands, shape, contact.on_wheel]
    )
