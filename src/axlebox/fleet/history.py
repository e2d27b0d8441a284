"""`Fleet`: a depot's history of recordings and turnings, and every way to change it."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from axlebox.diagnosis.results import Diagnosis
from axlebox.errors import InputError
from axlebox.fleet.intake.jobs import Job, run_job
from axlebox.fleet.parsing import When, is_future, parse_date, parse_odometer
from axlebox.fleet.provenance import Provenance, hash_file
from axlebox.fleet.queries import FleetQueries
from axlebox.fleet.results import Added, StoredRecording, Turning, TurningKind
from axlebox.fleet.storage import recordings, turnings, vehicles
from axlebox.fleet.storage.entries import rewrite_entries, wheel_names
from axlebox.places import axle_of
from axlebox.progress import Progress, silent
from axlebox.vehicle import Vehicle, load_vehicle

if TYPE_CHECKING:
    from axlebox.io import Setup

logger = logging.getLogger("axlebox")


class Fleet(FleetQueries):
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
        setup, models
            As for `diagnose`.
        name : str, optional
            The file name to show, if not `path`.
        replace : bool
            Put this in the place of an earlier entry of the same file, to correct it.
        """
        when, odometer_km = None if date is None else parse_date(date), parse_odometer(odometer_km)
        described = self.description(vehicle_id, vehicle)
        job = Job(Path(path), vehicle_id, described, setup, when, odometer_km, models=models, name=name)
        if not replace and (known := self.find(hash_file(job.path), vehicle_id=vehicle_id, setup=setup)):
            return Added(recording=known, is_new=False)
        diagnosis, provenance, _ = run_job(job, keep_evidence=True)
        return self.store_from(provenance, diagnosis, replaces=provenance.sha256 if replace else None)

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
        """Store a diagnosis made elsewhere, once for each `sha256` of its file.

        `vehicle`, `setup` and `models` are those it was made with. `replaces` is the hash of a recording to
        remove in the same step.
        """
        described = self.description(vehicle_id, vehicle)
        if vehicle is None and diagnosis.vehicle != described.name:
            raise InputError(
                f'{diagnosis.file} was diagnosed as a "{diagnosis.vehicle}", but would be stored and judged as a '
                f'"{described.name}". Give its description as `vehicle`.'
            )
        provenance = Provenance(
            vehicle_id, sha256, parse_date(date), parse_odometer(odometer_km), described, setup, models
        )
        return self.store_from(provenance, diagnosis, replaces=replaces)

    def store_from(
        self,
        provenance: Provenance,
        diagnosis: Diagnosis,
        *,
        replaces: str | None = None,
        reassess: bool = True,
    ) -> Added:
        """`store`, with the facts as one. Without `reassess`, entries on the work list wait for that method."""
        with self._database.writing() as connection:
            name, known = vehicles.find_vehicle(connection, provenance.vehicle_id)
            described = vehicles.with_fleet_limits(connection, provenance.vehicle, known)
            provenance = provenance._replace(
                vehicle_id=name, vehicle=described, date=parse_date(provenance.date)
            )
            if replaces and (old := recordings.find_recording(connection, name, replaces, provenance.setup)):
                _remove(connection, old)
                if provenance.odometer_km is None and old.vehicle_id == name:
                    provenance = provenance._replace(odometer_km=old.odometer_km)
            if twin := _find_own(connection, name, provenance.sha256, provenance.setup):
                return Added(recording=twin, is_new=False)
            vehicles.save_vehicle(connection, name, described)
            recording = recordings.insert_recording(connection, diagnosis, provenance, self.today)
            listed = set(wheel_names(connection, name))
            touched = _wheels_touched(diagnosis, listed)
            rewrite_entries(connection, name, touched if reassess else touched - listed)
            later_that_day = turnings.turned_later_that_day(connection, name, provenance.date)
        self._point_out_dates(recording, later_that_day)
        return Added(recording=recording, is_new=True, diagnosis=diagnosis)

    def reassess(self, vehicle_id: str, wheels: Collection[str] | None = None) -> None:
        """Work out anew the entries of these wheels, or of all that the vehicle has on the work list."""
        with self._database.writing() as connection:
            name, known = vehicles.find_vehicle(connection, vehicle_id)
            if known:
                rewrite_entries(connection, name, wheels)

    def find(self, sha256: str, *, vehicle_id: str, setup: "Setup | None" = None) -> StoredRecording | None:
        """The stored recording of the file with this hash. It is an error if it is another vehicle's."""
        with self._database.reading() as connection:
            name, _ = vehicles.find_vehicle(connection, vehicle_id)
            return _find_own(connection, name, sha256, setup)

    def description(self, vehicle_id: str, vehicle: str | Path | Vehicle | None = None) -> Vehicle:
        """What to diagnose this vehicle's next recording with: `vehicle` or its last, under its limits."""
        given = None if vehicle is None else load_vehicle(vehicle)
        with self._database.reading() as connection:
            name, known = vehicles.find_vehicle(connection, vehicle_id)
            described = vehicles.with_fleet_limits(connection, given, known)
        if given:
            vehicles.check_limits(name, given, known, described.limits)
        return described

    def remove_recording(self, recording_id: int) -> StoredRecording:
        """Take a recording out of the history."""
        with self._database.writing() as connection:
            recording = StoredRecording(**recordings.require_recording(connection, recording_id)._mapping)
            _remove(connection, recording)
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
            name = vehicles.require_vehicle(connection, vehicle_id).vehicle_id
            saved = [turnings.save_turning(connection, fields | {"vehicle_id": name}) for fields in entries]
            rewrite_entries(connection, name)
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
            rewrite_entries(connection, turning.vehicle_id)
        return turning

    def remove_turning(self, turning_id: int) -> Turning:
        """Take back a turning that never happened. The runs before it count again."""
        with self._database.writing() as connection:
            turning = turnings.require_turning(connection, turning_id)
            turnings.delete_turning(connection, turning_id)
            rewrite_entries(connection, turning.vehicle_id)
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
                if vehicles.require_vehicle(connection, name).limits != given.limits:
                    vehicles.save_limits(connection, name, given.limits)
                    recordings.judge_again(connection, name, given.limits)
                    rewrite_entries(connection, name)
                progress(done / len(names))
        return names

    def _point_out_dates(self, recording: StoredRecording, later_that_day: Sequence[Turning]) -> None:
        for turning in later_that_day:
            logger.warning(
                "%s counts as made before axle %d was %s that day. If it came after, give both a time of day: "
                "`fleet reprofiled --correct %d --date ...`, and `fleet add --replace --date ...`.",
                *(recording.file, turning.axle, turning.kind, turning.id),
            )
        if is_future(recording.recorded_at, self.today):
            day = recording.recorded_at.date()
            logger.warning("%s is dated %s, in the future. --replace corrects a date.", recording.file, day)


def _remove(connection: sa.Connection, recording: StoredRecording) -> None:
    recordings.delete_recording(connection, recording.id)
    rewrite_entries(connection, recording.vehicle_id)


def _find_own(
    connection: sa.Connection, vehicle_id: str, sha256: str, setup: "Setup | None"
) -> StoredRecording | None:
    known = recordings.find_recording(connection, vehicle_id, sha256, setup)
    if known and known.vehicle_id != vehicle_id:
        raise InputError(
            f"This recording is stored already, as {known.file} of vehicle {known.vehicle_id}. "
            f"If it is {vehicle_id}'s, add it with --replace."
        )
    return known


def _wheels_touched(diagnosis: Diagnosis, listed: set[str]) -> set[str]:
    """Its own, and any other on an axle whose diameter difference it gives."""
    axles = {wheelset.axle for wheelset in diagnosis.wheelsets}
    partners = {wheel for wheel in listed if axle_of(wheel) in axles}
    return partners | {wheel.wheel for wheel in diagnosis.wheels}
