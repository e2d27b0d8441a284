"""`Fleet`: a depot's history of recordings and turnings."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from axlebox.diagnosis.results import Diagnosis
from axlebox.errors import InputError
from axlebox.fleet import recordings, schema, turnings, vehicles
from axlebox.fleet.entries import When, is_future, parse_date, parse_odometer
from axlebox.fleet.history import axle_of, refresh, wheel_names
from axlebox.fleet.jobs import Job, hash_file, run_job
from axlebox.fleet.results import Added, StoredRecording, Turning, TurningKind
from axlebox.fleet.views import FleetViews
from axlebox.progress import Progress, silent
from axlebox.vehicle import Vehicle, load_vehicle

if TYPE_CHECKING:
    from axlebox.io import Setup

logger = logging.getLogger("axlebox")


class Fleet(FleetViews):
    """A fleet database. Each change is one transaction; threads and processes may share the database.

    Parameters
    ----------
    db : str or Path, optional
        An SQLite file or a database URL. By default ``axlebox-fleet.db`` in the current folder.
    stale_days : int
        A wheel last assessed longer ago than this is never `ok`.
    today : date, optional
        The day that staleness is counted to, if not the real one.
    create : bool
        Whether to start a fleet where there is none.

    Examples
    --------
    >>> with Fleet(getfixture("tmp_path") / "depot.db") as fleet:
    ...     fleet.worklist().total
    0
    """

    def add(
        self,
        path: str | Path,
        *,
        vehicle_id: str,
        date: When | None = None,
        odometer_km: float | str | None = None,
        vehicle: str | Path | Vehicle | None = None,
        setup: "Setup | None" = None,
        models: Sequence[str | Path] = (),
        name: str | None = None,
        replace: bool = False,
    ) -> Added:
        """Diagnose one file and store the result, unless it is there already. `add_files` takes many.

        Parameters
        ----------
        date : str, date or datetime, optional
            By default the file's own clock.
        vehicle : preset, file or Vehicle, optional
            By default the description last used for this `vehicle_id`, or else "metro".
        name : str, optional
            The file name to show, if not `path`.
        replace : bool
            Put this in the place of an earlier entry of the same file, to correct it.
        """
        when, odometer_km = None if date is None else parse_date(date), parse_odometer(odometer_km)
        described = self.description(vehicle_id, vehicle)
        job = Job(Path(path), vehicle_id, described, setup, when, odometer_km, models=models)
        if not replace and (known := self.find(hash_file(job.path), vehicle_id=vehicle_id, setup=setup)):
            return Added(recording=known, is_new=False)
        found, sha256, when, _ = run_job(job, keep_evidence=True)
        return self.store(
            found.model_copy(update={"file": name or found.file}),
            vehicle_id=vehicle_id,
            date=when,
            sha256=sha256,
            odometer_km=odometer_km,
            vehicle=job.vehicle,
            setup=setup,
            models=models,
            replaces=sha256 if replace else None,
        )

    def store(
        self,
        diagnosis: Diagnosis,
        *,
        vehicle_id: str,
        date: When,
        sha256: str,
        odometer_km: float | str | None = None,
        vehicle: str | Path | Vehicle | None = None,
        setup: "Setup | None" = None,
        models: Sequence[str | Path] = (),
        replaces: str | None = None,
    ) -> Added:
        """Store a diagnosis made elsewhere, once for each `sha256` of its source.

        `vehicle`, `setup` and `models` are those it was made with. `replaces` is the hash of a recording to
        remove in the same step.
        """
        when, odometer_km = parse_date(date), parse_odometer(odometer_km)
        given = None if vehicle is None else load_vehicle(vehicle)
        with self._database.writing() as connection:
            name, stored = vehicles.find_vehicle(connection, vehicle_id)
            described = vehicles.with_fleet_limits(connection, given, stored)
            if replaces and (
                old := recordings.find_recording(connection, recordings.Source(name, replaces, setup))
            ):
                self._remove(connection, old)
                odometer_km = (
                    old.odometer_km if odometer_km is None and old.vehicle_id == name else odometer_km
                )
            source = recordings.Source(name, sha256, setup, models)
            if known := _find(connection, source):
                return Added(recording=known, is_new=False)
            vehicles.save_vehicle(connection, name, described)
            recording = recordings.insert_recording(
                connection, diagnosis, source, described, when, odometer_km, self.today
            )
            axles = {wheelset.axle for wheelset in diagnosis.wheelsets}
            touched = {wheel for wheel in wheel_names(connection, name) if axle_of(wheel) in axles}
            refresh(connection, name, touched | {wheel.wheel for wheel in diagnosis.wheels}, described.limits)
            same_day = turnings.turned_later_that_day(connection, name, when)
        for turning in same_day:
            logger.warning(
                "%s counts as made before axle %d was %s that day. If it came after, give both a time of day: "
                "`fleet reprofiled --correct %d --date ...`, and `fleet add --replace --date ...`.",
                *(recording.file, turning.axle, turning.kind, turning.id),
            )
        if is_future(when, self.today):
            logger.warning(
                "%s is dated %s, in the future. --replace corrects a date.", recording.file, when.date()
            )
        return Added(recording=recording, is_new=True, diagnosis=diagnosis)

    def find(self, sha256: str, *, vehicle_id: str, setup: "Setup | None" = None) -> StoredRecording | None:
        """The stored recording of the file with this hash. It is an error if it is another vehicle's."""
        with self._database.reading() as connection:
            name, _ = vehicles.find_vehicle(connection, vehicle_id)
            return _find(connection, recordings.Source(name, sha256, setup))

    def description(self, vehicle_id: str, vehicle: str | Path | Vehicle | None = None) -> Vehicle:
        """What to diagnose this vehicle's next recording with: `vehicle` or its last, under its limits."""
        given = None if vehicle is None else load_vehicle(vehicle)
        with self._database.reading() as connection:
            name, stored = vehicles.find_vehicle(connection, vehicle_id)
            described = vehicles.with_fleet_limits(connection, given, stored)
        if not given or given.limits == described.limits:
            return described
        # A preset's limits yield to the depot's own, but not to those of another type of vehicle.
        if not vehicles.has_preset_limits(given) or (stored and stored.vehicle_type != given.name):
            raise InputError(
                f'The limits of "{given.name}" are not those that {name} is kept to. Apply them first with '
                f"`axlebox fleet limits PRESET|FILE --vehicle-id {name}`, or leave --vehicle out."
            )
        return described

    def remove_recording(self, recording_id: int) -> StoredRecording:
        """Take a recording out of the history."""
        with self._database.writing() as connection:
            recording = StoredRecording(**recordings.require_recording(connection, recording_id)._mapping)
            self._remove(connection, recording)
        return recording

    def record_turning(
        self,
        vehicle_id: str,
        axle: int,
        date: When,
        *,
        kind: TurningKind = "turned",
        odometer_km: float | str | None = None,
        note: str | None = None,
    ) -> Turning:
        """Start a new trend for both wheels of an axle. A date with no time means the end of that day."""
        saved = self.record_turnings(vehicle_id, [axle], date, kind=kind, odometer_km=odometer_km, note=note)
        return saved[0]

    def record_turnings(
        self,
        vehicle_id: str,
        axles: Sequence[int],
        date: When,
        *,
        kind: TurningKind = "turned",
        odometer_km: float | str | None = None,
        note: str | None = None,
    ) -> list[Turning]:
        """`record_turning` for several axles: all of them, or on an error none."""
        entries = [turnings.checked_fields(axle, date, kind, odometer_km, note) for axle in axles]
        with self._database.writing() as connection:
            name, _ = vehicles.require_vehicle(connection, vehicle_id)
            saved = [turnings.save_turning(connection, fields | {"vehicle_id": name}) for fields in entries]
            _refresh_vehicle(connection, name)
        if any(is_future(turning.turned_at, self.today) for turning in saved):
            logger.warning(
                "This turning is dated in the future, but sets the earlier runs aside from now on."
            )
        return saved

    def correct_turning(
        self,
        turning_id: int,
        *,
        axle: int | None = None,
        date: When | None = None,
        kind: TurningKind | None = None,
        odometer_km: float | str | None = None,
        note: str | None = None,
    ) -> Turning:
        """Change the fields that are given, and keep the others."""
        changes = turnings.checked_fields(axle, date, kind, odometer_km, note)
        with self._database.writing() as connection:
            old = turnings.require_turning(connection, turning_id)
            turning = turnings.save_turning(connection, old.model_dump() | changes)
            _refresh_vehicle(connection, turning.vehicle_id)
        return turning

    def remove_turning(self, turning_id: int) -> Turning:
        """Take back a turning that never happened. The runs before it count again."""
        with self._database.writing() as connection:
            turning = turnings.require_turning(connection, turning_id)
            connection.execute(schema.turnings.delete().where(schema.turnings.c.id == turning_id))
            _refresh_vehicle(connection, turning.vehicle_id)
        return turning

    def set_limits(
        self, vehicle: str | Path | Vehicle, *, vehicle_ids: Sequence[str] = (), progress: Progress = silent
    ) -> list[str]:
        """Judge the history again by this description's limits, and return the ids that they now hold for.

        These are `vehicle_ids`, or else all vehicles of the type with the same name, now and in future.
        """
        given = load_vehicle(vehicle)
        with self._database.writing() as connection:
            names = vehicles.choose_vehicles(connection, given, vehicle_ids)
            for done, name in enumerate(names, 1):
                _, stored = vehicles.require_vehicle(connection, name)
                if stored.limits != given.limits:
                    vehicles.save_limits(connection, name, given.limits)
                    recordings.judge_again(connection, name, given.limits)
                    _refresh_vehicle(connection, name)
                progress(done / len(names))
        return names

    @staticmethod
    def _remove(connection: sa.Connection, recording: StoredRecording) -> None:
        recordings.delete_recording(connection, recording.id)
        _refresh_vehicle(connection, recording.vehicle_id)


def _find(connection: sa.Connection, source: recordings.Source) -> StoredRecording | None:
    known = recordings.find_recording(connection, source)
    if known and known.vehicle_id != source.vehicle_id:
        raise InputError(
            f"This recording is stored already, as {known.file} of vehicle {known.vehicle_id}. "
            f"If it is {source.vehicle_id}'s, add it with --replace."
        )
    return known


def _refresh_vehicle(connection: sa.Connection, vehicle_id: str) -> None:
    _, vehicle = vehicles.require_vehicle(connection, vehicle_id)
    refresh(connection, vehicle_id, wheel_names(connection, vehicle_id), vehicle.limits)
