"""Where the table of numbers lies among the rows of a text file or sheet, and what its columns are called."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import polars as pl

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.cells import MISSING, DecimalMark, clock_seconds, decimal_mark, is_clock, is_number, numbers
from axlebox.io.contents import Column, Contents, Table, Values
from axlebox.io.units import find_unit, size_of, split_heading
from axlebox.recording import Channel

SAMPLE_ROWS = 40
Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """Dictionaries are keyed by column number. `clocks` has an example from each column of clock times."""

    first_row: int
    width: int
    headings: dict[int, str]
    units: dict[int, str]
    clocks: dict[int, str]
    mark: DecimalMark
    facts: dict[str, str]
    has_header: bool
    text_columns: list[str]

    def add_table(self, contents: Contents, values: Callable[[str], Values]) -> None:
        """`values` gives a column of the frames that `convert` returns."""
        contents.facts, contents.others = self.facts, self.text_columns
        table = Table(
            [
                Column(
                    heading,
                    values(str(n)),
                    "s" if n in self.clocks else self.units.get(n),
                    is_time=n in self.clocks,
                )
                for n, heading in self.headings.items()
            ]
        )
        contents.tables.append(table)

    def convert(self, cells: pl.DataFrame, contents: Contents) -> pl.DataFrame:
        """Turn text columns named "0", "1", ... into numbers."""
        frame = cells.select(
            clock_seconds(pl.col(str(n)), self.clocks[n])
            if n in self.clocks
            else numbers(pl.col(str(n)), self.mark)
            for n in self.headings
        )
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        for n, heading in self.headings.items():
            if frame[str(n)].count() == 0 and not _is_sensor(heading):
                continue  # a column of remarks
            unread = cells[str(n)].filter(frame[str(n)].is_null() & filled).drop_nulls().str.strip_chars()
            unread = unread.filter(~unread.str.to_lowercase().is_in(MISSING))
            if len(unread) and not any(note.startswith(f"{heading} has cells") for note in contents.notes):
                contents.note(
                    f'{heading} has cells that are no numbers, such as "{unread[0][:30]}". '
                    "They count as gaps."
                )
        # A garbled row amid the data stood for a sample. An empty row, a comment or a footer did not.
        garbled = pl.any_horizontal(pl.all().str.contains(r"\S")) & ~pl.nth(0).str.starts_with("#").fill_null(
            False
        )
        amid = filled.cast(pl.Int8).cum_max(reverse=True) == 1
        return frame.filter(filled | (cells.select(garbled.fill_null(False)).to_series() & amid))


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_clock(cell)


def _is_text(cell: str) -> bool:
    return cell.lower() not in MISSING and not _is_value(cell)


def _is_sensor(heading: str) -> bool:
    """Such a column is kept even if it holds only text, so that its wheel is reported and not forgotten."""
    name, unit = split_heading(heading)
    return bool(size_of(unit, "acceleration") or Channel(name).wheel)


def _counts_rows(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells)) and {int(b) - int(a) for a, b in pairwise(cells)} == {1}


def _is_units(row: Row) -> bool:
    cells = [cell for cell in row if cell not in ("", "-")]
    return 2 * sum(bool(find_unit(cell)) or cell[0] + cell[-1] == "[]" for cell in cells) >= max(
        len(cells), 1
    )


def find_layout(rows: Sequence[Row], *, semicolons: bool = False) -> Layout:
    """Work from the last of a file's first `rows`, which are surely data, back to the header above them."""
    sample = [row for row in rows if any(map(_is_value, row))][-SAMPLE_ROWS:]
    if sample:  # In a short file, header lines that hold a number are in the sample too.
        fewest = min(sum(map(_is_text, row)) for row in sample)
        sample = [row for row in sample if sum(map(_is_text, row)) == fewest]
    if not sample:
        raise InputError(f"It has no table of numbers. {_beginning(rows)}")
    if (width := max(map(len, sample))) > limits.COLUMNS:
        raise InputError(
            f"It has {width} columns; the limit is {limits.COLUMNS}. "
            "Save one column a channel and one row a sample."
        )
    by_column = list(zip_longest(*sample, fillvalue=""))
    usable = [
        n for n, cells in enumerate(by_column) if sum(map(_is_value, cells)) >= sum(map(_is_text, cells))
    ]
    filled = [n for n in usable if any(map(_is_value, by_column[n]))]
    if not filled:
        raise InputError(f"It has no table of numbers. {_beginning(rows)}")
    narrowest = min(map(len, sample))

    def is_data(row: Row) -> bool:
        cells = [row[n] for n in filled if n < len(row)]
        return len(row) >= narrowest and any(map(_is_value, cells)) and not any(map(_is_text, cells))

    first_row = next((n for n, row in enumerate(rows) if is_data(row)), None)
    if first_row is None:
        raise InputError(f"Its rows of numbers do not line up in columns. {_beginning(rows)}")
    # A first row with one bad cell is data all the same.
    while first_row and len(row := rows[first_row - 1]) >= narrowest > 1 and _is_value([*row, ""][filled[0]]):
        first_row -= 1
    above = [row for row in rows[:first_row] if any(row)]
    names, units = _header(above, filled)
    if names and max(names) + 1 == filled[-1] and _counts_rows(by_column[0]):
        raise InputError(
            "Its rows have one cell more than it has headings, and begin with a row number. "
            "Put a heading above every column, or save it without row numbers."
        )
    # A column that is empty here may begin later, as a late speed does.
    headings = {
        n: names.get(n, f"unnamed_{n + 1}" if names else f"column{n + 1}")
        for n in range(max([width, *(n + 1 for n in names)]))
        if n in filled or (n in names and (n in usable or n >= width or _is_sensor(names[n])))
    }
    examples = {n: next(filter(_is_value, reversed(by_column[n]))) for n in filled}
    body = [*rows[first_row : first_row + SAMPLE_ROWS], *sample]
    facts = dict(filter(None, map(_fact, above)))
    if len(headings) == 2 and "Signal Name" in facts:  # An analyser's export, with columns X and Y.
        headings[max(headings)] = re.sub(
            r"^Y\b:?", lambda _: facts["Signal Name"] + " ", headings[max(headings)]
        )
    return Layout(
        first_row,
        max(width, max(headings) + 1),
        headings,
        units,
        {n: example for n, example in examples.items() if is_clock(example)},
        decimal_mark((row[n] for row in body for n in filled if n < len(row)), semicolons=semicolons),
        facts,
        bool(names or units),
        [
            f'{name} (text such as "{by_column[n][-1][:20]}")'
            for n, name in names.items()
            if n not in headings
        ],
    )


