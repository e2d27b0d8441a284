"""The plots' view of a run, gathered block by block and thinned to a bounded size."""

from dataclasses import dataclass, field

import numpy as np

from axlebox.arrays import Floats
from axlebox.diagnosis.evidence import Evidence, Stretch, WheelEvidence
from axlebox.diagnosis.roundness.outline import level_db
from axlebox.diagnosis.roundness.reading import SPECTRUM_TURNS
from axlebox.diagnosis.run_log import RunLog
from axlebox.diagnosis.wheel_log import WheelLog
from axlebox.recording import Recording

_MOST_POINTS = 1200
_MOST_SPANS = 60
_MOST_STRETCHES = 200


@dataclass
class EvidenceLog:
    """Rows of `_points` are time, logged speed, then each channel's lowest values, then its highest."""

    run: RunLog
    _points: list[Floats] = field(default_factory=list)
    _step: int = 0

    def add(self, block: Recording) -> None:
        self._step = self._step or max(block.n_times // _MOST_POINTS, 1)
        starts = np.arange(0, block.n_times, self._step)
        signals = [block.signal(wheel.channel.name) for wheel in self.run.wheels]
        speed = np.full(len(starts), np.nan) if block.speed is None else block.speed[starts]
        extremes = [bound.reduceat(signal, starts) for bound in (np.fmin, np.fmax) for signal in signals]
        self._points.append(np.array([block.offset_s + starts / block.rate_hz, speed, *extremes]))
        if sum(points.shape[1] for points in self._points) > 2 * _MOST_POINTS:
            points, n_signals = np.hstack(self._points), len(signals)
            pairs = np.arange(0, points.shape[1], 2)
            lowest = np.fmin.reduceat(points[2 : 2 + n_signals], pairs, axis=1)
            highest = np.fmax.reduceat(points[2 + n_signals :], pairs, axis=1)
            self._points, self._step = [np.vstack([points[:2, ::2], lowest, highest])], 2 * self._step

    def finished(self) -> Evidence:
        times_s, logged_speed, *extremes = np.hstack(self._points)
        ranges = np.reshape(extremes, (2, len(self.run.wheels), -1))
        wheels = {
            wheel.name: _wheel_evidence(wheel, ranges[:, row]) for row, wheel in enumerate(self.run.wheels)
        }
        return Evidence(times_s, logged_speed, self.run.tracked_speed(times_s), wheels)


def _wheel_evidence(wheel: WheelLog, signal_range: Floats) -> WheelEvidence:
    stretches, reading = _thinned(wheel.stretches), wheel.reading
    if reading is None:
        return WheelEvidence(None, None, None, None, stretches, signal_range)
    starts = np.arange(0, len(reading.span_times_s), -(-len(reading.span_times_s) // _MOST_SPANS))
    known = np.add.reduceat(np.isfinite(reading.spans), starts, axis=1, dtype=float)
    spans = np.add.reduceat(np.nan_to_num(reading.spans), starts, axis=1) / np.where(known > 0, known, np.nan)
    first = SPECTRUM_TURNS // 2
    orders = np.arange(first, len(reading.spectrum)) / SPECTRUM_TURNS
    spectrum = np.sqrt(reading.spectrum[first:])
    return WheelEvidence(
        orders, spectrum, reading.span_times_s[starts], level_db(spans), stretches, signal_range
    )


def _thinned(stretches: list[Stretch]) -> tuple[Stretch, ...]:
    """Keep the longest, and let each take over the shorter ones that follow it."""
    lengths = np.array([stretch.end_s - stretch.start_s for stretch in stretches])
    kept = [stretches[index] for index in sorted(np.argsort(-lengths)[:_MOST_STRETCHES])]
    edges = [stretches[0].start_s, *(stretch.start_s for stretch in kept[1:]), stretches[-1].end_s]
    return tuple(
        Stretch(edges[index], edges[index + 1], stretch.left_out_because)
        for index, stretch in enumerate(kept)
    )
