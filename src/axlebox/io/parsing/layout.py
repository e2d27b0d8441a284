"""Where the table of numbers lies among the rows of a text file or sheet, and which columns it has."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.contents import Column, Contents, Table, Values
from axlebox.io.parsing.cells import DecimalMark, decimal_mark, is_text, is_value
from axlebox.io.parsing.clocks import is_clock, names_zone
from axlebox.io.parsing.headings import ByColumn, Row, find_names_and_units, header_entries
from axlebox.io.units import size_of, split_heading
from axlebox.recording import Channel

HEAD_ROWS = 1000
"""The table must begin within this many rows."""
SAMPLE_ROWS = 40


class NoTableError(InputError):
    """The file has no rows of numbers."""


@dataclass(frozen=True)
class Layout:
    """`headings` has the columns to read, and `clocks` an example from each that holds clock times."""

    first_row: int
    width: int
    headings: ByColumn
    units: ByColumn
    clocks: ByColumn
    mark: DecimalMark
    has_header: bool
    metadata: dict[str, str]
    others: list[str]

    def add_table(self, contents: Contents, values: Callable[[str], Values]) -> None:
        """`values` gives a column by its number: "0", "1", ..."""
        contents.metadata, contents.others = self.metadata, self.others
        units = self.units | dict.fromkeys(self.clocks, "s")
        columns = [
            Column(
                heading,
                values(str(n)),
                units.get(n),
                is_time=n in self.clocks,
                has_zone=names_zone(self.clocks.get(n, "")),
            )
            for n, heading in self.headings.items()
        ]
        contents.tables.append(Table(columns))


def is_sensor(heading: str) -> bool:
    """Such a column is kept even if it holds only text, so that its wheel is reported and not forgotten."""
    name, unit = split_heading(heading)
    return bool(size_of(unit, "acceleration") or Channel(name).wheel)


def find_layout(rows: Sequence[Row], *, semicolons: bool = False) -> Layout:
    """Work from the last of a file's first `rows`, which are surely data, back to the header above them."""
    sample = _sample_of_data(rows)
    width = max(map(len, sample), default=0)
    limits.check_columns(width, "Save one column a channel and one row a sample.")
    by_column = list(zip_longest(*sample, fillvalue=""))
    wordy = {n for n, cells in enumerate(by_column) if _is_mostly_text(cells)}
    filled = [n for n, cells in enumerate(by_column) if n not in wordy and any(map(is_value, cells))]
    if not filled:
        raise NoTableError(f"It has no table of numbers. {_beginning(rows)}")
    first_row = _first_row(rows, filled, narrowest=min(map(len, sample)))
    above = [row for row in rows[:first_row] if any(row)]
    names, units = find_names_and_units(above, filled)
    _refuse_unheaded_row_numbers(names, filled, by_column[0])
    metadata = header_entries(above)
    headings = _named_by_analyser(_headings(names, filled, wordy), metadata)
    examples = {n: next(filter(is_value, reversed(by_column[n]))) for n in filled}
    body = [*rows[first_row : first_row + SAMPLE_ROWS], *sample]
    return Layout(
        first_row=first_row,
        width=max(width, max(headings) + 1),
        headings=headings,
        units=units,
        clocks={n: example for n, example in examples.items() if is_clock(example)},
        mark=decimal_mark((row[n] for row in body for n in filled if n < len(row)), semicolons=semicolons),
        has_header=bool(names or units),
        metadata=metadata,
        others=[f'{names[n]} (text such as "{by_column[n][-1][:20]}")' for n in names if n not in headings],
    )


def _sample_of_data(rows: Sequence[Row]) -> list[Row]:
    """In a short file the last rows that hold a number include header lines, which have more text."""
    sample = [row for row in rows if any(map(is_value, row))][-SAMPLE_ROWS:]
    texts = [sum(map(is_text, row)) for row in sample]
    return [row for row, count in zip(sample, texts, strict=True) if count == min(texts)]


def _is_mostly_text(cells: Row) -> bool:
    texts = sum(map(is_text, cells))
    return texts > 0 and texts > sum(map(is_value, cells))


def _first_row(rows: Sequence[Row], filled: Sequence[int], *, narrowest: int) -> int:
    def is_data(row: Row) -> bool:
        cells = [row[n] for n in filled if n < len(row)]
        return len(row) >= narrowest and any(map(is_value, cells)) and not any(map(is_text, cells))

    def is_data_with_bad_cell(row: Row) -> bool:
        return len(row) >= narrowest > 1 and filled[0] < len(row) and is_value(row[filled[0]])

    first = next((n for n, row in enumerate(rows) if is_data(row)), None)
    if first is None:
        raise InputError(f"Its rows of numbers do not line up in columns. {_beginning(rows)}")
    while first and is_data_with_bad_cell(rows[first - 1]):
        first -= 1
    return first


def _refuse_unheaded_row_numbers(names: ByColumn, filled: Sequence[int], first_column: Row) -> None:
    """R saves a table so. Each heading would land on its neighbour's column."""
    if not names or max(names) + 1 != filled[-1] or not all(map(str.isdecimal, first_column)):
        return
    if {int(b) - int(a) for a, b in pairwise(first_column)} == {1}:
        raise InputError(
            "Its rows have one cell more than it has headings, and begin with a row number. "
            "Put a heading above every column, or save it without row numbers."
        )


def _headings(names: ByColumn, filled: Sequence[int], wordy: set[int]) -> ByColumn:
    """A named column that is empty here is kept: it may begin later, as a late speed does."""
    unnamed = {n: f"unnamed_{n + 1}" if names else f"column{n + 1}" for n in filled}
    named = {n: name for n, name in names.items() if n not in wordy or is_sensor(name)}
    return dict(sorted((unnamed | named).items()))


def _named_by_analyser(headings: ByColumn, metadata: dict[str, str]) -> ByColumn:
    """An analyser's export has the columns X and Y, and the name of Y in its header."""
    if len(headings) != 2 or "Signal Name" not in metadata:
        return headings
    y = max(headings)
    return headings | {y: re.sub(r"^Y\b:?", lambda _: metadata["Signal Name"] + " ", headings[y])}


def _beginning(rows: Sequence[Row]) -> str:
    first = next((" ".join(row).strip() for row in rows if any(row)), "")
    return f"It begins with {first[:60]!r}." if first else "It is empty."
