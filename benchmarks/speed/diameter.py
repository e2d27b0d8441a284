"""The diameter-difference model: applying it, adapting it and building it anew."""

import functools
from functools import partial

from axlebox import diagnose, io
from axlebox.simulate import simulate
from benchmarks.speed.harness import Command, Growth

DIFFERENCES_MM = (-3, -1, 1, 3)


@functools.cache
def wagon_run(duration_s, difference_mm):
    fields = {
        "vehicle": "freight-wagon",
        "speed_kmh": 80,
        "wdd_mm": {1: difference_mm},
        "seed": 5 + difference_mm,
    }
    return simulate(duration_s=duration_s, **fields).recording


def diagnosing(scale, _):
    return partial(diagnose, wagon_run(30 * scale, 3), "freight-wagon")


def adapt_command(scale, folder):
    rows = []
    for number, difference_mm in enumerate(DIFFERENCES_MM * scale):
        io.write_recording(wagon_run(30, difference_mm), folder / f"{number}.parquet")
        rows.append({"file": f"{number}.parquet", "axle": 1, "diameter_difference_mm": difference_mm})
    io.write_table(rows, folder / "gauged.csv")
    return ["diameter-model", "adapt", folder / "gauged.csv", "-o", "model.safetensors"]


def rebuild_command(scale, _):
    size = "--runs", 6 * scale, "--epochs", 1
    return ["diameter-model", "rebuild", *size, "--cache", "cache", "-o", "model.safetensors"]


def cases():
    yield Growth("diagnose, a wagon's bogie", "30 s of 8 channels", diagnosing)
    yield Command("axlebox diameter-model adapt", "4 wheelsets of 30 s", adapt_command)
    yield Command("axlebox diameter-model rebuild", "6 runs, one epoch", rebuild_command, slow=True)
