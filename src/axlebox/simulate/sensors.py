"""From true motion to what a logger stores."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, NonNegativeFloat, PositiveFloat

from axlebox.arrays import Floats
from axlebox.recording import KMH, STANDARD_GRAVITY
from axlebox.simulate.speed import SpeedProfile, travel
from axlebox.vehicle.table import Table

_HUM_HARMONICS = {1: 1.0, 3: 0.3, 5: 0.1}


class Accelerometer(Table):
    """One channel. Accelerations are in m/s².

    Parameters
    ----------
    noise : RMS of white noise.
    bias : constant offset.
    gain : factor on the signal; -1 is a sensor mounted upside down.
    tilt_deg : turn about the direction of travel, which mixes lateral with vertical. Positive lifts the left.
    senses_gravity : true for a sensor that reads 1 g at rest.
    full_scale, bits : the converter clips at ± `full_scale`, and rounds to `bits` over that range.
    hum, mains_hz : amplitude and frequency of mains hum, which has odd harmonics too.

    Examples
    --------
    >>> Accelerometer(senses_gravity=True).feel("z", 0.0, 0.0).tolist()
    9.80665
    """

    noise: NonNegativeFloat = 0.05
    bias: float = 0
    gain: float = 1
    tilt_deg: float = 0
    senses_gravity: bool = False
    full_scale: PositiveFloat = 100 * STANDARD_GRAVITY
    bits: int = Field(default=16, ge=4, le=32)
    hum: NonNegativeFloat = 0
    mains_hz: PositiveFloat = 50

    def feel(self, direction: str, lateral: Floats | float, vertical: Floats | float) -> Floats:
        """The acceleration along the tilted axis that is meant to point in `direction`, "y" or "z"."""
        angle = math.radians(self.tilt_deg) + (math.pi / 2 if direction == "z" else 0)
        vertical = vertical + STANDARD_GRAVITY * self.senses_gravity
        return np.asarray(math.cos(angle) * lateral + math.sin(angle) * vertical)

    def read(self, felt: Floats, times: Floats, rate_hz: float, rng: np.random.Generator) -> Floats:
        """The stored values for accelerations `felt` at `times` [s]."""
        values = self.gain * felt + rng.normal(self.bias, self.noise, len(felt))
        for harmonic, share in _HUM_HARMONICS.items():
            if self.hum and harmonic * self.mains_hz < rate_hz / 2:
                values += share * self.hum * np.sin(2 * np.pi * harmonic * self.mains_hz * times)
        count = self.full_scale / 2 ** (self.bits - 1)
        return np.clip(np.round(values / count) * count, -self.full_scale, self.full_scale)


class SpeedSensor(Table):
    """The train's own speed signal.

    Parameters
    ----------
    resolution_kmh : the step that it is rounded to.
    update_hz : how often it changes.
    delay_s, gain : it is `gain` times the speed `delay_s` ago.
    start_s : it is unknown before this time.

    Examples
    --------
    >>> SpeedSensor(start_s=1).read(((0, 36.2),), np.array([0.0, 2.0])).tolist()
    [nan, 10.0]
    """

    resolution_kmh: PositiveFloat = 1
    update_hz: PositiveFloat = 10
    delay_s: NonNegativeFloat = 0
    gain: PositiveFloat = 1
    start_s: NonNegativeFloat = 0

    def read(self, profile: SpeedProfile, times: Floats) -> Floats:
        """The stored speed [m/s] at `times` [s]."""
        _, speed = travel(profile, np.floor(times * self.update_hz) / self.update_hz - self.delay_s)
        count = self.resolution_kmh * KMH
        return np.where(times < self.start_s, np.nan, np.round(self.gain * speed / count) * count)


def tacho_turns(angle: Floats, pulses: int) -> Floats:
    """Turns counted from a tacho's pulses, each timed to a sample. NaN outside the first and last pulse."""
    count = np.floor(angle * (pulses / (2 * np.pi)))
    edges = np.flatnonzero(np.diff(count)) + 1
    if not len(edges):
        return np.full(len(angle), np.nan)
    return np.interp(np.arange(len(angle)), edges - 0.5, count[edges] / pulses, left=np.nan, right=np.nan)


class AntiAlias:
    """Keeps every `factor`-th value of a stream, flat to 0.4 of the new rate and 80 dB down from 0.55.

    Each output belongs to the input `DELAY` outputs after the first one that it needs, so nothing is shifted.
    """

    DELAY = 17
    _CUTOFF, _KAISER_BETA = 0.95, 7.9

    def __init__(self, factor: int) -> None:
        lags = np.arange(-self.DELAY * factor, self.DELAY * factor + 1)
        taps = np.sinc(self._CUTOFF * lags / factor) * np.kaiser(len(lags), self._KAISER_BETA)
        self._taps, self._factor = taps / taps.sum(), factor
        self._waiting: Floats = np.empty(0)

    def __call__(self, values: Floats) -> Floats:
        stream = np.concatenate([self._waiting, values])
        windows = sliding_window_view(stream, len(self._taps))[:: self._factor]
        self._waiting = stream[len(windows) * self._factor :]
        return np.einsum("ij,j->i", windows, self._taps)
