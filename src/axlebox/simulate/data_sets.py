"""Many labelled runs, each in its own conditions and on its own track."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from axlebox import io
from axlebox.errors import AxleboxError, InputError
from axlebox.progress import Progress, silent
from axlebox.recording import KMH
from axlebox.simulate.conditions import draw_conditions
from axlebox.simulate.files import write_run
from axlebox.simulate.parallel import map_on_threads
from axlebox.simulate.run import simulate
from axlebox.simulate.scenario import Scenario
from axlebox.simulate.seeds import draw_seed, random_stream
from axlebox.simulate.tasks import Task, named_task
from axlebox.vehicle import Vehicle, load_vehicle


class Case(NamedTuple):
    """One run of a data set: its `label`, and the `scenario` that has that label's fault."""

    label: str
    scenario: Scenario


def draw_cases(
    vehicle: str | Path | Vehicle, task: str | Task | None, runs: int, *, seed: int = 0, **fixed: Any
) -> list[Case]:
    """Draw a data set's scenarios, with the task's labels in turn.

    Parameters
    ----------
    vehicle : Vehicle, preset name or TOML file
    task : "roundness", "diameter", a task from `roundness_task` or `diameter_task`, or None
        None is the vehicle's usual task.
    runs : int
    seed : int
        A run's conditions depend on the seed and its number alone, never on its label.
    **fixed
        Conditions to hold, as for `draw_conditions`.

    Examples
    --------
    >>> [case.label for case in draw_cases("metro", "roundness", 4)]
    ['normal', 'incipient', 'serious', 'normal']
    """
    vehicle = load_vehicle(vehicle)
    if task is None or isinstance(task, str):
        task = named_task(task, vehicle)
    labels, cases = list(task), []
    for number in range(runs):
        rng = random_stream(seed, "run", number)
        conditions = draw_conditions(vehicle, draw_seed(rng), **fixed)
        label = labels[number % len(labels)]
        cases.append(Case(label, task[label](conditions, rng)))
    return cases


def write_data_set(
    cases: Sequence[Case], folder: str | Path, *, jobs: int | None = None, progress: Progress = silent
) -> Path:
    """Simulate each case to a CSV file and its truth, and list them in a manifest, whose path is returned.

    Parameters
    ----------
    cases : as from `draw_cases`
    folder : a new or empty folder
    jobs : int, optional
        Cores to use; by default all.

    Examples
    --------
    >>> cases = draw_cases("metro", "roundness", 3, duration_s=0.2)
    >>> write_data_set(cases, getfixture("tmp_path")).name
    'manifest.csv'
    """
    folder = Path(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new or empty folder for the data set.")
    width = len(str(len(cases)))

    def write(index: int) -> dict[str, Any]:
        return _write_case(cases[index], folder / f"run-{index + 1:0{width}}.csv")

    manifest = folder / "manifest.csv"
    io.write_table(map_on_threads(write, range(len(cases)), jobs=jobs, progress=progress), manifest)
    return manifest


def _write_case(case: Case, path: Path) -> dict[str, Any]:
    """Returns its row of the manifest."""
    try:
        run = simulate(case.scenario, keep_clean=False)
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
