"""Run-out: the highest minus the lowest radius. It also stands for the orders below the polygons'."""

from axlebox.diagnosis.faults.kind import FaultKind, Size, Sizes
from axlebox.diagnosis.results import WheelMeasurement
from axlebox.vehicle import Limit, Limits


class RunoutKind(FaultKind):
    name = "run-out"

    def limit(self, limits: Limits) -> Limit:
        return limits.runout_mm

    def sizes(self, wheel: WheelMeasurement) -> Sizes:
        if wheel.runout_mm is None or wheel.runout_interval_mm is None:
            return [None]
        return [Size(wheel.runout_mm, *wheel.runout_interval_mm)]

    def title(self, limits: Limits) -> str:
        return "Run-out, peak to peak"


RUNOUT = RunoutKind()
