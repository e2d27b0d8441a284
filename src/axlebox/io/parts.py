"""What one file gives to a run."""

from dataclasses import dataclass, field

import numpy as np

from axlebox.errors import InputError
from axlebox.io import facts, limits, selection
from axlebox.io.cells import clock_from_seconds, seconds_from_clock
from axlebox.io.channels import accelerations
from axlebox.io.contents import Column, Contents, Table
from axlebox.io.selection import Signal
from axlebox.io.setups import Setup
from axlebox.io.speed import Readings
from axlebox.io.timeline import Timeline, even_timeline, fit_timeline, stamp_blocks
from axlebox.io.tracks import Source, Track, find_stride

RATE_MISMATCH = 0.01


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
        signals = accelerations(contents, setup, some=one_of_many)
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
            _require_rate(part, setup.rate_hz, stamped=bool(planner.timelines))
        return planner.finish(part)


def _require_rate(part: Part, asked_hz: float, *, stamped: bool) -> None:
    fastest = max(part.channels.values(), key=lambda track: track.rate_hz)
    if all(abs(rate / asked_hz - 1) > RATE_MISMATCH for rate in (fastest.rate_hz, fastest.timeline.rate_hz)):
        otherwise = ", or if its time stamps are wrong, add --time-channel none" if stamped else ""
        raise InputError(
            f"It was sampled at {fastest.rate_hz:g} Hz, not the {asked_hz:g} Hz asked for. "
            f"Leave out --rate-hz{otherwise}."
        )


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
                f"Its sample rate comes to {timeline.rate_hz:g} Hz; the limit is {limits.RATE_HZ} Hz. "
                "Check the unit of time."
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
        if table.rate_hz is None and abs(table.n_rows - self.n_rows) > RATE_MISMATCH * self.n_rows:
            beside = f" beside {self.n_rows} of acceleration" if self.n_rows else ""
            raise InputError(
                f"{column.heading} has {table.n_rows} values{beside}, and no times or rate of its own. "
                "Save its "
                "times with it, or leave it out with --channel or --speed-channel none."
            )
        if stated_hz is None:
            raise InputError(
                "It states no sample rate and has no time column. Add --rate-hz, or --time-channel NAME=s. "
                + selection.describe(self.contents)
            )
        return even_timeline(table.n_rows, stated_hz, table.start_s)

    def _time_unit(self, stamps: Column, rate_hz: float | None) -> float:
        """Stamps without a unit have the one that gives the known rate."""
        if rate_hz:
            unit_s = fit_timeline(stamps.values[:8192], 1e-9, witness=stamps.values).rate_hz / rate_hz * 1e-9
            for size in (1.0, 1e-3, 1e-6, 1e-9):
                if abs(unit_s / size - 1) < RATE_MISMATCH:
                    return size
            if abs(unit_s * rate_hz - 1) < RATE_MISMATCH:  # They number the samples.
                return 1 / rate_hz
        raise InputError(
            f'{stamps.heading} has no unit of time. Add --time-channel "{stamps.name}=s" (or ms, us, ns).'
        )
