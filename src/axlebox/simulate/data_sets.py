"""Many labelled runs, each in its own conditions and on its own track."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from axlebox import io
from axlebox.errors import AxleboxError, InputError
from axlebox.progress import Progress, silent
from axlebox.recording import KMH
from axlebox.simulate.conditions import draw_conditions
from axlebox.simulate.files import write_run
from axlebox.simulate.run import build_scenario, simulate
from axlebox.simulate.scenario import Scenario
from axlebox.simulate.seeds import random_stream
from axlebox.simulate.wheel import Polygon, Wheel
from axlebox.vehicle import Vehicle

Task = Mapping[str, Callable[[Scenario, np.random.Generator], Scenario]]
"""For each label, a function that gives a scenario that label's fault."""


class Case(NamedTuple):
    label: str
    scenario: Scenario


def diameter_task(differences_mm: Sequence[float] = (0, 1, 2, 3, 4)) -> Task:
    """A class for each diameter difference on axle 1, as in Sui et al. No difference is "normal"."""

    def fault(difference: float, scenario: Scenario, rng: np.random.Generator) -> Scenario:
        if 1 in scenario.wdd_mm:
            raise InputError("The task sets axle 1's diameter difference. Put yours on another axle.")
        return build_scenario(scenario, wdd_mm=scenario.wdd_mm | {1: difference})

    return {f"{value:g} mm" if value else "normal": partial(fault, value) for value in differences_mm}


def roundness_task(
    incipient_mm: tuple[float, float] = (0.03, 0.07),
    serious_mm: tuple[float, float] = (0.09, 0.2),
    orders: tuple[int, int] = (5, 20),
) -> Task:
    """The three classes of Huang et al., as one polygon on wheel 1L with an amplitude in each range.

    The paper gives no amplitudes. Ours lie between the default watch and action levels, and above action.
    """

    def fault(amplitudes: tuple[float, float], scenario: Scenario, rng: np.random.Generator) -> Scenario:
        order = int(rng.integers(*orders, endpoint=True))
        polygon = Polygon(order=order, amplitude_mm=rng.uniform(*amplitudes), phase_deg=rng.uniform(0, 360))
        wheel = scenario.wheels.get("1L", Wheel())
        if wheel.polygons or wheel.flats or wheel.measured_mm:
            raise InputError("The task sets the shape of wheel 1L. Put your own faults on another wheel.")
        wheel = wheel.model_copy(update={"polygons": (polygon,)})
        return build_scenario(scenario, wheels=scenario.wheels | {"1L": wheel})

    return {
        "normal": lambda scenario, rng: scenario,
        "incipient": partial(fault, incipient_mm),
        "serious": partial(fault, serious_mm),
    }


TASKS: dict[str, Callable[[], Task]] = {"diameter": diameter_task, "roundness": roundness_task}


def draw_cases(
    vehicle: str | Path | Vehicle, task: str | Task, runs: int, *, seed: int = 0, **fixed: Any
) -> list[Case]:
    """Scenarios for `runs` runs, with the task's labels in turn. `fixed` goes to `draw_conditions`.

    A run's conditions depend on the seed and its number alone, never on its label.

    >>> [case.label for case in draw_cases("metro", "roundness", 4)]
    ['normal', 'incipient', 'serious', 'normal']
    """
    if isinstance(task, str):
        if task not in TASKS:
            raise InputError(f"There is no task {task!r}. Choose from {', '.join(TASKS)}.")
        task = TASKS[task]()
    labels, cases = list(task), []
    for number in range(runs):
        rng = random_stream(seed, "run", number)
        conditions = draw_conditions(vehicle, int(rng.integers(2**53)), **fixed)
        label = labels[number % len(labels)]
        cases.append(Case(label, task[label](conditions, rng)))
    return cases


def write_data_set(
    cases: Sequence[Case], folder: str | Path, *, jobs: int | None = None, progress: Progress = silent
) -> Path:
    """Simulate the cases into a new or empty folder, on `jobs` cores or all. Returns the manifest's path."""
    folder = Path(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new or empty folder for the data set.")
    width = len(str(len(cases)))
    work = [
        joblib.delayed(_write_case)(case, folder / f"run-{number:0{width}}.csv")
        for number, case in enumerate(cases, start=1)
    ]
    # The kernels release the interpreter's lock, so threads fill the cores without starting a process each.
    rows = []
    for row in joblib.Parallel(n_jobs=jobs or -1, prefer="threads", return_as="generator")(work):
        rows.append(row)
        progress(len(rows) / len(cases))
    manifest = folder / "manifest.csv"
    io.write_table(rows, manifest)
    return manifest


def _write_case(case: Case, path: Path) -> dict[str, Any]:
    try:
        run = simulate(case.scenario)
    except AxleboxError as error:
        raise type(error)(f"{path.name} ({case.label}): {error}") from error
    write_run(run, path)
    track = run.truth.scenario.track
    return {
        "file": path.name,
        "label": case.label,
        "group": path.stem,
        "mean_speed_kmh": round(float(run.truth.speed.mean()) / KMH, 1),
        "structure": track.structure,
        "fra_class": track.fra_class,
    }
