"""Watching lines of samples, such as a logger's output on standard input.

The lines are cut into small files that each repeat the header. So they are read and diagnosed exactly as
any recording is, and those that have arrived but are not yet diagnosed survive a restart.
"""

import datetime as dt
import hashlib
import itertools
import logging
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from axlebox import io
from axlebox.diagnosis.checks import vertical_channels
from axlebox.diagnosis.results import Diagnosis, WheelMeasurement
from axlebox.diagnosis.verdict import judge_wheel
from axlebox.errors import AxleboxError, InputError
from axlebox.fleet.intake.batch import attempt
from axlebox.fleet.intake.jobs import Done, Job, run_job
from axlebox.fleet.live.journal import Journal
from axlebox.fleet.live.states import watched_names
from axlebox.fleet.live.watcher import Watcher
from axlebox.fleet.live.window_files import WindowFiles
from axlebox.fleet.parsing import When, parse_date
from axlebox.fleet.provenance import hash_file, hash_text
from axlebox.fleet.results import Change
from axlebox.recording import Origin

WINDOW_S = 15.0
"""Two windows fit into 30 s, so that a fault fills one within 30 s of its start."""
REASSESS_S = 300.0
"""Signal after which the work list catches up with wheels whose state has not changed."""

_NAME = "standard input"
_PROBE_LINES = 1000
_SHORTEST_TAIL_S = 2.0
_LONGEST_LINE = 256 << 10
_LONGEST_PROBE = 64 << 20
_SAMPLES = re.compile(rb'[\s",;]*([-+.]*\d|nan\b|inf\b)', re.IGNORECASE)
_WORD = re.compile(rb"[a-df-z]{2}", re.IGNORECASE)
"""Letters that no number holds."""

logger = logging.getLogger("axlebox")


class _Position(BaseModel):
    """`done_bytes` counts the stream's lines of samples that are diagnosed, and `window` names the next."""

    header: str
    fingerprint: str | None
    rate_hz: float
    start: dt.datetime | None
    has_clock: bool
    origin: Origin = "measured"
    window: int = 0
    done_bytes: int = 0
    done_s: float = 0.0


def watch_stream(
    stream: BufferedIOBase,
    watcher: Watcher,
    *,
    state: str | Path | None = None,
    window_s: float = WINDOW_S,
    date: When | None = None,
) -> int:
    """Diagnose a text table window by window until it ends, and return how many windows were unreadable.

    Parameters
    ----------
    state : folder, optional
        Where to keep progress. After a restart, a stream that is sent again from its start is skipped as
        far as it was done. Any other follows on, and may leave the header out.
    window_s : float
        The signal in each diagnosis.
    date : optional
        The time of the first sample. By default the stream's own clock, or else this computer's.

    Examples
    --------
    >>> import sys
    >>> watch_stream(sys.stdin.buffer, Watcher(print))  # doctest: +SKIP
    """
    start = None if date is None else parse_date(date)
    with ExitStack() as stack:
        folder = Path(state or stack.enter_context(tempfile.TemporaryDirectory()))
        follower = _Follower(watcher, stack.enter_context(watcher.open_journal(folder)), window_s)
        blocks = _whole_lines(stream)
        head, skip = follower.begin(_read_head(blocks), start)
        for block in itertools.chain([head], blocks):
            follower.append(block[skip:])
            skip = max(skip - len(block), 0)
        follower.finish()
        return follower.failures


def _whole_lines(stream: BufferedIOBase) -> Iterator[bytes]:
    """A last line with no end may be half a number, and is dropped."""
    rest = b""
    while block := stream.read1(1 << 20):
        lines, end, rest = (rest + block).rpartition(b"\n")
        if len(rest) > _LONGEST_LINE:
            raise InputError(f"A line of {_NAME} is too long for samples. Send a text table, such as CSV.")
        yield lines + end


def _read_head(blocks: Iterator[bytes]) -> list[bytes]:
    head = bytearray()
    for block in blocks:
        head += block
        if len(head) > _LONGEST_PROBE or head.count(b"\n") >= _PROBE_LINES:
            break
    return bytes(head).splitlines(keepends=True)


