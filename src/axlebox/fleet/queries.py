"""Everything that can be asked of a fleet database without changing it."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from axlebox.diagnosis.results import Diagnosis
from axlebox.errors import InputError
from axlebox.fleet.prognosis.trends import draw_trends
from axlebox.fleet.results import (
    Overview,
    StoredRecording,
    Turning,
    VehicleHistory,
    WheelHistory,
    WheelRun,
    WorkItem,
    WorkList,
)
from axlebox.fleet.storage import runs
from axlebox.fleet.storage.database import Database, NotFoundError
from axlebox.fleet.storage.recordings import latest_recordings, load_diagnosis, require_recording
from axlebox.fleet.storage.turnings import list_turnings
from axlebox.fleet.storage.vehicles import require_vehicle
from axlebox.fleet.storage.worklist import WorkListOn
from axlebox.places import axle_of

STALE_DAYS = 30

_PLOTTED_RUNS = 300
_RECORDINGS_SHOWN = 50


class FleetQueries:
    """The reading half of `Fleet`."""

    def __init__(
        self,
        db: str | Path | None = None,
        *,
        stale_days: int = STALE_DAYS,
        today: dt.date | None = None,
        create: bool = True,
    ) -> None:
        if not 1 <= stale_days <= 3650:
            raise InputError(f"Data may go stale after 1 to 3650 days, not {stale_days}.")
        self.stale_days, self._today = stale_days, today
        self._database = Database(db, create=create)
        self.name, self.identity = self._database.name, self._database.identity

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def today(self) -> dt.date:
        return self._today or dt.date.today()

    @property
    def _worklist(self) -> WorkListOn:
        return WorkListOn(self.today, self.stale_days)

    def overview(self, *, search: str = "", limit: int | None = None, offset: int = 0) -> Overview:
        """Wheels by state, and the vehicles whose id holds `search`, worst first."""
        with self._database.reading() as connection:
            return self._worklist.overview(connection, search, limit, offset)

    def worklist(
        self,
        *,
        states: Sequence[str] = (),
        vehicle_id: str | None = None,
        search: str = "",
        limit: int | None = None,
        offset: int = 0,
    ) -> WorkList:
        """Wheels in the order in which they need the lathe.

        Fresh severe findings lead; then `action` by how far past the limit, `watch` by the date of
        reaching it, `unassessed` and `ok`.
        """
        with self._database.reading() as connection:
            name = None if vehicle_id is None else require_vehicle(connection, vehicle_id).vehicle_id
            return self._worklist.page(
                connection, states=states, vehicle_id=name, search=search, limit=limit, offset=offset
            )

    def vehicle(self, vehicle_id: str) -> VehicleHistory:
        """A vehicle's wheels, turnings and latest recordings."""
        with self._database.reading() as connection:
            name, vehicle_type, limits, _ = require_vehicle(connection, vehicle_id)
            return VehicleHistory(
                vehicle_id=name,
                vehicle_type=vehicle_type,
                limits=limits,
                wheels=self._items(connection, name),
                recordings=latest_recordings(connection, name, _RECORDINGS_SHOWN),
                turnings=list_turnings(connection, name),
            )

    def wheel(self, vehicle_id: str, wheel: str) -> WheelHistory:
        """A wheel's entry on the work list, with its latest measurement, trends and turnings."""
        with self._database.reading() as connection:
            name, _, limits, _ = require_vehicle(connection, vehicle_id)
            item = _choose(self._items(connection, name), name, wheel)
            whole, _ = runs.sample_runs(connection, name, item.wheel, None, _PLOTTED_RUNS)
            current, _ = runs.sample_runs(connection, name, item.wheel, item.turned_at, runs.TREND_RUNS)
            turnings = list_turnings(connection, name)
        rows = runs.oldest_first(whole, current)
        plotted = [runs.packed_run(row) for row in rows if row.state != "unassessed"]
        shown = [row for row in current if row.state != "unassessed"] or current
        return WheelHistory(
            item=item,
            limits=limits,
            latest=runs.packed_run(shown[-1]).judge(limits) if shown else None,
            latest_run=WheelRun(**shown[-1]._mapping) if shown else None,
            runs=tuple(WheelRun(**row._mapping) for row in rows),
            trends=draw_trends(plotted, runs.assessed_runs(current), limits),
            turnings=tuple(turning for turning in turnings if turning.axle == axle_of(item.wheel)),
        )

    def turnings(self, vehicle_id: str) -> tuple[Turning, ...]:
        """A vehicle's turnings, newest first."""
        with self._database.reading() as connection:
            return list_turnings(connection, require_vehicle(connection, vehicle_id).vehicle_id)

    def recording(self, recording_id: int) -> StoredRecording:
        """Whose a stored recording is, and when it was made."""
        with self._database.reading() as connection:
            return StoredRecording(**require_recording(connection, recording_id)._mapping)

    def diagnosis(self, recording_id: int) -> Diagnosis:
        """A stored recording's diagnosis by today's limits. Evidence for plots is not kept."""
        with self._database.reading() as connection:
            recording = require_recording(connection, recording_id)
            return load_diagnosis(connection, recording, require_vehicle(connection, recording.vehicle_id))

    def _items(self, connection: sa.Connection, vehicle_id: str) -> tuple[WorkItem, ...]:
        items = self._worklist.page(connection, vehicle_id=vehicle_id).items
        return tuple(sorted(items, key=lambda item: (axle_of(item.wheel), item.wheel)))


def _choose(items: Sequence[WorkItem], vehicle_id: str, wheel: str) -> WorkItem:
    for item in items:
        if item.wheel.casefold() == wheel.strip().casefold():
            return item
    raise NotFoundError(
        f"{vehicle_id} has no wheel {wheel}. Choose from {', '.join(item.wheel for item in items)}."
    )
