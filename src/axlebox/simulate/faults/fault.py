"""The three ways in which a fault can act."""

from axlebox.arrays import Floats
from axlebox.vehicle.table import Table


class Fault(Table):
    """A fault's parameters, and what it does. It overrides any of the methods, which otherwise do nothing."""

    def waves(self) -> dict[int, complex]:
        """Amplitudes [m] by order, which add to the wheel's outline."""
        return {}

    def wear(self, angles: Floats, radius: float) -> Floats | float:
        """The depth [m] worn away at `angles` [rad] round a wheel of `radius` [m].

        Where two faults overlap, the deeper one counts.
        """
        return 0.0

    def vibration(self, distance: Floats, speed: Floats, circumference: float) -> Floats | None:
        """What adds to the box's vertical acceleration [m/s²] at each `distance` [m] and `speed` [m/s].

        The axle rolls `circumference` [m] in a turn.
        """
        return None
