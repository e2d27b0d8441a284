"""A large fleet's work list, batches on two cores, live data, and what 1,000 vehicles need."""

import datetime as dt
import functools
import hashlib
import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from axlebox import io
from axlebox.diagnosis import diagnose
from axlebox.fleet import Fleet, schema
from axlebox.recording import Channel
from axlebox.simulate import simulate
from benchmarks.peers import timed
from tests.fleet import builders

CACHE = Path(__file__).parents[1] / ".cache" / "fleet"
WHEELS = [f"{axle}{side}" for axle in range(1, 5) for side in "LR"]
VEHICLES, RUNS, PATTERNS = 1250, 100, 10
FILE_S, FILES = 600, 24
LIVE_S = 600
_DIRECTIONS = {"metro": "z", "freight-wagon": "yz"}
_POLYGON = {"1L": {"polygons": [{"order": 18, "amplitude_mm": 0.04}]}}


@dataclass
class Figure:
    """One measured number. `take()` returns it with whether it meets the target."""

    work: str
    take: Callable
    target: str = ""

    columns = ("work", "measured", "target")

    def measure(self):
        text, passed = self.take()
        return (self.work, text, self.target), passed


_scratch = functools.cache(tempfile.TemporaryDirectory)


def large_fleet():
    """10,000 wheels and a million measurements up to today: ten stored vehicles, copied under other ids."""
    path = CACHE / f"large-{schema.REVISION}-{dt.date.today()}.db"
    if path.exists():
        return path
    for old in CACHE.glob("large-*.db"):
        old.unlink()
    rng = np.random.default_rng(0)
    with io.atomic_path(path) as scratch:
        with Fleet(scratch) as fleet:
            for number in range(PATTERNS):
                now, slope = rng.uniform(12, 37, len(WHEELS)), rng.uniform(0, 0.06, len(WHEELS))
                for ago in range(3 * RUNS, 0, -3):
                    levels = now - slope * ago + rng.normal(size=len(WHEELS))
                    wheels = [
                        builders.wheel(level, name=name) for name, level in zip(WHEELS, levels, strict=True)
                    ]
                    facts = {
                        "vehicle_id": f"V{number:04}",
                        "today": dt.date.today(),
                        "odometer_km": 2e5 - 400 * ago,
                    }
                    builders.store(fleet, ago, *wheels, **facts)
        with closing(sqlite3.connect(scratch)) as connection, connection:
            connection.execute("PRAGMA journal_mode = OFF")
            for number in range(PATTERNS, VEHICLES):
                _copy_vehicle(connection, number % PATTERNS, number)
    return path


def _copy_vehicle(connection, source, target):
    old, new, shift = f"'V{source:04}'", f"'V{target:04}'", (target - source) * RUNS
    changed = {
        "vehicle_id": new,
        "id": f"id + {shift}",
        "recording_id": f"recording_id + {shift}",
        "item": f"replace(item, {old}, {new})",
    }
    for table in (schema.vehicles, schema.recordings, schema.measurements, schema.wheels):
        values = ", ".join(changed.get(column.name, column.name) for column in table.c)
        connection.execute(
            f"INSERT INTO {table.name} SELECT {values} FROM {table.name} WHERE vehicle_id = {old}"
        )


def _axlebox(*arguments, cores=1, stdin=None):
    """Seconds by the clock and of CPU for a whole process on so many cores."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    pin = (
        functools.partial(os.sched_setaffinity, 0, range(cores)) if hasattr(os, "sched_setaffinity") else None
    )
    command = [sys.executable, "-m", "axlebox", *map(str, arguments)]
    subprocess.run(command, stdin=stdin, capture_output=True, check=True, preexec_fn=pin)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _within_a_second(call):
    seconds = min(timed(call)[0] for _ in range(3))
    return f"{seconds * 1000:.0f} ms", seconds < 1


def _query(ask):
    with Fleet(large_fleet()) as fleet:
        return _within_a_second(lambda: ask(fleet))


def _worklist_command(*options):
    path = large_fleet()
    seconds = min(_axlebox("fleet", "worklist", "--db", path, *options)[0] for _ in range(3))
    return f"{seconds:.2f} s", seconds < 1


def _files():
    """Ten-minute runs of eight wheels at 2 kHz. Each has a hash of its own, and so is diagnosed."""
    folder = Path(_scratch().name, "files")
    if len(list(folder.glob("*.parquet"))) != FILES:
        channels = [f"{wheel}_z" for wheel in WHEELS]
        recording, _ = simulate(duration_s=FILE_S, channels=channels, wheels=_POLYGON, seed=1)
        for number in range(FILES):
            io.write_recording(recording.cut(number, recording.n_times), folder / f"{number:02}.parquet")
    return sorted(folder.glob("*.parquet"))


@functools.cache
def _import(cores):
    """Clock and CPU seconds for all the files, and the database's bytes a file."""
    with tempfile.TemporaryDirectory() as folder:
        options = "--vehicle-id", "T1", "--date", "today"
        _axlebox("fleet", "add", _files()[0], *options, "--db", Path(folder, "warm.db"))
        path = Path(folder, "fleet.db")
        times = _axlebox("fleet", "add", *_files(), *options, "--db", path, cores=cores)
        return *times, (path.stat().st_size - Path(folder, "warm.db").stat().st_size) / (FILES - 1)


