"""One column of one file, read a window at a time."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axlebox.arrays import Floats
from axlebox.io.contents import Contents, Values
from axlebox.io.faults import blaming
from axlebox.io.formats import open_contents
from axlebox.io.timeline import BLOCK_ROWS, Timeline

_SAME_RATE = 1e-4
_HALF_TAPS = 16
_PHASES = 4096


class Source:
    """A file that is open only while needed, so that a run may be cut into thousands of them."""

    def __init__(self, path: str | Path, *, whole: bool) -> None:
        self.path = path
        self.used = False
        self._whole = whole
        self._contents: Contents | None = None

    @contextmanager
    def opened(self) -> Iterator[Contents]:
        # A signalling NaN in a damaged file must not raise a warning; it becomes a gap like any other.
        with blaming(self.path), np.errstate(invalid="ignore", over="ignore"):
            if self._contents is None:
                self._contents = open_contents(Path(self.path), whole=self._whole)
            self.used = True
            yield self._contents

    def close(self) -> None:
        if self._contents is not None:
            self._contents.resources.close()
            self._contents = None


@dataclass(eq=False)
class Track:
    """A column on its timeline, which begins at `start_s` of the run.

    A channel logged slower than its table has a sample at every `stride` points only, from point `phase`.
    """

    source: Source
    place: tuple[int, int]
    timeline: Timeline
    scale: float
    start_s: float
    stride: int = 1
    phase: int = 0

    @property
    def rate_hz(self) -> float:
        return self.timeline.rate_hz / self.stride

    @property
    def first_s(self) -> float:
        return self.start_s + self.phase / self.timeline.rate_hz

    @property
    def n_times(self) -> int:
        return -((self.phase - self.timeline.n_times) // self.stride)

    def has_rate(self, rate_hz: float) -> bool:
        return abs(self.rate_hz / rate_hz - 1) < _SAME_RATE

    def window(self, first: int, stop: int) -> Floats:
        """Its own samples `first` to `stop`, NaN where there are none."""
        out = np.empty((stop - first) * self.stride)
        self._copy(out, first * self.stride + self.phase)
        return out[:: self.stride]

    def span(self, rate_hz: float) -> tuple[int, int]:
        """The first and the stop of the points that it covers on the run's grid."""
        first = round(self.first_s * rate_hz)
        return first, first + (
            self.n_times if self.has_rate(rate_hz) else round(self.n_times * rate_hz / self.rate_hz)
        )

    def fill(self, out: Floats, first: int, rate_hz: float) -> None:
        """Write it into `out`, which stands for the run's grid from point `first`."""
        begin, end = self.span(rate_hz)
        low, high = max(begin, first), min(end, first + len(out))
        if low >= high:
            return
        part = out[low - first : high - first]
        if not self.has_rate(rate_hz):
            for point in range(low, high, BLOCK_ROWS):
                points = np.arange(point, min(point + BLOCK_ROWS, high))
                part[points - low] = self._interpolate((points / rate_hz - self.first_s) * self.rate_hz)
        elif self.stride == 1:
            self._copy(part, low - begin)
        else:
            part[:] = self.window(low - begin, high - begin)

    def _copy(self, out: Floats, first: int) -> None:
        stretches, stop, done = self.timeline.stretches, first + len(out), 0
        low, high = np.searchsorted(stretches[:, 1], [first, stop], side="right")
        with self.source.opened() as contents:
            values = contents.tables[self.place[0]].columns[self.place[1]].values
            for row, point, count in stretches[max(low - 1, 0) : high].tolist():
                begin, end = max(point, first) - first, min(point + count, stop) - first
                if begin < end:
                    out[done:begin] = np.nan
                    _scale_into(out[begin:end], values, row + begin + first - point, self.scale)
                    done = end
        out[done:] = np.nan

    def _interpolate(self, positions: Floats) -> Floats:
        """Band-limited: straight lines between samples would shrink high orders and flatter the wheel."""
        whole, phases = np.divmod(np.round(positions * _PHASES).astype(np.int64), _PHASES)
        samples = self.window(int(whole[0]) - _HALF_TAPS + 1, int(whole[-1]) + _HALF_TAPS + 1)
        offsets, result = whole - whole[0], np.zeros(len(positions))
        with np.errstate(invalid="ignore", over="ignore"):
            for tap, weights in enumerate(_sinc_table()):
                result += weights[phases] * samples[offsets + tap]
        return result


def _scale_into(out: Floats, values: Values, row: int, scale: float) -> None:
    for first in range(0, len(out), 4 * BLOCK_ROWS):
        part = out[first : first + 4 * BLOCK_ROWS]
        np.multiply(values[row + first : row + first + len(part)], scale, out=part, dtype=np.float64)


@functools.cache
def _sinc_table() -> Floats:
    """Kaiser-windowed sinc weights, (taps, phases). Flat to 0.1% up to 0.42 of the sample rate."""
    distance = np.arange(1 - _HALF_TAPS, _HALF_TAPS + 1)[:, None] - np.arange(_PHASES) / _PHASES
    weights = np.sinc(distance) * np.i0(7.0 * np.sqrt(1 - (distance / _HALF_TAPS) ** 2))
    return weights / weights.sum(axis=0)


def find_stride(head: Floats) -> tuple[int, int]:
    """Stride and phase of a slow channel in a fast table, whose other cells are empty or repeat.

    >>> find_stride(np.repeat(np.arange(200.0), 4)[1:])
    (4, 3)
    """
    fresh = np.flatnonzero(np.isfinite(head[1:]) & (head[1:] != head[:-1])) + 1
    if len(fresh) < 100 or not 1 < (stride := int(np.gcd.reduce(np.diff(fresh)))) <= 64:
        return 1, 0
    return stride, int(fresh[0]) % stride
