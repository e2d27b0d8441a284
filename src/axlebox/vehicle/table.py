"""The base of every table in a vehicle or scenario file."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from axlebox.errors import validated


class Table(BaseModel):
    """Frozen, finite, and strict about keys, so that a misspelt one cannot pass unnoticed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, fields: Mapping[str, Any], subject: str) -> Self:
        """The table of these fields, or an `InputError` that says what is wrong with `subject`."""
        return validated(cls, fields, subject)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with these changes. Where both have a table, only the keys that are named change.

    >>> merged({"track": {"fra_class": 3, "structure": "slab"}}, {"track": {"fra_class": 5}})
    {'track': {'fra_class': 5, 'structure': 'slab'}}
    """
    fields = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        fields[key] = merged(base[key], value) if both_tables else value
    return fields
