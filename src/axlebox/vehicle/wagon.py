"""What the simulator needs to know of a freight wagon beyond its wheelsets."""

from typing import Literal

from axlebox.vehicle.table import Table


class FreightWagon(Table):
    kind: Literal["freight-wagon"]
