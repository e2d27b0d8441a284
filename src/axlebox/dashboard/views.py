"""What the pages share: the fleet, rendering, addresses and the table of wheels."""

import datetime as dt
from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse

from axlebox.fleet import Fleet
from axlebox.fleet.results import Turning, WorkItem
from axlebox.report.blocks import Badge, Block, Link, Notice, Table
from axlebox.report.rendering import templates
from axlebox.report.wording import SIMULATED, first_of, shown

PAGE_ROWS = 100


def _fleet(request: Request) -> Fleet:
    return request.app.state.fleet


OpenFleet = Annotated[Fleet, Depends(_fleet)]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many to skip.")]
Search = Annotated[str, Query(max_length=200, description="Part of a vehicle's id.")]


def render(
    title: str,
    blocks: Sequence[Block] = (),
    template: str = "dashboard.html",
    *,
    status: int = 200,
    **context: Any,
) -> HTMLResponse:
    """`context` may hold a `subtitle`, the current `tab`, `actions` (links) and whether there are `plots`."""
    defaults = {"subtitle": "", "tab": "", "actions": (), "plots": False, "url": url, "page_rows": PAGE_ROWS}
    page = templates("axlebox.dashboard").get_template(template)
    return HTMLResponse(page.render(defaults | context, title=title, blocks=blocks), status)


def url(path: str, **query: Any) -> str:
    """Names go in the query, where even ``..`` and ``/`` mean nothing to a browser.

    >>> url("/vehicle", vehicle_id="A/1 & 2", offset=0)
    '/vehicle?vehicle_id=A%2F1+%26+2'
    """
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?")


def vehicle_link(vehicle_id: str) -> Link:
    return Link(vehicle_id, url("/vehicle", vehicle_id=vehicle_id))


def day(moment: dt.date | None) -> str | None:
    return shown(moment, "{:%Y-%m-%d}")


def simulated_notice(items: Sequence[WorkItem]) -> list[Block]:
    return [Notice(SIMULATED)] if any(item.origin == "simulated" for item in items) else []


def wheels_table(items: Sequence[WorkItem], *, with_vehicle: bool = True) -> Table:
    columns = ("Vehicle", "Wheel", "State", "Why", "Runs", "Assessed", "Lathe due")
    rows = [
        (
            vehicle_link(item.vehicle_id),
            Link(item.wheel, url("/wheel", vehicle_id=item.vehicle_id, wheel=item.wheel)),
            Badge(item.state),
            first_of(item.reasons),
            item.measurements,
            day(item.assessed_at),
            "now" if item.state == "action" else day(item.due.date if item.due else None),
        )
        for item in items
    ]
    first = 0 if with_vehicle else 1
    return Table(
        columns[first:], [row[first:] for row in rows], numeric=columns[4:], empty="No wheel matches."
    )


def turnings_table(turnings: Sequence[Turning]) -> Table:
    rows = [
        (
            day(turning.turned_at),
            turning.axle,
            turning.kind,
            shown(turning.odometer_km, "{:,.0f} km"),
            turning.note,
            Link("Correct", url(f"/turnings/{turning.id}", vehicle_id=turning.vehicle_id)),
        )
        for turning in turnings
    ]
    columns = ("Date", "Axle", "Wheelset", "Odometer", "Note", "")
    return Table(columns, rows, numeric=("Odometer", ""), empty="No turning has been recorded.")
