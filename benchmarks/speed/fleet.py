"""Asking a fleet, and correcting its records. The large one has 10,000 wheels and a million measurements."""

import secrets
from functools import partial

from axlebox.fleet import Fleet, export_worklist, fill_demo_fleet
from benchmarks.speed.harness import Command, Growth
from benchmarks.speed.inputs.fleets import A_TENTH, STRICTER, fleet_copy, scaled_fleet, whole_car

VEHICLE = "V0000"
ONE_VEHICLE = "1 vehicle of 100 runs"

QUESTIONS = {
    "Fleet.worklist": lambda fleet: fleet.worklist(),
    "Fleet.worklist, a late page": lambda fleet: fleet.worklist(limit=100, offset=900),
    "Fleet.overview": lambda fleet: fleet.overview(),
    "Fleet.vehicle": lambda fleet: fleet.vehicle("V0117"),
    "Fleet.wheel": lambda fleet: fleet.wheel("V0117", "2L"),
    "Fleet.diagnosis": lambda fleet: fleet.diagnosis(1),
}
CHANGES = {
    "Fleet.store": lambda fleet: fleet.store(
        whole_car(), vehicle_id=VEHICLE, date="today", sha256=secrets.token_hex(32)
    ),
    "Fleet.remove_recording": lambda fleet: fleet.remove_recording(1),
    "Fleet.record_turning": lambda fleet: fleet.record_turning(VEHICLE, 1, "today"),
    "Fleet.set_limits": lambda fleet: fleet.set_limits(STRICTER),
}
ASKING_COMMANDS = {"worklist": [], "worklist --json": [], "show": [VEHICLE]}
CHANGING_COMMANDS = {
    "reprofiled": ["--vehicle-id", VEHICLE, "--axle", 1, "--date", "today"],
    "remove": ["--recording", 1],
    "limits": [STRICTER],
}


def asking(question, scale, _):
    with Fleet(scaled_fleet(scale)) as fleet:
        yield partial(question, fleet)


def changing(change, scale, folder):
    with Fleet(fleet_copy(scale, folder)) as fleet:
        yield partial(change, fleet)


def exporting(suffix, scale, folder):
    with Fleet(scaled_fleet(scale)) as fleet:
        return partial(export_worklist, fleet.worklist().items, folder / f"worklist.{suffix}")


def filling(_, folder):
    return partial(fill_demo_fleet, folder / "fleet.db")


def asking_command(name, scale, _):
    return ["fleet", *name.split(), *ASKING_COMMANDS[name], "--db", scaled_fleet(scale)]


def changing_command(name, scale, folder):
    return ["fleet", name, *CHANGING_COMMANDS[name], "--db", fleet_copy(scale, folder)]


def cases():
    for name, question in QUESTIONS.items():
        yield Growth(name, A_TENTH, partial(asking, question), large_limit_s=1)
    for name in ASKING_COMMANDS:
        yield Command(f"axlebox fleet {name}", A_TENTH, partial(asking_command, name), large_limit_s=1)
    for suffix in ("csv", "xlsx"):
        yield Growth(f"export_worklist, {suffix}", A_TENTH, partial(exporting, suffix))
    for name, change in CHANGES.items():
        yield Growth(name, ONE_VEHICLE, partial(changing, change), uses_up_input=True)
    for name in CHANGING_COMMANDS:
        prepare = partial(changing_command, name)
        yield Command(f"axlebox fleet {name}", ONE_VEHICLE, prepare, uses_up_input=True)
    yield Growth("fill_demo_fleet", None, filling, uses_up_input=True)
