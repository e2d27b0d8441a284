"""What a file holds, in the same shape for every format, before any of it is given a meaning."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl

from axlebox.io import limits
from axlebox.io.units import find_unit, split_heading

_KEPT_BYTES = 128 << 20


class Values(Protocol):
    """An array, or something that reads a slice of one from disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


@dataclass(frozen=True)
class LazyValues:
    length: int
    fetch: Callable[[int, int], np.ndarray]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, rows: slice, /) -> np.ndarray:
        first, stop, _ = rows.indices(self.length)
        return self.fetch(first, stop) if first < stop else np.empty(0)


@dataclass(eq=False)
class Column:
    """`unit` defaults to the one in the heading. `group` is the path to it in a file that nests."""

    heading: str
    values: Values
    unit: str | None = None
    group: str = ""
    is_time: bool = False
    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.heading = self.heading[: limits.NAME_LENGTH]
        self.name, unit = split_heading(self.heading)
        self.unit = (self.unit or "").strip().removeprefix("[").removesuffix("]") or unit
        if find_unit(self.unit) != find_unit(unit):  # What looked like a unit is part of the name.
            self.name = self.heading.strip()
        self.name = re.sub(r"(?i)^(\d+[LR])[ .-]([xyz])$", r"\1_\2", self.name)

    @property
    def path(self) -> str:
        return f"{self.group}/{self.heading}" if self.group else self.heading


@dataclass(eq=False)
class Table:
    """Columns that share their rows. Without a time column, row n is at ``start_s + n / rate_hz``.

    `unit` is for the signals that have none of their own.
    """

    columns: list[Column]
    rate_hz: float | None = None
    start_s: float = 0.0
    unit: str | None = None

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].values)


@dataclass(eq=False)
class Contents:
    """A format's `load` is handed this with `path` and `whole` set, and fills in the rest.

    Attributes
    ----------
    whole
        The caller wants all rows at once, so nothing is gained by streaming.
    facts
        Header lines, scalars and attributes, which may state a rate, a unit or a start.
    others
        Words for what the file holds besides numbers over time.
    resources
        Closed when the file is no longer needed.
    """

    path: Path
    whole: bool
    tables: list[Table] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    start: datetime | None = None
    others: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    resources: ExitStack = field(default_factory=ExitStack)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


class StreamedFrames:
    """Slices of a table that can only be parsed from its top. Going back past what is kept starts it over."""

    def __init__(
        self, frames: Callable[[], Iterator[pl.DataFrame]], *, keep_all: bool, n_rows: int | None = None
    ) -> None:
        self._frames = frames
        self._keep_all = keep_all
        self._rewind()
        if n_rows is None:
            while self._advance():
                pass
        self.n_rows = self._stop if n_rows is None else n_rows

    def values(self, name: str) -> Values:
        return LazyValues(self.n_rows, lambda first, stop: self._fetch(name, first, stop))

    def close(self) -> None:
        self._rewind()

    def _rewind(self) -> None:
        self._rest = self._frames()
        self._kept: deque[tuple[int, pl.DataFrame]] = deque()
        self._stop = 0

    def _advance(self) -> bool:
        if (frame := next(self._rest, None)) is None:
            return False
        self._kept.append((self._stop, frame))
        self._stop += frame.height
        while (
            not self._keep_all
            and len(self._kept) > 2
            and (self._stop - self._kept[0][0]) * frame.width * 8 > _KEPT_BYTES
        ):
            self._kept.popleft()
        return True

    def _fetch(self, name: str, first: int, stop: int) -> np.ndarray:
        if self._kept and first < self._kept[0][0]:
            self._rewind()
        parts = []
        while first < stop:
            while first >= self._stop:
                if not self._advance():
                    raise EOFError("it has fewer rows than before")
            top, frame = next(kept for kept in reversed(self._kept) if kept[0] <= first)
            parts.append(frame.get_column(name).slice(first - top, stop - first).to_numpy())
            first += len(parts[-1])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
