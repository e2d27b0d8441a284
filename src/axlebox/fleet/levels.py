"""Everything that has a limit, on one decibel scale, so that one piece of statistics serves it all."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from axlebox.arrays import Bools, Floats
from axlebox.diagnosis.results import Opinion, Wheel, WheelMeasurement
from axlebox.diagnosis.verdict import judge_wheel
from axlebox.vehicle import Limit, Limits

RUNOUT, FLAT, FIRST_ORDER = 0, 1, 2
"""Columns of `Levels`."""

_FLAT_UNCERTAINTY_DB = 1.6
_SMALLEST_MM = 1e-4
_ORDER = np.dtype(
    [
        ("order", "<i2"),
        ("amplitude_mm", "<f4"),
        ("level_db", "<f4"),
        ("uncertainty_db", "<f4"),
        ("significant", "?"),
    ]
)


def to_db(millimetres: Any) -> Any:
    return 20 * np.log10(np.maximum(millimetres, _SMALLEST_MM))


def to_mm(level_db: Any) -> Any:
    return 10 ** (level_db / 20)


def order_of(column: int) -> int:
    return column - FIRST_ORDER + 1


def quantity_name(column: int) -> str:
    return {RUNOUT: "run-out", FLAT: "flat"}.get(column, f"order {order_of(column)}")


def limit_of(column: int, limits: Limits) -> Limit:
    return {RUNOUT: limits.runout_mm, FLAT: limits.flat_length_mm}.get(column, limits.order_level_db)


def limits_db(limits: Limits, columns: int) -> tuple[Floats, Floats]:
    """Each column's watch and action limit, (columns,) [dB]. Infinite for orders that run-out covers."""
    both = np.empty((columns, 2))
    both[:] = limits.order_level_db.watch, limits.order_level_db.action
    both[FIRST_ORDER : FIRST_ORDER + limits.lowest_order - 1] = np.inf
    for column in (RUNOUT, FLAT):
        both[column] = to_db([limit_of(column, limits).watch, limit_of(column, limits).action])
    return both[:, 0], both[:, 1]


@dataclass(frozen=True)
class PackedRun:
    """One wheel in one run, as it is stored. Building hundreds of `Order` objects would cost far more.

    `details` holds the measurement's scalar fields, flats and obstacles, any classifier's opinion, and
    `added_on` if the run was dated in the future.
    """

    at: dt.datetime
    odometer_km: float | None
    details: dict[str, Any]
    orders: bytes

    @classmethod
    def pack(cls, wheel: Wheel, at: dt.datetime, odometer_km: float | None = None) -> "PackedRun":
        fields = {*WheelMeasurement.model_fields, "opinion"} - {"orders", "outline_mm"}
        orders = [
            (order.order, order.amplitude_mm, order.level_db, order.uncertainty_db, order.significant)
            for order in wheel.orders
        ]
        details = wheel.model_dump(include=fields, exclude_defaults=True)
        return cls(at, odometer_km, details, np.array(orders, _ORDER).tobytes())

    @property
    def opinion(self) -> Opinion | None:
        return Opinion(**self.details["opinion"]) if "opinion" in self.details else None

    @property
    def added_on(self) -> dt.datetime | None:
        """The day on which it was added, if its own date was yet to come. It can be no newer than this."""
        return dt.datetime.fromisoformat(self.details["added_on"]) if "added_on" in self.details else None

    def judge(self, limits: Limits, outline_mm: Sequence[float] = ()) -> Wheel:
        orders = [
            {name: value for name, value in zip(_ORDER.names or (), row, strict=True) if value == value}
            for row in np.frombuffer(self.orders, _ORDER).tolist()
        ]
        fields = self.details | {"orders": orders, "outline_mm": outline_mm}
        return judge_wheel(WheelMeasurement.model_validate(fields), limits, self.opinion)


@dataclass(frozen=True)
class Levels:
    """Arrays of shape (runs, columns), NaN where unknown.

    Where `seen`, `level` is an estimate and `uncertainty` half its 90% interval [dB]. Elsewhere
    `level` is only an upper bound.
    """

    level: Floats
    uncertainty: Floats
    seen: Bools

    @classmethod
    def of(cls, runs: Sequence[PackedRun]) -> "Levels":
        orders = np.frombuffer(b"".join(run.orders for run in runs), _ORDER)
        rows = np.repeat(np.arange(len(runs)), [len(run.orders) // _ORDER.itemsize for run in runs])
        where = rows, orders["order"] + FIRST_ORDER - 1
        shape = len(runs), FIRST_ORDER + int(orders["order"].max(initial=0))
        level, uncertainty, seen = np.full(shape, np.nan), np.zeros(shape), np.zeros(shape, bool)
        uncertainty[where] = np.nan_to_num(orders["uncertainty_db"])
        seen[where] = orders["significant"]
        level[where] = orders["level_db"] + np.where(seen[where], 0, uncertainty[where])

        runout, low, high, flat, smallest_flat = np.array([_scalars(run) for run in runs]).reshape(-1, 5).T
        level[:, RUNOUT], seen[:, RUNOUT] = to_db(runout), True
        uncertainty[:, RUNOUT] = to_db(1 + np.nan_to_num(high - low) / 2 / np.fmax(runout, _SMALLEST_MM))
        seen[:, FLAT] = flat > 0
        level[:, FLAT] = to_db(np.where(flat > 0, flat, smallest_flat))
        uncertainty[:, FLAT] = _FLAT_UNCERTAINTY_DB
        return cls(level, uncertainty, seen & np.isfinite(level))

    def excess_db(self, limits: Limits) -> Floats:
        """How far each run's worst finding stands above its action limit, (runs,) [dB]."""
        _, action = limits_db(limits, self.level.shape[1])
        return np.where(self.seen, self.level - action, -np.inf).max(axis=1, initial=-99.0)


def _scalars(run: PackedRun) -> tuple[float, ...]:
    details = run.details
    return (
        details.get("runout_mm", np.nan),
        *details.get("runout_interval_mm", (np.nan, np.nan)),
        max((flat["length_mm"] for flat in details.get("flats", ())), default=0.0),
        details.get("smallest_flat_mm", np.nan),
    )


def days_before_last(runs: Sequence[PackedRun]) -> Floats:
    """Each run's time, with the last at zero and the others negative, (runs,) [days]."""
    return np.array([(run.at - runs[-1].at).total_seconds() for run in runs]) / 86_400
