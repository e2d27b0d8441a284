"""`axlebox fleet`: seeing and correcting a vehicle's turnings, recordings and limits."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from axlebox.cli import console
from axlebox.cli.fleet_options import Database, Odometer, VehicleId
from axlebox.cli.options import Json
from axlebox.errors import InputError

if TYPE_CHECKING:
    from axlebox.fleet.results import Turning, WorkItem

commands = typer.Typer()


def print_wheels(items: "Sequence[WorkItem]") -> None:
    def why(item: "WorkItem") -> str:
        simulated = ["Simulated data."] if item.origin == "simulated" else []
        outlook = [item.outlook] if item.due or item.state == "watch" else []
        return " ".join([*item.reasons, *outlook, *simulated])

    rows = ((i.vehicle_id, i.wheel, i.state, i.measurements, i.due and i.due.date, why(i)) for i in items)
    console.print_table(("vehicle", "wheel", "state", "runs", "due", "why"), rows)


def _in_words(turning: "Turning") -> str:
    when = f"{turning.turned_at:%Y-%m-%d %H:%M}"
    return f"{turning.id}: axle {turning.axle} of {turning.vehicle_id} {turning.kind} on {when}"


@commands.command()
def reprofiled(
    vehicle_id: VehicleId = None,
    axles: Annotated[
        list[int] | None,
        typer.Option(
            "--axle", min=1, max=999, metavar="N", help="The axle, counted from 1. Repeat for each."
        ),
    ] = None,
    date: Annotated[
        str | None,
        typer.Option(
            metavar="2027-01-31", help="Add the time if runs of the same day are to count as after it."
        ),
    ] = None,
    kind: Annotated[
        Literal["turned", "replaced"] | None,
        typer.Option(case_sensitive=False, help="`replaced` for a wheelset change. By default `turned`."),
    ] = None,
    odometer_km: Odometer = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    correct: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="Change this earlier entry instead of making one.")
    ] = None,
    db: Database = None,
    as_json: Json = False,
) -> None:
    """Record a turning or a wheelset change. Both wheels of the axle start a new trend."""
    from axlebox.fleet import Fleet

    with Fleet(db, create=False) as fleet:
        if correct is None:
            if vehicle_id is None or not axles or date is None:
                raise InputError("A turning needs --vehicle-id, --axle and --date.")
            turnings = fleet.record_turnings(
                vehicle_id, axles, date, kind=kind or "turned", odometer_km=odometer_km, note=note
            )
        elif vehicle_id is not None or len(axles or ()) > 1:
            raise InputError(
                "--correct changes one entry of one vehicle. For another vehicle, take it out with "
                "`axlebox fleet remove --turning NUMBER` and record it anew."
            )
        else:
            axle = axles[0] if axles else None
            turnings = [
                fleet.correct_turning(
                    correct, axle=axle, date=date, kind=kind, odometer_km=odometer_km, note=note
                )
            ]
    if as_json:
        console.print_json(*turnings)
    else:
        print("\n".join(f"Turning {_in_words(turning)}." for turning in turnings))


@commands.command()
def show(
    vehicle_id: Annotated[str, typer.Argument(help="Your name for the vehicle.")],
    db: Database = None,
    as_json: Json = False,
) -> None:
    """Show a vehicle's wheels, turnings and latest recordings, with the numbers to correct them by."""
    from axlebox.fleet import Fleet
    from axlebox.report.wording import kilometres

    with Fleet(db, create=False) as fleet:
        vehicle = fleet.vehicle(vehicle_id)
    if as_json:
        console.print_json(vehicle)
        return
    print_wheels(vehicle.wheels)
    if vehicle.turnings:
        console.print_table(
            ("turning", "date", "axle", "kind", "odometer", "note"),
            (
                (t.id, f"{t.turned_at:%Y-%m-%d %H:%M}", t.axle, t.kind, kilometres(t.odometer_km), t.note)
                for t in vehicle.turnings
            ),
        )
    console.print_table(
        ("recording", "date", "odometer", "origin", "file"),
        (
            (r.id, f"{r.recorded_at:%Y-%m-%d %H:%M}", kilometres(r.odometer_km), r.origin, r.file)
            for r in vehicle.recordings
        ),
    )


@commands.command()
def remove(
    turning: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="A turning that never happened.")
    ] = None,
    recording: Annotated[int | None, typer.Option(metavar="NUMBER", help="A recording to forget.")] = None,
    db: Database = None,
) -> None:
    """Take a wrong entry out of the history. `fleet show` gives the numbers."""
    from axlebox.fleet import Fleet

    if (turning is None) == (recording is None):
        raise InputError("Give either --turning or --recording. `axlebox fleet show VEHICLE` lists them.")
    with Fleet(db, create=False) as fleet:
        if turning is not None:
            print(f"Removed turning {_in_words(fleet.remove_turning(turning))}.")
        elif recording is not None:
            gone = fleet.remove_recording(recording)
            print(
                f"Removed recording {gone.id}: {gone.file} of {gone.vehicle_id}, {gone.recorded_at:%Y-%m-%d}."
            )


@commands.command()
def limits(
    vehicle: Annotated[
        str, typer.Argument(metavar="PRESET|FILE", help="The vehicle file with the new limits.")
    ],
    vehicle_ids: Annotated[
        list[str] | None,
        typer.Option(
            "--vehicle-id", metavar="ID", help="Only this vehicle, not all of its type. Repeatable."
        ),
    ] = None,
    db: Database = None,
) -> None:
    """Change the limits, and judge the whole history by them. The recordings are not needed."""
    from axlebox.fleet import Fleet

    with Fleet(db, create=False) as fleet, console.progress_bar("Judging") as progress:
        names = fleet.set_limits(vehicle, vehicle_ids=vehicle_ids or (), progress=progress)
        counts = ", ".join(f"{count} {state}" for state, count in fleet.overview(limit=0).counts.items())
    print(f"Vehicles under these limits: {len(names)}. The fleet's wheels are now: {counts}.")
