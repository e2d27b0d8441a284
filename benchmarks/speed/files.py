"""Reading files: CSV beside bare Polars, and the time and memory that long recordings take.

``python -m benchmarks.speed files -k hours`` runs the long cases alone. They need 5 GB of scratch space.
"""

import functools
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from axlebox import io
from benchmarks.speed.harness import Command, Comparison, Growth

RATE_HZ = 2000
NAMES = [f"{axle}{side}_z" for axle in range(1, 5) for side in "LR"]
_MEMORY_LIMIT = 1e9
_STEEPEST_GROWTH = 12


@functools.cache
def _minute():
    """Simulated: eight polygonal wheels in noise. A whole number of turns, so that minutes join smoothly."""
    rng = np.random.default_rng(0)
    angle = 2 * np.pi * 379 * np.arange(60 * RATE_HZ) / (60 * RATE_HZ)
    combs = [
        sum(np.sin(order * angle + rng.uniform(0, 7)) * order / 4 for order in range(5, 25)) for _ in NAMES
    ]
    return (np.array(combs) + rng.normal(0, 5, (len(NAMES), len(angle)))).astype(np.float32)


def _frames(minutes):
    for minute in range(minutes):
        columns = {
            "time [s]": (60 * RATE_HZ * minute + np.arange(60 * RATE_HZ)) / RATE_HZ,
            "speed [km/h]": 60.0,
        }
        yield pl.DataFrame(columns | {f"{name} [m/s2]": x for name, x in zip(NAMES, _minute(), strict=True)})


def write_csv(folder, minutes):
    with (folder / "run.csv").open("wb") as file:
        for minute, frame in enumerate(_frames(minutes)):
            frame.write_csv(file, include_header=minute == 0)
    return folder / "run.csv"


def write_parquet(folder, minutes):
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        next(_frames(1)).drop("time [s]").write_parquet(minute := Path(scratch) / "minute.parquet")
        rows = pl.scan_parquet([minute] * minutes).with_row_index("time [s]")
        rows.with_columns(pl.nth(0) / RATE_HZ).sink_parquet(folder / "run.parquet", compression="lz4")
    return folder / "run.parquet"


def write_tdms(folder, minutes):
    from nptdms import ChannelObject, TdmsWriter

    fast, slow = (
        {"wf_increment": 1 / RATE_HZ, "unit_string": "m/s2"},
        {"wf_increment": 0.1, "unit_string": "km/h"},
    )
    channels = [ChannelObject("boxes", name, x, fast) for name, x in zip(NAMES, _minute(), strict=True)]
    with TdmsWriter(folder / "run.tdms") as writer:
        for _ in range(minutes):
            writer.write_segment([*channels, ChannelObject("vehicle", "speed", np.full(600, 60.0), slow)])
    return folder / "run.tdms"


class LongRun(Command):
    """Also held to 1 GB, and to twelve times the time for ten times the length."""

    def measure(self):
        row, _ = super().measure()
        growth, peak = float(row[4].removesuffix("x")), 1e6 * float(row[6].removesuffix(" MB"))
        return row, growth <= _STEEPEST_GROWTH and peak < _MEMORY_LIMIT


def _command(command, write, minutes):
    return lambda scale, folder: [command, write(folder, minutes * scale), "--json"]


def cases():
    with tempfile.TemporaryDirectory() as folder:
        path = functools.cache(lambda: write_csv(Path(folder), 18))
        yield Comparison(
            "CSV to Recording, 18 min of 8 channels (210 MB)",
            lambda: io.read(path()),
            "polars.read_csv",
            lambda: pl.read_csv(path()),
            target=1 / 1.5,
            agree=lambda ours, theirs: np.array_equal(ours.samples, theirs[:, 2:].to_numpy().T),
        )
        yield Growth(
            "find_damage",
            "1 min of 8 channels",
            lambda scale, folder: functools.partial(io.find_damage, io.read(write_parquet(folder, scale))),
        )
    for command in ("inspect", "diagnose"):
        yield LongRun(f"{command}, one hour of CSV", "6 min of 8 channels", _command(command, write_csv, 6))
        for name, write in [("Parquet", write_parquet), ("TDMS", write_tdms)]:
            yield LongRun(
                f"{command}, 18 hours of {name}", "1.8 h of 8 channels", _command(command, write, 108)
            )
