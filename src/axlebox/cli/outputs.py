"""Refusing, before any work, an output that would cost the user a recording."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from axlebox.errors import AxleboxError, InputError

if TYPE_CHECKING:
    from axlebox.io import Setup


def protect_inputs(output: Path | None, files: Sequence[Path], setup: "Setup") -> None:
    """Refuse an `output` that is one of the `files`, or a file of their speeds."""
    from axlebox import io

    io.refuse_overwriting(output, [*files, *filter(None, map(setup.speed_path, files))])


def check_table(output: Path, files: Sequence[Path], setup: "Setup") -> None:
    """A table may have a recording's suffix. With `-o *.csv`, the shell makes the first recording the output."""
    from axlebox import io

    protect_inputs(output, files, setup)
    io.check_table_path(output)
    try:
        channels = next(io.read_pieces(output, setup)).channels
    except (AxleboxError, OSError):
        return
    if any(channel.wheel for channel in channels):
        raise InputError(f"{output} is a recording, and would be lost. Choose another name after -o.")
