"""A correction to the roundness gauge, for one vehicle on one line."""

from typing import Self

from pydantic import PositiveFloat, model_validator

from axlebox.vehicle.table import Table


class Calibration(Table):
    """`correction_db` is added to the level of any order that passes at `frequency_hz`. Outside them it is zero."""

    frequency_hz: tuple[PositiveFloat, ...]
    correction_db: tuple[float, ...]
    source: str

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        rising = list(self.frequency_hz) == sorted(set(self.frequency_hz))
        if not rising or len(self.frequency_hz) != len(self.correction_db) or not self.frequency_hz:
            raise ValueError("give rising frequencies, and one correction for each")
        return self
