"""`diameter-model adapt` and `diameter-model rebuild`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from axlebox.cli import console
from axlebox.cli.classifiers.choices import ModelOutput
from axlebox.cli.options import Jobs, with_options
from axlebox.cli.reading import reading_options

if TYPE_CHECKING:
    from axlebox.io import Setup

commands = typer.Typer()
actions = typer.Typer(help="Fit the diameter-difference model to your wagon.", no_args_is_help=True)
commands.add_typer(actions, name="diameter-model", rich_help_panel="Classifiers")

Wagon = Annotated[str, typer.Option(help="freight-wagon, or a TOML file.", metavar="PRESET|FILE")]


@actions.command()
@with_options(setup=reading_options)
def adapt(
    table: Annotated[
        Path, typer.Argument(help="A table with the columns file, axle and diameter_difference_mm.")
    ],
    output: ModelOutput,
    *,
    setup: "Setup",
    vehicle: Wagon = "freight-wagon",
    model: Annotated[Path | None, typer.Option(help="Start from this model, if not the shipped one.")] = None,
) -> None:
    """Correct the model from four or more gauged wheelsets. Use the result with `diagnose --model`."""
    from axlebox import io
    from axlebox.diagnosis import diameter
    from axlebox.vehicle import load_vehicle

    gauged = diameter.read_gauged(table)
    files = [row.source for row in gauged if isinstance(row.source, Path)]
    io.refuse_overwriting(output, filter(None, [table, vehicle, model, *files]))
    with console.progress_bar("Reading") as progress:
        adapted, before, after = diameter.adapt_difference_model(
            gauged, load_vehicle(vehicle), diameter.load_difference_model(model), setup, progress=progress
        )
    adapted.save(output)
    print(
        f"Wrote {output}, adapted to {adapted.card.gauged_wheelsets} gauged wheelsets. Mean error on them: "
        f"{before:.2f} mm before, {after:.2f} mm after, each judged by a fit that left it out."
    )


@actions.command()
def rebuild(
    output: ModelOutput,
    vehicle: Wagon = "freight-wagon",
    runs: Annotated[int, typer.Option(min=6, max=10_000, help="Minutes of running to simulate.")] = 1200,
    epochs: Annotated[float, typer.Option(min=1, max=1000, help="Passes over them.")] = 20,
    cache: Annotated[
        Path | None, typer.Option(help="Where to keep the runs, 3 MB each.", file_okay=False)
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Simulate a wagon and train a model from nothing. The shipped one was made with the defaults."""
    import platformdirs

    from axlebox import io
    from axlebox.papers.diameter_model import build_difference_model
    from axlebox.vehicle import load_vehicle

    io.refuse_overwriting(output, [vehicle])
    cache = cache or platformdirs.user_cache_path("axlebox") / "diameter"
    with console.progress_bar("Simulating and training") as progress:
        built = build_difference_model(
            load_vehicle(vehicle), cache, runs=runs, epochs=epochs, jobs=jobs, progress=progress
        )
    built.save(output)
    print(
        f"Wrote {output}, trained on {runs} simulated runs. They are kept in {cache}, which you may delete."
    )
