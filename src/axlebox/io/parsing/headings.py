"""The rows above a table of numbers: its columns' names and units, and an instrument's header."""

import re
from collections.abc import Sequence

from axlebox.io import limits
from axlebox.io.parsing.cells import is_text
from axlebox.io.units import find_unit, split_heading

Row = Sequence[str]
ByColumn = dict[int, str]

_COMMENT_MARKS = "#% "
_HEADING_ROWS = 8
_BRACKETED = r"[\[(][^\])]{0,20}[\])]"


def split_words(line: str) -> list[str]:
    """Cells parted by spaces. A unit in brackets stays with the name before it.

    >>> split_words("# time (s)  left [g]")
    ['time (s)', 'left [g]']
    """
    return re.findall(rf"{_BRACKETED}|\S+(?:\s{{1,4}}{_BRACKETED})?", line.lstrip(_COMMENT_MARKS))


def find_names_and_units(above: Sequence[Row], filled: Sequence[int]) -> tuple[ByColumn, ByColumn]:
    """From the nearest rows that have a cell over nearly every one of the `filled` columns."""
    names: ByColumn = {}
    units: ByColumn = {}
    for row in reversed(above[-_HEADING_ROWS:]):
        if len(row) == 1 and len(filled) > 1 and "[" in row[0]:
            row = split_words(row[0])
        cells = {n: cell for n, cell in enumerate([row[0].lstrip(_COMMENT_MARKS).strip(), *row[1:]]) if cell}
        texts = list(cells.values())
        if _is_header_line(cells):
            continue
        may_lack = 1 if len(filled) > 2 or row[0] == "" else 0
        if not units and _are_units(texts):
            units = {n: cell for n, cell in cells.items() if not re.match(r"-$|unit", cell.lower())}
        elif sum(n not in cells for n in filled) <= may_lack:
            if 2 * sum(map(is_text, texts)) > len(texts):
                return cells, units
            if not names and units.keys() <= cells.keys() and all(map(_may_be_name, texts)):
                names = cells  # Numbered channels, unless a row of words lies further up.
    return names, units


def header_entries(above: Sequence[Row]) -> dict[str, str]:
    """Lines such as ``Rate: 2 kHz``, ``Rate = 2000``, or a key and its value in cells of their own."""
    entries = {}
    for row in above:
        key, *rest = cells = [cell for cell in row if cell]
        line = " ".join(cells).lstrip(_COMMENT_MARKS)[: limits.NAME_LENGTH]
        if match := re.fullmatch(r"([^:=]*[^:=\d])[:=](.*)", line):
            entries[match[1].strip()] = match[2].strip()
        elif rest:
            entries[key.lstrip(_COMMENT_MARKS)] = " ".join(rest)
    return entries


def _is_header_line(cells: ByColumn) -> bool:
    """It begins with a key and a colon. So may headings ("X: [s]") and units ("Units:"), which are not."""
    key, others = cells.get(0, ""), list(cells.values())[1:]
    return bool(re.search(r":( |$)", key)) and not split_heading(key)[1] and not _are_units(others)


def _are_units(cells: Row) -> bool:
    cells = [cell for cell in cells if cell != "-"]
    units = sum(bool(find_unit(cell)) or cell[0] + cell[-1] == "[]" for cell in cells)
    return units > 0 and 2 * units >= len(cells)


def _may_be_name(cell: str) -> bool:
    return re.fullmatch(r"\d+|\D.*", cell) is not None
