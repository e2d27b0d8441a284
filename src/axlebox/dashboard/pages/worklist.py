"""The ranked wheels, and their export."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from fastapi import APIRouter, Response

from axlebox.dashboard.parameters import PAGE_ROWS, Offset, OpenFleet, Search
from axlebox.dashboard.rendering import render
from axlebox.dashboard.tables import simulated_notice, wheels_table
from axlebox.dashboard.urls import url
from axlebox.diagnosis.results import State
from axlebox.fleet import export_worklist
from axlebox.report.elements import Link

router = APIRouter()

_EXPORTS = {
    "csv": ("CSV", "text/csv"),
    "xlsx": ("Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "json": ("JSON", "application/json"),
}


@router.get("/worklist")
def worklist(
    fleet: OpenFleet, state: State | None = None, search: Search = "", offset: Offset = 0
) -> Response:
    found = fleet.worklist(states=[state] if state else (), search=search, limit=PAGE_ROWS, offset=offset)
    exports = [
        Link(f"Export {name}", url(f"/worklist.{suffix}", state=state, search=search))
        for suffix, (name, _) in _EXPORTS.items()
    ]
    return render(
        "Work list",
        [simulated_notice(found.items), wheels_table(found.items)],
        "worklist.html",
        subtitle="The most urgent wheel comes first.",
        tab="/worklist",
        actions=exports,
        state=state,
        search=search,
        offset=offset,
        total=found.total,
    )


@router.get("/worklist.{suffix}")
def export(
    fleet: OpenFleet, suffix: Literal["csv", "xlsx", "json"], state: State | None = None, search: Search = ""
) -> Response:
    items = fleet.worklist(states=[state] if state else (), search=search).items
    with TemporaryDirectory(prefix="axlebox-") as folder:
        path = Path(folder) / f"worklist.{suffix}"
        export_worklist(items, path)
        headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
        return Response(path.read_bytes(), headers=headers, media_type=_EXPORTS[suffix][1])
