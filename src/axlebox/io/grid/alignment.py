"""Where in time each file of a run belongs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from axlebox.errors import InputError
from axlebox.io.grid.file_plan import FilePlan
from axlebox.io.timing.rates import agree

_JOINED_BLINDLY = (
    "The files do not say when each began. They were joined end to end, as if nothing lay between."
)


def align(plans: Sequence[FilePlan]) -> list[str]:
    """Shift the files of a run onto one time axis, and return notes on how.

    Files with the same channels follow one another. Files with other channels lie beside them.
    """
    _align_clocks(plans)
    sequences = defaultdict(list)
    for plan in plans:
        if plan.channels:
            sequences[frozenset(plan.channels)].append(plan)
    notes = []
    for sequence in sequences.values():
        untimed = len(sequence) > 1 and _start_within(sequence, 1e-3)
        ordered = _in_natural_order(sequence) if untimed else sorted(sequence, key=lambda plan: plan.start_s)
        for before, after in pairwise(ordered):
            _require_one_rate(before, after)
            _join(before, after, untimed=untimed)
        if untimed:
            notes = [_JOINED_BLINDLY]
    return notes


def align_speed_file(speed: FilePlan, run: FilePlan) -> None:
    """By the clock if both have one, and otherwise by their own seconds."""
    if speed.clock_s is None:
        return
    if run.clock_s is None:
        raise InputError(
            f"{speed.file.path} has clock times, but {run.file.path} does not say when it began. "
            "Give the speed's times in seconds from the start of the recording."
        )
    speed.shift(speed.clock_s - run.clock_s)


def _align_clocks(plans: Sequence[FilePlan]) -> None:
    """Unless their stamps already differ: a logger may give each file's start, yet count from the run's."""
    clocks = [plan.clock_s for plan in plans if plan.clock_s is not None]
    if len(clocks) == len(plans) and _start_within(plans, 1.0):
        zero_s = min(clocks)
        for plan, clock_s in zip(plans, clocks, strict=True):
            plan.shift(clock_s - zero_s)


def _start_within(plans: Sequence[FilePlan], seconds: float) -> bool:
    starts = [plan.start_s for plan in plans if plan.channels]
    return max(starts) - min(starts) < seconds


def _in_natural_order(plans: list[FilePlan]) -> list[FilePlan]:
    """A shell lists part10 before part2. Any other order is the user's own."""
    names = [str(plan.file.path) for plan in plans]
    if names != sorted(names):
        return plans
    return sorted(plans, key=lambda plan: re.sub(r"\d+", lambda n: n[0].zfill(20), str(plan.file.path)))


def _require_one_rate(before: FilePlan, after: FilePlan) -> None:
    for name, series in before.channels.items():
        earlier_hz, later_hz = series.timeline.rate_hz, after.channels[name].timeline.rate_hz
        if not agree(earlier_hz, later_hz):
            raise InputError(
                f"{before.file.path} was sampled at {earlier_hz:g} Hz and {after.file.path} at "
                f"{later_hz:g} Hz. They are not one run: leave out --join."
            )


def _join(before: FilePlan, after: FilePlan, *, untimed: bool) -> None:
    """Close a gap or an overlap that is too small for the files' times to show."""
    gap_s = after.start_s - before.stop_s
    stamps_precision_s = after.channels[next(iter(before.channels))].timeline.precision_s
    precision_s = 1.0 if after.clock_is_rounded and before.clock_is_rounded else stamps_precision_s
    if untimed or abs(gap_s) < precision_s:
        after.shift(-gap_s)
    elif -gap_s > (before.stop_s - before.start_s) / 2:
        raise InputError(
            f"{before.file.path} and {after.file.path} cover the same time. "
            "They are not parts of one run: leave out --join."
        )
