"""Options that the fleet's commands share."""

from typing import Annotated

import typer

Database = Annotated[
    str | None,
    typer.Option(
        "--db",
        envvar="AXLEBOX_DB",
        metavar="URL",
        help="SQLite file or PostgreSQL URL. By default `axlebox-fleet.db` in this folder.",
    ),
]
VehicleId = Annotated[
    str | None, typer.Option("--vehicle-id", metavar="ID", help="Your name for the vehicle.")
]
Odometer = Annotated[str | None, typer.Option("--odometer-km", metavar="KM", help="The odometer's reading.")]
StaleDays = Annotated[int, typer.Option(help="A wheel last assessed longer ago is not `ok`.", metavar="DAYS")]
Description = Annotated[
    str | None,
    typer.Option(
        "--vehicle",
        metavar="PRESET|FILE",
        help="metro, freight-wagon, or a TOML file. By default the one last used for this vehicle, or metro.",
    ),
]
