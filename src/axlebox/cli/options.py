"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from axlebox.vehicle import Vehicle


def option(panel: str, text: str, metavar: str | None = None, *names: str, **settings: Any) -> Any:
    """An option that is listed under its own heading in the help."""
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel, **settings)


def ending_in(*suffixes: str) -> Callable[[Path | None], Path | None]:
    """Check an output's name. Where it was left out, as in `--report *.csv`, a recording takes its place."""

    def check(path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise typer.BadParameter(
                f"{path} would be written. Name a file that ends in {' or '.join(suffixes)}."
            )
        return path

    return check


Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Report = Annotated[
    Path | None,
    typer.Option(
        help="Write an offline HTML report here.", metavar="OUT.html", callback=ending_in(".html", ".htm")
    ),
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Cores to use; all unless told.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Dask scheduler whose workers see the same files.")
]
Diameter = Annotated[float | None, typer.Option(help="Nominal wheel diameter, if not the vehicle's.")]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model", metavar="MODEL", help="A classifier for a second opinion, or an adapted diameter model."
    ),
]
Seed = Annotated[int, typer.Option(min=0, help="One seed gives one result.")]


def with_options(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command each group's options, and pass what the group makes of them under its keyword.

    Typer reads options from a signature and has no way to share a set of them.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        shared = {name: inspect.signature(group).parameters for name, group in groups.items()}
        own = [option for name, option in inspect.signature(command).parameters.items() if name not in groups]
        options = own + [option for parameters in shared.values() for option in parameters.values()]

        @functools.wraps(command)
        def run(**values: Any) -> None:
            made = {name: groups[name](**{key: values.pop(key) for key in shared[name]}) for name in groups}
            command(**values, **made)

        keywords = [option.replace(kind=inspect.Parameter.KEYWORD_ONLY) for option in options]
        run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        run.__annotations__ = {option.name: option.annotation for option in options}
        return run

    return decorate


def vehicle_options(
    vehicle: Annotated[
        str, typer.Option(help="metro, freight-wagon, or a TOML file.", metavar="PRESET|FILE")
    ] = "metro",
    diameter_mm: Diameter = None,
) -> "Vehicle":
    from axlebox.vehicle import load_vehicle

    return load_vehicle(vehicle).with_diameter(diameter_mm)
