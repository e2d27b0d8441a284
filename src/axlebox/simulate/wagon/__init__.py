"""A freight wagon on two three-piece bogies, in three dimensions, on flexible track."""

from axlebox.simulate.wagon.model import WagonModel, with_load

__all__ = ["WagonModel", "with_load"]
