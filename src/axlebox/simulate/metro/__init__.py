"""A metro car in the vertical plane, on flexible track."""

from axlebox.simulate.metro.model import MetroModel

__all__ = ["MetroModel"]
