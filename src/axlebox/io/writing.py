"""Recordings and results to files."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from axlebox.errors import InputError, import_extra
from axlebox.io.atomic import atomic_path, write_text
from axlebox.recording import KMH, Recording

_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
_EXCEL_ROWS = 1_048_575


def write_recording(recording: Recording, path: str | Path) -> None:
    """Write CSV or Parquet, by the name's ending, in a form that `read` needs no options for.

    Time, speed, tacho and channels are kept, with the start and whether it was simulated. CSV has seven
    significant digits.
    """
    suffix = _suffix(path, (".csv", ".parquet"))
    columns: dict[str, np.ndarray] = {
        "time [s]": recording.offset_s + np.arange(recording.n_times) / recording.rate_hz
    }
    if recording.speed is not None:
        columns["speed [km/h]"] = recording.speed / KMH
    if recording.tacho_turns is not None:
        columns["tacho [turns]"] = recording.tacho_turns
    columns |= {f"{name} [m/s2]": recording.signal(name) for name in recording.names}
    frame = pl.DataFrame(columns)
    facts: dict[str, str] = {"origin": recording.origin} if recording.origin == "simulated" else {}
    if recording.start is not None:
        facts["start"] = recording.start.isoformat()
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        if suffix == ".parquet":
            frame.write_parquet(file, metadata=facts)
        else:
            file.write("".join(f"# {key}: {value}\n" for key, value in facts.items()).encode())
            file.flush()
            shortened = frame.with_columns(pl.nth(0).round(9), pl.col("^.*/(h|s2)]$").cast(pl.Float32))
            _defuse(shortened).write_csv(file)


def check_table_path(path: str | Path) -> None:
    """Refuse now, before long work, a name that `write_table` would refuse after it."""
    if _suffix(path, (".csv", ".xlsx", ".json", ".parquet")) == ".xlsx":
        import_extra("xlsxwriter", extra="excel", purpose="Writing Excel")


def write_table(rows: Iterable[Mapping[str, Any]] | pl.DataFrame, path: str | Path) -> None:
    """Write CSV, Excel, JSON or Parquet, by the name's ending.

    Text stays text: in CSV, a cell that a spreadsheet would take for a formula gets an apostrophe before it.
    A list is joined with semicolons, except in JSON.
    """
    check_table_path(path)
    suffix = Path(path).suffix.lower()
    if suffix == ".json":
        entries = rows.to_dicts() if isinstance(rows, pl.DataFrame) else list(rows)
        return write_text(
            path, json.dumps(_finite(entries), indent=2, ensure_ascii=False, default=str) + "\n"
        )
    if not isinstance(rows, pl.DataFrame):
        flat = [{name: _flat(value) for name, value in row.items()} for row in rows]
        names = dict.fromkeys(name for row in flat for name in row)
        rows = pl.DataFrame({name: [row.get(name) for row in flat] for name in names}, strict=False)
    frame = rows.with_columns(
        pl.selectors.float().fill_nan(None), pl.selectors.list().cast(pl.List(pl.String)).list.join("; ")
    )
    with atomic_path(path) as scratch:
        if suffix == ".xlsx":
            _write_excel(frame, scratch)
        elif suffix == ".parquet":
            frame.write_parquet(scratch)
        else:  # Excel reads UTF-8 only after a byte-order mark, which scripts would rather not meet.
            text = _defuse(frame).write_csv()
            scratch.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))
    return None


def _suffix(path: str | Path, allowed: tuple[str, ...]) -> str:
    if (suffix := Path(path).suffix.lower()) not in allowed:
        raise InputError(f"{path} does not tell which format to write. End it in {' or '.join(allowed)}.")
    return suffix


def _flat(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return "; ".join(map(str, value))
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, Path | Mapping) else value


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _defuse(frame: pl.DataFrame) -> pl.DataFrame:
    def as_text(cells: pl.Expr) -> pl.Expr:
        return cells.cast(pl.String).str.replace(_FORMULA_START, "'${1}")

    headings = pl.select(as_text(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
    frame = frame.with_columns(
        as_text(pl.selectors.by_dtype(pl.String, pl.Categorical) | pl.selectors.enum())
    )
    return frame.rename(dict(zip(frame.columns, headings, strict=True)))


def _write_excel(frame: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    if frame.height > _EXCEL_ROWS:
        raise InputError(
            f"A sheet holds {_EXCEL_ROWS} rows, and this table has {frame.height}. Write CSV instead."
        )
    options = {"nan_inf_to_errors": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        # Left to itself, XlsxWriter makes formulas of =1+1 and {=1+1}, and links of addresses.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
        for number, row in enumerate(frame.iter_rows(), start=1):
            sheet.write_row(number, 0, row)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
