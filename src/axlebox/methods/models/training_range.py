"""Whether a window is like those that a model learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from axlebox.arrays import Bools, Floats
from axlebox.recording import KMH

# How far beyond the training windows a window may lie. A level in g for m/s² is off by 9.8.
_LEVEL_FACTOR, _PITCH_FACTOR, _SPEED_FACTOR = 2.5, 1.6, 1.15
_FEATURE_MARGIN = 0.25  # Of a feature's range. Beyond that it is a stray.
_STRAY_FEATURES = 0.2  # The share of strays that a window may have.
_WORTH_TELLING = 0.25  # The share of windows in which a condition must depart.


@dataclass(frozen=True, eq=False)
class TrainingRange:
    """Lowest and highest values among the training windows: each array is (2, n), and NaN where unknown.

    The conditions are those of `Windows.conditions`.
    """

    conditions: Floats
    features: Floats

    @classmethod
    def spanning(cls, conditions: Floats, features: Floats) -> Self:
        return cls(
            *(np.stack([np.fmin.reduce(rows), np.fmax.reduce(rows)]) for rows in (conditions, features))
        )

    def holds(self, conditions: Floats, features: Floats) -> Bools:
        """For each window, whether its conditions and most of its features lie in or near the range."""
        low, high = self.features
        margin = _FEATURE_MARGIN * (high - low)
        stray = (features < low - margin) | (features > high + margin)
        return ~self._beyond(conditions).any(axis=1) & (stray.mean(axis=1) <= _STRAY_FEATURES)

    def departures(self, conditions: Floats, channels: Sequence[str]) -> list[str]:
        """In words, how windows that the range does not hold differ from it."""
        quantities = [
            *((f"The RMS of {channel}", "m/s²", 1.0) for channel in channels),
            *((f"The mean frequency of {channel}", "Hz", 1.0) for channel in channels),
            ("The speed", "km/h", KMH),
        ]
        found = [
            f"{name} is {np.median(values[beyond]) / unit_size:.4g} {unit}; the model learnt from "
            f"{low / unit_size:.4g} to {high / unit_size:.4g}."
            for (name, unit, unit_size), values, beyond, (low, high) in zip(
                quantities, conditions.T, self._beyond(conditions).T, self.conditions.T, strict=True
            )
            if beyond.mean() >= _WORTH_TELLING
        ]
        return found or ["The signal is unlike any that the model learnt from."]

    def _beyond(self, conditions: Floats) -> Bools:
        n_channels = conditions.shape[1] // 2
        factor = np.repeat([_LEVEL_FACTOR, _PITCH_FACTOR, _SPEED_FACTOR], [n_channels, n_channels, 1])
        return (conditions < self.conditions[0] / factor) | (conditions > self.conditions[1] * factor)
