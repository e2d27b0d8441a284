"""National Instruments TDMS, through npTDMS, which applies the file's own scaling."""

import functools
import logging
from typing import Any

import numpy as np

from axlebox.errors import import_extra
from axlebox.io.cells import clock_from_seconds
from axlebox.io.contents import Column, Contents, LazyValues, Table
from axlebox.io.facts import rate_from_step, stated_rate


def load(contents: Contents) -> None:
    nptdms = import_extra("nptdms", extra="formats", purpose="Reading TDMS")
    nptdms.log.log_manager.set_level(logging.ERROR)  # Its warning of a cut-off file becomes a note.
    # Given a path, npTDMS would trust an index file beside it, which may be stale.
    file = nptdms.TdmsFile.open(contents.resources.enter_context(contents.path.open("rb")))
    contents.facts = {key: str(value) for key, value in file.properties.items()}
    channels = []
    for group in file.groups():
        for channel in group.channels():
            if channel.dtype.kind in "biufM" and len(channel):
                channels.append((group, channel))
            else:
                contents.others.append(f"{channel.name} ({len(channel)} {channel.dtype.name})")
    if file.file_status.incomplete_final_segment:
        longest = max((len(channel) for _, channel in channels), default=0)
        contents.note(f"The file is cut off. Its longest channel holds {longest} whole samples.")
    starts = {channel.path: _start(channel) for _, channel in channels}
    earliest = min(filter(None, starts.values()), default=0.0)
    contents.start = clock_from_seconds(earliest)
    tables: dict[tuple[Any, ...], Table] = {}
    for group, channel in channels:
        stated = channel.properties
        step = float(stated.get("wf_increment", 0))
        # LabVIEW writes a step of 1 for a plain array, which has no timing.
        rate_hz = rate_from_step(step) if step != 1 or starts[channel.path] else None
        rate_hz = rate_hz or stated_rate(
            {key: str(value) for key, value in (group.properties | stated).items()}
        )
        start_s = (starts[channel.path] or earliest) - earliest + float(stated.get("wf_start_offset", 0))
        is_time = channel.dtype.kind == "M"
        unit = "s" if is_time else stated.get("unit_string") or stated.get("NI_UnitDescription")
        values = LazyValues(len(channel), functools.partial(_fetch, channel))
        table = tables.setdefault((group.name, len(channel), rate_hz, start_s), Table([], rate_hz, start_s))
        table.columns.append(Column(channel.name, values, unit, group.name, is_time))
    contents.tables += tables.values()


def _seconds(moments: Any) -> Any:
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _start(channel: Any) -> float | None:
    """Seconds since 1970. LabVIEW writes 1904 for "not known"."""
    moment = channel.properties.get("wf_start_time")
    return float(_seconds(moment)) if isinstance(moment, np.datetime64) and _seconds(moment) > 0 else None


def _fetch(channel: Any, first: int, stop: int) -> np.ndarray:
    values = channel.read_data(first, stop - first)
    return _seconds(values) if values.dtype.kind == "M" else values
