"""The work list and the fleet's overview, as they stand on a given day."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from axlebox.diagnosis.results import WORST_FIRST, State
from axlebox.diagnosis.verdict import Verdict
from axlebox.errors import InputError
from axlebox.fleet.parsing import is_future
from axlebox.fleet.results import Overview, VehicleSummary, WorkItem, WorkList
from axlebox.fleet.storage.schema import wheels


class WorkListOn:
    """The stored entries as they stand on the day `today`. Stale data can condemn a wheel, but it cannot clear one."""

    def __init__(self, today: dt.date, stale_days: int) -> None:
        self.today = today
        oldest = dt.datetime.combine(today - dt.timedelta(days=stale_days), dt.time.min)
        self._is_fresh = wheels.c.assessed_at >= oldest
        self._state = sa.case(
            (wheels.c.state.in_(["action", "watch"]), wheels.c.state),
            (wheels.c.due_on <= today, "watch"),
            (self._is_fresh, wheels.c.state),
            else_="unassessed",
        )

    def page(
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
        shown = sa.select(wheels.c.item, self._is_fresh, wheels.c.assessed_at)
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

    def _item(self, text: str, is_fresh: bool | None, assessed_at: dt.datetime | None) -> WorkItem:
        """Applies to one entry the rules that `_state` applies to all."""
        item = WorkItem.model_validate_json(text)
        verdict = stored = Verdict(item.state, item.reasons)
        if item.assessed_at and is_future(item.assessed_at, self.today):
            verdict = verdict.noting(f"Its newest run is dated {item.assessed_at:%Y-%m-%d}, in the future.")
        if item.due and item.due.date <= self.today:
            overdue = f"By its trend it has reached an action limit since, about {item.due.date}: gauge it."
            verdict = verdict.raised("watch", overdue)
        if assessed_at and not is_fresh:
            day = assessed_at.date()
            stale = f"Stale: last assessed on {day}, {(self.today - day).days} days ago. Record it again."
            verdict = verdict.raised("unassessed", stale)
        return (
            item if verdict is stored else item.model_copy(update=verdict._asdict() | {"stale": not is_fresh})
        )
