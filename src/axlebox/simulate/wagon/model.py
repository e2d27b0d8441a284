"""The wagon as a `VehicleModel`."""

import math
from typing import Any, ClassVar

import numpy as np

from axlebox.arrays import Floats
from axlebox.mechanics.creep import creep_table
from axlebox.mechanics.flexible_track import track_window
from axlebox.mechanics.integrator import BLOCKS
from axlebox.recording import KMH
from axlebox.simulate.excitation import Excitation, Passage
from axlebox.simulate.scenario import AXLES, WHEELS, Scenario
from axlebox.simulate.vehicle_model import Service, SimulationError, VehicleModel
from axlebox.simulate.wagon import dynamics
from axlebox.simulate.wagon.car import FreightWagon, with_load
from axlebox.simulate.wagon.contact_table import contact_table
from axlebox.simulate.wagon.suspension import COORDINATES, build_suspension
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


class WagonModel(VehicleModel):
    """Gives, for each wheel and axle:

    - "1L_y", "1L_z" [m/s²]: the box's acceleration, with what a curve and a lean add to the lateral one.
    - "1L_load", "1L_lateral_force" [N]: the rail's force on the wheel, upwards and to the left.
    - "1L_contact" [m]: the centre of the load on the wheel's profile, from the tape circle; the flange is
      at about -0.035.
    - "1L_radius_gain" [m]: the rolling radius there, less the radius at the tape circle.
    - "1_shift" [m]: how far the wheelset runs to the left of the middle between the rails.
    """

    usual_channels = tuple(f"{wheel}_{direction}" for wheel in WHEELS[:4] for direction in "yz")
    usual_track: ClassVar[dict[str, Any]] = {"structure": "ballast", "fra_class": 5}
    settling_s = 3.0
    service = Service(
        speed_kmh=(50, 90),
        acceleration=0.15,
        structures=("ballast",),
        pad_stiffness=(50e6, 160e6),
        fra_classes=(4, 5, 6),
    )
    shows_diameter_difference = True

    def __init__(self, scenario: Scenario, excitation: Excitation, step: float) -> None:
        vehicle, support = scenario.vehicle, scenario.track.support
        wheelset, car = vehicle.wheelset, vehicle.car_as(FreightWagon)
        self._excitation, self._bogie_lags = excitation, car.bogie_lags
        radii = np.array([excitation.wheels[wheel].diameter / 2 for wheel in WHEELS])
        self._above_mean_radius = (radii - radii.reshape(4, 2).mean(axis=1).repeat(2))[:, None]
        self._parts = (
            np.zeros(BLOCKS * COORDINATES),
            *build_suspension(vehicle),
            np.zeros(dynamics.CONTACT_MEMORY),
            contact_table(vehicle),
            creep_table(),
            np.array([track_window(support, excitation.start_distance - lag) for lag in car.bogie_lags]),
            excitation.route.scatter,
            np.column_stack([radii, np.repeat(list(car.axle_lags.values()), 2)]),
        )
        halves = wheelset.contact_spacing / 2, wheelset.box_spacing / 2, wheelset.axle_load / 2
        self._constants = (*halves, car.rail_friction, step)
        self._substeps = math.ceil(step / support.longest_step)

    def advance(self, passage: Passage) -> dict[str, Floats]:
        n_steps = len(passage.time)
        output = np.empty((dynamics.OUTPUTS, len(WHEELS), n_steps))
        inputs = self._travel(passage), self._heights(passage), self._rail_shifts(passage)
        taken = dynamics.run_wagon(*self._parts, *inputs, self._constants, self._substeps, output)
        if taken < n_steps:
            raise SimulationError(
                f"The wagon derailed after {max(passage.time[taken], 0):.1f} s, at "
                f"{passage.speed[taken] / KMH:.0f} km/h. Lower the speed, or choose better track, "
                "a wider curve or a smaller fault. If you changed the vehicle, check its units."
            )
        return _by_name(output)

    @staticmethod
    def longest_step(scenario: Scenario) -> float:
        """Three steps a sample keep the top of the recorded band true, and 250 µs the contact stable."""
        return min(250e-6, 1 / (3 * scenario.rate_hz))

    @staticmethod
    def vary(vehicle: Vehicle, rng: np.random.Generator) -> Vehicle:
        """Any load, wet to dry rail, new to worn wheels, and the uncertain suspension values within 25%."""
        usual = vehicle.car_as(FreightWagon)
        car = {name: getattr(usual, name) * rng.uniform(0.75, 1.25) for name in _UNCERTAIN}
        car |= {"rail_friction": rng.uniform(0.2, 0.5), "wheel_wear": rng.uniform(0, 1)}
        diameter = vehicle.wheelset.diameter_mm * rng.uniform(0.94, 1)
        return with_load(vehicle.changed(car=car, wheelset={"diameter_mm": diameter}), rng.uniform(0, 1))

    def _travel(self, passage: Passage) -> Floats:
        front, rear = (self._excitation.curving(passage, lag) for lag in self._bogie_lags)
        unbalanced = (front.unbalanced + rear.unbalanced) / 2
        return np.array([passage.distance, passage.speed, unbalanced, front.curvature, rear.curvature])

    def _heights(self, passage: Passage) -> Floats:
        heights = self._excitation.heights(passage, AXLES).reshape(len(WHEELS), -1)
        heights += self._above_mean_radius * passage.easing
        return heights

    def _rail_shifts(self, passage: Passage) -> Floats:
        left, right = self._excitation.rail_shifts(passage, AXLES).swapaxes(0, 1)
        middle, half = (left + right) / 2, (left - right) / 2
        bound = np.where(half < 0, _TIGHTEST / 2, _WIDEST / 2)
        half = bound * np.tanh(half / bound)
        return np.stack([middle + half, middle - half], axis=1).reshape(len(WHEELS), -1)


def _by_name(output: Floats) -> dict[str, Floats]:
    signals = {
        f"{wheel}_{name}": values
        for name, row in _OUTPUTS.items()
        for wheel, values in zip(WHEELS, output[row], strict=True)
    }
    shifts = (output[dynamics.WHEEL_SHIFT, ::2] + output[dynamics.WHEEL_SHIFT, 1::2]) / 2
    return signals | {f"{axle}_shift": values for axle, values in zip(AXLES, shifts, strict=True)}
