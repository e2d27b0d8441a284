"""What a page is made of. Every string in an element is shown as text, never as markup."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from axlebox.diagnosis.results import State


@dataclass(frozen=True)
class Badge:
    """A state, told by word, shape and colour at once."""

    state: State


@dataclass(frozen=True)
class Link:
    """`target` is a place on this page or this server."""

    text: str
    target: str


Cell = str | int | Badge | Link | None
"""None shows as a dash."""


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
class Banner:
    """The answer, in large type, with a paragraph for each of its `details`."""

    state: State
    headline: str
    details: Sequence[str] = ()


class Fact(NamedTuple):
    name: str
    value: str | int | None
    remark: str = ""


@dataclass(frozen=True)
class Facts:
    """A row of headline numbers. One whose value is None is left out."""

    items: Sequence[Fact]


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
    """Elements two abreast, where the screen is wide enough."""

    elements: Elements


@dataclass(frozen=True)
class Section:
    """Elements under a heading. A `Link` to ``#anchor`` leads here."""

    title: str
    elements: Elements
    anchor: str = ""
    state: State | None = None


Element = Text | Notice | Bullets | Banner | Facts | Table | Figure | Columns | Section

Elements = Sequence[Element | None]
"""None stands for an element that has nothing to say, and is skipped."""
