"""Wheelsets whose diameters were gauged, and the table that lists them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from axlebox import io
from axlebox.errors import InputError
from axlebox.io.text import listed_path
from axlebox.recording import Recording

_WIDEST_MM = 20.0


class Gauged(NamedTuple):
    """One axle in one run, with its gauged left minus right diameter. Runs of one wheelset share its name."""

    source: Path | Recording
    axle: int
    difference_mm: float
    wheelset: str | None = None

    @property
    def run(self) -> object:
        """What is equal for the axles of one run."""
        return id(self.source) if isinstance(self.source, Recording) else self.source.resolve()


def read_gauged(path: str | Path) -> list[Gauged]:
    """Read a table of `file`, `axle`, `diameter_difference_mm` and, if one was run twice, `wheelset`.

    Files count from the table's folder.

    Examples
    --------
    >>> table = getfixture("tmp_path") / "gauged.csv"
    >>> io.write_text(table, "file,axle,diameter_difference_mm\\nw17.csv,2,-1.4")
    >>> [(row.source.name, row.axle, row.difference_mm) for row in read_gauged(table)]
    [('w17.csv', 2, -1.4)]
    """
    columns = ("file", "axle", "diameter_difference_mm")
    gauged = []
    for number, row in enumerate(io.read_table(path, expected=columns).iter_rows(named=True), start=1):
        file, axle, difference = (row[name] or "" for name in columns)
        try:
            values = int(axle), float(difference.replace(",", ".").replace("−", "-"))
        except ValueError:
            values = 0, np.nan
        if not (file and values[0] > 0 and abs(values[1]) <= _WIDEST_MM):
            raise InputError(
                f"{path}: entry {number} needs a file, an axle's number, and left minus right diameter in "
                f"millimetres, up to {_WIDEST_MM:g}. It has {file!r}, {axle!r} and {difference!r}."
            )
        gauged.append(Gauged(listed_path(path, file), *values, row.get("wheelset")))
    return gauged
