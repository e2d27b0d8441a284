"""Which files are recordings, and whose: from names, folders or a table."""

import datetime as dt
import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from axlebox import io
from axlebox.errors import InputError
from axlebox.fleet.parsing import When, parse_date, parse_name, parse_odometer
from axlebox.io.text import listed_path, plain_name

if TYPE_CHECKING:
    from axlebox.io import Setup

_HEADINGS = {
    "file": ("file", "filename", "path", "recording"),
    "vehicle_id": ("vehicleid", "vehicle", "vehiclenumber", "vehicleno", "car"),
    "date": ("date", "recordedat", "recorded", "datetime"),
    "time": ("time",),
    "odometer_km": ("odometerkm", "odometer", "km"),
}
_BLANKS = ("-", "n/a", "nan")


@dataclass(frozen=True)
class FileEntry:
    """A recording and what is known of it. With no `date`, the file's own clock is asked."""

    path: Path
    vehicle_id: str
    date: dt.datetime | None = None
    odometer_km: float | None = None


def list_files(
    paths: Sequence[str | Path],
    *,
    vehicle_id: str,
    date: When | None = None,
    odometer_km: float | str | None = None,
    setup: "Setup | None" = None,
) -> list[FileEntry]:
    """One entry for each of these files, and for each recording in these folders, less speed files.

    Examples
    --------
    >>> list_files(["run.csv"], vehicle_id="M-101", odometer_km="120,300")[0].odometer_km
    120300.0
    """
    facts = parse_name(vehicle_id), None if date is None else parse_date(date), parse_odometer(odometer_km)
    return [FileEntry(path, *facts) for path in find_recordings(paths, setup)]


def read_file_table(
    table: str | Path,
    *,
    vehicle_id: str | None = None,
    date: When | None = None,
    odometer_km: float | str | None = None,
) -> list[FileEntry]:
    """Entries from a table with the columns ``file``, ``vehicle_id``, ``date`` and ``odometer_km``.

    Files lie relative to the table. The keywords fill in for missing columns and empty cells.

    Examples
    --------
    >>> table = getfixture("tmp_path") / "runs.csv"
    >>> _ = table.write_text("File;Vehicle\\nrun.csv;M-101\\n", encoding="utf-8")
    >>> [(entry.path.name, entry.vehicle_id) for entry in read_file_table(table)]
    [('run.csv', 'M-101')]
    """
    entries = []
    for cells in _filled_rows(table):
        try:
            if "file" not in cells or not (name := cells.get("vehicle_id", vehicle_id)):
                raise InputError("Each row needs a file, and a vehicle_id unless --vehicle-id gives one.")
            entries += list_files(
                [listed_path(table, cells["file"])],
                vehicle_id=name,
                date=cells.get("date", date),
                odometer_km=cells.get("odometer_km", odometer_km),
            )
        except InputError as error:
            raise InputError(f"{table}, in the row with {next(iter(cells.values()))}: {error}") from error
    if not entries:
        raise InputError(f"{table} lists no files. Put one in each row under the headings.")
    return entries


def find_recordings(paths: Iterable[str | Path], setup: "Setup | None" = None) -> list[Path]:
    """The files named, and the recordings in and below the folders named: each once, less speed files."""
    found: list[Path] = []
    for path in map(Path, paths):
        inside = sorted(recordings_below(path)) if path.is_dir() else [path]
        if not inside:
            raise InputError(f"{path} holds no recordings. They end in {', '.join(io.RECORDING_SUFFIXES)}.")
        found += inside
    return [path for path in dict.fromkeys(found) if not is_speed_file(path, setup)] or found


def is_speed_file(path: Path, setup: "Setup | None") -> bool:
    if setup is None or setup.speed_file is None:
        return False
    if "{stem}" in setup.speed_file:
        return path.match(glob.escape(setup.speed_file).replace("{stem}", "*"))
    return path.resolve() == Path(setup.speed_file).resolve()


def recordings_below(folder: Path) -> Iterator[Path]:
    """Hidden names are left out: they are scratch files, and copies under way."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if name.lower().endswith(tuple(io.RECORDING_SUFFIXES)) and not name.startswith((".", "~$")):
                yield Path(parent, name)


def _filled_rows(table: str | Path) -> Iterator[dict[str, str]]:
    """Each row's cells that say something, by the names in `_HEADINGS`."""
    frame = io.read_table(table)
    columns = _known_columns(table, frame.columns)
    for row in frame.iter_rows(named=True):
        cells = {name: row[heading] for name, heading in columns.items()}
        cells = {name: text for name, text in cells.items() if text and text.lower() not in _BLANKS}
        if "date" in cells and "time" in cells:
            cells["date"] = f"{cells['date'].removesuffix(' 00:00:00')} {cells['time']}"
        if cells:
            yield cells


def _known_columns(table: str | Path, headings: list[str]) -> dict[str, str]:
    plain = {plain_name(heading): heading for heading in headings}
    columns = {
        name: next(plain[form] for form in forms if form in plain)
        for name, forms in _HEADINGS.items()
        if plain.keys() & forms
    }
    if "file" not in columns:
        raise InputError(f"{table} has no column `file`. Its columns are {', '.join(headings)}.")
    distances = [heading for form, heading in plain.items() if re.search("odo|mile", form)]
    if distances and "odometer_km" not in columns:
        raise InputError(f"{table}: give `{distances[0]}` in kilometres, and head it odometer_km.")
    return columns
