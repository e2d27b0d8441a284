"""From a column of time stamps to a sample rate, and to each row's place on a regular grid.

Stamps are often rounded, sometimes more coarsely than the sample step. So rows count as evenly spaced until a
stamp jumps by more than rounding explains, and the rate comes from the whole span, never from a single step.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from axlebox.arrays import Bools, Floats, Ints
from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.contents import Values
from axlebox.io.facts import likeliest_rate

BLOCK_ROWS = 1 << 16
_DAY_S = 86_400
_LONGEST_REPEAT_S = 10.0
_FEWEST_ROWS = 3
_IGNORE_STAMPS = "add --time-channel none and --rate-hz"


@dataclass(frozen=True)
class Timeline:
    """`stretches` has a line (first row, first grid point, count) for each unbroken stretch, in order."""

    rate_hz: float
    start_s: float
    stretches: Ints
    precision_s: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def n_times(self) -> int:
        return int(self.stretches[-1, 1:].sum())


def even_timeline(n_rows: int, rate_hz: float, start_s: float = 0.0) -> Timeline:
    return Timeline(rate_hz, start_s, np.array([[0, 0, n_rows]]))


class _Beat(NamedTuple):
    """How the stamps ordinarily advance. `held` stamps stand still for several rows, and then tick."""

    step_s: float
    scatter_s: float
    held: bool
    rows_a_tick: int


class _Stretch(NamedTuple):
    first_row: int
    first_s: float
    last_row: int
    last_s: float


def stamp_blocks(stamps: Values, unit_s: float) -> Iterator[tuple[Ints, Floats, float]]:
    """Row numbers, seconds and storage error of the stamps that exist. Times of day run past midnight."""
    days, previous = 0, math.nan
    for first in range(0, len(stamps), BLOCK_ROWS):
        raw = stamps[first : first + BLOCK_ROWS]
        rows, seconds = np.arange(first, first + len(raw)), np.multiply(raw, unit_s, dtype=np.float64)
        if not (known := np.abs(seconds) < 1e11).all():
            rows, seconds = rows[known], seconds[known]
        if not len(rows):
            continue
        error_s = (
            2
            * abs(float(seconds[len(rows) // 2]))
            * float(np.finfo(raw.dtype if raw.dtype.kind == "f" else float).eps)
        )
        if days or max(seconds.max(), previous) > _DAY_S - 3600:
            wraps = days + np.cumsum(np.abs(np.diff(seconds, prepend=previous) + _DAY_S) < 3600)
            previous, days = seconds[-1], int(wraps[-1])
            seconds = seconds + _DAY_S * wraps
        yield rows, seconds, error_s


def fit_timeline(
    stamps: Values, unit_s: float, *, witness: Values, stated_hz: float | None = None
) -> Timeline:
    """Find the rate, the gaps and the repeats.

    `witness` is a signal on the same rows, which tells rows written twice from a clock that was set back.

    >>> stamps = np.round(np.arange(2560) / 2560, 4)
    >>> fit_timeline(stamps, 1.0, witness=stamps).rate_hz
    2560.0
    """
    rows, seconds, _ = next(stamp_blocks(stamps, unit_s), (np.empty(0, int), np.empty(0), 0.0))
    beat = _find_beat(rows, seconds)
    stretches, last_row, error_s = _find_stretches(stamps, unit_s, beat)
    stretches, notes = _mend(stretches, beat)
    steps = sum(stretch.last_row - stretch.first_row for stretch in stretches)
    span_s = sum(stretch.last_s - stretch.first_s for stretch in stretches)
    rate_hz = steps / span_s
    doubt_hz = rate_hz * (2 * beat.scatter_s + error_s) * math.sqrt(len(stretches)) / span_s
    agrees = stated_hz is not None and abs(stated_hz - rate_hz) <= doubt_hz
    rate_hz = stated_hz if stated_hz and agrees else likeliest_rate(rate_hz, max(doubt_hz, 1e-10 * rate_hz))
    if beat.held:  # The rows before the first tick and after the last belong to the run too.
        head, before = stretches[0], min(stretches[0].first_row - int(rows[0]), beat.rows_a_tick)
        stretches[0] = head._replace(
            first_row=head.first_row - before, first_s=head.first_s - before / rate_hz
        )
        tail, after = stretches[-1], min(last_row - stretches[-1].last_row, beat.rows_a_tick)
        stretches[-1] = tail._replace(last_row=tail.last_row + after, last_s=tail.last_s + after / rate_hz)
    places, repeated = _place(stretches, rate_hz, witness)
    if repeated:
        notes.append(f"{repeated} rows repeat earlier times, and were left out.")
    if unplaced := last_row + 1 - int(rows[0]) - repeated - int(places[:, 2].sum()):
        notes.append(f"{unplaced} rows have no usable time stamp, and were left out.")
    return Timeline(rate_hz, stretches[0].first_s, places, 2 * beat.scatter_s + error_s, tuple(notes))


def _recurs(events: Bools) -> bool:
    """Rounding makes its odd step at even intervals. Lost samples do not."""
    intervals = np.diff(np.flatnonzero(events))
    return len(intervals) > 2 and bool(np.mean(np.abs(intervals - np.median(intervals)) <= 2) > 0.9)


def _find_beat(rows: Ints, seconds: Floats) -> _Beat:
    still = np.diff(seconds) == 0
    held = bool(still.any() and (still.mean() > 0.3 or (still.mean() > 0.005 and _recurs(still))))
    if held:
        rows, seconds = rows[1:][~still], seconds[1:][~still]
    counts, steps = np.diff(rows), np.diff(seconds)
    usual = float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0.0
    if usual <= 0:
        raise InputError(f"Its time stamps do not advance. Sort the rows by time, or {_IGNORE_STAMPS}.")
    ordinary = np.abs(steps - usual) < 0.49 * usual
    if not held and _recurs(~ordinary):
        other = float(np.quantile(steps[~ordinary], 0.5, method="lower"))
        digit = math.log10(abs(other - usual))
        if abs(digit - round(digit)) < 0.01 and other < 2.01 * usual:  # They differ by one in the last digit.
            ordinary |= np.abs(steps - other) < 0.01 * usual
    usual_count = int(np.quantile(counts[ordinary], 0.5, method="lower"))
    apart = np.abs(counts - usual_count)
    ties = np.mean(apart == 2) > 0.05  # They round now up and now down, so a tick's rows vary by two.
    ordinary &= apart <= held * (1 + ties)
    step_s = float(steps[ordinary].sum() / counts[ordinary].sum())
    return _Beat(step_s, float(np.abs(steps - counts * step_s)[ordinary].max()), held, usual_count + 2)


def _tolerance(beat: _Beat) -> float:
    return max(0.5 * beat.step_s, 1.01 * beat.scatter_s)


def _find_stretches(stamps: Values, unit_s: float, beat: _Beat) -> tuple[list[_Stretch], int, float]:
    """Cut the rows at each jump. Also give the last row with a stamp, and the stamps' storage error."""
    stretches: list[_Stretch] = []
    opened = latest = None
    previous, last_row, error_s = None, 0, 0.0
    for rows, seconds, error_s in stamp_blocks(stamps, unit_s):
        last_row = int(rows[-1])
        if beat.held:
            ticks = np.diff(seconds, prepend=seconds[0] if previous is None else previous) != 0
            previous, rows, seconds = seconds[-1], rows[ticks], seconds[ticks]
            if not len(rows):
                continue
        if opened is None or latest is None:
            opened = latest = int(rows[0]), float(seconds[0])
        rows, seconds = np.append(latest[0], rows), np.append(latest[1], seconds)
        jumps = np.abs(np.diff(seconds - rows * beat.step_s)) > _tolerance(beat) + error_s
        for n in np.flatnonzero(jumps):
            stretches.append(_Stretch(*opened, int(rows[n]), float(seconds[n])))
            opened = int(rows[n + 1]), float(seconds[n + 1])
        latest = int(rows[-1]), float(seconds[-1])
        if len(stretches) > min(limits.BREAKS, 20 + 0.05 * last_row):
            raise InputError(
                f"Its time stamps jump {len(stretches)} times in the first {last_row + 1} rows. "
                "If the logger "
                f"sampled evenly and lost nothing, {_IGNORE_STAMPS}."
            )
    assert opened is not None and latest is not None
    return [*stretches, _Stretch(*opened, *latest)], last_row, error_s


