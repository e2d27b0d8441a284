"""`axlebox simulate`: one run, or a labelled data set."""

from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from axlebox.cli import console
from axlebox.cli.options import with_options
from axlebox.cli.simulate_options import (
    Fields,
    fault_options,
    given,
    running_options,
    sensor_options,
    track_options,
)
from axlebox.errors import InputError

commands = typer.Typer()
vehicles = typer.Typer(help="Simulate a vehicle with wheel faults on flexible track.", no_args_is_help=True)
commands.add_typer(vehicles, name="simulate")


class Request(NamedTuple):
    """What every vehicle's command is asked."""

    output: Path
    scenario: Path | None
    vehicle: Path | None
    diameter_mm: float | None
    runs: int | None
    task: str | None
    jobs: int | None


def request_options(
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The CSV or Parquet file; with --runs, a new folder.")
    ],
    scenario: Annotated[
        Path | None,
        typer.Option(help="Start from a TOML scenario or a truth file.", metavar="FILE", dir_okay=False),
    ] = None,
    vehicle: Annotated[
        Path | None,
        typer.Option(help="Your own vehicle, as TOML.", metavar="FILE", rich_help_panel="Vehicle"),
    ] = None,
    diameter_mm: Annotated[
        float | None, typer.Option(help="Wheel diameter, if not the vehicle's.", rich_help_panel="Vehicle")
    ] = None,
    runs: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=100_000,
            help="Write this many labelled runs and a manifest. What no option fixes is drawn for each run.",
            rich_help_panel="Data set",
        ),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            help="diameter (the wagon's default) or roundness (the metro's).", rich_help_panel="Data set"
        ),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Cores to use; all unless told.", rich_help_panel="Data set")
    ] = None,
) -> Request:
    from axlebox.io import refuse_overwriting

    if runs is None and task is not None:
        raise InputError("--task labels a data set. Add --runs.")
    if runs is None and output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{output} must end in .csv or .parquet. For a folder of runs, add --runs.")
    refuse_overwriting(output, filter(None, [scenario, vehicle]))
    return Request(output, scenario, vehicle, diameter_mm, runs, task, jobs)


_with_run_options = with_options(
    request=request_options,
    faults=fault_options,
    running=running_options,
    track=track_options,
    sensors=sensor_options,
)


@vehicles.command()
@_with_run_options
def metro(request: Request, faults: Fields, running: Fields, track: Fields, sensors: Fields) -> None:
    """A metro car, in the vertical plane: polygons, eccentricity and flats."""
    if request.task == "diameter":
        raise InputError("The metro car moves only vertically, so it cannot show that task. Use the wagon.")
    _simulate("metro", request, faults | running | track | sensors, usual_task="roundness", car={})


@vehicles.command()
@_with_run_options
def wagon(request: Request, faults: Fields, running: Fields, track: Fields, sensors: Fields) -> None:
    """A freight wagon on three-piece bogies, in three dimensions: diameter difference and the rest."""
    _simulate("freight-wagon", request, faults | running | track | sensors, usual_task="diameter", car={})


def _simulate(kind: str, request: Request, options: Fields, *, usual_task: str, car: Fields) -> None:
    from axlebox import simulate

    fields = simulate.read_scenario_fields(request.scenario) if request.scenario else {}
    for name, value in (options | given(vehicle=request.vehicle)).items():
        both_tables = isinstance(value, dict) and isinstance(fields.get(name), dict)
        fields[name] = fields[name] | value if both_tables else value
    vehicle = simulate.build_scenario(vehicle=fields.pop("vehicle", kind)).vehicle
    if vehicle.car.kind != kind:
        raise InputError(
            f"The vehicle {vehicle.name} is a {vehicle.car.kind}, but this command runs a {kind}."
        )
    vehicle = vehicle.changed(wheelset=given(diameter_mm=request.diameter_mm), car=car)
    with console.progress_bar("Simulating") as progress:
        if request.runs is None:
            run = simulate.simulate(vehicle=vehicle, progress=progress, **fields)
            simulate.write_run(run, request.output)
            written = (
                f"{request.output}: {run.recording.duration_s:g} s of {', '.join(run.recording.names)}, "
                f"simulated. The truth is in {simulate.truth_path(request.output)}."
            )
        else:
            cases = simulate.draw_cases(vehicle, request.task or usual_task, request.runs, car=car, **fields)
            manifest = simulate.write_data_set(cases, request.output, jobs=request.jobs, progress=progress)
            written = f"{manifest}, which lists {len(cases)} simulated runs."
    print(f"Wrote {written}")
