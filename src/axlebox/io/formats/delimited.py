"""CSV and other delimited text, plain or gzipped, through Polars."""

import csv
import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.cells import clock_seconds, is_clock, is_number
from axlebox.io.contents import Contents, StreamedFrames
from axlebox.io.layout import SAMPLE_ROWS, Layout, find_layout, split_words
from axlebox.io.text import decode

_CHUNK_BYTES = 16 << 20
_HEAD_LINES = 1000
_SPACES = " "


@dataclass(frozen=True)
class _Dialect:
    encoding: str
    separator: str
    quoted: bool
    raw: bool
    """Polars can take the bytes as they are: digits are ASCII, and lines end in a line feed."""


def load(contents: Contents) -> None:
    with _open(contents.path) as file:
        head = file.read(limits.HEAD_BYTES)
        ended = not file.read(1)
    decoded = decode(head if ended else _whole_lines(head) or head)
    text = str(decoded)
    lines = re.split(r"\r\n|\r|\n", text)
    if not ended and len(lines) == 1:
        raise InputError("Its first line is too long. Save one column a channel and one row a sample.")
    if not ended or len(lines) > SAMPLE_ROWS:
        lines.pop()  # It may be cut short.
    separator, layout = _find_table(lines[:_HEAD_LINES])
    quoted = '"' in "".join(lines[layout.first_row :])
    raw = (
        not decoded.encoding.startswith("utf_16")
        and text.count("\r") <= text.count("\r\n") + 1
        and "\n" in text
    )
    dialect = _Dialect(decoded.encoding, separator, quoted, raw)
    frames = StreamedFrames(
        lambda: (_parse(chunk, dialect, layout, contents) for chunk in _chunks(contents, dialect, layout)),
        keep_all=contents.whole,
    )
    contents.resources.callback(frames.close)
    layout.add_table(contents, frames.values)


def _whole_lines(head: bytes) -> bytes:
    """Stop at a line end, so as not to cut through a character. A zero byte may be the end's other half."""
    end = max(head.rfind(b"\n"), head.rfind(b"\r")) + 1
    return head[: end + end % 2 if b"\0" in head[max(end - 4, 0) : end + 4] else end]


def _open(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def split_line(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        return split_words(line)
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if '"' in line
        else line.split(separator)
    )
    return [cell.strip() for cell in cells]


def _find_table(lines: list[str]) -> tuple[str, Layout]:
    sample = [line for line in lines if re.search(r"\d", line)][-SAMPLE_ROWS:]

    def parts(separator: str) -> bool:
        rows = [split_line(line, separator) for line in sample]
        good = sum(len(row) > 1 and any(is_number(cell) or is_clock(cell) for cell in row) for row in rows)
        return 2 * good >= max(len(rows), 1)

    def layout(separator: str) -> Layout:
        return find_layout([split_line(line, separator) for line in lines], semicolons=separator == ";")

    spaced = bool(sample) and all(map(is_number, words := sample[-1].split())) and len(words) > 1
    spaced = spaced and not any(word.endswith(",") for word in words)
    separator = next(filter(parts, ["\t", ";", "|", _SPACES if spaced else ","]), ";")
    found = layout(separator)
    body = filter(None, map(str.strip, lines[found.first_row :]))
    if separator == "," and not found.has_header and all(map(is_number, body)):
        # Each line is two whole numbers, or one number with a decimal comma. Only a heading can tell.
        if not (found := layout(";")).has_header:
            raise InputError(f'"{sample[-1]}" may be one number or two. Put a heading above each column.')
        separator = ";"
    return separator, found


def _chunks(contents: Contents, dialect: _Dialect, layout: Layout) -> Iterator[bytes]:
    """Whole lines of the table, a few megabytes at a time."""
    packed, unpacked = contents.path.stat().st_size, 0
    with _open(contents.path) as binary:
        file: IO[Any] = (
            binary if dialect.raw else io.TextIOWrapper(binary, dialect.encoding, errors="replace")
        )
        with file:
            for _ in range(layout.first_row):
                file.readline()
            while chunk := file.read(_CHUNK_BYTES):
                rest = file.readline(limits.HEAD_BYTES)
                if len(rest) == limits.HEAD_BYTES:
                    raise InputError(
                        f"It has a line longer than {limits.HEAD_BYTES >> 10} kB. Export it again."
                    )
                chunk = chunk + rest if dialect.raw else (chunk + rest).encode()
                unpacked += len(chunk)
                limits.check_expansion(packed, unpacked)
                if dialect.separator == _SPACES:
                    chunk = b"\n".join(b" ".join(line.split()) for line in chunk.split(b"\n"))
                yield chunk if chunk.endswith(b"\n") else _without_cut_row(chunk, dialect, contents)


def _without_cut_row(chunk: bytes, dialect: _Dialect, contents: Contents) -> bytes:
    """A last line with no line end is whole unless it, or its last number, is shorter than those before."""
    tail = chunk[-limits.HEAD_BYTES :].decode(errors="replace").split("\n")[-SAMPLE_ROWS:]
    *before, last = (split_line(line, dialect.separator) or [""] for line in tail)
    sizes = [(len(row), len(row[-1].lstrip("+-"))) for row in (*before, last) if any(row)]
    if len(sizes) < 3 or not any(map(is_number, last)) or sizes[-1] >= min(sizes[:-1]):
        return chunk
    contents.note("The last row is cut off, and was left out.")
    return chunk[: chunk.rfind(b"\n") + 1]


def _parse(chunk: bytes, dialect: _Dialect, layout: Layout, contents: Contents) -> pl.DataFrame:
    options: dict[str, Any] = {
        "has_header": False,
        "separator": dialect.separator,
        "quote_char": '"' if dialect.quoted else None,
        "raise_if_empty": False,
    }
    commas = layout.mark == "," or (layout.mark == "either" and dialect.separator != "," and b"," in chunk)
    if not (commas and b"." in chunk):
        numeric = layout.headings.keys() - layout.clocks.keys()
        schema = {str(n): pl.Float64 if n in numeric else pl.String for n in range(layout.width)}
        try:
            frame = pl.read_csv(chunk, schema=schema, decimal_comma=commas, **options)
        except pl.exceptions.PolarsError:
            pass  # Some cell or row is untidy. The slower way below finds which.
        else:
            frame = frame.select(
                clock_seconds(pl.col(str(n)), layout.clocks[n]) if n in layout.clocks else str(n)
                for n in layout.headings
            )
            return (
                frame.filter(pl.any_horizontal(pl.all().is_not_null()))
                if min(frame.null_count().row(0))
                else frame
            )
    names = [str(n) for n in range(layout.width + 1)]
    cells = pl.read_csv(
        dialect.separator.encode() * layout.width + b"\n" + chunk.removeprefix(b"\xef\xbb\xbf"),
        schema=dict.fromkeys(names, pl.String),
        truncate_ragged_lines=True,
        encoding="utf8-lossy",
        **options,
    )
    overlong = pl.col(names[-1]).str.contains(r"^\s*[-+]?[\d.,]+\s*$").fill_null(False)
    if cells.select(overlong.any()).item():
        contents.note("Some rows have more numbers than the table has columns. They count as gaps.")
        cells = cells.select(
            pl.when(overlong).then(pl.lit("nan")).otherwise(name).alias(name) for name in names
        )
    return layout.convert(cells, contents)
