"""What the simulator needs to know of a metro car beyond its wheelsets."""

from typing import Literal

from axlebox.vehicle.table import Table


class MetroCar(Table):
    kind: Literal["metro"]