def _header(above: Sequence[Row], filled: Sequence[int]) -> tuple[dict[int, str], dict[int, str]]:
    """The names and units in the nearest rows that have a cell over nearly every column."""
    names: dict[int, str] = {}
    units: dict[int, str] = {}
    for row in reversed(above[-8:]):
        if len(row) == 1 and len(filled) > 1:
            row = split_words(row[0]) if "[" in row[0] else row
        cells = {
            n: cell for n, text in enumerate(row) if (cell := text.lstrip("#%").strip() if n == 0 else text)
        }
        if (
            re.search(r":( |$)", cells.get(0, ""))
            and not split_heading(cells[0])[1]
            and not _is_units(list(cells.values())[1:])
        ):
            continue  # a line of the instrument's header
        if not units and _is_units(list(cells.values())):
            units = {
                n: cell for n, cell in cells.items() if cell != "-" and not cell.lower().startswith("unit")
            }
        elif sum(n in cells for n in filled) >= len(filled) - (len(filled) > 2 or row[0] == ""):
            if 2 * sum(map(_is_text, cells.values())) > len(cells):
                return cells, units
            if (
                not names
                and units.keys() <= cells.keys()
                and all(re.fullmatch(r"\d+|\D.*", c) for c in cells.values())
            ):
                names = cells  # Numbered channels, unless a row of words lies further up.
    return names, units


def split_words(line: str) -> list[str]:
    """Cells parted by spaces. A unit in brackets stays with the name before it."""
    return re.findall(r"[\[(][^\])]{0,20}[\])]|\S+(?:\s{1,4}[\[(][^\])]{0,20}[\])])?", line.lstrip("#% "))


def _fact(row: Row) -> tuple[str, str] | None:
    cells = [cell for cell in row if cell]
    line = " ".join(cells).lstrip("#% ")[: limits.NAME_LENGTH]
    if match := re.fullmatch(r"([^:=]*[^:=\d])[:=](.*)", line):
        return match[1].strip(), match[2].strip()
    return (cells[0].lstrip("#% "), " ".join(cells[1:])) if len(cells) > 1 else None


def _beginning(rows: Sequence[Row]) -> str:
    first = next((" ".join(row).strip() for row in rows if any(row)), "")
    return f"It begins with {first[:60]!r}." if first else "It is empty."
