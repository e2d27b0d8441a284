"""Picking the time stamps, the speed and the tacho."""

from itertools import dropwhile, takewhile
from typing import NamedTuple

from axlebox.errors import InputError
from axlebox.io.columns.matching import Signal, matches, named_columns, some_paths
from axlebox.io.columns.roles import looks_like_speed, looks_like_time
from axlebox.io.contents import Column, Contents, Table
from axlebox.io.setups import Setup, split_option
from axlebox.io.text import plain_name
from axlebox.io.units import find_unit, size_of

_IGNORED = "none"


class Stamps(NamedTuple):
    """A column of times, and its unit [s] if known."""

    column: Column
    unit_s: float | None


def check_time_channel(contents: Contents, setup: Setup) -> None:
    if (pattern := split_option(setup.time_channel or _IGNORED)[0]).lower() != _IGNORED:
        named_columns(contents, pattern, "--time-channel")


def time_columns(table: Table, setup: Setup) -> list[Column]:
    """Those that the user names, or else the file does. A first column in seconds is time in any language."""
    pattern, _ = split_option(setup.time_channel or "")
    if pattern.lower() == _IGNORED:
        return []
    return (
        [column for column in table.columns if pattern and matches(pattern, column)]
        or [column for column in table.columns if looks_like_time(column)]
        or [column for column in table.columns[:1] if size_of(column.unit, "time") and not table.rate_hz]
    )


def stamps_of(column: Column, table: Table, setup: Setup) -> Stamps | None:
    """Of several time columns, those next on its left."""
    if not (times := [other for other in time_columns(table, setup) if other is not column]):
        return None
    leftwards = reversed(table.columns[: table.columns.index(column)])
    neighbours = list(takewhile(times.__contains__, dropwhile(lambda other: other not in times, leftwards)))
    # Beside a wall clock, a count of seconds is the finer.
    best = min(neighbours or times, key=lambda other: (other.unit is None, other.is_time))
    _, given_unit = split_option(setup.time_channel or "")
    return Stamps(best, size_of(best.unit, "time") or size_of(given_unit, "time"))


def speed_signal(contents: Contents, setup: Setup) -> Signal | None:
    pattern, given_unit = split_option(setup.speed_channel or "")
    if pattern.lower() == _IGNORED:
        return None
    if pattern:
        found = named_columns(contents, pattern, "--speed-channel")
    else:
        found = list(filter(looks_like_speed, contents.columns))
        found = [column for column in found if plain_name(column.name) == "speed"] or found
    if len(found) > 1:
        raise InputError(
            f"Several columns may be the speed: {some_paths(found)}. Pick one with --speed-channel."
        )
    if not found:
        return None
    column = found[0]
    if scale := size_of(column.unit if find_unit(column.unit) else given_unit, "speed"):
        return Signal(column, scale)
    raise InputError(
        f'{column.heading} has no unit of speed. Add --speed-channel "{column.name}=km/h" (or m/s, mph), '
        "or --speed-channel none."
    )


def pulses_signal(contents: Contents, setup: Setup) -> Signal | None:
    """A tacho's pulses. The scale is in turns a pulse."""
    if setup.tacho is None:
        return None
    pattern, pulses = split_option(setup.tacho)
    return Signal(named_columns(contents, pattern, "--tacho")[0], 1 / int(pulses or 1))


def turns_signal(contents: Contents) -> Signal | None:
    """A wheel angle that is already counted, as `write_recording` writes it."""
    return next((Signal(column, 1.0) for column in contents.columns if column.unit == "turns"), None)
