"""Each watched wheel's state, by the work list's rules for combining runs."""

import datetime as dt
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel

from axlebox.diagnosis.results import State, Wheel, WheelsetMeasurement
from axlebox.diagnosis.verdict import Verdict
from axlebox.fleet.intake.jobs import Done
from axlebox.fleet.live.journal import Journal
from axlebox.fleet.parsing import EARLIEST, parse_date, readable_name
from axlebox.fleet.prognosis.combining import combine_runs, with_wheelset
from axlebox.fleet.prognosis.packed_run import PackedRun
from axlebox.fleet.prognosis.pooling import POOLED_RUNS
from axlebox.fleet.results import Change, Turning
from axlebox.places import axle_of
from axlebox.vehicle import Limits

_WHEELS = "done/wheels/"


def take_diagnosis(
    journal: Journal,
    done: Done,
    turnings: Sequence[Turning],
    *,
    patience_s: float = 0,
    replaces: str | None = None,
) -> list[Change]:
    """Move the wheels' states on, and return the changes. It supersedes the recording whose hash is `replaces`."""
    found, provenance, at = done.diagnosis, done.provenance, parse_date(done.provenance.date)
    place = {
        "vehicle_id": provenance.vehicle_id or None,
        "file": readable_name(found.file),
        "recorded_at": at,
    }
    differences = {axle.axle: axle for axle in found.wheelsets if axle.diameter_difference_mm is not None}
    changes = []
    with _watched_wheels(journal, provenance.vehicle_id) as watched:
        for wheel in found.wheels:
            known, axle = watched.setdefault(wheel.wheel, _WatchedWheel()), axle_of(wheel.wheel)
            turned_at = known.last_turning([one.turned_at for one in turnings if one.axle == axle], at)
            if at <= turned_at:
                continue  # The file came late, and shows a tread that is gone.
            known.forget_until(turned_at)
            known.add_run(_KeptRun.of(wheel, provenance.sha256, at), found.duration_s, replaces)
            if difference := differences.get(axle):
                known.add_difference(_KeptDifference(**dict(difference), at=at))
            verdict, severe = known.judge(wheel, found.limits, patience_s)
            if (known.state, verdict.state) == ("unassessed", "ok") and at < known.blind_at:
                continue  # A file that came late cannot clear a wheel that a newer one could not.
            changes += known.move_to(verdict, wheel=wheel.wheel, severe=severe, **place)
    return changes


def watched_names(journal: Journal, vehicle_id: str) -> list[str]:
    return list(journal.get(_WHEELS + vehicle_id, {}))


@contextmanager
def _watched_wheels(journal: Journal, vehicle_id: str) -> Iterator[dict[str, "_WatchedWheel"]]:
    key = _WHEELS + vehicle_id
    watched = {wheel: _WatchedWheel(**fields) for wheel, fields in journal.get(key, {}).items()}
    yield watched
    journal.put(key, watched)


class _KeptRun(BaseModel):
    """A `PackedRun` as JSON can hold it, with its recording's hash and its own state."""

    key: str
    at: dt.datetime
    state: State | None = None
    details: dict[str, Any]
    orders: str
    outline: str = ""

    @classmethod
    def of(cls, wheel: Wheel, key: str, at: dt.datetime) -> "_KeptRun":
        run = PackedRun.pack(wheel, at)
        packed = {
            "details": json.loads(run.details),
            "orders": run.orders.hex(),
            "outline": run.outline.hex(),
        }
        return cls(key=key, at=at, state=wheel.state, **packed)

    def packed(self) -> PackedRun:
        return PackedRun(
            json.dumps(self.details), bytes.fromhex(self.orders), bytes.fromhex(self.outline), self.at
        )


class _KeptDifference(WheelsetMeasurement):
    at: dt.datetime = EARLIEST


class _WatchedWheel(BaseModel):
    """What a watch knows of one wheel. It does not grow with time.

    `state` is the one last told, `blind_s` the signal since the wheel was last assessed, and `blind_at` the date
    of the newest run that was not. `runs` and `axle` hold its latest assessed runs and diameter differences.
    """

    state: State | None = None
    blind_s: float = 0.0
    blind_at: dt.datetime = EARLIEST
    runs: list[_KeptRun] = []
    axle: list[_KeptDifference] = []

    def last_turning(self, turnings: Sequence[dt.datetime], at: dt.datetime) -> dt.datetime:
        """The latest that a run has followed, counting one at `at`. One that lies ahead must silence no fault."""
        newest = max([at, *(run.at for run in self.runs)])
        return max((turned_at for turned_at in turnings if turned_at < newest), default=dt.datetime.min)

    def forget_until(self, turned_at: dt.datetime) -> None:
        self.runs = [run for run in self.runs if run.at > turned_at]
        self.axle = [difference for difference in self.axle if difference.at > turned_at]

    def add_run(self, run: _KeptRun, duration_s: float, replaces: str | None) -> None:
        """It supersedes the run whose key is `replaces`."""
        runs = [kept for kept in self.runs if kept.key != replaces]
        if run.state == "unassessed":
            self.blind_s, self.blind_at = self.blind_s + duration_s, max(self.blind_at, run.at)
        else:
            self.blind_s, runs = 0.0, [*runs, run]
        self.runs = sorted(runs, key=lambda kept: kept.at)[-POOLED_RUNS:]

    def add_difference(self, difference: _KeptDifference) -> None:
        self.axle = [*self.axle, difference][-POOLED_RUNS:]

    def judge(self, newest: Wheel, limits: Limits, patience_s: float) -> tuple[Verdict, bool]:
        """The verdict, and whether it is severe. After `patience_s` unassessed, only a fault stays."""
        verdict, severe = Verdict(newest.state, newest.reasons), False
        # Runs that are all `ok` cannot combine into anything else, and on most wheels they are.
        if self.runs and {newest.state, *(run.state for run in self.runs)} != {"ok"}:
            combined = combine_runs([run.packed() for run in self.runs], limits)
            if combined.verdict.state != "ok" or self.blind_s <= patience_s:
                verdict, severe = combined.verdict, combined.severe
        return with_wheelset(verdict, self.axle, limits), severe

    def move_to(self, verdict: Verdict, **facts: Any) -> list[Change]:
        """The change to tell, if the state is a new one."""
        previous, self.state = self.state, verdict.state
        return [] if previous == self.state else [Change(previous=previous, **verdict._asdict(), **facts)]
