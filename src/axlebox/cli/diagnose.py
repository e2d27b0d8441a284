"""`axlebox diagnose`."""

import functools
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from axlebox.cli import console, outputs
from axlebox.cli.options import Jobs, Json, Models, Report, Scheduler, vehicle_options, with_options
from axlebox.cli.reading import Join, reading_options
from axlebox.errors import AxleboxError

if TYPE_CHECKING:
    from axlebox.diagnosis import Diagnosis
    from axlebox.io import Setup
    from axlebox.vehicle import Vehicle

commands = typer.Typer()


@commands.command()
@with_options(vehicle=vehicle_options, setup=reading_options)
def diagnose(
    files: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.", metavar="FILE...")],
    vehicle: "Vehicle",
    setup: "Setup",
    models: Models = None,
    join: Join = False,
    report: Report = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the verdicts as a table: .csv, .xlsx or .json."),
    ] = None,
    as_json: Json = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure each wheel and say which need the lathe. Needs no labels and no training."""
    from axlebox import diagnosis, io
    from axlebox.fleet.intake.batch import run_batch
    from axlebox.fleet.intake.files import find_recordings
    from axlebox.fleet.intake.jobs import checked_models

    paths = find_recordings(files, setup)
    outputs.protect_inputs(report, paths, setup)
    if output:
        outputs.check_table(output, paths, setup)
    if scheduler:
        # Its workers have a working folder of their own.
        paths, models = [path.absolute() for path in paths], list(checked_models(models or ()))
    work = functools.partial(diagnosis.diagnose, vehicle=vehicle, setup=setup, models=models or ())
    done, failed = [], []
    with console.progress_bar("Diagnosing") as progress:
        outcomes: Iterable[tuple[Path, Diagnosis | AxleboxError]]
        if join or len(paths) == 1:
            outcomes = [(paths[0], work(paths if join else paths[0], progress=progress))]
        else:
            outcomes = run_batch(work, paths, jobs=jobs, scheduler=scheduler, progress=progress)
        for path, outcome in outcomes:
            if isinstance(outcome, AxleboxError):
                console.print_error(outcome)
                failed.append(path)
                continue
            done.append(outcome if report else outcome.model_copy(update={"evidence": None}))
            if as_json:
                console.print_json(outcome)
            else:
                print_diagnosis(outcome)

    if done and output:
        io.write_table([row for one in done for row in one.rows()], output)
    if done and report:
        _write_report(done, failed, report)
    if failed:
        raise typer.Exit(console.BAD_INPUT)


def _write_report(done: "list[Diagnosis]", failed: list[Path], path: Path) -> None:
    """Its reader sees no console, so a file that failed is in it too, with no wheel."""
    from axlebox.report import write_diagnosis_report

    nothing = {"wheels": (), "wheelsets": (), "duration_s": 0.0, "notes": (), "evidence": None}
    blanks = [done[0].model_copy(update=nothing | {"file": str(file)}) for file in failed]
    write_diagnosis_report(done + blanks, path)
    console.notice(f"The report is {path}")


def print_diagnosis(diagnosis: "Diagnosis") -> None:
    for note in diagnosis.notes:
        logging.getLogger("axlebox").warning("%s: %s", diagnosis.file, note)
    rows = [
        (row["part"], row["state"], _runout(row), row["dominant_order"], row["reasons"])
        for row in diagnosis.rows()
    ]
    title = (
        f"{diagnosis.file}: {diagnosis.duration_s:.0f} s at {diagnosis.rate_hz:g} Hz, {diagnosis.origin} data"
    )
    console.print_table(("Wheel", "State", "Run-out [mm]", "Order", "Why"), rows, title=title)


def _runout(row: dict) -> str | None:
    if row["runout_mm"] is None:
        return None
    return f"{row['runout_mm']:.2f} ({row['runout_low_mm']:.2f}-{row['runout_high_mm']:.2f})"
