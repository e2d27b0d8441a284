"""The base of every table in a vehicle file."""

from pydantic import BaseModel, ConfigDict


class Table(BaseModel):
    """Frozen, finite, and strict about keys, so that a misspelt one cannot pass unnoticed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
