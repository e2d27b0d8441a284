"""How a file of delimited text is written, told from its first bytes."""

import csv
import re
from dataclasses import dataclass

from axlebox.errors import InputError
from axlebox.io.parsing.cells import is_number, is_value
from axlebox.io.parsing.headings import split_words
from axlebox.io.parsing.layout import HEAD_ROWS, SAMPLE_ROWS, Layout, find_layout
from axlebox.io.text import Decoded, decode

SPACES = " "


@dataclass(frozen=True)
class Dialect:
    """With `raw`, Polars can take the bytes as they are: digits are ASCII, and lines end in a line feed."""

    head: Decoded
    separator: str
    quoted: bool
    raw: bool
    layout: Layout


def find_dialect(data: bytes, *, is_all: bool) -> Dialect:
    """`data` is the file's beginning, or with `is_all` the whole of it."""
    head = decode(data if is_all else _whole_lines(data) or data)
    lines = head.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if not is_all and len(lines) == 1:
        raise InputError("Its first line is too long. Save one column a channel and one row a sample.")
    if not is_all or len(lines) > SAMPLE_ROWS:
        lines.pop()  # It may be cut short.
    separator, layout = _find_table(lines[:HEAD_ROWS])
    has_line_feeds = "\n" in head.text and head.text.count("\r") <= head.text.count("\r\n") + 1
    return Dialect(
        head,
        separator,
        quoted=any('"' in line for line in lines[layout.first_row :]),
        raw=has_line_feeds and not head.encoding.startswith("utf_16"),
        layout=layout,
    )


def split_line(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return split_words(line)
    if '"' in line:
        return list(map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
    return list(map(str.strip, line.split(separator)))


def _whole_lines(data: bytes) -> bytes:
    """Stop at a line end, so as not to cut through a character. A zero byte may be the end's other half."""
    end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    return data[: end + end % 2 if b"\0" in data[max(end - 4, 0) : end + 4] else end]


def _find_table(lines: list[str]) -> tuple[str, Layout]:
    def layout_with(separator: str) -> Layout:
        return find_layout([split_line(line, separator) for line in lines], semicolons=separator == ";")

    sample = [line for line in lines if re.search(r"\d", line)][-SAMPLE_ROWS:]
    separator = _find_separator(sample)
    layout = layout_with(separator)
    body = filter(None, map(str.strip, lines[layout.first_row :]))
    if separator != "," or layout.has_header or not all(map(is_number, body)):
        return separator, layout
    # Each line is two whole numbers, or one number with a decimal comma. Only a heading can tell.
    if not (layout := layout_with(";")).has_header:
        raise InputError(f'"{sample[-1]}" may be one number or two. Put a heading above each column.')
    return ";", layout


def _find_separator(sample: list[str]) -> str:
    """The first that parts most lines. One column counts as parted by semicolons, which spare its commas."""

    def parts_most(separator: str) -> bool:
        rows = [split_line(line, separator) for line in sample]
        return 2 * sum(len(row) > 1 and any(map(is_value, row)) for row in rows) >= max(len(rows), 1)

    words = sample[-1].split() if sample else []
    is_spaced = len(words) > 1 and all(is_number(word) and not word.endswith(",") for word in words)
    return next(filter(parts_most, ["\t", ";", "|", SPACES if is_spaced else ","]), ";")
