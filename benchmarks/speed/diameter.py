"""The diameter-difference model: applying it, adapting it and building it anew."""

import functools
from functools import partial

from axlebox import diagnose, io, load_vehicle
from axlebox.diagnosis import diameter
from axlebox.diagnosis.diameter.model import SHIPPED_MODEL
from axlebox.simulate import simulate
from benchmarks.speed.harness import Command, Growth

DIFFERENCES_MM = (-3, -1, 1, 3)
WAGON = load_vehicle("freight-wagon")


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


def summarising_a_block(scale, _):
    return partial(diameter.summarise_block, wagon_run(15 * scale, 3), WAGON)


def summarising_a_run(scale, _):
    return partial(diameter.summarise_run, [wagon_run(30 * scale, 3)], WAGON)


def estimating(scale, _):
    summary = diameter.summarise_block(wagon_run(30, 3), WAGON)
    return partial(diameter.estimate_differences, [summary] * 100 * scale, WAGON)


def adapting(scale, _):
    gauged = [
        diameter.Gauged(wagon_run(30, mm), 1, mm, str(n)) for n, mm in enumerate(DIFFERENCES_MM * scale)
    ]
    return partial(diameter.adapt_difference_model, gauged, WAGON)


def reading_gauged(scale, folder):
    rows = [{"file": f"{n}.csv", "axle": 1, "diameter_difference_mm": 1.5} for n in range(200 * scale)]
    io.write_table(rows, folder / "gauged.csv")
    return partial(diameter.read_gauged, folder / "gauged.csv")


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
    yield Growth("summarise_block", "15 s of 8 channels", summarising_a_block)
    yield Growth("summarise_run", "30 s of 8 channels", summarising_a_run)
    yield Growth("estimate_differences", "100 blocks", estimating)
    yield Growth("adapt_difference_model", "4 wheelsets of 30 s", adapting)
    yield Growth("read_gauged", "200 rows", reading_gauged)
    yield Growth(
        "load_difference_model", None, lambda *_: partial(diameter.load_difference_model, SHIPPED_MODEL)
    )
    yield Command("axlebox diameter-model adapt", "4 wheelsets of 30 s", adapt_command)
    yield Command("axlebox diameter-model rebuild", "6 runs, one epoch", rebuild_command, slow=True)
