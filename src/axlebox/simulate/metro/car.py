"""What the simulator needs to know of a metro car beyond its wheelsets."""

import math

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from axlebox.vehicle import Car
from axlebox.vehicle.table import Table


class Drive(Table):
    """Motor and gearbox of each axle. The forces are amplitudes at 80 km/h; zero makes a trailer car.

    The gearbox sits `offset` to the left of the middle on odd axles, and as far to the right on even ones.
    """

    wheel_teeth: PositiveInt = Field(le=200)
    pinion_teeth: PositiveInt
    offset: float
    mesh_force: NonNegativeFloat
    motor_force: NonNegativeFloat


class AxleMode(Table):
    """A bending mode of the free wheelset. Its shape is 1 at the left box and `at_wheel` at its wheel."""

    frequency_hz: float = Field(ge=20, le=2000)
    damping_ratio: float = Field(gt=0, lt=1)
    modal_mass: PositiveFloat
    at_wheel: float
    symmetric: bool

    @property
    def stiffness(self) -> float:
        return self.modal_mass * (2 * math.pi * self.frequency_hz) ** 2

    @property
    def damping(self) -> float:
        return 2 * self.damping_ratio * self.modal_mass * (2 * math.pi * self.frequency_hz)


class MetroCar(Car):
    """Secondary suspension values are for one side of a bogie. The body's mass follows from the axle load."""

    kind: str = "metro"
    body_roll_radius: PositiveFloat
    body_height: PositiveFloat
    frame_mass: PositiveFloat
    frame_pitch_inertia: PositiveFloat
    frame_roll_inertia: PositiveFloat
    secondary_spacing: PositiveFloat
    secondary_vertical_stiffness: PositiveFloat
    secondary_vertical_damping: PositiveFloat
    anti_roll_stiffness: NonNegativeFloat
    drive: Drive
    axle_modes: tuple[AxleMode, ...] = Field(default=(), max_length=3)
