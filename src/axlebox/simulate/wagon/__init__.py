"""A freight wagon on two three-piece bogies, in three dimensions, on flexible track."""

from axlebox.simulate.wagon.car import FreightWagon, with_load
from axlebox.simulate.wagon.model import WagonModel

__all__ = ["FreightWagon", "WagonModel", "with_load"]
