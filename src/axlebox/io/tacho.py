"""Wheel angle from a channel of pulses."""

from collections.abc import Iterator, Sequence

import numpy as np

from axlebox.arrays import Floats
from axlebox.io.timeline import BLOCK_ROWS
from axlebox.io.tracks import Track

_MARKS_A_TURN = 16
_LONGEST_TURN_S = 10.0


def _blocks(tracks: Sequence[Track]) -> Iterator[tuple[Floats, Floats]]:
    """Times and values of all samples, with a NaN wherever one file does not run on into the next."""
    due_s = tracks[0].start_s
    for track in tracks:
        if abs(track.start_s - due_s) > 0.5 / track.rate_hz:
            yield np.array([due_s]), np.array([np.nan])
        for first in range(0, track.n_times, BLOCK_ROWS):
            stop = min(first + BLOCK_ROWS, track.n_times)
            yield (
                track.start_s + np.arange(first, stop) / track.rate_hz,
                track.window(first, stop) / track.scale,
            )
        due_s = track.start_s + track.n_times / track.rate_hz
        if len(tracks) > 1:
            track.source.close()


def _levels(tracks: Sequence[Track]) -> tuple[float, float]:
    """The pulses' foot and top. A few spikes in a block do not count."""
    known = (np.sort(values[np.isfinite(values)]) for _, values in _blocks(tracks))
    ends = [values[[len(values) // 8192, -1 - len(values) // 8192]] for values in known if len(values)]
    return (min(low for low, _ in ends), max(high for _, high in ends)) if ends else (0.0, 0.0)


class Tacho:
    """Counts rising edges once, with hysteresis, and keeps the times of a few in each turn.

    Each track's scale is in turns a pulse. Pulses may be lost in a gap, so the angle is unknown across one.
    """

    def __init__(self, tracks: Sequence[Track]) -> None:
        tracks = sorted(tracks, key=lambda track: track.start_s)
        foot, top = _levels(tracks)
        low, high = foot + (top - foot) / 3, foot + 2 * (top - foot) / 3
        every = max(1, round(1 / tracks[0].scale) // _MARKS_A_TURN)
        self._turns_a_mark = every * tracks[0].scale
        marks, gaps = [], []
        last_time, last_value, armed, count = np.nan, np.nan, False, 0
        for block_times, block_values in _blocks(tracks):
            times, values = np.append(last_time, block_times), np.append(last_value, block_values)
            decided = np.flatnonzero(~((values[1:] >= low) & (values[1:] <= high))) + 1
            is_low = np.append(armed, values[decided] < low)
            rises = decided[is_low[:-1] & (values[decided] > high)]
            kept = rises[-count % every :: every]
            share = (high - values[kept - 1]) / (values[kept] - values[kept - 1])
            marks.append(times[kept - 1] + share * (times[kept] - times[kept - 1]))
            gaps.append(times[1:][np.isnan(values[1:]) & ~np.isnan(values[:-1])])
            last_time, last_value, armed, count = times[-1], values[-1], is_low[-1], count + len(rises)
        self._marks = np.concatenate(marks)
        self._counted = np.append(np.diff(self._marks) < _LONGEST_TURN_S * self._turns_a_mark, False)
        self._counted[np.searchsorted(self._marks, np.concatenate(gaps)) - 1] = False

    @property
    def has_pulses(self) -> bool:
        return bool(self._counted.any())

    def turns(self, times: Floats) -> Floats:
        """Turns since the first pulse at these times of the run [s]."""
        mark = np.searchsorted(self._marks, times, side="right") - 1
        turns = np.full(len(times), np.nan)
        known = self._counted[mark]
        mark = mark[known]
        share = (times[known] - self._marks[mark]) / (self._marks[mark + 1] - self._marks[mark])
        turns[known] = (mark + share) * self._turns_a_mark
        return turns
