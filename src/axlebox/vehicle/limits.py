"""The operator's maintenance limits."""

from typing import Literal, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from axlebox.vehicle.table import Table


class Limit(Table):
    """The values from which a quantity means `watch` and `action`, and where they come from."""

    watch: PositiveFloat
    action: PositiveFloat
    source: str

    @model_validator(mode="after")
    def _watch_comes_first(self) -> Self:
        if self.watch > self.action:
            raise ValueError(f"watch ({self.watch}) must not be above action ({self.action})")
        return self

    def reached(self, value: float) -> Literal["watch", "action"] | None:
        """The higher of the two limits that `value` has reached, if any.

        >>> Limit(watch=0.3, action=0.5, source="Depot instruction 12").reached(0.4)
        'watch'
        """
        return "action" if value >= self.action else "watch" if value >= self.watch else None


class Limits(Table):
    """`order_level_db` holds for each order from `lowest_order` up; run-out covers those below."""

    runout_mm: Limit
    order_level_db: Limit
    lowest_order: PositiveInt
    flat_length_mm: Limit
    diameter_difference_mm: Limit
