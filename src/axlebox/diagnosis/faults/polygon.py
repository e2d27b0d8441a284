"""Polygons: large orders. There is one size for each order from 1 up."""

from collections.abc import Iterator

from axlebox.diagnosis.faults.kind import FaultKind, Finding, Size, Sizes
from axlebox.diagnosis.results import UNLISTED_DB, Order, WheelMeasurement
from axlebox.vehicle import Limit, Limits

CLEARED_UP_TO_ORDER = 40
"""A wheel is `ok` only if a fault at the limit would have shown in every order up to this one."""


class PolygonKind(FaultKind):
    name = "polygon"
    unit = "dB"

    def limit(self, limits: Limits) -> Limit:
        return limits.order_level_db

    def sizes(self, wheel: WheelMeasurement) -> Sizes:
        unlisted = [Size.below(UNLISTED_DB)] * (wheel.highest_order - len(wheel.orders))
        return [*map(_size, wheel.orders), *unlisted]

    def findings(self, sizes: Sizes, wheel: WheelMeasurement, limits: Limits) -> Iterator[Finding]:
        limit = self.limit(limits)
        judged = dict(enumerate(sizes[self.first_judged(limits) :], limits.lowest_order))
        for order, size in judged.items():
            if size and size.low is not None and (state := limit.reached(size.value)):
                measured = f"{amplitude_mm(size.value):.3f} mm, or {size.value:.1f} dB"
                yield Finding(state, f"Polygon of order {order}: {measured}, {self.past(state, limit)}.")
        listed = range(limits.lowest_order, max(len(wheel.orders), CLEARED_UP_TO_ORDER) + 1)
        if hidden := [str(order) for order in listed if _could_hide(order, judged.get(order), limit)]:
            yield Finding(
                "unassessed",
                f"A polygon at the limit could hide in order {', '.join(hidden)}. "
                "Record for longer, at another speed or at a higher rate.",
            )

    def quantity(self, index: int) -> str:
        return f"order {index + 1}"

    def first_judged(self, limits: Limits) -> int:
        return limits.lowest_order - 1

    def title(self, limits: Limits) -> str:
        return f"Level of each order from {limits.lowest_order} up"

    def scope(self, wheel: WheelMeasurement) -> str:
        highest = max((order.order for order in wheel.orders if order.level_db is not None), default=0)
        return f"orders up to {highest}"


POLYGON = PolygonKind()


def amplitude_mm(level_db: float) -> float:
    """The radial amplitude of an order with this RMS level re 1 µm.

    >>> round(amplitude_mm(37), 3)
    0.1
    """
    return 2**0.5 * 10 ** (level_db / 20) / 1000


def dominant_order(sizes: Sizes, limits: Limits) -> int | None:
    """The significant order that stands highest against its watch limit, which for a low one is run-out's."""

    def share_of_limit(order: int) -> float:
        if order < limits.lowest_order:
            return 2 * amplitudes_mm[order] / limits.runout_mm.watch
        return amplitudes_mm[order] / amplitude_mm(limits.order_level_db.watch)

    amplitudes_mm = {
        order: amplitude_mm(size.value)
        for order, size in enumerate(sizes, 1)
        if size and size.low is not None
    }
    return max(amplitudes_mm, key=share_of_limit, default=None)


def _size(order: Order) -> Size | None:
    level, spread = order.level_db, order.uncertainty_db
    if level is None or spread is None:
        return None
    return Size(level, level - spread if order.significant else None, level + spread)


def _could_hide(order: int, size: Size | None, limit: Limit) -> bool:
    if size is None:
        return order <= CLEARED_UP_TO_ORDER
    if size.low is None:
        return size.high >= limit.watch
    return size.value < limit.watch and size.high >= limit.action
