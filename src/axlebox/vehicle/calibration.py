"""A correction to the roundness gauge, for one vehicle on one line."""

from typing import Self

from pydantic import PositiveFloat, model_validator

from axlebox.vehicle.table import Table


class Calibration(Table):
    """What to add to an order's level, by the frequency at which the order passes.

    Parameters
    ----------
    frequency_hz, correction_db : tuples of one length
        A curve, with rising frequencies. Outside them the correction is zero.
    source : str
        What it was measured on.

    Examples
    --------
    >>> Calibration(frequency_hz=[40, 80], correction_db=[1.5, -2], source="wheel 1L").correction_db
    (1.5, -2.0)
    """

    frequency_hz: tuple[PositiveFloat, ...]
    correction_db: tuple[float, ...]
    source: str

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        rising = list(self.frequency_hz) == sorted(set(self.frequency_hz))
        if not rising or len(self.frequency_hz) != len(self.correction_db) or not self.frequency_hz:
            raise ValueError("give rising frequencies, and one correction for each")
        return self
