"""A table's text cells as numbers, however untidy. Columns are named by their number: "0", "1", ..."""

import polars as pl

from axlebox.io.contents import Contents
from axlebox.io.parsing.cells import MISSING, to_numbers
from axlebox.io.parsing.clocks import clock_seconds
from axlebox.io.parsing.layout import Layout, is_sensor

HAS_VALUE = pl.any_horizontal(pl.all().is_not_null())


def convert(cells: pl.DataFrame, layout: Layout, contents: Contents) -> pl.DataFrame:
    """A cell that is no number becomes null, with a note. Rows that stood for no sample are dropped."""
    frame = cells.select(
        clock_seconds(pl.col(str(n)), layout.clocks[n])
        if n in layout.clocks
        else to_numbers(pl.col(str(n)), layout.mark)
        for n in layout.headings
    )
    filled = frame.select(HAS_VALUE).to_series()
    for n, heading in layout.headings.items():
        numbers = frame[str(n)]
        if numbers.count() or is_sensor(heading):  # Any other is a column of remarks.
            _note_unread(cells[str(n)].filter(numbers.is_null() & filled), heading, contents)
    # A garbled row amid the data stood for a sample. An empty row, a comment or a footer did not.
    is_comment = pl.nth(0).str.starts_with("#").fill_null(False)
    has_text = pl.any_horizontal(pl.all().str.contains(r"\S")).fill_null(False)
    amid = filled.cast(pl.Int8).cum_max(reverse=True) == 1
    return frame.filter(filled | (cells.select(has_text & ~is_comment).to_series() & amid))


def _note_unread(cells: pl.Series, heading: str, contents: Contents) -> None:
    """One example a column is enough."""
    cells = cells.drop_nulls().str.strip_chars()
    cells = cells.filter(~cells.str.to_lowercase().is_in(MISSING))
    opening = f"{heading} has cells that are no numbers"
    if len(cells) and not any(note.startswith(opening) for note in contents.notes):
        contents.note(f'{opening}, such as "{cells[0][:30]}". They count as gaps.')
