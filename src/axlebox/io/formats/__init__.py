"""Step 1: a file as `Contents`.

A new format is a module here with a ``load(contents)`` function, and a line in `FORMATS`. `wav` is a short
example. Whatever its library raises on a broken file reaches the user as one `InputError`.
"""

import importlib
from pathlib import Path

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.contents import Contents

FORMATS = {
    "delimited": (".csv", ".tsv", ".txt", ".dat", ".asc", ".log", ".gz"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (".parquet", ".pq"),
    "npy": (".npy", ".npz"),
    "matlab": (".mat",),
    "hdf5": (".h5", ".hdf5", ".hdf"),
    "wav": (".wav",),
    "tdms": (".tdms",),
    "lvm": (".lvm",),
    "uff": (".uff", ".unv", ".uff58"),
    "mdf": (".mf4", ".mdf"),
}
"""Each module, and the endings of its files."""

RECORDING_SUFFIXES = tuple(suffix for suffixes in FORMATS.values() for suffix in suffixes)
"""The endings that `read` knows, in lower case."""


def format_of(path: Path) -> str | None:
    return next((module for module, suffixes in FORMATS.items() if path.suffix.lower() in suffixes), None)


def open_contents(path: Path, *, whole: bool) -> Contents:
    """Open a file. The caller closes its `resources`."""
    limits.require_file(path)
    if (module := format_of(path)) is None:
        endings = " ".join(RECORDING_SUFFIXES)
        raise InputError(f"Its name does not tell its format. Give it one of the endings {endings}.")
    contents = Contents(path, whole)
    with contents.resources:
        importlib.import_module(f"{__name__}.{module}").load(contents)
        contents.tables = [table for table in contents.tables if table.columns and table.n_rows]
        limits.check_columns(len(contents.columns), "Export fewer.")
        contents.resources = contents.resources.pop_all()
    return contents
