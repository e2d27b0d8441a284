"""From the boxes' acceleration in each turn to the roughness that drove it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from axlebox.arrays import Bools, Complexes, Floats
from axlebox.diagnosis.roundness.averaging import Average
from axlebox.diagnosis.roundness.background import Background
from axlebox.diagnosis.roundness.track_response import WIDE_HZ, TrackResponse, identify_track, wide_bins
from axlebox.dsp.orders import AngleGrid, turned_back
from axlebox.dsp.rotation.angle import Angle
from axlebox.dsp.rotation.pattern import Pattern
from axlebox.dsp.smoothing import moving_mean
from axlebox.dsp.spectra import power
from axlebox.vehicle import Vehicle

_RESONANCE_HZ = 40.0
_LOAD_SWING_HZ = 200.0
_HARMLESS_SOFTENING = 0.07


@dataclass(frozen=True, eq=False)
class Inversion:
    """The orders under each wheel, row by row. A row is the two turns about a whole turn.

    Parameters
    ----------
    rows : (n_wheels, n_rows, n_orders) [µm]
    frequency_hz, trust : (n_rows, n_orders)
        Where each value lay in the spectrum, and whether it counts.
    softening : (n_rows,)
        The share by which each row may understate the orders above the resonance.
    """

    rows: Complexes
    frequency_hz: Floats
    trust: Bools
    softening: Floats
    response: TrackResponse

    @property
    def merit(self) -> Floats:
        return _merit(self.softening)

    def uncertainty(self, average: Average) -> tuple[Floats, Floats]:
        """`Reading.noise` and `Reading.doubt`, from each draw of the response. What leaks across counts as noise."""
        n_orders = self.frequency_hz.shape[1]
        cells = np.rint(wide_bins(self.frequency_hz)).astype(np.intp) * n_orders + np.arange(n_orders)
        share = np.bincount(cells.ravel(), average.weight.mean(axis=0).ravel(), len(WIDE_HZ) * n_orders)
        share = share.reshape(-1, n_orders).astype(np.float32)
        errors = self.response.errors
        of_response = ((errors.real.reshape(-1, len(share)) @ share) ** 2).mean(axis=0)
        of_softening = (self.softening @ average.weight) ** 2 * (
            self.frequency_hz.mean(axis=0) > _RESONANCE_HZ
        )
        if len(errors) == 2:
            across = power((errors[0] - errors[1]) / 2 @ share).mean(axis=0)
            other = power(average.mean[::-1])
        else:
            # The other wheel is unseen, and taken to be as rough as this one's ordinary orders.
            across = (self.response.crosstalk @ share) ** 2
            other = ndimage.median_filter(power(average.mean), (1, 7), mode="mirror")
        return (average.noise + across * other).astype(float), (of_response + of_softening).astype(float)


def invert(grid: AngleGrid, angle: Angle, usable: Bools, vehicle: Vehicle, highest_hz: float) -> Inversion:
    """Identify the track under one box, or a left and a right, and divide its response out of every row."""
    modes = AngleGrid(_sum_and_difference(grid.values))
    accelerations = modes.by_turn() * np.float32(1 / len(grid.values))
    rates = angle.rate_at(np.arange(1.0, grid.n_turns)).astype(np.float32)
    frequency_hz = np.outer(rates, np.arange(1, grid.highest_order + 1, dtype=np.float32))
    trust = usable[:, None] & (frequency_hz <= highest_hz)
    softening = _softening(accelerations, frequency_hz, vehicle)
    merit = _merit(softening)
    response = identify_track(
        Background.measure(modes, angle, usable * merit / merit.max(), highest_hz), vehicle.wheelset
    )
    rows = accelerations * _interpolated(_calibration(vehicle) / response.best, wide_bins(frequency_hz))
    rows *= np.float32(-1e6 / (2 * np.pi) ** 2) / frequency_hz**2
    rows = turned_back(rows, _angle_errors(rows, trust, angle))
    return Inversion(_sum_and_difference(rows), frequency_hz, trust, softening, response)


def _sum_and_difference(values: np.ndarray) -> np.ndarray:
    """Twice the bounce and roll from left and right, or left and right from bounce and roll. One box stays as it is."""
    return values if len(values) == 1 else np.stack([values[0] + values[1], values[0] - values[1]])


def _calibration(vehicle: Vehicle) -> Floats | float:
    if (curve := vehicle.calibration) is None:
        return 1.0
    return 10 ** (np.interp(WIDE_HZ, curve.frequency_hz, curve.correction_db, left=0, right=0) / 20)


def _interpolated(curves: Complexes, bins: Floats) -> Complexes:
    curves, below = curves.astype(np.complex64), np.floor(bins)
    index = below.astype(np.intp)
    return curves.take(index, axis=1) + np.diff(curves).take(index, axis=1) * (bins - below)


def _softening(accelerations: Complexes, frequency_hz: Floats, vehicle: Vehicle) -> Floats:
    """On corrugation the load swings widely, and a half unloaded contact passes on less of the wheel's shape."""
    scatter = power(accelerations - accelerations.mean(axis=1, keepdims=True))
    squared = np.vecdot(scatter, (frequency_hz < _LOAD_SWING_HZ).astype(np.float32)).sum(axis=0) / 1.5
    return moving_mean(squared, 3) * (vehicle.wheelset.mass / vehicle.wheelset.axle_load) ** 2


def _merit(softening: Floats) -> Floats:
    return 1 / (1 + (softening / _HARMLESS_SOFTENING) ** 2)


def _angle_errors(rows: Complexes, trust: Bools, angle: Angle) -> Floats:
    """With the track's phase now known, what the tracker mistook for angle in each row [turns]."""
    # Sorting is several times faster than `numpy.median`.
    scatter = np.sort(power(rows - rows.mean(axis=1, keepdims=True)), axis=1)
    spread = np.sqrt(scatter[:, None, rows.shape[1] // 2]) + np.float32(1e-9)
    white = rows * (1 / spread)
    loud = np.maximum(np.vecdot(white, white).real.sum(axis=0), 1e-9)
    white *= trust / np.sqrt(np.maximum(loud / np.sort(loud)[len(loud) // 2], 1))[:, None]
    pattern, centres = Pattern(white, trust[:, 0]), np.arange(1.0, rows.shape[1] + 1)
    better = angle.corrected(centres, pattern.small_errors(), trust[:, 0] * min(pattern.sharpness(), 1e8))
    return angle.turned_to(better, centres)
