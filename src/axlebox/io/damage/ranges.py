"""Stretches of samples."""

import numpy as np

from axlebox.arrays import Bools, Ints

Ranges = list[tuple[int, int]]
"""First and stop of each stretch, in order."""


def ranges_where(flags: Bools) -> Ranges:
    """
    >>> ranges_where(np.array([True, True, False, True]))
    [(0, 2), (3, 4)]
    """
    return ranges_around(np.flatnonzero(flags), farthest=1)


def ranges_around(indices: Ints, *, farthest: float, shortest: int = 1) -> Ranges:
    """The ranges that cover rising `indices`. Two that are at most `farthest` apart share one."""
    if not len(indices):
        return []
    apart = np.diff(indices) > farthest
    firsts, stops = indices[np.append(True, apart)], indices[np.append(apart, True)] + 1
    kept = stops - firsts >= shortest
    return list(zip(firsts[kept].tolist(), stops[kept].tolist(), strict=True))
