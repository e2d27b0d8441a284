"""The fleet at a glance."""

from fastapi import APIRouter, Response

from axlebox.dashboard.views import (
    PAGE_ROWS,
    Offset,
    OpenFleet,
    Search,
    day,
    render,
    simulated_notice,
    vehicle_link,
    wheels_table,
)
from axlebox.diagnosis.results import WORST_FIRST
from axlebox.report.blocks import Badge, Section, Table
from axlebox.report.wording import counted

router = APIRouter()

_MOST_URGENT = 5


@router.get("/")
def overview(fleet: OpenFleet, search: Search = "", offset: Offset = 0) -> Response:
    found = fleet.overview(search=search.strip(), limit=PAGE_ROWS, offset=offset)
    first = fleet.worklist(limit=_MOST_URGENT).items
    urgent = [item for item in first if item.state in ("action", "watch")]
    counts = {state: found.counts.get(state, 0) for state in WORST_FIRST}
    columns = ("Vehicle", "Worst wheel", *map(str.capitalize, WORST_FIRST), "Assessed")
    rows = [
        (
            vehicle_link(vehicle.vehicle_id),
            Badge(vehicle.state),
            *(vehicle.counts.get(state) or None for state in WORST_FIRST),
            day(vehicle.assessed_at),
        )
        for vehicle in found.vehicles
    ]
    return render(
        "Fleet",
        [*simulated_notice(first), *([Section("Most urgent", [wheels_table(urgent)])] if urgent else [])],
        "overview.html",
        subtitle=counted(sum(counts.values()), "wheel"),
        tab="/",
        counts=counts,
        vehicles=Table(columns, rows, numeric=columns[2:], empty="No vehicle matches."),
        search=search,
        offset=offset,
        total=found.total,
    )
