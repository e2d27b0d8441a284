"""Vehicle speed on the run's grid. It is interpolated between readings, and unknown where they stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from axlebox.arrays import Floats
from axlebox.io import limits
from axlebox.io.grid.series import Series
from axlebox.io.timing.stamps import BLOCK_ROWS
from axlebox.recording import KMH

_BRIDGED_WAITS = 2.5
_BRIDGE_S = (5.0, 60.0)
"""Readings are interpolated across that many usual waits, within these bounds."""


@dataclass(eq=False)
class Readings:
    """Speeds [m/s] at uneven times [s], which count from `start_s` of the run."""

    times: Floats
    speeds: Floats
    start_s: float

    @classmethod
    def from_stamps(cls, seconds: Floats, speeds: Floats) -> Self:
        times, rows = np.unique(seconds, return_index=True)
        return cls(times - times[0], speeds[rows], float(times[0]))

    @property
    def stop_s(self) -> float:
        return self.start_s + float(self.times[-1])

    def between(self, from_s: float, to_s: float) -> tuple[Floats, Floats]:
        """The times and speeds in this part of the run."""
        first, stop = np.searchsorted(self.times, [from_s - self.start_s, to_s - self.start_s])
        return self.start_s + self.times[first:stop], self.speeds[first:stop]


class Speed:
    """The speed from all of a run's files."""

    def __init__(self, logs: Sequence[Series | Readings], rate_hz: float) -> None:
        self._logs = sorted(logs, key=lambda log: log.start_s)
        self._rate_hz = rate_hz
        self._wait_s = min(_usual_wait(self._logs[0]), _BRIDGE_S[1])
        self._bridge_s = float(np.clip(_BRIDGED_WAITS * self._wait_s, *_BRIDGE_S))

    def fill(self, out: Floats, first: int) -> None:
        """Write it [m/s] into `out`, which stands for the run's grid from point `first`."""
        out[:] = np.nan
        for log in self._logs:
            if isinstance(log, Series) and log.has_rate(self._rate_hz):
                log.fill(out, first, self._rate_hz)
        if out.min() >= 0 and out.max() <= limits.SPEED_KMH * KMH:
            return
        out[:] = _plausible(out)
        if len(unknown := np.flatnonzero(np.isnan(out))):
            out[unknown] = self._interpolate((first + unknown) / self._rate_hz)

    def _interpolate(self, wanted: Floats) -> Floats:
        margin_s, half_step_s = self._bridge_s + 1, 0.5 / self._rate_hz
        found = [_known(log, wanted[0] - margin_s, wanted[-1] + margin_s) for log in self._logs]
        times, rows = np.unique(np.concatenate([times for times, _ in found]), return_index=True)
        if not len(times):
            return np.full(len(wanted), np.nan)
        speeds = np.concatenate([speeds for _, speeds in found])[rows]
        latest = np.searchsorted(times, wanted + half_step_s) - 1
        bridged = np.append(np.diff(times) <= self._bridge_s, False)[latest]
        # The last reading before a silence stands until the next was due.
        held = (latest >= 0) & (wanted - times[latest] < self._wait_s - half_step_s)
        return np.where(bridged, np.interp(wanted, times, speeds), np.where(held, speeds[latest], np.nan))


def _usual_wait(log: Series | Readings) -> float:
    """The time between readings [s]."""
    head_s = np.inf if isinstance(log, Readings) else BLOCK_ROWS / log.rate_hz
    waits = np.diff(_known(log, log.start_s, log.start_s + head_s)[0])
    return float(np.median(waits)) if len(waits) else 1.0


def _known(log: Series | Readings, from_s: float, to_s: float) -> tuple[Floats, Floats]:
    times, speeds = log.between(from_s, to_s)
    known = np.isfinite(speeds := _plausible(speeds))
    return times[known], speeds[known]


def _plausible(speeds: Floats) -> Floats:
    """Running backwards wears a wheel alike. Values such as 999 mark a lost fix."""
    speeds = np.abs(speeds, dtype=np.float64)
    speeds[speeds > limits.SPEED_KMH * KMH] = np.nan
    return speeds
