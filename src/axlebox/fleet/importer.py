"""Many files into the fleet. Workers diagnose; only this process writes."""

import datetime as dt
import functools
import logging
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from axlebox import io
from axlebox.errors import AxleboxError, InputError
from axlebox.fleet.batch import attempt, find_recordings, run_batch
from axlebox.fleet.entries import When, parse_date, parse_name, parse_odometer
from axlebox.fleet.jobs import Done, Job, checked_models, hash_file, run_job, with_diameter
from axlebox.fleet.results import Added
from axlebox.fleet.store import Fleet
from axlebox.progress import Progress, silent
from axlebox.vehicle import Vehicle

if TYPE_CHECKING:
    from axlebox.io import Setup

_HEADINGS = {
    "file": ("file", "filename", "path", "recording"),
    "vehicle_id": ("vehicleid", "vehicle", "vehiclenumber", "vehicleno", "car"),
    "date": ("date", "recordedat", "recorded", "datetime"),
    "time": ("time",),
    "odometer_km": ("odometerkm", "odometer", "km"),
}
_BLANKS = ("-", "n/a", "nan")
_HASHING_THREADS = 4

logger = logging.getLogger("axlebox")


@dataclass(frozen=True)
class FileEntry:
    """A recording and what is known of it. With no `date`, the file's own clock is asked."""

    path: Path
    vehicle_id: str
    date: dt.datetime | None = None
    odometer_km: float | None = None


def list_files(
    paths: Sequence[str | Path],
    *,
    vehicle_id: str,
    date: When | None = None,
    odometer_km: float | str | None = None,
    setup: "Setup | None" = None,
) -> list[FileEntry]:
    """One entry for each of these files, and for each recording in these folders, less speed files."""
    facts = parse_name(vehicle_id), None if date is None else parse_date(date), parse_odometer(odometer_km)
    return [FileEntry(path, *facts) for path in find_recordings(paths, setup)]


def read_file_table(
    table: str | Path,
    *,
    vehicle_id: str | None = None,
    date: When | None = None,
    odometer_km: float | str | None = None,
) -> list[FileEntry]:
    """Entries from a table with the columns ``file``, ``vehicle_id``, ``date`` and ``odometer_km``.

    Files lie relative to the table. The keywords fill in for missing columns and empty cells.
    """
    frame = io.read_table(table)
    plain = {re.sub(r"[\W_]", "", heading.lower()): heading for heading in frame.columns}
    columns = {
        name: next(plain[form] for form in forms if form in plain)
        for name, forms in _HEADINGS.items()
        if plain.keys() & forms
    }
    if "file" not in columns:
        raise InputError(f"{table} has no column `file`. Its columns are {', '.join(frame.columns)}.")
    if "odometer_km" not in columns and (
        near := [h for form, h in plain.items() if re.search("odo|mile", form)]
    ):
        raise InputError(f"{table}: give `{near[0]}` in kilometres, and head it odometer_km.")
    entries = []
    for row in frame.iter_rows(named=True):
        cells = {name: row[heading] for name, heading in columns.items()}
        cells = {name: text for name, text in cells.items() if text and text.lower() not in _BLANKS}
        if not cells:
            continue
        if "date" in cells and "time" in cells:
            cells["date"] = f"{cells['date'].removesuffix(' 00:00:00')} {cells['time']}"
        try:
            if "file" not in cells or not (name := cells.get("vehicle_id", vehicle_id)):
                raise InputError("Each row needs a file, and a vehicle_id unless --vehicle-id gives one.")
            entries += list_files(
                [Path(table).parent / cells["file"].replace("\\", "/")],
                vehicle_id=name,
                date=cells.get("date", date),
                odometer_km=cells.get("odometer_km", odometer_km),
            )
        except InputError as error:
            raise InputError(f"{table}, in the row with {next(iter(cells.values()))}: {error}") from error
    if not entries:
        raise InputError(f"{table} lists no files. Put one in each row under the headings.")
    return entries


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
    So an import that was interrupted can simply be repeated. `jobs` and `scheduler` are `run_batch`'s.
    """
    describe = functools.cache(
        lambda vehicle_id: with_diameter(fleet.description(vehicle_id, vehicle), diameter_mm)
    )
    models = checked_models(models)
    new: list[tuple[FileEntry, Job]] = []
    for entry, sha256 in zip(entries, _hashes(entries), strict=True):
        # A cluster's workers have a working folder of their own.
        path = entry.path.absolute() if scheduler else entry.path
        job = Job(
            path,
            entry.vehicle_id,
            describe(entry.vehicle_id),
            setup,
            entry.date,
            entry.odometer_km,
            models=models,
        )
        if isinstance(sha256, AxleboxError):
            yield entry, sha256
        elif not replace and (known := _look_up(fleet, job, sha256)):
            yield entry, known
        else:
            new.append((entry, job))
    batch = run_batch(run_job, [job for _, job in new], jobs=jobs, scheduler=scheduler, progress=progress)
    for (job, done), (entry, _) in zip(batch, new, strict=True):
        if isinstance(done, AxleboxError):
            yield entry, done
        else:
            yield entry, store_job(fleet, job, done, str(entry.path), done.sha256 if replace else None)


def store_job(fleet: Fleet, job: Job, done: Done, name: str, replaces: str | None) -> Added | AxleboxError:
    """Only a failure of the database itself is raised."""
    try:
        return fleet.store(
            done.diagnosis.model_copy(update={"file": name}),
            vehicle_id=job.vehicle_id,
            date=done.date,
            sha256=done.sha256,
            odometer_km=job.odometer_km,
            vehicle=job.vehicle,
            setup=job.setup,
            models=job.models,
            replaces=replaces,
        )
    except InputError as error:
        return InputError(f"{name}: {error}")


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
