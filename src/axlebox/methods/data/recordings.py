"""Labelled recordings, from a manifest or from memory, checked to belong together."""

import hashlib
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from axlebox import io
from axlebox.errors import InputError
from axlebox.methods.features.windows import has_speed
from axlebox.progress import Progress, silent
from axlebox.recording import Origin, Recording

RATE_TOLERANCE = 2e-3
"""Loggers' clocks and rounded time stamps differ by less than this share."""

Source = str | Path | Sequence[Recording]


class Example(NamedTuple):
    """`load` reads the recording on each use, so that one at a time is in memory."""

    name: str
    label: str
    group: str | None
    load: Callable[[], Recording]


@dataclass(frozen=True)
class Survey:
    """What the recordings share. `copies` are pairs of examples with the same samples."""

    channels: tuple[str, ...]
    rate_hz: float
    typical_length: int
    has_speed: bool
    origin: Origin
    copies: tuple[tuple[Example, Example], ...]


def gather_examples(
    source: Source,
    labels: Sequence[object] | None = None,
    groups: Sequence[object] | None = None,
    *,
    setup: io.Setup | None = None,
    label_column: str = "label",
    group_column: str = "group",
) -> list[Example]:
    """List a manifest's rows, or pair recordings with their labels and groups."""
    if isinstance(source, str | Path):
        if labels is not None or groups is not None:
            raise InputError("A manifest holds its own labels and groups. Pick its columns by name instead.")
        rows = io.read_manifest(source, label=label_column, group=group_column)
        examples = [
            Example(str(row.file), row.label, row.group, partial(io.read, row.file, setup)) for row in rows
        ]
    else:
        if (
            labels is None
            or len(labels) != len(source)
            or (groups is not None and len(groups) != len(source))
        ):
            raise InputError(
                f"Give one label, and one group if any, for each of the {len(source)} recordings."
            )
        examples = [
            Example(
                recording.source or f"recording {index}",
                str(labels[index]),
                None if groups is None else str(groups[index]),
                partial(source.__getitem__, index),
            )
            for index, recording in enumerate(source)
        ]
    if len(found := {example.label for example in examples}) < 2:
        raise InputError(
            f"There is only one class ({', '.join(found) or 'none'}), and a classifier needs two or more. "
            "Add recordings with another label, or pick another column with --label."
        )
    return examples


def survey_examples(examples: Sequence[Example], progress: Progress = silent) -> Survey:
    """Read every recording once, so that a misfit stops the work before the slow part."""
    first = examples[0].load()
    lengths, with_speed, origins, copies = [], True, set(), []
    seen: dict[bytes, Example] = {}
    for done, example in enumerate(examples, start=1):
        recording = example.load() if done > 1 else first
        if set(recording.names) != set(first.names):
            raise InputError(
                f"{example.name} has the channels {', '.join(recording.names)}, but {examples[0].name} has "
                f"{', '.join(first.names)}. Pick the same in every file with --channel PATTERN[=NAME]."
            )
        if not same_rate(recording.rate_hz, first.rate_hz):
            raise InputError(
                f"{example.name} is sampled at {recording.rate_hz:g} Hz, but {examples[0].name} at "
                f"{first.rate_hz:g} Hz. One model takes one rate: split the manifest, or resample."
            )
        lengths.append(recording.n_times)
        with_speed &= has_speed(recording)
        origins.add(recording.origin)
        fingerprint = hashlib.sha256(recording.signal(first.names[0]).tobytes()).digest()
        if fingerprint in seen:
            copies.append((seen[fingerprint], example))
        seen[fingerprint] = example
        progress(done / len(examples))
    origin: Origin = "simulated" if "simulated" in origins else "measured"
    return Survey(
        first.names, first.rate_hz, statistics.median_low(lengths), with_speed, origin, tuple(copies)
    )


def same_rate(rate_hz: float, other_hz: float) -> bool:
    return abs(rate_hz / other_hz - 1) <= RATE_TOLERANCE
