"""The response of this wheelset on this track, identified from the recording itself.

A physical model of the axle's bounce and roll is fitted to the background vibration. A smooth correction takes up
what the model lacks, and random draws of both carry what stays uncertain into every order.
"""

import functools
from dataclasses import dataclass

import numpy as np

from axlebox.arrays import Complexes, Floats
from axlebox.diagnosis.roundness.background import FREQUENCY_HZ, STEP, Background
from axlebox.diagnosis.roundness.track_fit import fit_track
from axlebox.diagnosis.roundness.track_model import TrackModel
from axlebox.mechanics.axle_response import Seat
from axlebox.vehicle.description import Wheelset

_N_DRAWS = 32
_GAIN_DOUBT = 0.03  # A sensor's sensitivity, in log power.

WIDE_HZ = FREQUENCY_HZ[0] * np.exp(STEP / 2 * np.arange(-140, 2 * len(FREQUENCY_HZ) + 40))


@dataclass(frozen=True, eq=False)
class TrackResponse:
    """Box motion over roughness at `WIDE_HZ`, for each mode: the best fit, and (n_draws, ...) others as likely.

    With two boxes the modes are bounce and roll. With one, the mode is the box's response to its own wheel.
    `crosstalk` is its response to the other wheel over that, or zero where both boxes are measured.
    """

    best: Complexes
    draws: Complexes
    crosstalk: Floats
    seat: Seat

    @staticmethod
    def bins(frequency_hz: Floats) -> Floats:
        """Fractional index into `WIDE_HZ`."""
        return np.clip(np.log(frequency_hz / WIDE_HZ[0]) * (2 / STEP), 0, len(WIDE_HZ) - 1.001)

    def at(self, frequency_hz: Floats) -> Complexes:
        bins = self.bins(frequency_hz)
        below = bins.astype(int)
        return self.best[:, below] + np.diff(self.best)[:, below] * (bins - below)


def identify_track(backgrounds: list[Background], wheelset: Wheelset) -> TrackResponse:
    """Fit the response to the background of one box, or of the sum and difference of two."""
    model = TrackModel(wheelset, len(backgrounds))
    fit, rng = fit_track(backgrounds, model), np.random.default_rng(0)
    drawn = np.vstack([fit.unknowns[:1], fit.draw_unknowns(_N_DRAWS, rng)])
    physical = model.log_power(drawn)
    correction = fit.misfit.corrected(physical) - physical
    correction[1:] += fit.misfit.draw_corrections(_N_DRAWS, rng) + _GAIN_DOUBT * rng.normal(
        size=(_N_DRAWS, 1, 1)
    )
    logs = (correction.reshape(-1, len(FREQUENCY_HZ)) @ _minimum_phase().view(float)).view(complex)
    response = model.modes(drawn, WIDE_HZ) * np.exp(logs.reshape(*correction.shape[:2], -1))
    bounce, roll = model.bounce_and_roll(drawn[0], WIDE_HZ)
    crosstalk = np.abs((bounce - roll) / (bounce + roll)) * (len(backgrounds) == 1)
    return TrackResponse(response[0], response[1:], crosstalk, model.seat(drawn[0]))


@functools.cache
def _minimum_phase() -> Complexes:
    """From log power at `FREQUENCY_HZ` to the complex log of the response at `WIDE_HZ`, by Bode's relation."""
    amplitude = np.array([np.interp(WIDE_HZ, FREQUENCY_HZ, unit) for unit in np.eye(len(FREQUENCY_HZ))]) / 2
    index = np.arange(len(WIDE_HZ))
    apart = np.abs(index[:-1, None] + 0.5 - index) * (STEP / 2)
    return amplitude - 1j / np.pi * np.diff(amplitude) @ np.log(np.tanh(apart / 2))
