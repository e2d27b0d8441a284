"""Every kind of vehicle by name. A new one is a `VehicleModel`, a preset of that name, and a line here."""

from axlebox.errors import InputError
from axlebox.simulate.metro import MetroModel
from axlebox.simulate.vehicle_model import VehicleModel
from axlebox.simulate.wagon import WagonModel
from axlebox.vehicle import Vehicle

MODELS: dict[str, type[VehicleModel]] = {
    "metro": MetroModel,
    "freight-wagon": WagonModel,
}


def model_of(vehicle: Vehicle) -> type[VehicleModel]:
    if vehicle.car.kind not in MODELS:
        raise InputError(f"The simulator has no model of a {vehicle.car.kind}. It has {', '.join(MODELS)}.")
    return MODELS[vehicle.car.kind]
