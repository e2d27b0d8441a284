"""A table's sample rate, and each row's place on a regular grid.

Stamps are often rounded, sometimes more coarsely than the sample step. So rows count as evenly spaced until a
stamp jumps by more than rounding explains, and the rate comes from the whole span, never from a single step.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from axlebox.arrays import Ints
from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.contents import Values
from axlebox.io.timing.rates import likeliest_rate
from axlebox.io.timing.stamps import DAY_S, StampBlock, find_cadence, stamp_blocks
from axlebox.io.timing.stretches import Stretch, cut_at_jumps, mend, widen_ends

_LONGEST_REPEAT_S = 10.0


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

    @property
    def n_samples(self) -> int:
        """The points that are no gap."""
        return int(self.stretches[:, 2].sum())


def even_timeline(n_rows: int, rate_hz: float, start_s: float = 0.0) -> Timeline:
    return Timeline(rate_hz, start_s, np.array([[0, 0, n_rows]]))


def fit_timeline(
    stamps: Values, unit_s: float, *, witness: Values, stated_hz: float | None = None
) -> Timeline:
    """Find the rate, the gaps and the repeats.

    `witness` is a signal on the same rows, which tells rows written twice from a clock that was set back.

    >>> stamps = np.round(np.arange(2560) / 2560, 4)
    >>> fit_timeline(stamps, 1.0, witness=stamps).rate_hz
    2560.0
    """
    blocks = stamp_blocks(stamps, unit_s)
    head = next(blocks, StampBlock(np.empty(0, int), np.empty(0), 0.0))
    cadence = find_cadence(head.rows, head.seconds)
    stretches, last_row, error_s = cut_at_jumps(itertools.chain([head], blocks), cadence)
    stretches, notes = mend(stretches, cadence)
    first_row, precision_s = int(head.rows[0]), 2 * cadence.scatter_s + error_s
    rate_hz = _rate(stretches, precision_s, stated_hz)
    if cadence.held:  # The rows before the first tick and after the last belong to the run too.
        before = min(stretches[0].first_row - first_row, cadence.rows_a_tick)
        after = min(last_row - stretches[-1].last_row, cadence.rows_a_tick)
        stretches = widen_ends(stretches, before, after, rate_hz)
    places, repeated = _place(stretches, rate_hz, witness)
    if repeated:
        notes.append(f"{repeated} rows repeat earlier times, and were left out.")
    if unplaced := last_row + 1 - first_row - repeated - int(places[:, 2].sum()):
        notes.append(f"{unplaced} rows have no usable time stamp, and were left out.")
    return Timeline(rate_hz, stretches[0].first_s, places, precision_s, tuple(notes))


def _rate(stretches: list[Stretch], precision_s: float, stated_hz: float | None) -> float:
    """The stated rate, if the stamps allow it."""
    span_s = sum(stretch.last_s - stretch.first_s for stretch in stretches)
    rate_hz = sum(stretch.n_steps for stretch in stretches) / span_s
    doubt_hz = rate_hz * precision_s * math.sqrt(len(stretches)) / span_s
    if stated_hz and abs(stated_hz - rate_hz) <= doubt_hz:
        return stated_hz
    return likeliest_rate(rate_hz, max(doubt_hz, 1e-10 * rate_hz))


def _place(stretches: list[Stretch], rate_hz: float, witness: Values) -> tuple[Ints, int]:
    """The lines of `Timeline.stretches`, and the number of repeated rows."""
    places: list[tuple[int, int, int]] = []
    reached, repeated, point = None, 0, 0
    for stretch in stretches:
        skipped = gap = 0
        if reached is not None:
            _refuse_reset(reached, stretch, stretches[0].first_s)
            skipped, gap = _join(reached, stretch, rate_hz, witness)
        repeated += skipped
        if skipped > stretch.n_steps and not gap:
            continue
        row, count, point = stretch.first_row + skipped, stretch.n_steps + 1 - skipped, point + gap
        if point + count > limits.DURATION_S * rate_hz:
            raise InputError(
                f"Its time stamps span over {limits.DURATION_S // DAY_S} days, the limit, by data row "
                f"{row + count}. Check their unit (--time-channel NAME=ms), or cut the file in two."
            )
        places.append((row, point, count))
        reached, point = stretch, point + count
    return np.array(places), repeated


def _refuse_reset(before: Stretch, after: Stretch, start_s: float) -> None:
    back_s = before.last_s - after.first_s
    if back_s > _LONGEST_REPEAT_S or (back_s > 0 and after.first_s <= start_s):
        raise InputError(
            f"Time goes back by {back_s:.6g} s at data row {after.first_row + 1}: the clock was reset, "
            "or the file holds several runs. Cut the file in two there."
        )


def _join(before: Stretch, after: Stretch, rate_hz: float, witness: Values) -> tuple[int, int]:
    """How many rows of `after` to skip, and how many points of gap come before the rest."""
    gap = round((after.first_s - before.last_s) * rate_hz) - 1
    if gap >= 0:
        return 0, gap
    if (overlap := -gap) > after.n_steps:
        return after.n_steps + 1, 0
    # Unless the very same row came twice, the signal breaks here, and a gap must show it.
    last, again = (witness[row : row + 1][0] for row in (before.last_row, after.first_row + overlap - 1))
    return (overlap, 0) if last == again else (overlap + 1, 1)
