"""What a watch has done so far, kept on disk so that a restart neither skips nor repeats anything."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from axlebox.errors import InputError
from axlebox.fleet.results import Change

_FORMAT_VERSION = 1


class Journal:
    """JSON values by key, and the changes that are still to be told.

    Changes are saved in the same step as the work that found them, and ticked off as each is told. Only a
    kill in the instant between telling and ticking repeats one, and then with the same `sequence`.
    """

    def __init__(self, folder: Path, tell: Callable[[Change], None]) -> None:
        self.folder, self._tell = folder, tell
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(folder / "journal.db", timeout=2)
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{folder} cannot be written ({error}). Name another folder with --state."
            ) from error
        try:
            # The lock keeps a second watch out. A write-ahead log waits for the disk once a step, not thrice.
            self._connection.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value TEXT NOT NULL); COMMIT;"
            )
            if self.get("format", _FORMAT_VERSION) > _FORMAT_VERSION:
                raise sqlite3.DataError("it is from a newer Axlebox")
        except sqlite3.Error as error:
            self._connection.close()
            raise InputError(
                f"{folder} cannot be used: {error}. Stop the other watch, or name a new --state."
            ) from error
        (folder / "told").touch()
        self._told = (folder / "told").open("r+b", buffering=0)

    def close(self) -> None:
        self._told.close()
        self._connection.close()

    def get(self, key: str, default: Any = None) -> Any:
        row = self._connection.execute("SELECT value FROM entries WHERE key = ?", (_bytes(key),)).fetchone()
        return json.loads(row[0]) if row else default

    def put(self, key: str, value: Any) -> None:
        """Models come back from `get` as dictionaries."""
        self._connection.execute("REPLACE INTO entries VALUES (?, ?)", (_bytes(key), to_json(value).decode()))

    def forget(self, prefix: str) -> None:
        """Drop the keys that begin so."""
        bounds = _bytes(prefix), _bytes(prefix) + b"\xff"
        self._connection.execute("DELETE FROM entries WHERE key BETWEEN ? AND ?", bounds)

    def announce(self, changes: Sequence[Change]) -> None:
        """Number these changes, and have them told when the step ends."""
        last = self.get("sequence", 0)
        numbered = [dict(change, sequence=number) for number, change in enumerate(changes, last + 1)]
        self.put("untold", self.get("untold", []) + numbered)
        self.put("sequence", last + len(changes))

    @contextmanager
    def step(self) -> Iterator[None]:
        """All that the block puts is saved, or none of it."""
        with self._connection:
            self.put("format", _FORMAT_VERSION)
            self.put("untold", self._untold())
            yield
        for change in map(Change.model_validate, self._untold()):
            self._told.seek(0)
            tick = b"%20d" % change.sequence
            self._tell(change)
            self._told.write(tick)

    def _untold(self) -> list[dict[str, Any]]:
        self._told.seek(0)
        told = int(self._told.read() or 0)
        return [change for change in self.get("untold", []) if change["sequence"] > told]


def _bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")
