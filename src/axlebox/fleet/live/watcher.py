"""What watching a folder and watching a stream share: whose the samples are, and where findings go."""

import datetime as dt
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from axlebox.diagnosis.results import PATIENCE_S
from axlebox.errors import InputError
from axlebox.fleet.history import Fleet
from axlebox.fleet.intake.jobs import Done, Job, checked_models
from axlebox.fleet.live.journal import Journal
from axlebox.fleet.live.states import take_diagnosis
from axlebox.fleet.parsing import parse_name
from axlebox.fleet.provenance import hash_text
from axlebox.fleet.results import Change, Turning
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
    diameter_mm, setup, models
        As for `add_files`.

    Examples
    --------
    >>> watcher = Watcher(lambda change: print(change.wheel, change.state), vehicle="freight-wagon")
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
        load_vehicle(self.vehicle or "metro").with_diameter(self.diameter_mm)
        checked_models(self.models)
        if self.vehicle_id is not None:
            parse_name(self.vehicle_id)

    def open_journal(self, state: Path) -> closing[Journal]:
        """Each database and vehicle has its own, since what one has been given another has not."""
        purpose = repr((self.fleet and self.fleet.identity, self.vehicle_id))
        journal = Journal(state / hash_text(purpose)[:12], self.tell)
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
        vehicle = vehicle.with_diameter(self.diameter_mm)
        return Job(
            path, vehicle_id or "", vehicle, self.setup, date, fallback_date=fallback, models=self.models
        )

    def take(
        self, journal: Journal, done: Done, *, replaces: str | None = None, is_stream: bool = False
    ) -> list[Change]:
        """Store a diagnosis in the fleet, if there is one, and return the changes of state that it brings.

        Storing may safely be repeated. A stream bears with a short silence, and has the work list reassessed itself.
        """
        turnings: Sequence[Turning] = ()
        if self.fleet:
            try:
                self.fleet.store_from(
                    done.provenance, done.diagnosis, replaces=replaces, reassess=not is_stream
                )
            except InputError as error:
                raise InputError(f"{done.diagnosis.file}: {error}") from error
            turnings = self.fleet.turnings(done.provenance.vehicle_id)
        patience_s = PATIENCE_S if is_stream else 0
        return take_diagnosis(journal, done, turnings, patience_s=patience_s, replaces=replaces)
