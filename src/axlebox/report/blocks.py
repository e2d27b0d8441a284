"""The parts that a page is made of. Every string in them is shown as text, never as markup."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Badge:
    """A state (`ok`, `watch`, `action` or `unassessed`), told by word, shape and colour at once."""

    state: str


@dataclass(frozen=True)
class Link:
    """`target` is a place on this page or this server."""

    text: str
    target: str


Cell = str | int | float | Badge | Link | None
"""None shows as a dash, and a float to four significant figures."""


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Notice:
    """Something that the reader must not miss, such as that the data was simulated."""

    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Verdict:
    """The answer, in large type, with its reasons."""

    state: str
    headline: str
    reasons: Sequence[str] = ()


@dataclass(frozen=True)
class Facts:
    """A row of headline figures. Each is (name, value) or (name, value, remark)."""

    items: Sequence[tuple[str, Cell] | tuple[str, Cell, str]]


@dataclass(frozen=True)
class Table:
    """Columns named in `numeric` are set flush right. `folded` hides the rows until the title is clicked.

    `empty` is said in place of a table with no rows.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    caption: str = ""
    numeric: Sequence[str] = ()
    folded: bool = False
    empty: str = "None."


@dataclass(frozen=True)
class Figure:
    """A Plotly figure as plain dictionaries, which may hold NumPy arrays. The page supplies the theme.

    Only the values of keys that end in ``template`` are read as Plotly markup: keep users' text out of those.
    """

    data: Sequence[Mapping[str, Any]]
    layout: Mapping[str, Any] = field(default_factory=dict)
    title: str = ""
    caption: str = ""
    height: int = 300


@dataclass(frozen=True)
class Columns:
    """Blocks side by side, where the screen is wide enough."""

    blocks: Sequence[Block]


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. A `Link` to ``#anchor`` leads here."""

    title: str
    blocks: Sequence[Block]
    anchor: str = ""
    state: str = ""


Block = Text | Notice | Bullets | Verdict | Facts | Table | Figure | Columns | Section
