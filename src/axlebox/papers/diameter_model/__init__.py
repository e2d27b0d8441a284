"""Rebuilding the diameter-difference model: simulate, train the network, then fit and calibrate its readings."""

from axlebox.papers.diameter_model.building import build_difference_model

__all__ = ["build_difference_model"]
