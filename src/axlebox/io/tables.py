"""Small tables that people type: manifests, and lists of vehicles or measurements."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.faults import blaming
from axlebox.io.formats import format_of
from axlebox.io.formats.excel import read_sheets, text_rows
from axlebox.io.text import read_text

_HEAD_ROWS = 200
Rows = list[list[str]]


class ManifestRow(NamedTuple):
    file: Path
    label: str
    group: str | None


def read_table(path: str | Path, *, expected: Sequence[str] = ()) -> pl.DataFrame:
    """Read delimited text or a spreadsheet, passing over titles, empty rows and empty columns.

    Parameters
    ----------
    expected
        Headings that the table must have. They also tell its header from the lines above it.

    Returns
    -------
    polars.DataFrame
        Headings in lower case. Cells are text without surrounding spaces, or null.
    """
    with blaming(path):
        limits.require_file(Path(path))
        if format_of(Path(path)) == "excel":
            readings = [text_rows(sheet) for sheet in read_sheets(Path(path)).values()]
        else:
            readings = [_split(read_text(path, limit_bytes=limits.TABLE_BYTES))]
        readings = [kept for rows in readings if (kept := [row for row in rows if any(row)])]
        if not readings:
            raise InputError("It is empty. Put a row of headings in it, and a row for each entry.")
        wanted = {name.lower() for name in expected}
        for rows in readings:
            if (top := _header_row(rows, wanted)) is not None:
                return _frame(rows[top], rows[top + 1 :])
        found = readings[0][_header_row(readings[0], set()) or 0]
        lacking = wanted - {cell.lower() for cell in found}
        raise InputError(
            f"It needs a column called {' and '.join(sorted(lacking))}. "
            f"Its columns are {', '.join(filter(None, found))[:300]}."
        )


def _split(text: str) -> Rows:
    def rows(separator: str, part: str) -> Rows:
        reader = csv.reader(io.StringIO(part, newline=""), delimiter=separator, skipinitialspace=True)
        return [[cell.replace("\0", "").strip() for cell in row] for row in reader]

    def evenness(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in rows(separator, text[: limits.HEAD_BYTES // 4]) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return rows(max("\t;|,", key=evenness), text)


def _header_row(rows: Rows, wanted: set[str]) -> int | None:
    head = rows[:_HEAD_ROWS]
    if wanted:
        return next((n for n, row in enumerate(head) if wanted <= {cell.lower() for cell in row}), None)
    filled = [sum(map(bool, row)) for row in head]
    # A table saved from pandas has no heading over its first column.
    return next(n for n, row in enumerate(head) if filled[n] + (filled[n] > 1 and not row[0]) >= max(filled))


def _frame(header: list[str], body: Rows) -> pl.DataFrame:
    names = {n: " ".join(cell.lower().split()) for n, cell in enumerate(header) if cell}
    if len(names) > limits.COLUMNS:
        raise InputError(f"It has {len(names)} columns; the limit is {limits.COLUMNS}.")
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"Two columns are called {repeated[0]}. Rename one.")
    if overlong := next((row for row in body if any(row[len(header) :])), None):
        raise InputError(
            f"The row that begins {next(filter(None, overlong))[:60]!r} has more cells than there are "
            "headings. "
            "Put a cell in double quotes if it holds the separator."
        )
    body = [row for row in body if row != header]
    columns = {name: [row[n] or None if n < len(row) else None for row in body] for n, name in names.items()}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def read_manifest(path: str | Path, label: str = "label", group: str = "group") -> list[ManifestRow]:
    """Read a table of recordings with their labels and groups.

    Files count from the manifest's folder. `group` is None if there is no column of the default name.
    """
    label, group = label.strip().lower(), group.strip().lower()
    table = read_table(path, expected=["file", label] if group == "group" else ["file", label, group])
    with blaming(path):
        used = list(dict.fromkeys(name for name in ("file", label, group) if name in table.columns))
        rows, seen = [], set()
        for number, cells in enumerate(table.select(used).iter_rows(named=True), start=1):
            if lacking := [name for name in used if cells[name] is None]:
                raise InputError(
                    f"Entry {number} ({cells['file'] or 'no file'}) has no {lacking[0]}. "
                    "Fill it in, or delete the row."
                )
            file = Path(path).parent / cells["file"].replace("\\", "/")
            if not file.is_file():
                raise InputError(
                    f"Entry {number} names {file}, which does not exist. "
                    "Files count from the manifest's folder."
                )
            if (real := file.resolve()) in seen:
                raise InputError(
                    f"{cells['file']} is listed twice, so it could be tested on itself. Delete one row."
                )
            seen.add(real)
            rows.append(ManifestRow(file, cells[label], cells.get(group)))
        if not rows:
            raise InputError("It lists no files. Add a row for each recording.")
        labels, groups = (
            _one_spelling([row.label for row in rows]),
            _one_spelling([row.group or "" for row in rows]),
        )
        return [ManifestRow(row.file, labels[row.label], groups[row.group or ""] or None) for row in rows]


def _one_spelling(names: Sequence[str]) -> dict[str, str]:
    """Flat and flat are one class, and U7 and u7 one vehicle. The commonest spelling stands for all."""
    commonest: dict[str, str] = {}
    for name, _ in Counter(names).most_common():
        commonest.setdefault(name.casefold(), name)
    return {name: commonest[name.casefold()] for name in names}
