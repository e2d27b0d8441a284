"""One wheel's readings, and the use made of its signal, gathered block by block."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, takewhile

import numpy as np

from axlebox.diagnosis.checks import STANDSTILL
from axlebox.diagnosis.evidence import Stretch
from axlebox.diagnosis.lock import TOO_SHORT
from axlebox.diagnosis.results import PATIENCE_S
from axlebox.diagnosis.roundness.combining import combine
from axlebox.diagnosis.roundness.reading import Reading
from axlebox.recording import Channel, Recording

_SMOOTHEST_RAIL_UM = 8.0  # A third of the smoothest track seen, measured or simulated.
_TOO_QUIET = (
    "The sensor reads less than any track would shake it. Check its unit, its sensitivity and its mounting."
)


@dataclass
class WheelLog:
    """`doubts` keep the wheel from being cleared; `left_out` counts the cells lost to each cause."""

    channel: Channel
    confirmed: list[Reading] = field(default_factory=list)
    unconfirmed: list[Reading] = field(default_factory=list)
    unconfirmed_because: str = ""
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

    @cached_property
    def reading(self) -> Reading | None:
        """All readings as one, once every block is in."""
        return combine(self.readings) if self.readings else None

    @property
    def only_stood_still(self) -> bool:
        return (
            not self.doubts and STANDSTILL in self.left_out and set(self.left_out) <= {STANDSTILL, TOO_SHORT}
        )

    def obstacles(self) -> tuple[str, ...]:
        if self.readings:
            if np.median([reading.rail_um for reading in self.readings]) < _SMOOTHEST_RAIL_UM:
                return (*self.doubts, _TOO_QUIET)
            return (*self.doubts, *([] if self.confirmed else [self.unconfirmed_because]), *self._lost_end())
        causes = [cause for cause, _ in self.left_out.most_common() if cause != STANDSTILL]
        if self.left_out[STANDSTILL] > self.left_out.total() / 2:
            causes.insert(0, STANDSTILL)
        return (*self.doubts, *causes[:2])

    def _lost_end(self) -> list[str]:
        """A wheel that was sound early in a run is not cleared if the run went on unseen."""
        lost_s: dict[str, float] = defaultdict(float)
        for stretch in takewhile(lambda stretch: stretch.left_out_because, reversed(self.stretches)):
            if (cause := str(stretch.left_out_because)) not in (STANDSTILL, TOO_SHORT):
                lost_s[cause] += stretch.end_s - stretch.start_s
        if (total_s := sum(lost_s.values())) <= PATIENCE_S:
            return []
        return [
            f"The last {total_s:.0f} s of running could not be used. {max(lost_s, key=lost_s.__getitem__)}"
        ]

    def note_use(self, causes: np.ndarray, block: Recording, cell: int) -> None:
        first = 0
        for cause, cells in groupby(causes):
            stop = first + len(list(cells))
            start_s, end_s = (
                block.offset_s + min(at * cell, block.n_times) / block.rate_hz for at in (first, stop)
            )
            if cause:
                self.left_out[cause] += stop - first
            if self.stretches and self.stretches[-1].left_out_because == (cause or None):
                start_s = self.stretches.pop().start_s
            self.stretches.append(Stretch(start_s, end_s, cause or None))
            first = stop
