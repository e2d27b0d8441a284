"""Watching a folder that loggers or people drop recordings into."""

import datetime as dt
import hashlib
import heapq
import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from axlebox.errors import AxleboxError, InputError
from axlebox.fleet.intake.batch import run_batch
from axlebox.fleet.intake.files import is_speed_file, recordings_below
from axlebox.fleet.intake.jobs import Done, Job, run_job
from axlebox.fleet.live.journal import Journal
from axlebox.fleet.live.watcher import Watcher
from axlebox.fleet.parsing import parse_name

if TYPE_CHECKING:
    from axlebox.io import Setup

SETTLE_S = 3.0
STATE_FOLDER = ".axlebox-watch"

_MID_LINE_FACTOR = 5
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc", ".log", ".lvm")
_FILES_AT_ONCE = 256
_PAUSE_S = 0.5
_LONGEST_WAIT_S = 600
"""For a speed file that has not come, or for a writer to let go of its file."""

logger = logging.getLogger("axlebox")


class _File(NamedTuple):
    modified_ns: int
    name: str
    size: int

    @property
    def stamp(self) -> list[int]:
        return [self.size, self.modified_ns]


def watch_folder(
    folder: str | Path,
    watcher: Watcher,
    *,
    state: str | Path | None = None,
    settle_s: float = SETTLE_S,
    once: bool = False,
    jobs: int | None = None,
    pause: Callable[[float], None] = time.sleep,
) -> int:
    """Diagnose each recording in and below `folder`, oldest first, once it has stopped changing.

    A file that grows after that is diagnosed again, and takes the place of its first part. Without the
    watcher's `vehicle_id`, each subfolder is a vehicle. A file with no clock is dated by its last change.

    Parameters
    ----------
    state : folder, optional
        Where progress is kept, if not in a hidden folder inside `folder`.
    settle_s : float
        How long a file must rest. A text file that ends in the middle of a line gets five times as long,
        and one that its writer keeps locked ten minutes.
    once : bool
        Return when all that is there is done, with the number of files that failed.
    jobs : int, optional
        As for `run_batch`.
    pause : callable
        Waits so many seconds between two looks at the folder.

    Examples
    --------
    >>> watch_folder(getfixture("tmp_path"), Watcher(print), once=True)
    0
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. To follow one file, give it on standard input.")
    failures = 0
    with watcher.open_journal(Path(state or folder / STATE_FOLDER)) as journal:
        while True:
            began = time.monotonic()
            waiting = heapq.nsmallest(_FILES_AT_ONCE, _new_files(folder, journal, watcher.setup, settle_s))
            scan_s = time.monotonic() - began
            if ready := [file for is_moving, file in waiting if not is_moving]:
                failures += _diagnose(folder, ready, watcher, journal, jobs)
            elif once and not waiting:
                return failures
            else:
                # A folder of very many files is not worth a whole core.
                pause(max(_PAUSE_S, 10 * scan_s))


def _new_files(
    folder: Path, journal: Journal, setup: "Setup | None", settle_s: float
) -> Iterator[tuple[bool, _File]]:
    """Each file that has not been dealt with as it now is, and whether it has to wait."""
    for path in recordings_below(folder):
        try:
            status = path.stat()
            file = _File(status.st_mtime_ns, path.relative_to(folder).as_posix(), status.st_size)
            dealt_with = (
                journal.get(f"done/file/{file.name}", {}).get("stamp"),
                journal.get(f"failed/{file.name}"),
            )
            if not file.size or file.stamp in dealt_with or is_speed_file(path, setup):
                continue
            waits = _is_moving(path, settle_s) or _lacks_speed(path, setup, settle_s)
        # On Windows, a file that is being deleted refuses access.
        except (FileNotFoundError, PermissionError):
            continue
        yield waits, file


def _lacks_speed(path: Path, setup: "Setup | None", settle_s: float) -> bool:
    if not (speed := setup and setup.speed_path(path)):
        return False
    return _is_moving(speed, settle_s) if speed.exists() else _changed_within(path, _LONGEST_WAIT_S)


def _is_moving(path: Path, settle_s: float) -> bool:
    try:
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - 2, 0))
            ends_mid_line = path.suffix.lower() in _TEXT_SUFFIXES and not {*b"\r\n"} & {*file.read(2)}
    # On Windows, a writer may keep readers out.
    except PermissionError:
        return _changed_within(path, _LONGEST_WAIT_S)
    return _changed_within(path, settle_s * (_MID_LINE_FACTOR if ends_mid_line else 1))


def _changed_within(path: Path, seconds: float) -> bool:
    status = path.stat()
    # A copy may keep the original's time of change, but not its status time.
    return any(abs(time.time() - at) < seconds for at in (status.st_mtime, status.st_ctime))


def _diagnose(folder: Path, files: list[_File], watcher: Watcher, journal: Journal, jobs: int | None) -> int:
    failures = 0

    def fail(file: _File, error: AxleboxError) -> None:
        nonlocal failures
        failures += 1
        logger.warning("%s It is left until it changes, or the watch restarts.", error)
        with journal.step():
            journal.put(f"failed/{file.name}", file.stamp)

    planned: dict[Path, tuple[_File, Job]] = {}
    for file in files:
        path, modified = folder / file.name, dt.datetime.fromtimestamp(max(file.modified_ns, 0) / 1e9)
        try:
            planned[path] = file, watcher.job(path, _vehicle_id(file, watcher), None, modified)
        except InputError as error:
            fail(file, InputError(f"{path}: {error}"))
    for job, done in run_batch(run_job, [job for _, job in planned.values()], jobs=jobs):
        file, _ = planned[job.path]
        if isinstance(done, AxleboxError):
            fail(file, done)
            continue
        try:
            with journal.step():
                _take(file, job, done, watcher, journal)
        except InputError as error:
            fail(file, error)
    return failures


def _vehicle_id(file: _File, watcher: Watcher) -> str | None:
    subfolder, is_inside, _ = file.name.partition("/")
    if watcher.vehicle_id or is_inside:
        return parse_name(watcher.vehicle_id or subfolder)
    if watcher.fleet:
        raise InputError("Its vehicle is unknown. Add --vehicle-id, or give each vehicle a subfolder.")
    return None


def _take(file: _File, job: Job, done: Done, watcher: Watcher, journal: Journal) -> None:
    earlier = journal.get(f"done/file/{file.name}")
    if not journal.get(content := f"done/content/{job.vehicle_id}/{done.provenance.sha256}"):
        has_grown = earlier and _hash_start(job.path, earlier["size"]) == earlier["sha256"]
        replaces = earlier["sha256"] if has_grown else None
        journal.announce(watcher.take(journal, done, replaces=replaces))
        journal.put(content, True)
    journal.put(
        f"done/file/{file.name}", {"stamp": file.stamp, "size": done.size, "sha256": done.provenance.sha256}
    )


def _hash_start(path: Path, size: int) -> str | None:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while block := file.read(min(size, 1 << 20)):
                digest.update(block)
                size -= len(block)
    except FileNotFoundError:
        return None
    return digest.hexdigest()
