"""The demo, and the papers' reproductions from an empty cache. Each has a quick form and a full one."""

from functools import partial

from axlebox.papers import reproduce
from axlebox.report import write_reproduction_report
from benchmarks.speed.harness import Command, Figure, Growth, run_axlebox, time_against

FULL_LIMIT_S = 600


def reproducing(_, folder):
    return partial(reproduce, "oor", folder, quick=True, jobs=1)


def reporting(scale, folder):
    return partial(write_reproduction_report, reproducing(scale, folder)(), folder / "report.html")


def quick_command(name, *_):
    return ["reproduce", name, "--quick"]


def in_full(paper):
    return time_against(FULL_LIMIT_S, run_axlebox("reproduce", paper, cores=2).clock_s)


def cases():
    yield Command("axlebox demo", None, lambda *_: ["demo"])
    yield Growth("reproduce, oor, quick", None, reproducing, uses_up_input=True)
    yield Growth("write_reproduction_report, oor, quick", None, reporting)
    for name in ("wdd", "oor", "oor-model"):
        yield Command(f"axlebox reproduce {name} --quick", None, partial(quick_command, name))
    for paper in ("wdd", "oor"):
        yield Figure(f"`reproduce {paper}` in full, two cores", partial(in_full, paper), "10 min", slow=True)
