"""Stretches of a recording that cannot be trusted."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from axlebox.arrays import Bools, Floats, Ints
from axlebox.io.clipping import clipped_samples, resolution
from axlebox.recording import Recording

Kind = Literal["gap", "dead", "stuck", "clipped", "duplicate"]

_STANDING = 0.5
_ROLLING = 5.0
"""[m/s] Below the first a sensor may rightly be silent. Above the second every axle box shakes."""
_SILENT = 0.02
_FAINT = 0.15
"""[m/s² RMS] On a rolling wheel the first is dead. The second is dead beside a far louder neighbour."""
_FAR_LOUDER = 50
_STUCK_S = 0.02
_STUCK_SAMPLES = 32
_SAME_CLIP_S = 0.1


class Damage(NamedTuple):
    """Samples `first` up to `stop` of one channel. `description` is a sentence for the user."""

    channel: str
    kind: Kind
    first: int
    stop: int
    description: str

    def until(self, later: "Damage") -> "Damage":
        """This and the like damage that follows it, as one."""
        description = f"{self.description.rpartition(' to ')[0]} to {later.description.rpartition(' to ')[2]}"
        return self._replace(stop=later.stop, description=description)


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
    found = []

    def report(name: str, kind: Kind, what: str, ranges: Ints | list[tuple[int, int]]) -> None:
        for first, stop in ranges:
            begin_s, end_s = (recording.offset_s + n / recording.rate_hz for n in (first, stop))
            sentence = f"{name} {what} from {begin_s:.3f} to {end_s:.3f} s."
            found.append(Damage(name, kind, int(first), int(stop), sentence))

    if not recording.n_times:
        return []
    everything = [(0, recording.n_times)]
    for name, x, silent in zip(recording.names, recording.samples, _silent_ranges(recording), strict=True):
        low, high = x.min(), x.max()
        if not np.isfinite(high - low):
            missing = ~np.isfinite(x)
            report(name, "gap", "has no samples", _ranges(missing))
            if missing.all():
                continue
            x = np.where(missing, np.nan, x)
            low, high = np.nanmin(x), np.nanmax(x)
        if low == high:
            if not _stands(recording.speed, 0, recording.n_times):
                report(name, "dead", "is dead: it holds one value", everything)
            continue
        stuck = _stuck_ranges(x, recording)
        report(name, "stuck", "is stuck at one value", stuck)
        silent = [(a, b) for a, b in silent if not any(c <= a and b <= d for c, d in stuck)]
        report(name, "dead", "is dead: it shows next to no vibration while the vehicle runs", silent)
        if stuck:
            x = x.copy()
            for first, stop in stuck:
                x[first:stop] = np.nan
        report(
            name,
            "clipped",
            "is clipped at the end of its range",
            _clusters(clipped_samples(x), recording.rate_hz),
        )
    for name, other in _copies(recording):
        report(name, "duplicate", f"carries the same signal as {other}", everything)
    return found


def _ranges(flags: Bools) -> Ints:
    """(n, 2): first and stop of each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _clusters(samples: Ints, rate_hz: float) -> list[tuple[int, int]]:
    groups = np.split(samples, np.flatnonzero(np.diff(samples) > _SAME_CLIP_S * rate_hz) + 1)
    return [(int(group[0]), int(group[-1]) + 1) for group in groups if len(group)]


def _stands(speed: Floats | None, first: int, stop: int) -> bool:
    return speed is not None and bool(speed[first:stop].max() < _STANDING)


def _stuck_ranges(x: Floats, recording: Recording) -> list[tuple[int, int]]:
    """Runs of one value that the signal jumps into and out of. A quiet sensor fades into them instead."""
    shortest, speed = max(_STUCK_SAMPLES, round(_STUCK_S * recording.rate_hz)), recording.speed
    probes = x[:: shortest // 2]
    if not (probes[1:] == probes[:-1]).any():
        return []
    runs = _ranges(x[1:] == x[:-1]) + np.array([0, 1])
    runs = runs[runs[:, 1] - runs[:, 0] >= shortest]
    step = resolution(x) if len(runs) else 0.0
    stuck = []
    for first, stop in runs.tolist():
        sides = [side[np.isfinite(side)] for side in (x[max(first - 16, 0) : first], x[stop : stop + 16])]
        abrupt = all(np.abs(side - x[first]).max() > 4 * step for side in sides if len(side))
        if abrupt and not _stands(speed, first, stop):
            stuck.append((first, stop))
    return stuck


def _silent_ranges(recording: Recording) -> Iterator[list[tuple[int, int]]]:
    """For each channel, the seconds with only the noise of a loose cable or an unpowered sensor."""
    size = min(max(round(recording.rate_hz), 64), recording.n_times)
    count, thinning = recording.n_times // size, max(1, size // 128) | 1
    shape = (len(recording.channels), count, size)
    blocks = recording.samples[:, : count * size].reshape(shape)
    with np.errstate(invalid="ignore"):
        levels = blocks[..., ::thinning].std(axis=-1)
    rolling = np.zeros(count, bool)
    if recording.speed is not None:
        rolling = recording.speed[: count * size].reshape(count, size)[:, [0, -1]].min(axis=1) > _ROLLING
    for row, channel in enumerate(recording.channels):
        silent = np.zeros(count, bool)
        if len(faint := np.flatnonzero(levels[row] < _FAINT)):
            alike = [n for n, other in enumerate(recording.channels) if other.direction == channel.direction]
            loudest = np.nan_to_num(levels[alike][:, faint]).max(axis=0) if channel.wheel else 0.0
            level = blocks[row, faint].std(axis=-1)
            flickers = (np.diff(np.sort(blocks[row, faint, ::thinning]), axis=-1) > 0).sum(axis=-1) < 3
            outshone = (level < _FAINT) & (loudest > _FAR_LOUDER * np.maximum(level, _SILENT))
            silent[faint] = outshone | (rolling[faint] & (level < _FAINT) & ((level < _SILENT) | flickers))
        yield [(a * size, recording.n_times if b == count else b * size) for a, b in _ranges(silent).tolist()]


def _copies(recording: Recording) -> Iterator[tuple[str, str]]:
    """Channels that are equal, or equal but for scale and offset, as when one input is logged twice."""
    probes = recording.samples[:, :: max(1, recording.n_times // 2048) | 1]
    known = np.isfinite(probes)
    rows = [n for n, values in enumerate(probes) if len(np.unique(values[known[n]])) > 16]
    probes = probes[rows][:, known[rows].all(axis=0)]
    if len(rows) < 2 or probes.shape[1] < 64:
        return
    with np.errstate(invalid="ignore", divide="ignore"):
        same = np.abs(np.corrcoef(probes)) > 1 - 1e-8
    np.fill_diagonal(same, False)
    for n in np.flatnonzero(same.any(axis=1)):
        yield recording.names[rows[n]], recording.names[rows[same[n].argmax()]]
