"""One axle's roundness, gathered block by block."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from axlebox.arrays import Bools, Floats
from axlebox.diagnosis import lock
from axlebox.diagnosis.checks import STANDSTILL, Checked, running_spans, upright
from axlebox.diagnosis.evidence import Stretch
from axlebox.diagnosis.roundness.gauge import Reading, read_wheels
from axlebox.dsp.rotation.guess import Correction
from axlebox.dsp.rotation.tracking import track_rotation
from axlebox.recording import Channel, Recording
from axlebox.vehicle import Vehicle

_SHORTEST_S = 1.5
_CLIPS = "The sensor clips turn after turn, as a severe fault would make it. Inspect the wheel, and use a wider range."
_PARTNER = "The other box of this axle could not be used here."


@dataclass
class WheelLog:
    """`doubts` keep the wheel from being cleared; `left_out` counts the cells lost to each cause."""

    channel: Channel
    confirmed: list[Reading] = field(default_factory=list)
    unconfirmed: list[Reading] = field(default_factory=list)
    doubts: dict[str, None] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    stretches: list[Stretch] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.channel.wheel)

    @property
    def readings(self) -> list[Reading]:
        """Those on a confirmed rotation, or failing any, those whose order numbers rest on the speed."""
        return self.confirmed or self.unconfirmed

    def obstacles(self) -> tuple[str, ...]:
        if self.readings:
            return tuple(self.doubts) if self.confirmed else (*self.doubts, lock.FEW_LINES)
        causes = [cause for cause, _ in self.left_out.most_common() if cause != STANDSTILL]
        if self.left_out[STANDSTILL] > self.left_out.total() / 2:
            causes.insert(0, STANDSTILL)
        return (*self.doubts, *causes[:2])

    def note_use(self, excuses: np.ndarray, block: Recording, cell: int) -> None:
        first = 0
        for excuse, cells in groupby(excuses):
            stop = first + len(list(cells))
            start_s, end_s = (
                block.offset_s + min(at * cell, block.n_times) / block.rate_hz for at in (first, stop)
            )
            if excuse:
                self.left_out[excuse] += stop - first
            if self.stretches and self.stretches[-1].left_out_because == (excuse or None):
                start_s = self.stretches.pop().start_s
            self.stretches.append(Stretch(start_s, end_s, excuse or None))
            first = stop


@dataclass
class AxleLog:
    """`wheels` holds the left wheel before the right. `rotation` holds (times [s], rate [Hz]) where it was tracked."""

    vehicle: Vehicle
    wheels: list[WheelLog]
    rotation: list[Floats] = field(default_factory=list)
    _correction: Correction | None = None
    _diameters: list[float] = field(default_factory=list)

    @property
    def diameter_mm(self) -> float | None:
        """Speed over rotation, so no truer than the speed."""
        return round(1e3 * float(np.median(self._diameters)), 1) if self._diameters else None

    def add(self, block: Recording, checked: Checked) -> None:
        names = [wheel.channel.name for wheel in self.wheels]
        usable = np.array([checked.usable(name) for name in names])
        excuses = np.array([checked.excuses[name] for name in names])
        # A box that is mostly lost must not cost its partner the rest of the block.
        sound = np.flatnonzero(usable.sum(axis=1) >= 0.6 * usable.sum(axis=1).max())
        shared = usable[sound].all(axis=0)
        for row, wheel in enumerate(self.wheels):
            lost = excuses[row][~usable[row]]
            cause = _PARTNER if row in sound else Counter(lost).most_common(1)[0][0]
            excuses[row, usable[row] & ~(shared & (row in sound))] = cause
            if checked.clips_throughout(wheel.channel.name):
                wheel.doubts[_CLIPS] = None
        for first, stop in running_spans(shared):
            piece = block.cut(first * checked.cell, stop * checked.cell)
            verdicts = self._measure(
                [self.wheels[row] for row in sound], piece, shared[first:stop], checked.cell
            )
            excuses[sound, first:stop] = np.where(shared[first:stop], verdicts, excuses[sound, first:stop])
        for wheel, row_excuses in zip(self.wheels, excuses, strict=True):
            wheel.note_use(row_excuses, block, checked.cell)

    def _measure(self, wheels: list[WheelLog], piece: Recording, sound: Bools, cell: int) -> np.ndarray:
        """Track and gauge one span. Gives, for each of its cells, why it was left out, or ""."""
        if piece.duration_s < _SHORTEST_S:
            return np.full(len(sound), lock.TOO_SHORT, object)
        damaged = np.repeat(~sound, cell)[: piece.n_times]
        boxes = np.array([upright(piece.signal(wheel.channel.name), damaged) for wheel in wheels])
        circumference = np.pi * self.vehicle.wheelset.diameter_mm / 1e3
        guess_hz = None if piece.speed is None else np.abs(piece.speed) / circumference
        rotation = track_rotation(
            boxes,
            rate_hz=piece.rate_hz,
            guess_hz=guess_hz,
            tacho_turns=piece.tacho_turns,
            correction=self._correction,
        )
        guided = any(
            known is not None and np.isfinite(known[::cell]).mean() > 0.5
            for known in (guess_hz, piece.tacho_turns)
        )
        believed, doubt = lock.judge_lock(rotation, guided=guided)
        if not believed:
            return np.full(len(sound), doubt, object)

        angle, self._correction = rotation.angle, rotation.correction
        edges = np.interp(np.arange(len(sound) + 1) * cell / piece.rate_hz, angle.times_s, angle.turns)
        rows = np.arange(len(rotation.in_step))
        harmed = np.r_[0, np.cumsum(~sound)]
        reach = np.clip([np.searchsorted(edges, rows) - 1, np.searchsorted(edges, rows + 2)], 0, len(sound))
        usable = rotation.in_step & (harmed[reach[1]] == harmed[reach[0]])
        if usable.sum() < lock.FEWEST_TURNS - 2:
            return np.full(len(sound), lock.TOO_SHORT, object)
        native_rate_hz = min(wheel.channel.native_rate_hz or piece.rate_hz for wheel in wheels)
        readings = read_wheels(
            boxes, piece.rate_hz, angle, usable, self.vehicle, native_rate_hz=native_rate_hz
        )
        for wheel, reading in zip(wheels, readings, strict=True):
            placed = replace(reading, span_times_s=reading.span_times_s + piece.offset_s)
            (wheel.unconfirmed if doubt else wheel.confirmed).append(placed)
        followed = rotation.in_step[np.clip(edges[:-1] - 0.5, 0, len(rows) - 1).astype(int)]
        times_s = np.arange(0, len(sound), 5) * cell / piece.rate_hz
        rates = np.where(followed[::5], np.interp(times_s, angle.times_s, angle.rotation_hz), np.nan)
        self.rotation.append(np.array([times_s + piece.offset_s, rates], np.float32))
        if piece.speed is not None:
            rolled = np.abs(piece.speed[:: 5 * cell]) / (np.pi * rates)
            self._diameters += [float(np.nanmedian(rolled))] if np.isfinite(rolled).any() else []
        return np.where(followed, "", lock.OUT_OF_STEP).astype(object)
