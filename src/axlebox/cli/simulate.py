"""`axlebox simulate`: one run, or a labelled data set."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from axlebox.cli import console
from axlebox.cli.options import with_options
from axlebox.cli.simulate_options import (
    Fields,
    fault_options,
    given,
    option,
    running_options,
    sensor_options,
    track_options,
)
from axlebox.errors import InputError

if TYPE_CHECKING:
    from axlebox.vehicle import Vehicle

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
    vehicle: Annotated[Path | None, option("Vehicle", "Your own vehicle, as TOML.", "FILE")] = None,
    diameter_mm: Annotated[float | None, option("Vehicle", "Wheel diameter, if not the vehicle's.")] = None,
    runs: Annotated[
        int | None,
        option(
            "Data set",
            "Write this many labelled runs, drawing what no option fixes.",
            "N",
            min=1,
            max=100_000,
        ),
    ] = None,
    task: Annotated[
        str | None, option("Data set", "diameter (wagon's default) or roundness (metro's).")
    ] = None,
    jobs: Annotated[int | None, option("Data set", "Cores to use; all unless told.", "N", min=1)] = None,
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
    vehicle, fields = _read("metro", request, faults | running | track | sensors)
    _write(vehicle, request, fields, usual_task="roundness")


@vehicles.command()
@_with_run_options
def wagon(
    request: Request,
    faults: Fields,
    running: Fields,
    track: Fields,
    sensors: Fields,
    load: Annotated[
        float | None, option("Vehicle", "Share of the full payload; 0 is empty.", min=0, max=1)
    ] = None,
    friction: Annotated[float | None, option("Vehicle", "Coefficient between wheel and rail.")] = None,
    wear: Annotated[float | None, option("Vehicle", "Wheel profile wear, from 0 (new) to 1 (worn).")] = None,
    wheel_profile: Annotated[str | None, option("Vehicle", "In place of S1002.", "FILE")] = None,
    rail_profile: Annotated[str | None, option("Vehicle", "In place of UIC60.", "FILE")] = None,
) -> None:
    """A freight wagon on three-piece bogies, in three dimensions: diameter difference and the rest."""
    from axlebox.simulate import with_load

    vehicle, fields = _read("freight-wagon", request, faults | running | track | sensors)
    car = given(
        rail_friction=friction, wheel_wear=wear, wheel_profile=wheel_profile, rail_profile=rail_profile
    )
    wheelset = {} if load is None else {"axle_load": with_load(vehicle, load).wheelset.axle_load}
    _write(vehicle, request, fields, usual_task="diameter", car=car, wheelset=wheelset)


def _read(kind: str, request: Request, options: Fields) -> tuple["Vehicle", Fields]:
    """The vehicle, and the scenario's other fields: its file's, then the options'."""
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
    return vehicle.changed(wheelset=given(diameter_mm=request.diameter_mm)), fields


def _write(vehicle: "Vehicle", request: Request, fields: Fields, *, usual_task: str, **held: Any) -> None:
    """`held` changes tables of the vehicle, and stays so in every run of a data set."""
    from axlebox import simulate

    with console.progress_bar("Simulating") as progress:
        if request.runs is None:
            run = simulate.simulate(
                vehicle=vehicle.changed(**held), keep_clean=False, progress=progress, **fields
            )
            simulate.write_run(run, request.output)
            written = (
                f"{request.output}: {run.recording.duration_s:g} s of {', '.join(run.recording.names)}, "
                f"simulated. The truth is in {simulate.truth_path(request.output)}."
            )
        else:
            cases = simulate.draw_cases(vehicle, request.task or usual_task, request.runs, **held, **fields)
            manifest = simulate.write_data_set(cases, request.output, jobs=request.jobs, progress=progress)
            written = f"{manifest}, which lists {len(cases)} simulated runs."
    print(f"Wrote {written}")
