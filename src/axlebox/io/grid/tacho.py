"""Wheel angle from a channel of pulses."""

from collections.abc import Iterator, Sequence

import numpy as np

from axlebox.arrays import Floats
from axlebox.io.grid.series import Series
from axlebox.io.timing.stamps import BLOCK_ROWS

_MARKS_A_TURN = 16
_LONGEST_TURN_S = 10.0
_SAMPLES_A_SPIKE = 8192


class Tacho:
    """Counts rising edges once, and keeps the times of a few in each turn as marks.

    A series' scale is in turns a pulse. Pulses may be lost in a gap, so the angle is unknown across one.
    """

    def __init__(self, pulses: Sequence[Series], rate_hz: float) -> None:
        pulses = sorted(pulses, key=lambda series: series.start_s)
        pulses_a_mark = max(1, round(1 / pulses[0].scale) // _MARKS_A_TURN)
        self._rate_hz = rate_hz
        self._turns_a_mark = pulses_a_mark * pulses[0].scale
        self._marks, gaps = _marks_and_gaps(pulses, pulses_a_mark)
        # Whether the angle is known from each mark to the next.
        self._counted = np.append(np.diff(self._marks) < _LONGEST_TURN_S * self._turns_a_mark, False)
        self._counted[np.searchsorted(self._marks, gaps) - 1] = False

    @property
    def has_pulses(self) -> bool:
        return bool(self._counted.any())

    def fill(self, out: Floats, first: int) -> None:
        """Write the turns since the first pulse into `out`, which is the run's grid from point `first`."""
        times = np.arange(first, first + len(out)) / self._rate_hz
        mark = np.searchsorted(self._marks, times, side="right") - 1
        known = self._counted[mark]
        mark = mark[known]
        share = (times[known] - self._marks[mark]) / (self._marks[mark + 1] - self._marks[mark])
        out[:] = np.nan
        out[known] = (mark + share) * self._turns_a_mark


def _marks_and_gaps(pulses: Sequence[Series], pulses_a_mark: int) -> tuple[Floats, Floats]:
    """When each mark falls and each gap begins [s]. An edge counts once it has gone from low to high."""
    foot, top = _levels(pulses)
    low, high = foot + (top - foot) / 3, foot + 2 * (top - foot) / 3
    marks, gaps = [], []
    last_time, last_value, was_low, count = np.nan, np.nan, False, 0
    for block_times, block_values in _blocks(pulses):
        times, values = np.append(last_time, block_times), np.append(last_value, block_values)
        decided = np.flatnonzero(~((values[1:] >= low) & (values[1:] <= high))) + 1
        is_low = np.append(was_low, values[decided] < low)
        rises = decided[is_low[:-1] & (values[decided] > high)]
        kept = rises[-count % pulses_a_mark :: pulses_a_mark]
        share = (high - values[kept - 1]) / (values[kept] - values[kept - 1])
        marks.append(times[kept - 1] + share * (times[kept] - times[kept - 1]))
        gaps.append(times[1:][np.isnan(values[1:]) & ~np.isnan(values[:-1])])
        last_time, last_value, was_low, count = times[-1], values[-1], is_low[-1], count + len(rises)
    return np.concatenate(marks), np.concatenate(gaps)


def _levels(pulses: Sequence[Series]) -> tuple[float, float]:
    """The pulses' foot and top. A few spikes in a block do not count."""
    feet, tops = [], []
    for _, values in _blocks(pulses):
        if len(values := np.sort(values[np.isfinite(values)])):
            spikes = len(values) // _SAMPLES_A_SPIKE
            feet.append(values[spikes])
            tops.append(values[-1 - spikes])
    return min(feet, default=0.0), max(tops, default=0.0)


def _blocks(pulses: Sequence[Series]) -> Iterator[tuple[Floats, Floats]]:
    """Times and values of all samples, with a NaN wherever one file does not run on into the next."""
    due_s = pulses[0].start_s
    for series in pulses:
        if abs(series.start_s - due_s) > 0.5 / series.rate_hz:
            yield np.array([due_s]), np.array([np.nan])
        for first in range(0, series.n_times, BLOCK_ROWS):
            stop = min(first + BLOCK_ROWS, series.n_times)
            yield series.times(first, stop), series.samples(first, stop) / series.scale
        due_s = series.stop_s
        if len(pulses) > 1:
            series.file.close()
