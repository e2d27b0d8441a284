"""A file that is open only while needed, so that a run may be cut into thousands of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from axlebox.io.contents import Contents
from axlebox.io.file_errors import blaming
from axlebox.io.formats import open_contents


class LazyFile:
    def __init__(self, path: str | Path, *, whole: bool) -> None:
        self.path = path
        self._whole = whole
        self._contents: Contents | None = None
        self._used = False

    @contextmanager
    def opened(self) -> Iterator[Contents]:
        """Errors in the block name the file. It stays open afterwards."""
        # A signalling NaN in a damaged file must not raise a warning; it becomes a gap like any other.
        with blaming(self.path), np.errstate(invalid="ignore", over="ignore"):
            if self._contents is None:
                self._contents = open_contents(Path(self.path), whole=self._whole)
            self._used = True
            yield self._contents

    def close_if_idle(self) -> None:
        """Close it unless it was used since the last call."""
        if not self._used:
            self.close()
        self._used = False

    def close(self) -> None:
        if self._contents is not None:
            self._contents.resources.close()
            self._contents = None