def _split_header(lines: list[bytes]) -> tuple[bytes, bytes]:
    """The header ends with the last of the early lines that is no row of samples."""
    early = enumerate(lines[: _PROBE_LINES // 4], 1)
    end = max((number for number, line in early if line.strip() and not _SAMPLES.match(line)), default=0)
    return b"".join(lines[:end]), b"".join(lines[end:])


class _Follower:
    """Diagnoses each window as it fills, and keeps its place in the journal."""

    position: _Position
    files: WindowFiles

    def __init__(self, watcher: Watcher, journal: Journal, window_s: float) -> None:
        self.watcher, self.journal, self.window_s = watcher, journal, window_s
        self.failures = 0
        self._reassessed_s = -np.inf

    def begin(self, lines: list[bytes], start: dt.datetime | None) -> tuple[bytes, int]:
        """Settle what is left of the last stream. Return the first samples, and how many bytes to skip."""
        header, samples = _split_header(lines)
        fingerprint = hashlib.sha256(b"".join(lines[:_PROBE_LINES])).hexdigest()
        if saved := self.journal.get("done/stream"):
            self._move_to(_Position(**saved))
            if self.position.fingerprint == fingerprint:
                logger.info("Resuming after the %.0f s of this stream that are done.", self.position.done_s)
                self.files.clear()
                return samples, self.position.done_bytes
            self.finish()
            if self.position.header and not _WORD.search(header):
                # It joins in the middle, and so most likely in the middle of a line.
                header, samples = self.files.header, b"".join(lines[1:])
        if not samples:
            raise InputError(f"No samples came on {_NAME}. Pipe a table in, or name a folder to watch.")
        self._move_to(self._probe(header, samples, fingerprint, start))
        self.files.clear()
        with self.journal.step():
            self.journal.put("done/stream", self.position)
        return samples, 0

    def append(self, block: bytes) -> None:
        """All of a block is on disk before any of it is diagnosed."""
        self.files.append(block)
        while self.position.window < self.files.filling:
            self._diagnose()

    def finish(self) -> None:
        while self.files.path(self.position.window).exists():
            self._diagnose()
        self._reassess()

    def _move_to(self, position: _Position) -> None:
        self.position, self._reassessed_s = position, -np.inf
        lines = round(self.window_s * position.rate_hz)
        self.files = WindowFiles(self.journal.folder, bytes.fromhex(position.header), lines, position.window)

    def _probe(self, header: bytes, samples: bytes, fingerprint: str, start: dt.datetime | None) -> _Position:
        path = self.journal.folder / "window-probe.csv"
        path.write_bytes(header + samples)
        try:
            probe = io.read(path, self.watcher.setup)
        except InputError as error:
            raise InputError(str(error).replace(str(path), _NAME)) from error
        vertical_channels(replace(probe, source=_NAME))  # Refuses a stream that could show no wheel.
        # Two streams from a silent logger begin alike, and must not pass for one.
        is_telling = np.any(np.fmax.reduce(probe.samples, axis=1) > np.fmin.reduce(probe.samples, axis=1))
        return _Position(
            header=header.hex(),
            fingerprint=fingerprint if is_telling else None,
            rate_hz=probe.rate_hz,
            start=start or (probe.start and parse_date(probe.start)),
            origin=probe.origin,
            has_clock=start is None and probe.start is not None,
        )

    def _diagnose(self) -> None:
        position = self.position
        lines, size = self.files.measure(position.window)
        duration_s = lines / position.rate_hz
        job = self._job(duration_s)
        with self.journal.step():
            is_scrap = duration_s < _SHORTEST_TAIL_S and position.window > 0
            changes = [] if is_scrap else self._changes(job, duration_s)
            position.window += 1
            position.done_bytes += size
            position.done_s += duration_s
            if position.done_s >= self._reassessed_s + REASSESS_S:
                self._reassess()
            elif changes:
                self._reassess([change.wheel for change in changes])
            offset = {"offset_s": round(position.done_s, 3)}
            self.journal.announce([change.model_copy(update=offset) for change in changes])
            self.journal.put("done/stream", position)
        job.path.unlink()

    def _job(self, duration_s: float) -> Job:
        position = self.position
        at = position.start + dt.timedelta(seconds=position.done_s) if position.start else dt.datetime.now()
        date = None if position.has_clock else at
        job = self.watcher.job(self.files.path(position.window), self.watcher.vehicle_id, date, at)
        return replace(job, name=f"{_NAME}, {position.done_s:.0f}-{position.done_s + duration_s:.0f} s")

    def _changes(self, job: Job, duration_s: float) -> list[Change]:
        try:
            if isinstance(done := attempt(run_job, job), AxleboxError):
                raise InputError(str(done))
            return self._take(job, done)
        except InputError as error:
            reason = str(error).replace(str(job.path), str(job.name))
        logger.warning("%s", reason)
        self.failures += 1
        blind = self._unreadable(job, duration_s, reason)
        return self._take(job, blind) if blind.diagnosis.wheels else []

    def _take(self, job: Job, done: Done) -> list[Change]:
        # A header's start time is the same in every window; time stamps know of the logger's pauses.
        date = max(parse_date(done.provenance.date), job.fallback_date or dt.datetime.min)
        provenance = done.provenance._replace(date=date)
        if all(wheel.state == "unassessed" for wheel in done.diagnosis.wheels):
            # A dead logger sends the same bytes again and again. They are no copies: each window counts.
            provenance = provenance._replace(sha256=hash_text(f"{provenance.sha256} {date}"))
        return self.watcher.take(self.journal, done._replace(provenance=provenance), is_stream=True)

    def _unreadable(self, job: Job, duration_s: float, reason: str) -> Done:
        """A window that cannot be read counts against an all-clear like any other that cannot be assessed."""
        names, limits = watched_names(self.journal, job.vehicle_id), job.vehicle.limits
        found = Diagnosis(
            file=str(job.name),
            rate_hz=self.position.rate_hz,
            duration_s=duration_s,
            origin=self.position.origin,
            vehicle=job.vehicle.name,
            wheels=tuple(
                judge_wheel(WheelMeasurement(wheel=name, obstacles=(reason,)), limits) for name in names
            ),
            wheelsets=(),
            limits=limits,
        )
        return Done(
            found, job.provenance(hash_file(job.path), job.fallback_date or dt.datetime.now()), size=0
        )

    def _reassess(self, wheels: list[str] | None = None) -> None:
        """Fitting every wheel's trend anew for each window would cost as much as diagnosing it."""
        if wheels is None:
            self._reassessed_s = self.position.done_s
        if self.watcher.fleet:
            self.watcher.fleet.reassess(self.watcher.vehicle_id or "", wheels)
