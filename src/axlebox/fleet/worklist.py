"""The work list and the fleet's overview, as they stand on a given day."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from axlebox import io
from axlebox.diagnosis.results import WORST_FIRST, State
from axlebox.errors import InputError
from axlebox.fleet.entries import is_future
from axlebox.fleet.results import Overview, VehicleSummary, WorkItem, WorkList
from axlebox.fleet.schema import wheels


class Standing:
    """The stored entries as of `today`. Stale data can condemn a wheel, but it cannot clear one."""

    def __init__(self, today: dt.date, stale_days: int) -> None:
        self.today = today
        oldest = dt.datetime.combine(today - dt.timedelta(days=stale_days), dt.time.min)
        self._is_fresh = wheels.c.assessed_at >= oldest
        self._state = sa.case(
            (wheels.c.state != "ok", wheels.c.state),
            (wheels.c.due_on <= today, "watch"),
            (self._is_fresh, "ok"),
            else_="unassessed",
        )

    def worklist(
        self,
        connection: sa.Connection,
        *,
        states: Sequence[str] = (),
        vehicle_id: str | None = None,
        search: str = "",
        limit: int | None = None,
        offset: int = 0,
    ) -> WorkList:
        if unknown := set(states) - set(WORST_FIRST):
            raise InputError(f"There is no state {unknown.pop()}. Choose from {', '.join(WORST_FIRST)}.")
        chosen = [wheels.c.vehicle_id.icontains(search.strip().replace("\0", ""), autoescape=True)]
        if states:
            chosen.append(self._state.in_(states))
        if vehicle_id is not None:
            chosen.append(wheels.c.vehicle_id == vehicle_id)
        total = connection.execute(sa.select(sa.func.count()).where(*chosen)).scalar_one()
        order = (
            sa.case({state: place for place, state in enumerate(WORST_FIRST)}, value=self._state),
            sa.case((wheels.c.severe & self._is_fresh, 0), else_=1),
            wheels.c.rank,
            wheels.c.vehicle_id,
            wheels.c.wheel,
        )
        shown = sa.select(wheels.c.item, self._state, self._is_fresh, wheels.c.assessed_at)
        query = shown.where(*chosen).order_by(*order)
        rows = connection.execute(query.limit(limit and min(limit, total)).offset(min(offset, total)))
        return WorkList(total=total, items=tuple(self._item(*row) for row in rows))

    def overview(self, connection: sa.Connection, search: str, limit: int | None, offset: int) -> Overview:
        counts: dict[str, Counter[State]] = defaultdict(Counter)
        assessed: dict[str, dt.datetime] = {}
        for vehicle_id, state, at in connection.execute(
            sa.select(wheels.c.vehicle_id, self._state, wheels.c.assessed_at)
        ):
            counts[vehicle_id][state] += 1
            if at:
                assessed[vehicle_id] = max(at, assessed.get(vehicle_id, at))
        tallies = {name: {state: count[state] for state in WORST_FIRST} for name, count in counts.items()}
        matching = sorted(
            (name for name in tallies if search.strip().casefold() in name.casefold()),
            key=lambda name: ([-tallies[name][state] for state in WORST_FIRST[:-1]], name),
        )
        vehicles = (
            VehicleSummary(
                vehicle_id=name,
                state=min(counts[name], key=WORST_FIRST.index),
                counts=tallies[name],
                assessed_at=assessed.get(name),
            )
            for name in matching[offset:][:limit]
        )
        whole = {state: sum(tally[state] for tally in tallies.values()) for state in WORST_FIRST}
        return Overview(counts=whole, total=len(matching), vehicles=tuple(vehicles))

    def _item(
        self, text: str, state: State, is_fresh: bool | None, assessed_at: dt.datetime | None
    ) -> WorkItem:
        item, notes = WorkItem.model_validate_json(text), []
        if item.due and item.due.date <= self.today:
            notes.append(
                f"By its trend it has reached an action limit since, about {item.due.date}: gauge it."
            )
        if assessed_at and not is_fresh:
            day = assessed_at.date()
            notes.append(
                f"Stale: last assessed on {day}, {(self.today - day).days} days ago. Record it again."
            )
        if item.assessed_at and is_future(item.assessed_at, self.today):
            ahead = f"Its newest run is dated {item.assessed_at:%Y-%m-%d}, in the future."
            item = item.model_copy(update={"reasons": (*item.reasons, ahead)})
        if not notes:
            return item
        # The first reason of an `ok` wheel is its all-clear.
        reasons = (*notes, *item.reasons[1:]) if item.state == "ok" else (*item.reasons, *notes)
        return item.model_copy(update={"state": state, "stale": not is_fresh, "reasons": reasons})


def export_worklist(items: Iterable[WorkItem], path: str | Path) -> None:
    """Write the list as CSV, Excel or JSON, by the name's ending: one flat row a wheel, in rank order."""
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
