"""Where in time each file of a run belongs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from axlebox.errors import InputError
from axlebox.io.parts import RATE_MISMATCH, Part


def align(parts: Sequence[Part]) -> list[str]:
    """Shift the files of a run onto one time axis, and return notes on how.

    Files with the same channels follow one another. Files with other channels lie beside them.
    """
    if len(parts) > 1 and all(part.clock_s is not None for part in parts):
        zero = min(part.clock_s or 0.0 for part in parts)
        own_times = [part.start_s for part in parts if part.channels]
        # A logger may head each file with its own start, and yet count its stamps from the run's.
        if max(own_times) - min(own_times) < 1:
            for part in parts:
                part.shift((part.clock_s or 0.0) - zero)
    series = defaultdict(list)
    for part in parts:
        if part.channels:
            series[frozenset(part.channels)].append(part)
    notes = []
    for files in series.values():
        untimed = len(files) > 1 and max(p.start_s for p in files) - min(p.start_s for p in files) < 1e-3
        if untimed:
            notes = [
                "The files do not say when each began. They were joined end to end, as if nothing lay "
                "between."
            ]
        files = _in_natural_order(files) if untimed else sorted(files, key=lambda part: part.start_s)
        for before, after in pairwise(files):
            _join(before, after, untimed)
    return notes


def _in_natural_order(parts: list[Part]) -> list[Part]:
    """A shell lists part10 before part2. Any other order is the user's own."""
    names = [str(part.source.path) for part in parts]
    if names != sorted(names):
        return parts
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), str(part.source.path)))


def _join(before: Part, after: Part, untimed: bool) -> None:
    tracks = [(track, after.channels[name]) for name, track in before.channels.items()]
    for earlier, later in tracks:
        if abs(earlier.timeline.rate_hz / later.timeline.rate_hz - 1) > RATE_MISMATCH:
            raise InputError(
                f"{before.source.path} was sampled at {earlier.timeline.rate_hz:g} Hz and "
                f"{after.source.path} at "
                f"{later.timeline.rate_hz:g} Hz. They are not one run: leave out --join."
            )
    gap_s = after.start_s - before.stop_s
    precision_s = (
        1.0 if after.clock_is_rounded and before.clock_is_rounded else tracks[0][1].timeline.precision_s
    )
    if untimed or abs(gap_s) < precision_s:
        after.shift(-gap_s)
    elif -gap_s > (before.stop_s - before.start_s) / 2:
        raise InputError(
            f"{before.source.path} and {after.source.path} cover the same time. "
            "They are not parts of one run: "
            "leave out --join."
        )


def align_speed_file(speed: Part, run: Part) -> None:
    """By the clock if both have one, and otherwise by their own seconds."""
    if speed.clock_s is not None and run.clock_s is not None:
        speed.shift(speed.clock_s - run.clock_s)
    elif speed.clock_s is not None:
        raise InputError(
            f"{speed.source.path} has clock times, but {run.source.path} does not say when it began. "
            "Give the speed's times in seconds from the start of the recording."
        )
