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
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from axlebox import io
from axlebox.errors import AxleboxError, InputError
from axlebox.fleet.batch import attempt
from axlebox.fleet.entries import When, parse_date
from axlebox.fleet.jobs import Job, run_job
from axlebox.fleet.live.journal import Journal
from axlebox.fleet.live.watcher import Watcher, track
from axlebox.fleet.results import Change

WINDOW_S = 15.0
"""Two windows fit into 30 s, so that a fault fills one within 30 s of its start."""
PATIENCE_S = 55.0
"""Longer than a stop at a station."""

_NAME = "standard input"
_PROBE_LINES = 1000
_SHORTEST_TAIL_S = 2.0
_LONGEST_LINE = 256 << 10
_LONGEST_PROBE = 64 << 20
_SAMPLES = re.compile(rb'[\s",;]*([-+.]*\d|nan\b|inf\b)', re.IGNORECASE)

logger = logging.getLogger("axlebox")


class _Position(BaseModel):
    """`done_bytes` counts the stream's lines of samples that are diagnosed, and `window` names the next."""

    header: str
    fingerprint: str | None
    rate_hz: float
    start: dt.datetime | None
    has_clock: bool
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
    date : optional
        The time of the first sample. By default the stream's own clock, or else this computer's.
    """
    start = None if date is None else parse_date(date)
    with ExitStack() as stack:
        folder = Path(state or stack.enter_context(tempfile.TemporaryDirectory()))
        windows = _Windows(watcher, stack.enter_context(watcher.open_journal(folder)), window_s)
        blocks = _whole_lines(stream)
        head, skip = windows.begin(_read_head(blocks), start)
        for block in itertools.chain([head], blocks):
            windows.append(block[skip:])
            skip = max(skip - len(block), 0)
        windows.finish()
        return windows.failures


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


class _Windows:
    """The files that the stream is cut into."""

    position: _Position

    def __init__(self, watcher: Watcher, journal: Journal, window_s: float) -> None:
        self.watcher, self.journal, self.window_s = watcher, journal, window_s
        self.failures = 0
        self._filling, self._lines = 0, 0

    def begin(self, lines: list[bytes], start: dt.datetime | None) -> tuple[bytes, int]:
        """Settle what is left of the last stream. Return the first samples, and how many bytes to skip."""
        texts = [
            n
            for n, line in enumerate(lines[: _PROBE_LINES // 4], 1)
            if line.strip() and not _SAMPLES.match(line)
        ]
        header, samples = b"".join(lines[: max(texts, default=0)]), lines[max(texts, default=0) :]
        fingerprint = hashlib.sha256(b"".join(lines[:_PROBE_LINES])).hexdigest()
        if saved := self.journal.get("done/stream"):
            self.position = _Position(**saved)
            if self.position.fingerprint == fingerprint:
                logger.info("Resuming after the %.0f s of this stream that are done.", self.position.done_s)
                self._start_at(self.position.window)
                return b"".join(samples), self.position.done_bytes
            self.finish()
            if self.position.header and not re.search(rb"[a-df-z]{2}", header.lower()):
                # It joins in the middle, and so most likely in the middle of a line.
                header, samples = bytes.fromhex(self.position.header), lines[1:]
        if not samples:
            raise InputError(f"No samples came on {_NAME}. Pipe a table in, or name a folder to watch.")
        self.position = self._probe(header, b"".join(samples), fingerprint, start)
        self._start_at(0)
        with self.journal.step():
            self._save()
        return b"".join(samples), 0

    def append(self, block: bytes) -> None:
        """All of a block is on disk before any of it is diagnosed."""
        lines_a_window = round(self.window_s * self.position.rate_hz)
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
        first = 0
        for stop in ends[lines_a_window - self._lines - 1 :: lines_a_window].tolist():
            self._write(block[first:stop])
            first, self._filling = stop, self._filling + 1
        self._write(block[first:])
        self._lines = (self._lines + len(ends)) % lines_a_window
        while self.position.window < self._filling:
            self._diagnose()

    def finish(self) -> None:
        while self._path(self.position.window).exists():
            self._diagnose()

    def _path(self, window: int) -> Path:
        return self.journal.folder / f"window-{window}.csv"

    def _start_at(self, window: int) -> None:
        for path in self.journal.folder.glob("window-*.csv"):
            path.unlink()
        self._filling = window

    def _write(self, lines: bytes) -> None:
        if lines:
            with self._path(self._filling).open("ab") as file:
                file.write(lines if file.tell() else bytes.fromhex(self.position.header) + lines)

    def _save(self) -> None:
        self.journal.put("done/stream", self.position.model_dump(mode="json"))

    def _probe(self, header: bytes, samples: bytes, fingerprint: str, start: dt.datetime | None) -> _Position:
        path = self.journal.folder / "window-probe.csv"
        path.write_bytes(header + samples)
        try:
            probe = io.read(path, self.watcher.setup)
        except InputError as error:
            raise InputError(str(error).replace(str(path), _NAME)) from error
        if not any(channel.direction == "z" for channel in probe.channels):
            raise InputError(
                f"No channel of {_NAME} is named as a vertical sensor, such as 1L_z. "
                f'Say where each one sits, as in --channel "{probe.names[0]}=1L_z".'
            )
        # Two streams from a silent logger begin alike, and must not pass for one.
        is_telling = np.any(np.fmax.reduce(probe.samples, axis=1) > np.fmin.reduce(probe.samples, axis=1))
        return _Position(
            header=header.hex(),
            fingerprint=fingerprint if is_telling else None,
            rate_hz=probe.rate_hz,
            start=start or (probe.start and parse_date(probe.start)),
            has_clock=start is None and probe.start is not None,
        )

    def _diagnose(self) -> None:
        position = self.position
        path = self._path(position.window)
        samples = path.read_bytes()[len(position.header) // 2 :]
        duration_s = samples.count(b"\n") / position.rate_hz
        name = f"{_NAME}, {position.done_s:.0f}-{position.done_s + duration_s:.0f} s"
        at = position.start + dt.timedelta(seconds=position.done_s) if position.start else dt.datetime.now()
        job = self.watcher.job(path, self.watcher.vehicle_id, None if position.has_clock else at, at)
        with self.journal.step():
            is_scrap = duration_s < _SHORTEST_TAIL_S and position.window > 0
            changes = [] if is_scrap else self._changes(job, name, at, duration_s)
            position.window += 1
            position.done_bytes += len(samples)
            position.done_s += duration_s
            offset = {"offset_s": round(position.done_s, 3)}
            self.journal.announce([change.model_copy(update=offset) for change in changes])
            self._save()
        path.unlink()

    def _changes(self, job: Job, name: str, at: dt.datetime, duration_s: float) -> list[Change]:
        try:
            if isinstance(done := attempt(run_job, job), AxleboxError):
                raise InputError(str(done))
            found = done.diagnosis.model_copy(update={"file": name})
            # A header's start time is the same in every window; time stamps know of the logger's pauses.
            done = done._replace(diagnosis=found, date=max(parse_date(done.date), at))
            return self.watcher.take(self.journal, job, done, patience_s=PATIENCE_S)
        except InputError as error:
            reason = str(error).replace(str(job.path), name)
        logger.warning("%s", reason)
        self.failures += 1
        return track(
            self.journal, job, PATIENCE_S, lambda tracker: tracker.miss(duration_s, reason, name, at)
        )
