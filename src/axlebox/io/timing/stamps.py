"""A column of time stamps as seconds, and how they ordinarily advance."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from axlebox.arrays import Bools, Floats, Ints
from axlebox.errors import InputError
from axlebox.io.contents import Values

BLOCK_ROWS = 1 << 16
DAY_S = 86_400
IGNORE_STAMPS = "add --time-channel none and --rate-hz"

_HOUR_S = 3600
_LARGEST_STAMP_S = 1e11
"""Far past any clock. A larger value is corruption, or marks a missing stamp."""


class StampBlock(NamedTuple):
    """The rows that have a stamp, their times, and the error [s] from storing those as floats."""

    rows: Ints
    seconds: Floats
    error_s: float


class Cadence(NamedTuple):
    """How the stamps ordinarily advance.

    Attributes
    ----------
    step_s, scatter_s
        The time from row to row, and the most that rounding and jitter add to it.
    held
        The stamps are coarser than the step. They stand still for up to `rows_a_tick` rows, and then tick.
    """

    step_s: float
    scatter_s: float
    held: bool
    rows_a_tick: int

    @property
    def tolerance_s(self) -> float:
        """A stamp that is further out of line has jumped."""
        return max(0.5 * self.step_s, 1.01 * self.scatter_s)


def stamp_blocks(stamps: Values, unit_s: float) -> Iterator[StampBlock]:
    """The stamps that exist, a block at a time. Times of day run on past midnight."""
    days, previous = 0, math.nan
    for first in range(0, len(stamps), BLOCK_ROWS):
        raw = stamps[first : first + BLOCK_ROWS]
        rows, seconds = np.arange(first, first + len(raw)), np.multiply(raw, unit_s, dtype=np.float64)
        if not (known := np.abs(seconds) < _LARGEST_STAMP_S).all():
            rows, seconds = rows[known], seconds[known]
        if not len(rows):
            continue
        precision = float(np.finfo(raw.dtype if raw.dtype.kind == "f" else float).eps)
        error_s = 2 * precision * abs(float(seconds[len(rows) // 2]))
        if days or max(seconds.max(), previous) > DAY_S - _HOUR_S:
            midnights = days + np.cumsum(np.abs(np.diff(seconds, prepend=previous) + DAY_S) < _HOUR_S)
            previous, days = seconds[-1], int(midnights[-1])
            seconds = seconds + DAY_S * midnights
        yield StampBlock(rows, seconds, error_s)


def find_cadence(rows: Ints, seconds: Floats) -> Cadence:
    still = np.diff(seconds) == 0
    # A few standing stamps are rows written twice, unless they come at even intervals.
    held = bool(still.any() and (still.mean() > 0.3 or (still.mean() > 0.005 and _recurs(still))))
    if held:
        rows, seconds = rows[1:][~still], seconds[1:][~still]
    counts, steps = np.diff(rows), np.diff(seconds)
    ordinary = _ordinary_steps(steps, held=held)
    usual_count = int(_middle(counts[ordinary]))
    apart = np.abs(counts - usual_count)
    # Stamps that round now up and now down make a tick's rows vary by two.
    leeway = 0 if not held else 2 if np.mean(apart == 2) > 0.05 else 1
    ordinary &= apart <= leeway
    step_s = float(steps[ordinary].sum() / counts[ordinary].sum())
    return Cadence(step_s, float(np.abs(steps - counts * step_s)[ordinary].max()), held, usual_count + 2)


def _ordinary_steps(steps: Floats, *, held: bool) -> Bools:
    """Those near the usual step, and those that rounding makes longer or shorter by one in the last digit."""
    usual = _middle(steps) if len(steps) else 0.0
    if usual <= 0:
        raise InputError(f"Its time stamps do not advance. Sort the rows by time, or {IGNORE_STAMPS}.")
    ordinary = np.abs(steps - usual) < 0.49 * usual
    if not held and _recurs(~ordinary):
        other = _middle(steps[~ordinary])
        digit = math.log10(abs(other - usual))
        if abs(digit - round(digit)) < 0.01 and other < 2.01 * usual:
            ordinary |= np.abs(steps - other) < 0.01 * usual
    return ordinary


def _middle(values: np.ndarray) -> float:
    """A median that is one of the values."""
    return float(np.quantile(values, 0.5, method="lower"))


def _recurs(events: Bools) -> bool:
    """Rounding makes its odd step at even intervals. Lost samples do not."""
    intervals = np.diff(np.flatnonzero(events))
    return len(intervals) > 2 and bool(np.mean(np.abs(intervals - np.median(intervals)) <= 2) > 0.9)
