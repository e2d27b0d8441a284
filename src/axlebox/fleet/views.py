"""Everything that can be asked of a fleet database without changing it."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import sqlalchemy as sa

from axlebox.diagnosis.results import Diagnosis
from axlebox.errors import InputError
from axlebox.fleet.database import Database
from axlebox.fleet.entries import NotFoundError
from axlebox.fleet.history import TREND_RUNS, assessed_runs, axle_of, sample_runs, unpack
from axlebox.fleet.recordings import load_diagnosis, require_recording
from axlebox.fleet.results import Overview, Run, StoredRecording, VehicleHistory, WheelHistory, WorkList
from axlebox.fleet.schema import recordings
from axlebox.fleet.trends import draw_trends
from axlebox.fleet.turnings import list_turnings
from axlebox.fleet.vehicles import require_vehicle
from axlebox.fleet.worklist import Standing

STALE_DAYS = 30

_PLOTTED_RUNS = 300


class FleetViews:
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
    def _standing(self) -> Standing:
        return Standing(self.today, self.stale_days)

    def overview(self, *, search: str = "", limit: int | None = None, offset: int = 0) -> Overview:
        """Wheels by state, and the vehicles whose id holds `search`, worst first."""
        with self._database.reading() as connection:
            return self._standing.overview(connection, search, limit, offset)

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
            name = None if vehicle_id is None else require_vehicle(connection, vehicle_id)[0]
            return self._standing.worklist(
                connection, states=states, vehicle_id=name, search=search, limit=limit, offset=offset
            )

    def vehicle(self, vehicle_id: str, *, recordings_shown: int = 50) -> VehicleHistory:
        """A vehicle's wheels, turnings and latest recordings."""
        with self._database.reading() as connection:
            name, vehicle = require_vehicle(connection, vehicle_id)
            items = self._standing.worklist(connection, vehicle_id=name).items
            latest = sa.select(recordings).where(recordings.c.vehicle_id == name).limit(recordings_shown)
            rows = connection.execute(
                latest.order_by(recordings.c.recorded_at.desc(), recordings.c.id.desc())
            )
            return VehicleHistory(
                vehicle_id=name,
                vehicle_type=vehicle.vehicle_type,
                limits=vehicle.limits,
                wheels=tuple(sorted(items, key=lambda item: (axle_of(item.wheel), item.wheel))),
                recordings=tuple(StoredRecording(**row._mapping) for row in rows),
                turnings=list_turnings(connection, name),
            )

    def wheel(self, vehicle_id: str, wheel: str) -> WheelHistory:
        """A wheel's entry on the work list, with its latest measurement, trends and turnings."""
        with self._database.reading() as connection:
            name, vehicle = require_vehicle(connection, vehicle_id)
            items = {
                i.wheel.casefold(): i for i in self._standing.worklist(connection, vehicle_id=name).items
            }
            if (item := items.get(wheel.strip().casefold())) is None:
                known = ", ".join(sorted(item.wheel for item in items.values()))
                raise NotFoundError(f"{name} has no wheel {wheel}. Choose from {known}.")
            rows, _ = sample_runs(connection, name, item.wheel, None, _PLOTTED_RUNS)
            current, _ = sample_runs(connection, name, item.wheel, item.turned_at, TREND_RUNS)
            latest = latest_run = None
            if shown := [row for row in current if row.state != "unassessed"] or current:
                latest_run = Run(**shown[-1]._mapping)
                diagnosis = load_diagnosis(
                    connection, require_recording(connection, latest_run.recording_id), vehicle
                )
                latest = next(found for found in diagnosis.wheels if found.wheel == item.wheel)
            turnings = list_turnings(connection, name)
        plotted = [unpack(row) for row in rows if row.state != "unassessed"]
        return WheelHistory(
            item=item,
            limits=vehicle.limits,
            latest=latest,
            latest_run=latest_run,
            runs=tuple(Run(**row._mapping) for row in rows),
            trends=draw_trends(plotted, assessed_runs(current), vehicle.limits),
            turnings=tuple(turning for turning in turnings if turning.axle == axle_of(item.wheel)),
        )

    def recording(self, recording_id: int) -> StoredRecording:
        with self._database.reading() as connection:
            return StoredRecording(**require_recording(connection, recording_id)._mapping)

    def diagnosis(self, recording_id: int) -> Diagnosis:
        """A stored recording's diagnosis by today's limits. Evidence for plots is not kept."""
        with self._database.reading() as connection:
            recording = require_recording(connection, recording_id)
            return load_diagnosis(connection, recording, require_vehicle(connection, recording.vehicle_id)[1])
