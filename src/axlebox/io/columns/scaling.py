"""What takes a channel to m/s²: the file's unit, or else the user's unit or sensitivity."""

import numpy as np

from axlebox.errors import InputError
from axlebox.io.columns.matching import matches
from axlebox.io.columns.roles import looks_like_time, may_be_acceleration
from axlebox.io.contents import Column, Contents
from axlebox.io.parsing.metadata import stated_unit
from axlebox.io.setups import Setup, split_option
from axlebox.io.units import RAW, Unit, find_unit, parse_sensitivity, size_of
from axlebox.recording import Channel

_HEAD_ROWS = 4096
_FEWEST_COUNTS = 100
"""Whole numbers that reach this are a converter's counts."""
_LONGEST_RISE = 30
"""No vibration rises from its first sample to its last, if it has more than these."""


def acceleration_scale(contents: Contents, column: Column, name: str, setup: Setup) -> float:
    """The m/s² in one of the column's own units. `name` is its channel's."""
    spelt = column.unit or contents.table_of(column).unit or stated_unit(contents.metadata)
    unit, sensitivity = find_unit(spelt), _sensitivity(column, name, setup)
    given_size = size_of(setup.unit, "acceleration")
    if unit and unit.quantity == "acceleration":
        if sensitivity or given_size not in (None, unit.size):
            option = "--sensitivity" if sensitivity else f"--unit {setup.unit}"
            contents.note(f"The file gives acceleration in {spelt}, so {option} was not used for it.")
        return unit.size
    if unit and unit.quantity in RAW:
        if sensitivity and sensitivity.quantity == unit.quantity:
            return unit.size * sensitivity.size
        example = "100mV/g" if unit.quantity == "voltage" else "0.001g/count"
        problem = (
            f"{column.name} is in {spelt}, not in a unit of acceleration. "
            f"Add the sensor's sensitivity, such as --sensitivity {example}."
        )
    elif unit or looks_like_time(column) or (not spelt and _is_ruled_out_by_name(column, setup)):
        problem = f"{column.heading} is not an acceleration. Pick other columns with --channel."
    elif sensitivity:
        return sensitivity.size
    elif given_size:
        _check_against_values(column, given_size, setup)
        if spelt:
            contents.note(f'The unit "{spelt}" is unknown, and was taken as {setup.unit}.')
        return given_size
    else:
        lack = f'has the unknown unit "{spelt}"' if spelt else "has no unit"
        problem = f"{column.name} {lack}. Add --unit g or --unit m/s2, or --sensitivity for volts or counts."
    raise InputError(f"{problem} {contents.describe()}")


def _sensitivity(column: Column, name: str, setup: Setup) -> Unit | None:
    for option in reversed(setup.sensitivities):
        pattern, _, value = option.rpartition("=")
        if not pattern or matches(pattern.strip(), column, name):
            return parse_sensitivity(value)
    return None


def _is_ruled_out_by_name(column: Column, setup: Setup) -> bool:
    """A name such as position_2 rules a column out, unless the user gives that very column a wheel."""
    options = map(split_option, setup.channels)
    has_wheel = any(name and Channel(name).wheel and matches(pattern, column) for pattern, name in options)
    return not has_wheel and not may_be_acceleration(column, setup)


def _check_against_values(column: Column, given_size: float, setup: Setup) -> None:
    """Refuse a --unit that the first values belie. Whole numbers are usual only in a unit such as mg."""
    head = np.asarray(column.values[:_HEAD_ROWS], dtype=np.float64)
    head = head[np.isfinite(head)]
    peak = np.abs(head).max(initial=0)
    if given_size >= 1 and peak >= _FEWEST_COUNTS and np.ptp(head) > 0 and (head == np.round(head)).all():
        raise InputError(
            f"{column.name} holds whole numbers up to {peak:.0f}, which look like raw counts and not "
            f"{setup.unit}. Add the size of one count, such as --sensitivity 0.001g/count."
        )
    if not setup.channels and len(head) > _LONGEST_RISE and (np.diff(head) > 0).all():
        raise InputError(
            f"{column.name} only ever rises, so it is no acceleration. If it is the time, add "
            f'--time-channel "{column.name}=s". If not, pick the others with --channel.'
        )
