"""Cutting a table's rows wherever their time stamps jump."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.timing.stamps import IGNORE_STAMPS, Cadence, StampBlock

_FEWEST_STEPS = 2
_FREE_JUMPS = 20
_MOST_JUMPS_A_ROW = 0.05


class Stretch(NamedTuple):
    """Rows that follow one another evenly: the first and the last, each with its time."""

    first_row: int
    first_s: float
    last_row: int
    last_s: float

    @property
    def n_steps(self) -> int:
        return self.last_row - self.first_row


class Cut(NamedTuple):
    """`last_row` is the last that has a stamp, and `error_s` the stamps' storage error there."""

    stretches: list[Stretch]
    last_row: int
    error_s: float


def cut_at_jumps(blocks: Iterator[StampBlock], cadence: Cadence) -> Cut:
    """Of held stamps, only those that have just ticked tell the time of their row."""
    stretches: list[Stretch] = []
    opened = latest = None
    previous_s, last_row, error_s = None, 0, 0.0
    for rows, seconds, error_s in blocks:
        last_row = int(rows[-1])
        if cadence.held:
            ticks = np.diff(seconds, prepend=seconds[0] if previous_s is None else previous_s) != 0
            previous_s, rows, seconds = seconds[-1], rows[ticks], seconds[ticks]
            if not len(rows):
                continue
        if opened is None or latest is None:
            opened = latest = int(rows[0]), float(seconds[0])
        rows, seconds = np.append(latest[0], rows), np.append(latest[1], seconds)
        jumps = np.abs(np.diff(seconds - rows * cadence.step_s)) > cadence.tolerance_s + error_s
        for n in np.flatnonzero(jumps):
            stretches.append(Stretch(*opened, int(rows[n]), float(seconds[n])))
            opened = int(rows[n + 1]), float(seconds[n + 1])
        latest = int(rows[-1]), float(seconds[-1])
        if len(stretches) > min(limits.BREAKS, _FREE_JUMPS + _MOST_JUMPS_A_ROW * last_row):
            raise InputError(
                f"Its time stamps jump {len(stretches)} times in the first {last_row + 1} rows. "
                f"If the logger sampled evenly and lost nothing, {IGNORE_STAMPS}."
            )
    assert opened is not None and latest is not None
    return Cut([*stretches, Stretch(*opened, *latest)], last_row, error_s)


def mend(stretches: list[Stretch], cadence: Cadence) -> tuple[list[Stretch], list[str]]:
    """Pass over stray stamps. Where the rows on both sides line up, only the stamps between were wrong."""

    def line_up(before: Stretch, after: Stretch) -> bool:
        due_s = before.last_s + (after.first_row - before.last_row) * cadence.step_s
        return abs(after.first_s - due_s) <= cadence.tolerance_s

    fewest = min(_FEWEST_STEPS, max(stretch.n_steps for stretch in stretches))
    kept: list[Stretch] = []
    notes = []
    for stretch in (stretch for stretch in stretches if stretch.n_steps >= fewest):
        if kept and line_up(kept[-1], stretch):
            kept[-1] = kept[-1]._replace(last_row=stretch.last_row, last_s=stretch.last_s)
            notes = ["Some single time stamps are out of line. Their rows were kept in the file's order."]
        else:
            kept.append(stretch)
    return kept, notes


def widen_ends(stretches: list[Stretch], before: int, after: int, rate_hz: float) -> list[Stretch]:
    """Add rows at the beginning of the first and at the end of the last."""
    head = stretches[0]
    widened = [head._replace(first_row=head.first_row - before, first_s=head.first_s - before / rate_hz)]
    *rest, tail = widened + stretches[1:]
    return [*rest, tail._replace(last_row=tail.last_row + after, last_s=tail.last_s + after / rate_hz)]
