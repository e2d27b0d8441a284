"""The `axlebox` program. Command modules import their workflows on use, so that `--help` is quick."""

import logging
import sys

import typer

from axlebox.cli import (
    classifiers,
    console,
    demo,
    diagnose,
    diameter_model,
    fleet,
    inspect,
    reproduce,
    simulate,
    vehicle,
)
from axlebox.errors import AxleboxError

app = typer.Typer(
    help="Find railway wheel faults from axle-box accelerometers.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
for module in (demo, diagnose, inspect, vehicle, fleet, classifiers, simulate, reproduce, diameter_model):
    app.add_typer(module.commands)


def main(arguments: list[str] | None = None) -> None:
    logger = logging.getLogger("axlebox")
    logger.handlers = [console.NoticeHandler()]
    logger.setLevel(logging.INFO)
    console.survive_narrow_encodings()
    try:
        app(arguments, prog_name="axlebox")
    except (AxleboxError, OSError) as error:
        console.print_error(error)
        sys.exit(console.BAD_INPUT)
