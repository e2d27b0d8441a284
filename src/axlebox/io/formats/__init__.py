"""The file formats. A new one is a module with a ``load(contents)`` function, and a line in this table."""

import importlib
from pathlib import Path

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.contents import Contents

_FORMATS = {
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
_MODULES = {suffix: module for module, suffixes in _FORMATS.items() for suffix in suffixes}
RECORDING_SUFFIXES = tuple(_MODULES)


def format_of(path: Path) -> str | None:
    return _MODULES.get(path.suffix.lower())


def open_contents(path: Path, *, whole: bool) -> Contents:
    """Open a file. The caller closes its `resources`."""
    limits.require_file(path)
    if (module := format_of(path)) is None:
        raise InputError(
            f"Its name does not tell its format. Give it one of the endings {' '.join(_MODULES)}."
        )
    contents = Contents(path, whole)
    with contents.resources:
        importlib.import_module(f"{__name__}.{module}").load(contents)
        contents.tables = [table for table in contents.tables if table.columns and table.n_rows]
        if (count := sum(len(table.columns) for table in contents.tables)) > limits.COLUMNS:
            raise InputError(f"It has {count} columns; the limit is {limits.COLUMNS}. Export fewer.")
        contents.resources = contents.resources.pop_all()
    return contents
