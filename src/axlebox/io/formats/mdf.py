"""ASAM MDF, through asammdf, which applies the file's own conversions."""

import functools
import gc
import logging
import sys
from typing import Any

import numpy as np

from axlebox.errors import import_extra
from axlebox.io.contents import Column, Contents, LazyValues, Table

_TIME_MASTER = 1
_UNFINISHED_FLAGS = slice(60, 62)


def load(contents: Contents) -> None:
    file = contents.resources.enter_context(_open(contents))
    contents.start = file.start_time
    for number, group in enumerate(file.groups):
        master, n_rows = file.masters_db.get(number), group.channel_group.cycles_nr
        if not n_rows:
            continue
        if master is not None and getattr(group.channels[master], "sync_type", _TIME_MASTER) != _TIME_MASTER:
            contents.others += [f"{channel.name} (not over time)" for channel in group.channels]
            continue
        columns: list[Column] = []
        for index, channel in enumerate(group.channels):
            values = LazyValues(n_rows, functools.partial(_fetch, file, number, index))
            if index == master:
                columns.insert(0, Column("time", values, "s", f"group{number + 1}", is_time=True))
            else:
                unit = channel.unit or getattr(channel.conversion, "unit", None)
                columns.append(Column(channel.name, values, unit, f"group{number + 1}"))
        contents.tables.append(Table(columns))


def _open(contents: Contents) -> Any:
    asammdf = import_extra("asammdf", extra="formats", purpose="Reading MDF")
    logging.getLogger("asammdf").setLevel(logging.CRITICAL)  # It logs each error that it also raises.
    binary = contents.resources.enter_context(contents.path.open("rb"))
    # Given a path, asammdf maps the whole file, but only then can it mend an unfinished one, in a copy.
    unfinished = any(binary.peek(64)[_UNFINISHED_FLAGS])
    # The object that asammdf leaves half built from a broken file prints a traceback when it is collected.
    hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    try:
        try:
            return asammdf.MDF(contents.path if unfinished else binary)
        except Exception as error:
            problem = str(error).replace(str(binary), "it")
        gc.collect(1)
    finally:
        sys.unraisablehook = hook
    raise ValueError(problem)


def _fetch(file: Any, group: int, index: int, first: int, stop: int) -> np.ndarray:
    values, invalid = file.get(
        group=group,
        index=index,
        record_offset=first,
        record_count=stop - first,
        samples_only=True,
        ignore_invalidation_bits=True,
    )
    if values.ndim != 1 or values.dtype.kind not in "biuf":  # text, or an array at each time
        return np.full(stop - first, np.nan)
    return values if invalid is None else np.where(invalid, np.nan, values)
