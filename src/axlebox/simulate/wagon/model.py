"""The wagon as the simulator's frame sees it."""

import math
from typing import Any, ClassVar

import numpy as np

from axlebox.arrays import Floats
from axlebox.errors import AxleboxError, InputError
from axlebox.mechanics.creep import creep_table
from axlebox.mechanics.integrator import BLOCKS
from axlebox.mechanics.track import track_window
from axlebox.recording import KMH, STANDARD_GRAVITY
from axlebox.simulate.excitation import Excitation, Passage
from axlebox.simulate.scenario import AXLES, WHEELS, Scenario
from axlebox.simulate.wagon import dynamics
from axlebox.simulate.wagon.contact_table import contact_table
from axlebox.simulate.wagon.suspension import COORDINATES, build_suspension, empty_axle_load, wagon_of
from axlebox.vehicle import Vehicle

_OUTPUTS = {
    "y": dynamics.BOX_Y,
    "z": dynamics.BOX_Z,
    "load": dynamics.LOAD,
    "lateral_force": dynamics.LATERAL_FORCE,
    "contact": dynamics.CONTACT_PLACE,
    "radius_gain": dynamics.RADIUS_GAIN,
}
# The track spectra know no bounds, but no railway lets its gauge go tighter or wider than about this [m].
_TIGHTEST, _WIDEST = 0.010, 0.030
_UNCERTAIN = (
    "primary_longitudinal_stiffness",
    "primary_lateral_stiffness",
    "primary_horizontal_damping",
    "secondary_lateral_stiffness",
    "secondary_vertical_stiffness",
    "wedge_friction",
    "warp_stiffness",
    "side_bearer_torque",
    "rail_lateral_stiffness",
)


def with_load(vehicle: Vehicle, share: float) -> Vehicle:
    """The wagon with this share of its full payload, from 0 (empty, as in Sui et al.) to 1.

    >>> from axlebox.vehicle import load_vehicle
    >>> round(with_load(load_vehicle("freight-wagon"), 0).wheelset.axle_load)
    45255
    """
    if not 0 <= share <= 1:
        raise InputError(f"The load must lie between 0 (empty) and 1 (full), not {share:g}.")
    empty = empty_axle_load(vehicle)
    return vehicle.changed(wheelset={"axle_load": empty + share * (wagon_of(vehicle).full_axle_load - empty)})


