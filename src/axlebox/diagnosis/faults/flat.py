"""Flats: short dips in the tread. The size is the length of the longest."""

from collections.abc import Iterator

from axlebox.diagnosis.faults.kind import FaultKind, Finding, Size, Sizes
from axlebox.diagnosis.results import WheelMeasurement
from axlebox.vehicle import Limit, Limits

_SPREAD = 0.2
"""Nine flats in ten are measured to within this share of their length, in simulation."""


class FlatKind(FaultKind):
    name = "flat"
    is_unmistakable = True

    def limit(self, limits: Limits) -> Limit:
        return limits.flat_length_mm

    def sizes(self, wheel: WheelMeasurement) -> Sizes:
        if wheel.flats:
            longest = max(flat.length_mm for flat in wheel.flats)
            return [Size(longest, (1 - _SPREAD) * longest, (1 + _SPREAD) * longest)]
        return [None if wheel.smallest_flat_mm is None else Size.below(wheel.smallest_flat_mm)]

    def findings(self, sizes: Sizes, wheel: WheelMeasurement, limits: Limits) -> Iterator[Finding]:
        (size,), limit = sizes, self.limit(limits)
        if size and size.low is not None:
            flats = sorted(wheel.flats, key=lambda flat: -flat.length_mm)
            yield self._finding(size.value, flats[0].angle_deg if flats else None, limit)
            for flat in flats[1:]:
                yield self._finding(min(flat.length_mm, size.value), flat.angle_deg, limit)
        elif size is None or size.high > limit.action:
            yield Finding("unassessed", "A flat at the limit could hide. Sample at 2 kHz or more.")

    def title(self, limits: Limits) -> str:
        return "Length of a flat"

    def _finding(self, length_mm: float, angle_deg: float | None, limit: Limit) -> Finding:
        flat = f"Flat about {length_mm:.0f} mm long" + ("" if angle_deg is None else f" at {angle_deg:.0f}°")
        if limit.reached(length_mm) == "action":
            return Finding("action", f"{flat}, {self.past('action', limit)}.")
        return Finding("watch", f"{flat}.")


FLAT = FlatKind()
