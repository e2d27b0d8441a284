"""Files to recordings."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.faults import blaming
from axlebox.io.run import Run
from axlebox.io.setups import Setup
from axlebox.progress import Progress, silent
from axlebox.recording import Recording

Files = str | Path | Sequence[str | Path]

_PIECE_VALUES = 1 << 22


def paths_of(source: Files) -> list[str | Path]:
    return [source] if isinstance(source, str | Path) else list(source)


def read(source: Files, setup: Setup | None = None, **fields: Any) -> Recording:
    """Read a whole run into memory.

    Parameters
    ----------
    source
        A file in any format of `RECORDING_SUFFIXES`, or the files of one run: its parts in time, or a file
        for each channel.
    setup, **fields
        What the file does not say. Keywords are fields of `Setup`, and override `setup`.

    Returns
    -------
    Recording
        In m/s² on the grid of the fastest channel, with NaN in gaps. Its `notes` say what was worked around.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "run.csv"
    >>> _ = path.write_text("time [ms];left\\n0,0;1\\n0,5;0,5\\n1,0;-1\\n", encoding="utf-8")
    >>> recording = read(path, unit="g", channels=["left=1L_z"])
    >>> recording.rate_hz, recording.signal("1L_z").round(2)
    (2000.0, array([ 9.81,  4.9 , -9.81]))
    """
    with closing(Run(paths_of(source), whole=True)) as run:
        run.plan((setup or Setup()).changed(**fields))
        with blaming(run.name):
            limits.check_memory(
                8 * run.n_times * len(run.channels), "Pick fewer channels, or use read_pieces."
            )
        return run.piece(0, run.n_times)


def read_pieces(
    source: Files,
    setup: Setup | None = None,
    *,
    piece_s: float | None = None,
    progress: Progress = silent,
    **fields: Any,
) -> Iterator[Recording]:
    """Read a run of any length as consecutive pieces, which together are exactly what `read` gives.

    Parameters
    ----------
    source, setup, **fields
        As for `read`.
    piece_s : float, optional
        Length of a piece [s]. By default a piece has about four million values.
    progress
        Told the fraction done as the caller finishes with each piece.
    """
    if piece_s is not None and not piece_s > 0:
        raise InputError(f"piece_s must be above zero, not {piece_s}.")
    with closing(Run(paths_of(source), whole=False)) as run:
        run.plan((setup or Setup()).changed(**fields))
        size = (
            _PIECE_VALUES // len(run.channels)
            if piece_s is None
            else max(1, round(min(piece_s * run.rate_hz, run.n_times)))
        )
        for first in range(0, run.n_times, size):
            stop = min(first + size, run.n_times)
            yield run.piece(first, stop)
            progress(stop / run.n_times)