class WagonModel:
    """Gives, for each wheel and axle:

    - "1L_y", "1L_z" [m/s²]: the box's acceleration, with what a curve and a lean add to the lateral one.
    - "1L_load", "1L_lateral_force" [N]: the rail's force on the wheel, upwards and to the left.
    - "1L_contact" [m]: the centre of the load on the wheel's profile, from the tape circle; the flange is
      at about -0.035.
    - "1L_radius_gain" [m]: the rolling radius there, less the radius at the tape circle.
    - "1_shift" [m]: how far the wheelset runs to the left of the middle between the rails.
    """

    usual_channels: ClassVar[tuple[str, ...]] = tuple(
        f"{wheel}_{direction}" for wheel in WHEELS[:4] for direction in "yz"
    )
    usual_track: ClassVar[dict[str, Any]] = {"structure": "ballast", "fra_class": 5}
    settling_s: ClassVar[float] = 3.0

    def __init__(self, scenario: Scenario, excitation: Excitation, step: float) -> None:
        vehicle, support = scenario.vehicle, scenario.track.support
        wheelset, car = vehicle.wheelset, wagon_of(vehicle)
        lags = 0.0, car.wheelbase, car.bogie_spacing, car.bogie_spacing + car.wheelbase
        self._excitation, self._behind = excitation, dict(zip(AXLES, lags, strict=True))
        self._centres = {1: car.wheelbase / 2, 3: car.bogie_spacing + car.wheelbase / 2}
        self._curved, self._contact_spacing = bool(scenario.track.curves), wheelset.contact_spacing
        radii = np.array([excitation.wheels[wheel].diameter / 2 for wheel in WHEELS])
        self._tilts = (radii - radii.reshape(4, 2).mean(axis=1).repeat(2))[:, None]
        self._parts = (
            np.zeros(BLOCKS * COORDINATES),
            *build_suspension(vehicle),
            np.zeros(dynamics.CONTACT_MEMORY),
            contact_table(vehicle),
            creep_table(),
            np.array(
                [track_window(support, excitation.start_distance - lag) for lag in self._centres.values()]
            ),
            excitation.route.scatter,
            np.column_stack([radii, np.repeat(lags, 2)]),
        )
        halves = wheelset.contact_spacing / 2, wheelset.box_spacing / 2, wheelset.axle_load / 2
        self._constants = (*halves, car.rail_friction, step)
        self._substeps = math.ceil(step / support.longest_step)

    def advance(self, passage: Passage) -> dict[str, Floats]:
        n_steps = len(passage.time)
        heights = self._excitation.heights(passage, self._behind).reshape(8, -1)
        heights += self._tilts * passage.easing
        output = np.empty((7, 8, n_steps))
        inputs = self._travel(passage), heights, self._rail_shifts(passage)
        taken = dynamics.run_wagon(*self._parts, *inputs, self._constants, self._substeps, output)
        if taken < n_steps:
            raise AxleboxError(
                f"The wagon derailed after {max(passage.time[taken], 0):.1f} s, at "
                f"{passage.speed[taken] / KMH:.0f} km/h. Lower the speed, or choose better track, "
                "a wider curve or a smaller fault. If you changed the vehicle, check its units."
            )
        shifts = output[dynamics.WHEEL_SHIFT]
        return {
            **{
                f"{wheel}_{name}": output[row, at]
                for name, row in _OUTPUTS.items()
                for at, wheel in enumerate(WHEELS)
            },
            **{f"{axle}_shift": (shifts[2 * at] + shifts[2 * at + 1]) / 2 for at, axle in enumerate(AXLES)},
        }

    @staticmethod
    def longest_step(scenario: Scenario) -> float:
        """Three steps a sample keep the top of the recorded band true, and 250 µs the contact stable."""
        return min(250e-6, 1 / (3 * scenario.rate_hz))

    @staticmethod
    def vary(vehicle: Vehicle, rng: np.random.Generator) -> Vehicle:
        """Any load, wet to dry rail, new to worn wheels, and the uncertain suspension values within 25%."""
        car = {name: getattr(vehicle.car, name) * rng.uniform(0.75, 1.25) for name in _UNCERTAIN}
        car |= {"rail_friction": rng.uniform(0.2, 0.5), "wheel_wear": rng.uniform(0, 1)}
        diameter = vehicle.wheelset.diameter_mm * rng.uniform(0.94, 1)
        return with_load(vehicle.changed(car=car, wheelset={"diameter_mm": diameter}), rng.uniform(0, 1))

    def _travel(self, passage: Passage) -> Floats:
        travel = np.zeros((5, len(passage.time)))
        travel[:2] = passage.distance, passage.speed
        if self._curved:
            curvature, cant = self._excitation.curving(passage, self._centres).swapaxes(0, 1)
            unbalanced = passage.speed**2 * curvature - STANDARD_GRAVITY * cant / self._contact_spacing
            travel[2], travel[3:] = unbalanced.mean(axis=0), curvature
        return travel

    def _rail_shifts(self, passage: Passage) -> Floats:
        left, right = self._excitation.rail_shifts(passage, self._behind).swapaxes(0, 1)
        middle, half = (left + right) / 2, (left - right) / 2
        bound = np.where(half < 0, _TIGHTEST / 2, _WIDEST / 2)
        half = bound * np.tanh(half / bound)
        return np.stack([middle + half, middle - half], axis=1).reshape(8, -1)
