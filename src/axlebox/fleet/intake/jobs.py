"""The work on one file that needs no database, so that another process or machine can do it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from axlebox import diagnosis
from axlebox.diagnosis.results import Diagnosis
from axlebox.errors import InputError
from axlebox.fleet.parsing import EARLIEST
from axlebox.fleet.provenance import Provenance, hash_file
from axlebox.vehicle import Vehicle

if TYPE_CHECKING:
    from axlebox.io import Setup


@dataclass(frozen=True)
class Job:
    """With no `date`, the file's own clock is asked, and then `fallback_date`. `name` is the one to show."""

    path: Path
    vehicle_id: str
    vehicle: Vehicle
    setup: "Setup | None" = None
    date: dt.datetime | None = None
    odometer_km: float | None = None
    fallback_date: dt.datetime | None = None
    models: Sequence[str | Path] = ()
    name: str | None = None

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    def provenance(self, sha256: str, date: dt.datetime) -> Provenance:
        return Provenance(
            self.vehicle_id, sha256, date, self.odometer_km, self.vehicle, self.setup, self.models
        )


class Done(NamedTuple):
    """`size` is the file's, in bytes."""

    diagnosis: Diagnosis
    provenance: Provenance
    size: int


def checked_models(models: Sequence[str | Path]) -> tuple[str, ...]:
    """Refuse a wrong model before any work, and name files so that any worker finds them."""
    if models:
        from axlebox.diagnosis.models import load_models

        load_models(models)
    return tuple(str(Path(model).absolute() if Path(model).is_file() else model) for model in models)


def run_job(job: Job, *, keep_evidence: bool = False) -> Done:
    """Evidence is large, and only a report needs it."""
    before = job.path.stat()
    sha256 = hash_file(job.path)
    found = diagnosis.diagnose(job.path, vehicle=job.vehicle, setup=job.setup, models=job.models)
    # A clock that was never set counts from 1970 or 1904.
    clock = found.start if found.start and found.start.year >= EARLIEST.year else None
    date = job.date or clock or job.fallback_date
    if date is None:
        raise InputError(f"{job.path} does not say when it was recorded. Add --date, such as 2027-01-31.")
    after = job.path.stat()
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise InputError(f"{job.path} is still being written. Add it when it is complete.")
    shown = {"file": job.name or found.file, "evidence": found.evidence if keep_evidence else None}
    return Done(found.model_copy(update=shown), job.provenance(sha256, date), after.st_size)
