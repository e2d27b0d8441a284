"""The fleet's wheels and turnings, as several pages list them."""

from collections.abc import Sequence

from axlebox.dashboard.urls import url, vehicle_url
from axlebox.fleet.results import Turning, WorkItem
from axlebox.report.elements import Badge, Link, Notice, Table
from axlebox.report.origin import origin_notice
from axlebox.report.wording import day, first_of, kilometres


def simulated_notice(items: Sequence[WorkItem]) -> Notice | None:
    return origin_notice((item.vehicle_id, item.origin) for item in items)


def wheels_table(items: Sequence[WorkItem], *, with_vehicle: bool = True) -> Table:
    columns = ("Vehicle", "Wheel", "State", "Lathe due", "Why", "Runs", "Assessed")
    rows = [
        (
            Link(item.vehicle_id, vehicle_url(item.vehicle_id)),
            Link(item.wheel, url("/wheel", vehicle_id=item.vehicle_id, wheel=item.wheel)),
            Badge(item.state),
            "now" if item.state == "action" else day(item.due.date if item.due else None),
            first_of(item.reasons),
            item.measurements,
            day(item.assessed_at),
        )
        for item in items
    ]
    first = 0 if with_vehicle else 1
    numeric = ("Lathe due", "Runs", "Assessed")
    return Table(columns[first:], [row[first:] for row in rows], numeric=numeric, empty="No wheel matches.")


def turnings_table(turnings: Sequence[Turning]) -> Table:
    rows = [
        (
            day(turning.turned_at),
            turning.axle,
            turning.kind,
            kilometres(turning.odometer_km),
            turning.note or None,
            Link("Correct", url(f"/turnings/{turning.id}", vehicle_id=turning.vehicle_id)),
        )
        for turning in turnings
    ]
    columns = ("Date", "Axle", "Wheelset", "Odometer", "Note", "")
    return Table(columns, rows, numeric=("Odometer", ""), empty="No turning has been recorded.")
