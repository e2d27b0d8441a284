"""The fleet at a glance."""

from collections.abc import Sequence

from fastapi import APIRouter, Response

from axlebox.dashboard.parameters import PAGE_ROWS, Offset, OpenFleet, Search
from axlebox.dashboard.rendering import render
from axlebox.dashboard.tables import simulated_notice, wheels_table
from axlebox.dashboard.urls import vehicle_url
from axlebox.diagnosis.results import WORST_FIRST
from axlebox.fleet.results import VehicleSummary
from axlebox.report.elements import Badge, Link, Section, Table
from axlebox.report.wording import counted, day

router = APIRouter()

_MOST_URGENT = 5


@router.get("/")
def overview(fleet: OpenFleet, search: Search = "", offset: Offset = 0) -> Response:
    found = fleet.overview(search=search, limit=PAGE_ROWS, offset=offset)
    first = fleet.worklist(limit=_MOST_URGENT).items
    urgent = [item for item in first if item.state in ("action", "watch")]
    return render(
        "Fleet",
        [simulated_notice(first), Section("Most urgent", [wheels_table(urgent)]) if urgent else None],
        "overview.html",
        subtitle=counted(sum(found.counts.values()), "wheel"),
        tab="/",
        counts=found.counts,
        vehicles=_vehicles_table(found.vehicles),
        search=search,
        offset=offset,
        total=found.total,
    )


def _vehicles_table(vehicles: Sequence[VehicleSummary]) -> Table:
    rows = [
        (
            Link(vehicle.vehicle_id, vehicle_url(vehicle.vehicle_id)),
            Badge(vehicle.state),
            *(vehicle.counts[state] or None for state in WORST_FIRST),
            day(vehicle.assessed_at),
        )
        for vehicle in vehicles
    ]
    columns = ("Vehicle", "Worst wheel", *map(str.capitalize, WORST_FIRST), "Assessed")
    return Table(columns, rows, numeric=columns[2:], empty="No vehicle matches.")
