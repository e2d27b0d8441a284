"""One description of a vehicle, for the simulator and the diagnosis."""

from axlebox.vehicle.description import PRESETS, Vehicle, load_vehicle, preset_text
from axlebox.vehicle.limits import Limit, Limits

__all__ = ["PRESETS", "Limit", "Limits", "Vehicle", "load_vehicle", "preset_text"]