def _mend(stretches: list[_Stretch], beat: _Beat) -> tuple[list[_Stretch], list[str]]:
    """Pass over stray stamps. Where the rows on both sides line up, only the stamps between were wrong."""
    longest = max(stretch.last_row - stretch.first_row for stretch in stretches)
    kept: list[_Stretch] = []
    notes = []
    for stretch in stretches:
        if stretch.last_row - stretch.first_row < min(_FEWEST_ROWS - 1, longest):
            continue
        if kept and abs(
            stretch.first_s - kept[-1].last_s - (stretch.first_row - kept[-1].last_row) * beat.step_s
        ) <= _tolerance(beat):
            kept[-1] = kept[-1]._replace(last_row=stretch.last_row, last_s=stretch.last_s)
            notes = ["Some single time stamps are out of line. Their rows were kept in the file's order."]
        else:
            kept.append(stretch)
    return kept, notes


def _place(stretches: list[_Stretch], rate_hz: float, witness: Values) -> tuple[Ints, int]:
    """The lines of `Timeline.stretches`, and the number of repeated rows."""
    places: list[tuple[int, int, int]] = []
    reached, repeated, point = stretches[0], 0, 0
    for stretch in stretches:
        row, count = stretch.first_row, stretch.last_row - stretch.first_row + 1
        if places:
            jump_s = stretch.first_s - reached.last_s
            if jump_s < -_LONGEST_REPEAT_S or (jump_s < 0 and stretch.first_s <= stretches[0].first_s):
                raise InputError(
                    f"Time goes back by {-jump_s:.6g} s at data row {row + 1}: "
                    "the clock was reset, or the file "
                    "holds several runs. Cut the file in two there."
                )
            missing = round(jump_s * rate_hz) - 1
            if missing < 0:
                overlap = min(-missing, count)
                repeated, row, count = repeated + overlap, row + overlap, count - overlap
                if count == 0:
                    continue
                # Unless the very same row came twice, the signal breaks here, and a gap must show it.
                missing = int(
                    witness[reached.last_row : reached.last_row + 1][0] != witness[row - 1 : row][0]
                )
                row, count = row + missing, count - missing
                repeated += missing
            point += missing
        if point + count > limits.DURATION_S * rate_hz:
            raise InputError(
                f"Its time stamps span over {limits.DURATION_S // _DAY_S} days, the limit, by data row "
                f"{row + count}. Check their unit (--time-channel NAME=ms), or cut the file in two."
            )
        places.append((row, point, count))
        reached, point = stretch, point + count
    return np.array(places), repeated
