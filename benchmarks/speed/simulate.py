"""The simulator against real time, and the memory of an hour's run."""

import time
from dataclasses import dataclass
from functools import partial

from axlebox.simulate import draw_conditions, simulate
from axlebox.simulate.kinds import MODELS
from benchmarks.speed.harness import Command

DURATION_S = 60
COMMANDS = {"metro": "metro", "freight-wagon": "wagon"}


@dataclass
class RealTime:
    """The best of three warm runs in drawn conditions."""

    work: str
    vehicle: str
    rate_hz: float
    target: float = 20

    columns = ("work", "times real time", "target")

    def measure(self):
        scenario = draw_conditions(self.vehicle, 1, duration_s=DURATION_S, rate_hz=self.rate_hz)
        simulate(scenario, duration_s=1)
        seconds = []
        for _ in range(3):
            start = time.process_time()
            simulate(scenario)
            seconds.append(time.process_time() - start)
        pace = DURATION_S / min(seconds)
        return (self.work, f"{pace:.0f}x", f"{self.target:g}x"), pace >= self.target


class HourLong(Command):
    """Six minutes and an hour through the command, which must stay within 1 GB."""

    def measure(self):
        row, passed = super().measure()
        return row, passed and float(row[-2].removesuffix(" MB")) < 1000


def arguments(vehicle, scale, folder):
    return ["simulate", COMMANDS[vehicle], "--duration-s", 360 * scale, "-o", folder / "run.csv"]


def cases():
    for vehicle in MODELS:
        for rate_hz in (2000, 10000):
            yield RealTime(f"{vehicle}, {DURATION_S} s at {rate_hz} Hz", vehicle, rate_hz)
    for vehicle in MODELS:
        yield HourLong(f"axlebox simulate {COMMANDS[vehicle]}", "6 min at 2 kHz", partial(arguments, vehicle))
