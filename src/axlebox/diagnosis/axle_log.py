"""One axle's way through each block: track its rotation, gauge its wheels, and log what could not be used."""

import statistics
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from axlebox.arrays import Bools, Floats
from axlebox.diagnosis import lock
from axlebox.diagnosis.checks import Checked, running_spans, upright
from axlebox.diagnosis.roundness.gauge import read_wheels
from axlebox.diagnosis.wheel_log import WheelLog
from axlebox.dsp.rotation.guess import Correction
from axlebox.dsp.rotation.result import FEWEST_ROWS, Rotation
from axlebox.dsp.rotation.tracking import track_rotation
from axlebox.recording import Recording
from axlebox.vehicle import Vehicle

_SHORTEST_S = 1.5
_CELLS_A_POINT = 5
# A diameter outside these shares of the nominal one says more of the speed than of the wheel.
_SMALLEST, _LARGEST = 0.85, 1.02
_CLIPS = "The sensor clips turn after turn, as a severe fault would make it. Inspect the wheel, and use a wider range."
_FAINTEST_LINE = 10.0
_DEAF = (
    "The other box shows the rotation, but this sensor shows nothing of it. Check its mounting and its cable."
)
_PARTNER = "The other box of this axle could not be used here."


@dataclass
class AxleLog:
    """`wheels` holds the left wheel before the right. `rotation` holds (times [s], rate [Hz]) where it was tracked."""

    vehicle: Vehicle
    wheels: list[WheelLog]
    rotation: list[Floats] = field(default_factory=list)
    correction: Correction | None = None
    _diameters: list[float] = field(default_factory=list)

    @property
    def diameter_mm(self) -> float | None:
        """Speed over rotation, so no truer than the speed."""
        return round(1e3 * statistics.median(self._diameters), 1) if self._diameters else None

    @property
    def radius(self) -> float:
        """As worn, to the nearest 5 mm, where the speed tells [m]."""
        nominal = self.vehicle.wheelset.diameter_mm
        return round(min(max(self.diameter_mm or nominal, _SMALLEST * nominal), _LARGEST * nominal), -1) / 2e3

    def tracked_speed(self, times_s: Floats) -> Floats:
        """The rotation as a speed on the nominal diameter [m/s], NaN where it was not tracked."""
        if not self.rotation:
            return np.full(len(times_s), np.nan)
        recent = [span for span in self.rotation if span[0, -1] + 1 >= times_s[0]] or self.rotation[-1:]
        # NaN on either side keeps a span from being joined to the next.
        at_s = np.concatenate([np.r_[at_s[0] - 0.1, at_s, at_s[-1] + 0.5] for at_s, _ in recent])
        rotation_hz = np.concatenate([np.r_[np.nan, rates, np.nan] for _, rates in recent])
        return np.interp(times_s, at_s, rotation_hz) * self._circumference

    @property
    def _circumference(self) -> float:
        return np.pi * self.vehicle.wheelset.diameter_mm / 1e3

    def add(self, block: Recording, checked: Checked) -> None:
        names = [wheel.channel.name for wheel in self.wheels]
        usable = np.array([checked.usable(name) for name in names])
        causes = np.array([checked.causes[name] for name in names])
        # A box that is mostly lost must not cost its partner the rest of the block.
        sound = np.flatnonzero(usable.sum(axis=1) >= 0.6 * usable.sum(axis=1).max())
        shared = np.logical_and.reduce(usable[sound])
        for row, wheel in enumerate(self.wheels):
            lost = causes[row][~usable[row]]
            why = _PARTNER if row in sound else Counter(lost).most_common(1)[0][0]
            causes[row, usable[row] & ~(shared & (row in sound))] = why
            if checked.clips_throughout(wheel.channel.name):
                wheel.doubts[_CLIPS] = None
        for first, stop in running_spans(shared):
            piece = block.cut(first * checked.cell, stop * checked.cell)
            left_out = self._measure(
                [self.wheels[row] for row in sound], piece, shared[first:stop], checked.cell
            )
            causes[sound, first:stop] = np.where(shared[first:stop], left_out, causes[sound, first:stop])
        for wheel, row_causes in zip(self.wheels, causes, strict=True):
            wheel.note_use(row_causes, block, checked.cell)

    def _measure(self, wheels: list[WheelLog], piece: Recording, sound: Bools, cell: int) -> np.ndarray:
        """Track and gauge one span. Gives, for each of its cells, why it was left out, or ""."""
        if piece.duration_s < _SHORTEST_S:
            return np.full(len(sound), lock.TOO_SHORT, object)
        damaged = np.repeat(~sound, cell)[: piece.n_times]
        boxes = np.array([upright(piece.signal(wheel.channel.name), damaged) for wheel in wheels])
        rotation = self._track(boxes, piece)
        believed, doubt = lock.judge_lock(rotation)
        if not believed:
            return np.full(len(sound), doubt, object)

        angle, self.correction = rotation.angle, rotation.correction
        edges = np.interp(np.arange(len(sound) + 1) * cell / piece.rate_hz, angle.times_s, angle.turns)
        usable = rotation.in_step & _unharmed_rows(sound, edges, len(rotation.in_step))
        if usable.sum() < FEWEST_ROWS:
            return np.full(len(sound), lock.TOO_SHORT, object)
        followed = rotation.in_step[np.clip(edges[:-1] - 0.5, 0, len(usable) - 1).astype(int)]
        self._note_rotation(rotation, piece, followed[::_CELLS_A_POINT], cell * _CELLS_A_POINT)

        native_rate_hz = min(wheel.channel.native_rate_hz or piece.rate_hz for wheel in wheels)
        readings = read_wheels(
            boxes,
            piece.rate_hz,
            angle,
            usable,
            self.vehicle,
            native_rate_hz=native_rate_hz,
            radius=self.radius,
        )
        for wheel, reading, line_snr in zip(wheels, readings, rotation.line_snr, strict=True):
            if not doubt and line_snr.max() < _FAINTEST_LINE:
                wheel.doubts[_DEAF] = None
            placed = replace(reading, span_times_s=reading.span_times_s + piece.offset_s)
            (wheel.unconfirmed if doubt else wheel.confirmed).append(placed)
            wheel.unconfirmed_because = doubt or wheel.unconfirmed_because
        return np.where(followed, "", lock.OUT_OF_STEP).astype(object)

    def _track(self, boxes: Floats, piece: Recording) -> Rotation:
        return track_rotation(
            boxes,
            rate_hz=piece.rate_hz,
            guess_hz=None if piece.speed is None else piece.speed / self._circumference,
            tacho_turns=piece.tacho_turns,
            correction=self.correction,
        )

    def _note_rotation(self, rotation: Rotation, piece: Recording, followed: Bools, step: int) -> None:
        times_s = np.arange(len(followed)) * step / piece.rate_hz
        rates = np.where(
            followed, np.interp(times_s, rotation.angle.times_s, rotation.angle.rotation_hz), np.nan
        )
        self.rotation.append(np.array([times_s + piece.offset_s, rates], np.float32))
        if piece.speed is not None:
            rolled = piece.speed[::step] / (np.pi * rates)
            if np.isfinite(rolled).any():
                self._diameters.append(float(np.nanmedian(rolled)))


def _unharmed_rows(sound: Bools, edges: Floats, n_rows: int) -> Bools:
    """Whether the two turns of each row miss every damaged cell. `edges` is the angle where each cell begins."""
    rows, harmed = np.arange(n_rows), np.r_[0, np.cumsum(~sound)]
    first, stop = np.clip([np.searchsorted(edges, rows) - 1, np.searchsorted(edges, rows + 2)], 0, len(sound))
    return harmed[stop] == harmed[first]
