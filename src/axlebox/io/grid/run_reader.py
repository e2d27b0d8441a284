"""Reading any piece of a run whose grid is laid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from axlebox.arrays import Floats
from axlebox.io import limits
from axlebox.io.grid.lazy_file import LazyFile
from axlebox.io.grid.series import Series
from axlebox.recording import Recording

Fill = Callable[[Floats, int], None]
"""Writes one quantity into an array that stands for the run's grid from the given point."""


@dataclass(frozen=True)
class RunReader:
    """Pieces may be read in any order, and forwards is fastest.

    Attributes
    ----------
    blank
        The run without its samples: rate, channels, origin and notes.
    channels
        For each, its series from one file after another.
    """

    blank: Recording
    n_times: int
    files: Sequence[LazyFile]
    channels: Sequence[Sequence[Series]]
    speed: Fill | None
    turns: Fill | None

    def piece(self, first: int, stop: int) -> Recording:
        samples = np.empty((len(self.channels), stop - first))
        speed, turns = (np.empty(stop - first) if fill else None for fill in (self.speed, self.turns))
        # All columns advance together, by no more than a file that streams keeps in memory.
        step = limits.step_rows(
            max(one.table_width * one.stride for series in self.channels for one in series)
        )
        for point in range(first, stop, step):
            part = slice(point - first, point - first + step)
            for series, row in zip(self.channels, samples, strict=True):
                _fill_acceleration(row[part], point, series, self.blank.rate_hz)
            for fill, out in ((self.speed, speed), (self.turns, turns)):
                if fill and out is not None:
                    fill(out[part], point)
            for file in self.files:
                file.close_if_idle()
        offset_s = first / self.blank.rate_hz
        return replace(self.blank, samples=samples, speed=speed, tacho_turns=turns, offset_s=offset_s)


def fill_from(out: Floats, first: int, series: Sequence[Series], rate_hz: float) -> None:
    """A `Fill` from the series of one file after another, with NaN where none has a sample."""
    spans = (one.span(rate_hz) for one in series)
    if not any(begin <= first and first + len(out) <= end for begin, end in spans):
        out[:] = np.nan
    for one in series:
        one.fill(out, first, rate_hz)


def _fill_acceleration(out: Floats, first: int, series: Sequence[Series], rate_hz: float) -> None:
    fill_from(out, first, series, rate_hz)
    if not -limits.ACCELERATION < out.min() <= out.max() < limits.ACCELERATION:
        out[np.abs(out) >= limits.ACCELERATION] = np.nan
