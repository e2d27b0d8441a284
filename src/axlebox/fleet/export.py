"""The work list as a file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from axlebox import io
from axlebox.fleet.results import WorkItem


def export_worklist(items: Iterable[WorkItem], path: str | Path) -> None:
    """Write the list as CSV, Excel or JSON, by the name's ending: one flat row a wheel, in rank order.

    Examples
    --------
    >>> from axlebox.fleet import Fleet
    >>> folder = getfixture("tmp_path")
    >>> with Fleet(folder / "depot.db") as fleet:
    ...     export_worklist(fleet.worklist().items, folder / "lathe.csv")
    >>> (folder / "lathe.csv").read_text(encoding="utf-8")[:27]
    'rank,vehicle_id,wheel,state'
    """
    import polars as pl

    rows = [_flat_row(rank, item) for rank, item in enumerate(items, 1)]
    blank = WorkItem(vehicle_id="", wheel="", state="unassessed", reasons=(), measurements=0)
    # An empty list still has its headings.
    io.write_table(rows or pl.DataFrame(schema=dict.fromkeys(_flat_row(0, blank), pl.String)), path)


def _flat_row(rank: int, item: WorkItem) -> dict[str, Any]:
    row = {"rank": rank} | item.model_dump(exclude={"forecasts", "due"}) | {"reasons": list(item.reasons)}
    watch = next((forecast for forecast in item.forecasts if forecast.limit == "watch"), None)
    for name, forecast in (("action", item.due), ("watch", watch if item.state == "ok" else None)):
        columns = ("quantity", "date", "earliest", "latest", "in_km", "least_km", "most_km", "odometer_km")
        values: tuple[Any, ...] = (None,) * len(columns)
        if forecast:
            dates = forecast.date, *forecast.date_interval
            distances = forecast.distance_km, *(forecast.distance_interval_km or (None, None))
            values = forecast.quantity, *dates, *distances, forecast.odometer_km
        row |= {f"{name}_{column}": value for column, value in zip(columns, values, strict=True)}
    return row
