"""What watching a folder and watching a stream share: a diagnosis in, changes and history out."""

import datetime as dt
import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from axlebox.errors import AxleboxError
from axlebox.fleet.entries import parse_date, parse_name
from axlebox.fleet.importer import store_job
from axlebox.fleet.jobs import Done, Job, checked_models, with_diameter
from axlebox.fleet.live.journal import Journal
from axlebox.fleet.live.tracker import Tracker
from axlebox.fleet.results import Change
from axlebox.fleet.store import Fleet
from axlebox.vehicle import Vehicle, load_vehicle

if TYPE_CHECKING:
    from axlebox.io import Setup


@dataclass(frozen=True)
class Watcher:
    """Whose samples these are, how to read them, and where the findings go.

    Parameters
    ----------
    tell : callable
        Called with each `Change`.
    fleet : Fleet, optional
        Also store every diagnosis here.
    vehicle : preset, file or Vehicle, optional
        By default the fleet's description of this vehicle, or else "metro".
    """

    tell: Callable[[Change], None]
    vehicle_id: str | None = None
    fleet: Fleet | None = None
    vehicle: str | Path | Vehicle | None = None
    diameter_mm: float | None = None
    setup: "Setup | None" = None
    models: Sequence[str | Path] = ()

    def __post_init__(self) -> None:
        """A wrong option is refused at once, and not when the first samples arrive."""
        with_diameter(load_vehicle(self.vehicle or "metro"), self.diameter_mm)
        checked_models(self.models)
        if self.vehicle_id is not None:
            parse_name(self.vehicle_id)

    def open_journal(self, state: Path) -> closing[Journal]:
        """Each database and vehicle has its own, since what one has been given another has not."""
        purpose = repr((self.fleet and self.fleet.identity, self.vehicle_id))
        journal = Journal(state / hashlib.sha256(purpose.encode()).hexdigest()[:12], self.tell)
        with journal.step():
            journal.forget("failed/")
            if self.fleet and not self.fleet.worklist(limit=1).total:
                journal.forget("done/")
        return closing(journal)

    def job(self, path: Path, vehicle_id: str | None, date: dt.datetime | None, fallback: dt.datetime) -> Job:
        if self.fleet:
            vehicle = self.fleet.description(vehicle_id or "", self.vehicle)
        else:
            vehicle = load_vehicle(self.vehicle or "metro")
        vehicle = with_diameter(vehicle, self.diameter_mm)
        return Job(
            path, vehicle_id or "", vehicle, self.setup, date, fallback_date=fallback, models=self.models
        )

    def take(
        self, journal: Journal, job: Job, done: Done, *, patience_s: float, replaces: str | None = None
    ) -> list[Change]:
        """Store a diagnosis, which may safely be repeated, and move the wheels' states on."""
        if self.fleet:
            outcome = store_job(self.fleet, job, done, done.diagnosis.file, replaces)
            if isinstance(outcome, AxleboxError):
                raise outcome
        at = parse_date(done.date)
        return track(journal, job, patience_s, lambda t: t.take(done.diagnosis, done.sha256, at, replaces))


def track(
    journal: Journal, job: Job, patience_s: float, move: Callable[[Tracker], list[Change]]
) -> list[Change]:
    key = f"done/wheels/{job.vehicle_id}"
    tracker = Tracker(job.vehicle_id or None, patience_s, journal.get(key, {}))
    changes = move(tracker)
    journal.put(key, tracker.wheels)
    return changes
