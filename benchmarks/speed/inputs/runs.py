"""Simulated runs, and files of them."""

import functools

import numpy as np
import polars as pl

from axlebox import io
from axlebox.simulate import simulate

ORDER = 11
MINUTE = "1 min, 2 channels, 2 kHz"
TWO_FILES = "2 files of 1 min, 2 channels"
WHEELS = tuple(f"{axle}{side}" for axle in range(1, 5) for side in "LR")
EVERY_BOX = tuple(f"{wheel}_z" for wheel in WHEELS)


@functools.cache
def run(duration_s, channels=("1L_z", "1R_z")):
    """A polygon on wheel 1L, at a speed that changes all the time."""
    speeds = tuple((100.0 * leg, speed) for leg, speed in enumerate((45, 70, 60, 80, 55, 65, 50)))
    wheels = {"1L": {"polygons": [{"order": ORDER, "amplitude_mm": 0.06}], "roughness_db": 10}}
    return simulate(duration_s=duration_s, speed_kmh=speeds, wheels=wheels, channels=channels, seed=77)


def run_file(minutes, folder):
    io.write_recording(run(60 * minutes).recording, folder / "run.csv")
    return folder / "run.csv"


def trace_file(minutes, folder):
    """What a gauge would find on wheel 1L of that run."""
    shape = run(60 * minutes).truth.wheels["1L"]
    position_mm = np.linspace(0, 1e3 * np.pi * shape.diameter, len(shape.outline), endpoint=False)
    io.write_table(
        pl.DataFrame({"position [mm]": position_mm, "radius [um]": 1e6 * shape.outline}), folder / "trace.csv"
    )
    return folder / "trace.csv"


def minute_files(scale, folder):
    """`TWO_FILES`, or ten times as many."""
    return distinct_files(run(60).recording, 2 * scale, folder)


def distinct_files(recording, count, folder):
    """Each starts one sample later, so that it has a hash of its own and a fleet diagnoses it."""
    paths = [folder / f"{number:03}.parquet" for number in range(count)]
    for number, path in enumerate(paths):
        io.write_recording(recording.cut(number, recording.n_times), path)
    return paths
