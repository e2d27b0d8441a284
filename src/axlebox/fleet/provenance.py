"""Where a diagnosis comes from: what the fleet keeps beside it, and knows a recording again by."""

import datetime as dt
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from axlebox.vehicle import Vehicle

if TYPE_CHECKING:
    from axlebox.io import Setup


class Provenance(NamedTuple):
    """Whose recording a diagnosis is of, when it was made, and what it was diagnosed with."""

    vehicle_id: str
    sha256: str
    date: dt.datetime
    odometer_km: float | None
    vehicle: Vehicle
    setup: "Setup | None"
    models: Sequence[str | Path]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
