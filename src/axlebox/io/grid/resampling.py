"""Channels that were sampled slower than the grid."""

import functools
from collections.abc import Callable

import numpy as np

from axlebox.arrays import Floats

_HALF_TAPS = 16
_PHASES = 4096
_KAISER_BETA = 7.0
_FEWEST_CHANGES = 100
_LONGEST_STRIDE = 64


def find_stride(head: Floats) -> tuple[int, int]:
    """Stride and phase of a slow channel in a fast table, whose other cells are empty or repeat.

    >>> find_stride(np.repeat(np.arange(200.0), 4)[1:])
    (4, 3)
    """
    fresh = np.flatnonzero(np.isfinite(head[1:]) & (head[1:] != head[:-1])) + 1
    if len(fresh) < _FEWEST_CHANGES or (apart := np.diff(fresh)).min() == 1:
        return 1, 0
    stride = int(np.gcd.reduce(apart))
    return (stride, int(fresh[0]) % stride) if stride <= _LONGEST_STRIDE else (1, 0)


def interpolate(samples: Callable[[int, int], Floats], positions: Floats) -> Floats:
    """A signal at rising, fractional sample numbers. ``samples(first, stop)`` reads it.

    It is band-limited: straight lines between samples would shrink high orders and flatter the wheel.
    """
    whole, phases = np.divmod(np.round(positions * _PHASES).astype(np.int64), _PHASES)
    around = samples(int(whole[0]) - _HALF_TAPS + 1, int(whole[-1]) + _HALF_TAPS + 1)
    offsets, result = whole - whole[0], np.zeros(len(positions))
    with np.errstate(invalid="ignore", over="ignore"):
        for tap, weights in enumerate(_sinc_table()):
            result += weights[phases] * around[offsets + tap]
    return result


@functools.cache
def _sinc_table() -> Floats:
    """Kaiser-windowed sinc weights, (taps, phases). Flat to 0.1% up to 0.42 of the sample rate."""
    distance = np.arange(1 - _HALF_TAPS, _HALF_TAPS + 1)[:, None] - np.arange(_PHASES) / _PHASES
    weights = np.sinc(distance) * np.i0(_KAISER_BETA * np.sqrt(1 - (distance / _HALF_TAPS) ** 2))
    return weights / weights.sum(axis=0)
