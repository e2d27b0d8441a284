"""The files of one run on one time grid, from which any piece can be read."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from axlebox.arrays import Floats
from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.alignment import align, align_speed_file
from axlebox.io.cells import clock_from_seconds
from axlebox.io.parts import Part, plan_part, plan_speed_file
from axlebox.io.setups import Setup
from axlebox.io.speed import Speed
from axlebox.io.tacho import Tacho
from axlebox.io.tracks import Source, Track
from axlebox.recording import KMH, Channel, Recording


class Run:
    """Call `plan` once, then `piece` in any order (forwards is fastest), then `close`."""

    def __init__(self, paths: Sequence[str | Path], *, whole: bool) -> None:
        if not paths:
            raise InputError("No file was given. Name at least one recording.")
        self.name = str(paths[0])
        self._sources = [Source(path, whole=whole) for path in paths]
        self._tracks: dict[str, list[Track]] = defaultdict(list)
        self._whole = whole

    def plan(self, setup: Setup) -> None:
        many = len(self._sources) > 1
        parts = []
        for source in self._sources:
            parts.append(plan_part(source, setup, one_of_many=many))
            if many:
                source.close()
        if not (timed := [part for part in parts if part.channels]):
            raise InputError(f"{self.name}: None of the files has a record of acceleration.")
        notes = [
            f"{Path(part.source.path).name}: {note}" if many else note
            for part in parts
            for note in part.notes
        ]
        notes += align(parts)
        earliest = min(timed, key=lambda part: part.start_s)
        if speed_path := setup.speed_path(self.name):
            self._sources.append(Source(speed_path, whole=self._whole))
            parts.append(plan_speed_file(self._sources[-1], setup))
            align_speed_file(parts[-1], earliest)
        zero_s = earliest.start_s
        for part in parts:
            part.shift(-zero_s)
        self._lay_grid(timed, setup)
        self._start = None if earliest.clock_s is None else clock_from_seconds(earliest.clock_s)
        self._simulated = any(part.simulated for part in parts)
        self._notes = (*notes, *self._plan_motion(parts, setup))

    def _lay_grid(self, parts: Sequence[Part], setup: Setup) -> None:
        for part in sorted(parts, key=lambda part: part.start_s):
            for name, track in part.channels.items():
                self._tracks[name].append(track)
        if len(self._tracks) < len(setup.channels):
            raise InputError(
                f"{self.name}: Some --channel matches nothing in these files. Found: "
                f"{', '.join(self._tracks)}."
            )
        tracks = [track for tracks in self._tracks.values() for track in tracks]
        self.rate_hz = max(track.rate_hz for track in tracks)
        self.n_times = max(track.span(self.rate_hz)[1] for track in tracks)
        logged = max(
            sum(int(t.timeline.stretches[:, 2].sum()) for t in tracks) for tracks in self._tracks.values()
        )
        if self.n_times > limits.DURATION_S * self.rate_hz or self.n_times > limits.EXPANSION * logged + 1e7:
            raise InputError(
                f"{self.name}: Its {logged} samples are spread over "
                f"{self.n_times / self.rate_hz / 3600:.4g} hours; "
                f"a run may last {limits.DURATION_S // 3600}, and not be nearly all gap. "
                "Check the time stamps, "
                "or read each stretch on its own."
            )
        self.channels = tuple(
            Channel(
                name,
                None
                if all(t.rate_hz > 0.99 * self.rate_hz for t in tracks)
                else min(t.rate_hz for t in tracks),
            )
            for name, tracks in self._tracks.items()
        )

    def _plan_motion(self, parts: Sequence[Part], setup: Setup) -> list[str]:
        speeds = [part.speed for part in parts if part.speed]
        self._speed = Speed(speeds, self.rate_hz) if speeds else None
        self._constant_speed = parts[0].stated_speed if setup.speed_kmh is None else setup.speed_kmh * KMH
        if self._speed and not self._speed.overlaps(self.n_times / self.rate_hz):
            raise InputError(
                f"{self.name}: The speed begins {min(track.start_s for track in speeds):+.0f} s from the "
                "recording's start and does not overlap it. "
                "Check that both have the same clock and time zone."
            )
        self._turns = [part.turns for part in parts if part.turns]
        pulses = [part.tacho for part in parts if part.tacho]
        self._tacho = Tacho(pulses) if pulses else None
        if self._tacho and not self._tacho.has_pulses:
            self._tacho = None
            return ["The tacho channel has no pulses, and was not used."]
        return []

    def piece(self, first: int, stop: int) -> Recording:
        for source in self._sources:
            source.used = False
        samples = np.empty((len(self.channels), stop - first))
        for row, tracks in zip(samples, self._tracks.values(), strict=True):
            self._fill(row, tracks, first)
        speed = self._speed.window(first, stop) if self._speed else None
        if speed is None and self._constant_speed is not None:
            speed = np.full(stop - first, self._constant_speed)
        turns = self._wheel_angle(first, stop)
        for source in self._sources:
            if not source.used:
                source.close()
        return Recording(
            samples,
            self.rate_hz,
            self.channels,
            speed,
            turns,
            source=self.name,
            origin="simulated" if self._simulated else "measured",
            start=self._start,
            offset_s=first / self.rate_hz,
            notes=self._notes,
        )

    def _wheel_angle(self, first: int, stop: int) -> Floats | None:
        if not self._turns:
            return self._tacho.turns(np.arange(first, stop) / self.rate_hz) if self._tacho else None
        turns = np.full(stop - first, np.nan)
        for track in self._turns:
            if track.has_rate(self.rate_hz):
                track.fill(turns, first, self.rate_hz)
        return turns

    def _fill(self, row: Floats, tracks: Sequence[Track], first: int) -> None:
        begin, end = tracks[0].span(self.rate_hz)
        if begin > first or end < first + len(row):
            row[:] = np.nan
        for track in tracks:
            track.fill(row, first, self.rate_hz)
        if not -limits.ACCELERATION < row.min() <= row.max() < limits.ACCELERATION:
            row[np.abs(row) >= limits.ACCELERATION] = np.nan

    def close(self) -> None:
        for source in self._sources:
            source.close()
