"""Many files into the fleet. Workers diagnose; only this process writes."""

import functools
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from axlebox.errors import AxleboxError, InputError
from axlebox.fleet.history import Fleet
from axlebox.fleet.intake.batch import attempt, run_batch
from axlebox.fleet.intake.files import FileEntry
from axlebox.fleet.intake.jobs import Done, Job, checked_models, run_job
from axlebox.fleet.provenance import hash_file
from axlebox.fleet.results import Added
from axlebox.progress import Progress, silent
from axlebox.vehicle import Vehicle

if TYPE_CHECKING:
    from axlebox.io import Setup

_HASHING_THREADS = 4

logger = logging.getLogger("axlebox")


def add_files(
    fleet: Fleet,
    entries: Sequence[FileEntry],
    *,
    vehicle: str | Path | Vehicle | None = None,
    diameter_mm: float | None = None,
    setup: "Setup | None" = None,
    models: Sequence[str | Path] = (),
    replace: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Iterator[tuple[FileEntry, Added | AxleboxError]]:
    """Diagnose and store each entry, and yield it with what became of it. A bad file costs only itself.

    Each recording is stored in a transaction of its own, and those already stored are not diagnosed again.
    So an import that was interrupted can simply be repeated.

    Parameters
    ----------
    entries
        From `list_files` or `read_file_table`.
    vehicle, setup, models, replace
        As for `Fleet.add`.
    diameter_mm : float, optional
        The nominal wheel diameter, if not the vehicle's.
    jobs, scheduler
        As for `run_batch`.

    Examples
    --------
    >>> from axlebox.fleet import list_files
    >>> with Fleet(getfixture("tmp_path") / "depot.db") as fleet:
    ...     [(entry, outcome)] = add_files(fleet, list_files(["gone.csv"], vehicle_id="M-101"))
    >>> isinstance(outcome, AxleboxError)
    True
    """
    describe = functools.cache(
        lambda vehicle_id: fleet.description(vehicle_id, vehicle).with_diameter(diameter_mm)
    )
    models = checked_models(models)
    new: list[tuple[FileEntry, Job]] = []
    for entry, sha256 in zip(entries, _hashes(entries), strict=True):
        # A cluster's workers have a working folder of their own.
        path = entry.path.absolute() if scheduler else entry.path
        vehicle_id, date, odometer_km = entry.vehicle_id, entry.date, entry.odometer_km
        job = Job(
            path,
            vehicle_id,
            describe(vehicle_id),
            setup,
            date,
            odometer_km,
            models=models,
            name=str(entry.path),
        )
        if isinstance(sha256, AxleboxError):
            yield entry, sha256
        elif not replace and (known := _look_up(fleet, job, sha256)):
            yield entry, known
        else:
            new.append((entry, job))
    batch = run_batch(run_job, [job for _, job in new], jobs=jobs, scheduler=scheduler, progress=progress)
    for (_, done), (entry, _) in zip(batch, new, strict=True):
        yield entry, done if isinstance(done, AxleboxError) else _store(fleet, done, replace)


def _store(fleet: Fleet, done: Done, replace: bool) -> Added | AxleboxError:
    """Only a failure of the database itself is raised."""
    try:
        return fleet.store_from(
            done.provenance, done.diagnosis, replaces=done.provenance.sha256 if replace else None
        )
    except InputError as error:
        return InputError(f"{done.diagnosis.file}: {error}")


def _hashes(entries: Sequence[FileEntry]) -> Iterator[str | AxleboxError]:
    pool = ThreadPoolExecutor(_HASHING_THREADS)
    try:
        yield from pool.map(lambda entry: attempt(hash_file, entry.path), entries)
    finally:
        pool.shutdown(cancel_futures=True)


def _look_up(fleet: Fleet, job: Job, sha256: str) -> Added | AxleboxError | None:
    try:
        known = fleet.find(sha256, vehicle_id=job.vehicle_id, setup=job.setup)
    except InputError as error:
        return InputError(f"{job}: {error}")
    if known and (
        job.date not in (None, known.recorded_at) or job.odometer_km not in (None, known.odometer_km)
    ):
        logger.warning("%s is stored already, with another date or odometer. --replace corrects them.", job)
    return Added(recording=known, is_new=False) if known else None
