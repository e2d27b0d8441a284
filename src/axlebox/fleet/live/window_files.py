"""Lines of samples, cut into numbered files that each begin with the header."""

from pathlib import Path

import numpy as np


class WindowFiles:
    """`filling` is the number of the first window that is not yet full."""

    def __init__(self, folder: Path, header: bytes, lines_a_window: int, filling: int) -> None:
        self.folder, self.header, self.filling = folder, header, filling
        self._lines_a_window, self._lines = lines_a_window, 0

    def path(self, window: int) -> Path:
        return self.folder / f"window-{window}.csv"

    def clear(self) -> None:
        for path in self.folder.glob("window-*.csv"):
            path.unlink()

    def append(self, lines: bytes) -> None:
        ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")) + 1
        first = 0
        for stop in ends[self._lines_a_window - self._lines - 1 :: self._lines_a_window].tolist():
            self._write(lines[first:stop])
            first, self.filling = stop, self.filling + 1
        self._write(lines[first:])
        self._lines = (self._lines + len(ends)) % self._lines_a_window

    def measure(self, window: int) -> tuple[int, int]:
        """A window's lines and bytes of samples."""
        path = self.path(window)
        size = path.stat().st_size - len(self.header)
        if window < self.filling:
            return self._lines_a_window, size
        return path.read_bytes().count(b"\n", len(self.header)), size

    def _write(self, lines: bytes) -> None:
        if lines:
            with self.path(self.filling).open("ab") as file:
                file.write(lines if file.tell() else self.header + lines)
