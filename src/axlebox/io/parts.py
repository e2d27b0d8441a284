"""What one file gives to a run, and where in time each file of a run belongs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from axlebox.errors import InputError
from axlebox.io import facts, limits, selection
from axlebox.io.cells import clock_from_seconds, seconds_from_clock
from axlebox.io.contents import Column, Contents, Table
from axlebox.io.selection import Signal
from axlebox.io.setups import Setup
from axlebox.io.speed import Readings
from axlebox.io.timeline import Timeline, even_timeline, fit_timeline, stamp_blocks
from axlebox.io.tracks import Source, Track, find_stride

_RATE_MISMATCH = 0.01


@dataclass(eq=False)
class Part:
    """`clock_s` is the clock time [s since 1970] at which the times of its tracks are zero, if known."""

    source: Source
    channels: dict[str, Track] = field(default_factory=dict)
    speed: Track | Readings | None = None
    tacho: Track | None = None
    turns: Track | None = None
    stated_speed: float | None = None
    clock_s: float | None = None
    clock_is_rounded: bool = False
    simulated: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def start_s(self) -> float:
        return min(track.start_s for track in self.channels.values())

    @property
    def stop_s(self) -> float:
        return max(t.start_s + t.timeline.n_times / t.timeline.rate_hz for t in self.channels.values())

    def shift(self, seconds: float) -> None:
        for track in filter(None, (*self.channels.values(), self.speed, self.tacho, self.turns)):
            track.start_s += seconds
        if self.clock_s is not None:
            self.clock_s -= seconds


def plan_part(source: Source, setup: Setup, *, one_of_many: bool = False) -> Part:
    with source.opened() as contents:
        signals = selection.accelerations(contents, setup, some=one_of_many)
        selection.check_time_channel(contents, setup)
        planner = _Planner(
            source, contents, setup, max((signal.table.n_rows for signal in signals), default=0)
        )
        part = Part(source, {signal.name: planner.acceleration(signal) for signal in signals})
        if setup.speed_kmh is None and setup.speed_file is None:
            speed = selection.speed_signal(contents, setup)
            part.speed = None if speed is None else planner.speed(speed)
            part.stated_speed = None if setup.speed_channel else facts.stated_speed(contents.facts)
        if tacho := selection.tacho_signal(contents, setup):
            part.tacho = planner.track(tacho)
        elif turns := selection.turns_signal(contents):
            part.turns = planner.track(turns)
        if not signals and part.speed is None:
            raise InputError(f"It has none of the run's channels. {selection.describe(contents)}")
        if signals and setup.rate_hz:
            rate_hz = max(track.timeline.rate_hz for track in part.channels.values())
            if abs(rate_hz / setup.rate_hz - 1) > _RATE_MISMATCH:
                raise InputError(
                    f"It was sampled at {rate_hz:g} Hz, not the {setup.rate_hz:g} Hz asked for. Leave out --rate-hz, "
                    "or if its time stamps are wrong, add --time-channel none."
                )
        return planner.finish(part)


def plan_speed_file(source: Source, setup: Setup) -> Part:
    with source.opened() as contents:
        if (speed := selection.speed_signal(contents, setup)) is None:
            raise InputError(
                f"It has no speed. Name the column with --speed-channel. {selection.describe(contents)}"
            )
        planner = _Planner(source, contents, setup.model_copy(update={"rate_hz": None}), 0)
        return planner.finish(Part(source, speed=planner.speed(speed)))


@dataclass
class _Planner:
    """`n_rows` is the length of the acceleration, which a rate given for the whole file belongs to."""

    source: Source
    contents: Contents
    setup: Setup
    n_rows: int
    timelines: dict[Column, Timeline] = field(default_factory=dict)

    def acceleration(self, signal: Signal) -> Track:
        track = self.track(signal)
        track.stride, track.phase = find_stride(track.window(0, min(track.n_times, 8192)))
        return track

    def track(self, signal: Signal) -> Track:
        table, column = signal.table, signal.column
        timeline = self._timeline(table, column)
        if not 1 / limits.DURATION_S < timeline.rate_hz <= limits.RATE_HZ:
            raise InputError(
                f"Its sample rate comes to {timeline.rate_hz:g} Hz; the limit is {limits.RATE_HZ} Hz. Check the unit of time."
            )
        place = self.contents.tables.index(table), table.columns.index(column)
        return Track(self.source, place, timeline, signal.scale, timeline.start_s)

    def speed(self, signal: Signal) -> Track | Readings:
        """A speed with stamps of its own needs no even rate, which a satellite receiver seldom keeps."""
        found = selection.time_column(signal.table, signal.column, self.setup)
        if found is None or found[0] in self.timelines:
            return self.track(signal)
        stamps, unit_s = found
        limits.check_memory(64 * len(stamps.values), "Save the speed at a lower rate.")
        blocks = [
            (seconds, signal.column.values[rows[0] : rows[-1] + 1][rows - rows[0]] * signal.scale)
            for rows, seconds, _ in stamp_blocks(stamps.values, unit_s or self._time_unit(stamps, None))
        ]
        if not blocks:
            raise InputError(f"{stamps.heading} has no time stamps for the speed. Add --speed-channel none.")
        return Readings.from_stamps(*map(np.concatenate, zip(*blocks, strict=True)))

    def finish(self, part: Part) -> Part:
        part.simulated = facts.is_simulated(self.contents.facts)
        timeline_notes = (note for timeline in self.timelines.values() for note in timeline.notes)
        part.notes = list(dict.fromkeys([*self.contents.notes, *timeline_notes]))
        first_s = part.start_s if part.channels else part.speed.start_s if part.speed else 0.0
        if clock_from_seconds(first_s):
            part.clock_s = 0.0
            part.shift(-first_s)
        elif start := self.contents.start or facts.stated_start(self.contents.facts):
            part.clock_s, part.clock_is_rounded = seconds_from_clock(start), start.microsecond == 0
        return part

    def _timeline(self, table: Table, column: Column) -> Timeline:
        stated_hz = table.rate_hz or facts.stated_rate(self.contents.facts) or self.setup.rate_hz
        if found := selection.time_column(table, column, self.setup):
            stamps, unit_s = found
            if stamps not in self.timelines:
                unit_s = unit_s or self._time_unit(stamps, stated_hz)
                self.timelines[stamps] = fit_timeline(
                    stamps.values, unit_s, witness=column.values, stated_hz=stated_hz
                )
            return self.timelines[stamps]
        if table.rate_hz is None and abs(table.n_rows - self.n_rows) > _RATE_MISMATCH * self.n_rows:
            beside = f" beside {self.n_rows} of acceleration" if self.n_rows else ""
            raise InputError(
                f"{column.heading} has {table.n_rows} values{beside}, and no times or rate of its own. Save its "
                "times with it, or leave it out with --channel or --speed-channel none."
            )
        if stated_hz is None:
            raise InputError(
                "It states no sample rate and has no time column. Add --rate-hz, or --time-channel NAME=s."
            )
        return even_timeline(table.n_rows, stated_hz, table.start_s)

    def _time_unit(self, stamps: Column, rate_hz: float | None) -> float:
        """Stamps without a unit have the one that gives the known rate."""
        if rate_hz:
            unit_s = fit_timeline(stamps.values[:8192], 1e-9, witness=stamps.values).rate_hz / rate_hz * 1e-9
            for size in (1.0, 1e-3, 1e-6, 1e-9):
                if abs(unit_s / size - 1) < _RATE_MISMATCH:
                    return size
            if abs(unit_s * rate_hz - 1) < _RATE_MISMATCH:  # They number the samples.
                return 1 / rate_hz
        raise InputError(
            f'{stamps.heading} has no unit of time. Add --time-channel "{stamps.name}=s" (or ms, us, ns).'
        )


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
                "The files do not say when each began. They were joined end to end, as if nothing lay between."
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
        if abs(earlier.timeline.rate_hz / later.timeline.rate_hz - 1) > _RATE_MISMATCH:
            raise InputError(
                f"{before.source.path} was sampled at {earlier.timeline.rate_hz:g} Hz and {after.source.path} at "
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
            f"{before.source.path} and {after.source.path} cover the same time. They are not parts of one run: "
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
