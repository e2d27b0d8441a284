"""Labelled recordings, from a manifest or from memory."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from axlebox import io
from axlebox.errors import InputError
from axlebox.recording import Recording

_RATE_TOLERANCE = 2e-3  # Loggers' clocks and rounded time stamps differ by less than this share.

Source = str | Path | Sequence[Recording]


class Labelled(NamedTuple):
    """A labelled recording. `load` reads it on each use, so that one at a time is in memory."""

    name: str
    label: str
    group: str | None
    load: Callable[[], Recording]


def list_recordings(
    source: Source,
    labels: Sequence[object] | None,
    groups: Sequence[object] | None,
    *,
    setup: io.Setup | None,
    label_column: str,
    group_column: str,
) -> list[Labelled]:
    """List a manifest's rows, or pair recordings with their labels and groups."""
    if isinstance(source, str | Path):
        if labels is not None or groups is not None:
            raise InputError("A manifest holds its own labels and groups. Pick its columns by name instead.")
        rows = io.read_manifest(source, label=label_column, group=group_column)
        listed = [
            Labelled(str(row.file), row.label, row.group, partial(io.read, row.file, setup)) for row in rows
        ]
    else:
        listed = _paired(source, labels, groups)
    if len(found := {each.label for each in listed}) < 2:
        raise InputError(
            f"There is only one class ({', '.join(found) or 'none'}), and a classifier needs two or more. "
            "Add recordings with another label, or pick another column with --label."
        )
    return listed


def as_recording(source: Recording | str | Path, setup: io.Setup | None) -> Recording:
    return source if isinstance(source, Recording) else io.read(source, setup)


def same_rate(rate_hz: float, other_hz: float) -> bool:
    return abs(rate_hz / other_hz - 1) <= _RATE_TOLERANCE


def _paired(
    recordings: Sequence[Recording], labels: Sequence[object] | None, groups: Sequence[object] | None
) -> list[Labelled]:
    count = len(recordings)
    if labels is None or len(labels) != count or (groups is not None and len(groups) != count):
        raise InputError(f"Give one label, and one group if any, for each of the {count} recordings.")
    # In order, not by index: a pandas column may be indexed any other way.
    names = [None] * count if groups is None else [str(group) for group in groups]
    return [
        Labelled(
            recording.source or f"recording {index}",
            str(label),
            group,
            partial(as_recording, recording, None),
        )
        for index, (recording, label, group) in enumerate(zip(recordings, labels, names, strict=True))
    ]
