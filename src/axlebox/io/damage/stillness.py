"""Channels that lie still while the vehicle moves: stuck at one value, or silent."""

import numpy as np

from axlebox.arrays import Floats, true_runs
from axlebox.io.damage.clipping import Ranges, resolution
from axlebox.recording import Recording

_STANDING = 0.5
_ROLLING = 5.0
"""[m/s] Below the first a sensor may rightly be silent. Above the second every axle box shakes."""
_SILENT = 0.02
_FAINT = 0.15
"""[m/s² RMS] On a rolling wheel the first is dead. The second is dead beside a far louder neighbour."""
_FAR_LOUDER = 50
_FLICKER_VALUES = 3
_STUCK_S = 0.02
_STUCK_SAMPLES = 32
_JUMP_SAMPLES = 16
_JUMP_COUNTS = 4
"""A jump takes a signal over this many counts away within that many samples."""


def stands(recording: Recording, first: int, stop: int) -> bool:
    """Whether the vehicle is known to stand from sample `first` to `stop`."""
    return recording.speed is not None and bool(recording.speed[first:stop].max() < _STANDING)


def stuck_ranges(x: Floats, recording: Recording) -> Ranges:
    """Runs of one value that the signal jumps into and out of. A quiet sensor fades into them instead."""
    shortest = max(_STUCK_SAMPLES, round(_STUCK_S * recording.rate_hz))
    probes = x[:: shortest // 2]
    if not (probes[1:] == probes[:-1]).any():
        return []
    repeats = true_runs(x[1:] == x[:-1])
    runs = [(first, last + 1) for first, last in repeats[np.diff(repeats)[:, 0] + 1 >= shortest].tolist()]
    jump = _JUMP_COUNTS * resolution(x) if runs else 0.0

    def is_abrupt(first: int, stop: int) -> bool:
        sides = x[max(first - _JUMP_SAMPLES, 0) : first], x[stop : stop + _JUMP_SAMPLES]
        distances = [np.abs(side[np.isfinite(side)] - x[first]) for side in sides]
        return all(distance.max() > jump for distance in distances if len(distance))

    return [run for run in runs if is_abrupt(*run) and not stands(recording, *run)]


def silent_ranges(recording: Recording) -> list[Ranges]:
    """For each channel, the seconds with only the noise of a loose cable or an unpowered sensor."""
    size = min(max(round(recording.rate_hz), 64), recording.n_times)
    count = recording.n_times // size
    seconds = recording.samples[:, : count * size].reshape(len(recording.channels), count, size)
    # Some 128 samples give a second's level. An odd step is seldom in time with a hum.
    probes = seconds[..., :: max(1, size // 128) | 1]
    with np.errstate(invalid="ignore"):
        rough_levels = probes.std(axis=-1)
    rolling = np.zeros(count, bool)
    if recording.speed is not None:
        rolling = recording.speed[: count * size].reshape(count, size)[:, [0, -1]].min(axis=1) > _ROLLING

    def ranges(row: int) -> Ranges:
        if not len(faint := np.flatnonzero(rough_levels[row] < _FAINT)):
            return []
        level = seconds[row, faint].std(axis=-1)
        flickers = (np.diff(np.sort(probes[row, faint])) > 0).sum(axis=-1) < _FLICKER_VALUES
        loudest = np.nan_to_num(rough_levels[_like_rows(recording, row)][:, faint]).max(axis=0, initial=0)
        outshone = loudest > _FAR_LOUDER * np.maximum(level, _SILENT)
        silent = np.zeros(count, bool)
        silent[faint] = (level < _FAINT) & (outshone | (rolling[faint] & ((level < _SILENT) | flickers)))
        runs = true_runs(silent).tolist()
        return [(a * size, recording.n_times if b == count else b * size) for a, b in runs]

    return [ranges(row) for row in range(len(recording.channels))]


def _like_rows(recording: Recording, row: int) -> list[int]:
    """The axle-box sensors that point the same way as this one."""
    direction = recording.channels[row].direction
    return [n for n, other in enumerate(recording.channels) if direction and other.direction == direction]