def _two_cores():
    ratio = _import(1)[0] / _import(2)[0]
    return f"{ratio:.2f}x ({_import(1)[0]:.1f} s against {_import(2)[0]:.1f} s)", ratio >= 1.8


def _store_s():
    """What the coordinator spends on one more recording of a vehicle with a full history."""
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder, "fleet.db")) as fleet:
        found = diagnose(_files()[0])
        for ago in range(150, 0, -1):
            date = dt.date.today() - dt.timedelta(days=ago)
            sha256 = hashlib.sha256(str(ago).encode()).hexdigest()
            start = time.perf_counter()
            fleet.store(found, vehicle_id="T1", date=date, sha256=sha256)
        return time.perf_counter() - start


def _sizing():
    _, cpu_s, stored_bytes = _import(1)
    files_a_day = 1000 * 18 * 3600 / FILE_S
    text = (
        f"{FILES * FILE_S / cpu_s:.0f}x real time a core, so {files_a_day * cpu_s / FILES / 86400:.1f} cores "
        f"round the clock; the one writer is busy {files_a_day * _store_s() / 86400:.0%} of the day; "
        f"{files_a_day * stored_bytes / 1e9:.1f} GB of database and "
        f"{files_a_day * _files()[0].stat().st_size / 1e12:.1f} TB of Parquet recordings a day"
    )
    return text, True


def _live_stream(vehicle):
    """32 channels: as many cars of four axles as that takes."""
    path = Path(_scratch().name, f"live-{vehicle}.csv")
    if not path.exists():
        names = [f"{wheel}_{direction}" for wheel in WHEELS for direction in _DIRECTIONS[vehicle]]
        cars = [
            simulate(vehicle=vehicle, duration_s=LIVE_S, channels=names, wheels=_POLYGON, seed=seed).recording
            for seed in range(32 // len(names))
        ]
        channels = tuple(
            Channel(f"{channel.axle + 4 * number}{channel.side}_{channel.direction}")
            for number, car in enumerate(cars)
            for channel in car.channels
        )
        samples = np.concatenate([car.samples for car in cars]).round(4)
        io.write_recording(replace(cars[0], samples=samples, channels=channels), path)
    return path


def _live(vehicle, store):
    with tempfile.TemporaryDirectory() as folder, _live_stream(vehicle).open("rb") as stream:
        options = ("--db", Path(folder, "fleet.db"), "--vehicle-id", "T1") if store else ()
        seconds, _ = _axlebox("watch", "--vehicle", vehicle, "--state", folder, *options, stdin=stream)
    return f"{LIVE_S / seconds:.0f}x real time", LIVE_S / seconds >= 50


def cases():
    size = "10,000 wheels, a million measurements"
    queries = {
        "whole work list": lambda fleet: fleet.worklist(),
        "last page of the work list": lambda fleet: fleet.worklist(limit=100, offset=9900),
        "overview": lambda fleet: fleet.overview(),
        "one vehicle": lambda fleet: fleet.vehicle("V0617"),
        "one wheel with its trends": lambda fleet: fleet.wheel("V0617", "2L"),
    }
    for name, ask in queries.items():
        yield Figure(f"{size}: {name}", functools.partial(_query, ask), "1 s")
    yield Figure(f"{size}: `fleet worklist`, whole process", _worklist_command, "1 s")
    yield Figure(
        f"{size}: `fleet worklist --json`, whole process", lambda: _worklist_command("--json"), "1 s"
    )
    yield Figure(
        f"`fleet add`, {FILES} files of 10 min and 8 wheels: two cores against one", _two_cores, "1.8x"
    )
    yield Figure("sizing for 1,000 vehicles of 8 wheels at 2 kHz, 18 hours a day", _sizing)
    live = "`watch`, 32 channels of CSV at 2 kHz on standard input"
    yield Figure(
        f"{live}, 16 wagon wheels with two directions each", lambda: _live("freight-wagon", False), "50x"
    )
    yield Figure(f"{live}, 32 metro wheels", lambda: _live("metro", False), "50x")
    yield Figure(f"{live}, 32 metro wheels, into a database", lambda: _live("metro", True), "50x")
