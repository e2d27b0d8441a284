"""The vibration of motor and gears, as a vertical force on the axle at the gearbox."""

import functools

import numpy as np

from axlebox.arrays import Floats
from axlebox.mechanics.spline import add_periodic, spline_table
from axlebox.simulate.excitation import Passage
from axlebox.simulate.metro.car import Drive
from axlebox.simulate.speed import REFERENCE_SPEED

# By order of the motor's shaft: unbalance, misalignment, and the torque ripple of four poles.
_MOTOR_ORDERS = {1: 1.0, 2: 0.5, 12: 0.3}
_SIDEBAND = 0.15
_SECOND_HARMONIC = 0.4
# Tables of these many orders, a power of two and one, hold the highest wave of each with room to spare.
_MESH_TABLE, _MOTOR_TABLE = 2049, 129


def drive_force(drive: Drive, passage: Passage, circumference: float) -> Floats:
    """The force [N] at each step. The mesh's share grows with speed, and the motor's with its square."""
    mesh, motor = _tables(drive)
    pace = passage.speed / REFERENCE_SPEED
    force = np.zeros(len(pace))
    motor_turn = circumference * drive.pinion_teeth / drive.wheel_teeth
    add_periodic(force, motor, passage.distance, period=motor_turn)
    force *= pace
    add_periodic(force, mesh, passage.distance, period=circumference)
    force *= pace
    return force


@functools.lru_cache(maxsize=4)
def _tables(drive: Drive) -> tuple[Floats, Floats]:
    """The mesh over a turn of the wheel, with sidebands from the gear's run-out; the motor over its own."""
    mesh, motor = np.zeros(_MESH_TABLE, complex), np.zeros(_MOTOR_TABLE, complex)
    mesh[drive.wheel_teeth - 1 : drive.wheel_teeth + 2] = _SIDEBAND, 1, _SIDEBAND
    mesh[2 * drive.wheel_teeth] = _SECOND_HARMONIC
    motor[list(_MOTOR_ORDERS)] = list(_MOTOR_ORDERS.values())
    return drive.mesh_force * spline_table(mesh), drive.motor_force * spline_table(motor)
