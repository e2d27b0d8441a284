"""Vehicle speed on the run's grid. It is interpolated between readings, and unknown where they stop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from axlebox.arrays import Floats
from axlebox.io import limits
from axlebox.io.timeline import BLOCK_ROWS
from axlebox.io.tracks import Track
from axlebox.recording import KMH

_BRIDGE_S = (5.0, 60.0)
"""Bounds on the longest wait between readings that is interpolated, which is 2.5 usual waits."""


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


def _plausible(speeds: Floats) -> Floats:
    """Running backwards wears a wheel alike. Values such as 999 mark a lost fix."""
    speeds = np.abs(speeds, dtype=np.float64)
    speeds[speeds > limits.SPEED_KMH * KMH] = np.nan
    return speeds


def _between(track: Track | Readings, from_s: float, to_s: float) -> tuple[Floats, Floats]:
    """Times and values of the readings that exist in this span of the run."""
    if isinstance(track, Readings):
        first, stop = np.searchsorted(track.times, [from_s - track.start_s, to_s - track.start_s])
        times, speeds = track.start_s + track.times[first:stop], track.speeds[first:stop]
    else:
        first = max(0, math.floor((from_s - track.start_s) * track.rate_hz))
        stop = min(track.n_times, math.ceil((to_s - track.start_s) * track.rate_hz) + 1)
        if first >= stop:
            return np.empty(0), np.empty(0)
        times, speeds = track.start_s + np.arange(first, stop) / track.rate_hz, track.window(first, stop)
    known = np.isfinite(speeds := _plausible(speeds))
    return times[known], speeds[known]


class Speed:
    def __init__(self, tracks: Sequence[Track | Readings], rate_hz: float) -> None:
        self._tracks = sorted(tracks, key=lambda track: track.start_s)
        self._rate_hz = rate_hz
        first = self._tracks[0]
        head_s = math.inf if isinstance(first, Readings) else BLOCK_ROWS / first.rate_hz
        waits = np.diff(_between(first, first.start_s, first.start_s + head_s)[0])
        self._wait_s = min(float(np.median(waits)), _BRIDGE_S[1]) if len(waits) else 1.0
        self._bridge_s = float(np.clip(2.5 * self._wait_s, *_BRIDGE_S))

    def overlaps(self, duration_s: float) -> bool:
        def stop_s(track: Track | Readings) -> float:
            return track.start_s + (
                track.times[-1] if isinstance(track, Readings) else track.n_times / track.rate_hz
            )

        return any(track.start_s < duration_s and stop_s(track) >= 0 for track in self._tracks)

    def window(self, first: int, stop: int) -> Floats:
        """(stop - first,) [m/s]"""
        speeds = np.full(stop - first, np.nan)
        for track in self._tracks:
            if isinstance(track, Track) and track.has_rate(self._rate_hz):
                track.fill(speeds, first, self._rate_hz)
        if speeds.min() >= 0 and speeds.max() <= limits.SPEED_KMH * KMH:
            return speeds
        speeds = _plausible(speeds)
        if len(unknown := np.flatnonzero(np.isnan(speeds))):
            speeds[unknown] = self._interpolate((first + unknown) / self._rate_hz)
        return speeds

    def _interpolate(self, wanted: Floats) -> Floats:
        margin_s = self._bridge_s + 1
        found = [_between(track, wanted[0] - margin_s, wanted[-1] + margin_s) for track in self._tracks]
        times, rows = np.unique(np.concatenate([times for times, _ in found]), return_index=True)
        if not len(times):
            return np.full(len(wanted), np.nan)
        speeds = np.concatenate([speeds for _, speeds in found])[rows]
        latest = np.searchsorted(times, wanted + 0.5 / self._rate_hz) - 1
        bridged = np.append(np.diff(times) <= self._bridge_s, False)[latest]
        # The last reading before a silence stands until the next was due.
        held = (latest >= 0) & (wanted - times[latest] < self._wait_s - 0.5 / self._rate_hz)
        return np.where(bridged, np.interp(wanted, times, speeds), np.where(held, speeds[latest], np.nan))
