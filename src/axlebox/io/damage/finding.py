"""Every kind of damage, channel by channel."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from axlebox.arrays import Floats, true_runs
from axlebox.io.damage.clipping import Ranges, clipped_ranges
from axlebox.io.damage.stillness import silent_ranges, stands, stuck_ranges
from axlebox.recording import Recording

Kind = Literal["gap", "dead", "stuck", "clipped", "duplicate"]

_COPY_PROBES = 2048
_FEWEST_COPY_PROBES = 64
_FEWEST_COPY_VALUES = 17
"""Two quiet sensors with fewer different values than this may agree by chance."""


class Damage(NamedTuple):
    """A stretch of one channel that cannot be trusted.

    Attributes
    ----------
    channel : str
    kind : "gap", "dead", "stuck", "clipped" or "duplicate"
    first, stop : int
        The samples that it covers, as a slice does.
    description : str
        A sentence for the user, which ends "from ... to ... s."
    """

    channel: str
    kind: Kind
    first: int
    stop: int
    description: str

    def until(self, later: "Damage") -> "Damage":
        """This and the like damage that follows it, as one."""
        beginning, end = self.description.rpartition(" to ")[0], later.description.rpartition(" to ")[2]
        return self._replace(stop=later.stop, description=f"{beginning} to {end}")


class _Finding(NamedTuple):
    kind: Kind
    words: str
    ranges: Ranges


def find_damage(recording: Recording) -> list[Damage]:
    """Find gaps, and channels that are dead, stuck, clipped or copies of one another.

    A sensor that is merely quiet at standstill is not damaged. Both of two equal channels are reported, since
    nothing tells which is the copy.

    Examples
    --------
    >>> from axlebox import Channel
    >>> samples = np.random.default_rng(0).normal(size=(1, 4000))
    >>> samples[0, 1000:2000] = 3.0
    >>> find_damage(Recording(samples, 2000.0, (Channel("1L_z"),)))[0].description
    '1L_z is stuck at one value from 0.500 to 1.000 s.'
    """
    if not recording.n_times:
        return []
    channels = zip(recording.names, recording.samples, silent_ranges(recording), strict=True)
    findings = [(name, found) for name, x, silent in channels for found in _examine(x, silent, recording)]
    findings += [
        (name, _Finding("duplicate", f"carries the same signal as {other}", [(0, recording.n_times)]))
        for name, other in _copies(recording)
    ]

    def time(sample: int) -> str:
        return f"{recording.offset_s + sample / recording.rate_hz:.3f}"

    return [
        Damage(name, kind, first, stop, f"{name} {words} from {time(first)} to {time(stop)} s.")
        for name, (kind, words, ranges) in findings
        for first, stop in ranges
    ]


def _examine(x: Floats, silent: Ranges, recording: Recording) -> Iterator[_Finding]:
    low, high = x.min(), x.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        gaps = true_runs(~np.isfinite(x)).tolist()
        yield _Finding("gap", "has no samples", gaps)
        x, low, high = _without(x, gaps)
    if not low < high:
        if low == high and not stands(recording, 0, len(x)):
            yield _Finding("dead", "is dead: it holds one value", [(0, len(x))])
        return
    if stuck := stuck_ranges(x, recording):
        yield _Finding("stuck", "is stuck at one value", stuck)
        silent = [(a, b) for a, b in silent if not any(first <= a and b <= stop for first, stop in stuck)]
        x, low, high = _without(x, stuck)
    yield _Finding("dead", "is dead: it shows next to no vibration while the vehicle runs", silent)
    yield _Finding(
        "clipped", "is clipped at the end of its range", clipped_ranges(x, low, high, recording.rate_hz)
    )


def _without(x: Floats, ranges: Ranges) -> tuple[Floats, float, float]:
    """A copy with NaN in these ranges, and the lowest and highest of the rest."""
    x = x.copy()
    for first, stop in ranges:
        x[first:stop] = np.nan
    return x, np.fmin.reduce(x), np.fmax.reduce(x)


def _copies(recording: Recording) -> Iterator[tuple[str, str]]:
    """Channels that are equal, or equal but for scale and offset, as when one input is logged twice."""
    probes = recording.samples[:, :: max(1, recording.n_times // _COPY_PROBES) | 1].copy()
    known = np.isfinite(probes)
    rows = [n for n, values in enumerate(probes) if _is_varied(values[known[n]])]
    probes = probes[rows].compress(known[rows].all(axis=0), axis=1)
    if len(rows) < 2 or probes.shape[1] < _FEWEST_COPY_PROBES:
        return
    with np.errstate(invalid="ignore", divide="ignore"):
        same = np.abs(np.corrcoef(probes)) > 1 - 1e-8
    np.fill_diagonal(same, False)
    for n in np.flatnonzero(same.any(axis=1)):
        yield recording.names[rows[n]], recording.names[rows[same[n].argmax()]]


def _is_varied(values: Floats) -> bool:
    """The first few nearly always tell."""
    tries = values[:_FEWEST_COPY_PROBES], values
    return any(len(set(some.tolist())) >= _FEWEST_COPY_VALUES for some in tries)
