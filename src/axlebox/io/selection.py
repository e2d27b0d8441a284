"""Which columns are time, speed and tacho, and in what unit. Nothing here is guessed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from axlebox.errors import InputError
from axlebox.io.contents import Column, Contents, Table
from axlebox.io.setups import Setup, split_option
from axlebox.io.units import find_unit, size_of

_TIME = re.compile(r"t|(rel(ative)?|elapsed|date)?time(s|stamps?)?|elapsed|zeit(stempel)?|temps|时间|seconds")
_SPEED = re.compile(r"(gps|gnss|vehicle|train|ground)?(speed|velocity)|geschwindigkeit|vitesse|速度")
_IGNORED = "none"


class Signal(NamedTuple):
    """A column, and what takes it to SI. An acceleration also has its channel's name."""

    table: Table
    column: Column
    scale: float
    name: str = ""


def _letters(column: Column) -> str:
    return re.sub(r"[\W_]", "", column.name).lower()


def matches(pattern: str, column: Column, *aliases: str) -> bool:
    """Brackets in a pattern are plain characters, as in ``left [g]``."""
    parts = (re.escape(part).replace(r"\?", ".") for part in pattern.split("*"))
    first, *middle = parts
    # Atomic groups keep the work linear however many stars there are.
    expression = (
        first + "".join(f"(?>.*?{part})" for part in middle[:-1]) + "".join(f".*{p}" for p in middle[-1:])
    )
    names = (column.name, column.heading, column.path, f"{column.group}/{column.name}", *aliases)
    return any(re.fullmatch(expression, name, re.IGNORECASE) for name in names)


def is_picked(column: Column, option: str | None) -> bool:
    """Whether an option of the form ``PATTERN[=VALUE]`` is about this column."""
    return option is not None and matches(split_option(option)[0], column)


def describe(contents: Contents) -> str:
    columns = [column for table in contents.tables for column in table.columns]
    items = [f"{column.name} [{column.unit}]" if column.unit else column.name for column in columns]
    items = list(dict.fromkeys(items + contents.others))
    more = f" and {len(items) - 12} more" if len(items) > 12 else ""
    return f"It holds {', '.join(items[:12]) or 'no data'}{more}."


def all_columns(contents: Contents) -> Iterable[tuple[Table, Column]]:
    return ((table, column) for table in contents.tables for column in table.columns)


def named_columns(contents: Contents, pattern: str, option: str) -> list[tuple[Table, Column]]:
    if found := [(table, column) for table, column in all_columns(contents) if matches(pattern, column)]:
        return found
    raise InputError(f'No column matches {option} "{pattern}". {describe(contents)}')


def looks_like_time(column: Column) -> bool:
    letters = _letters(column).rstrip("0123456789")
    if size_of(column.unit, "time"):
        return (
            column.is_time
            or "time" in letters
            or letters in ("x", "column")
            or bool(_TIME.fullmatch(letters))
        )
    return not column.unit and _TIME.fullmatch(_letters(column)) is not None


def looks_like_speed(column: Column) -> bool:
    """Metres a second may also be a vibration's velocity, so there the name must tell."""
    letters, size = _letters(column), size_of(column.unit, "speed")
    if size and size != 1:
        return not re.search("^wind|limit", letters)
    return bool((size and letters == "v") or ((size or not column.unit) and _SPEED.fullmatch(letters)))


def time_column(table: Table, signal: Column, setup: Setup) -> tuple[Column, float | None] | None:
    """The stamps of `signal`, and their unit [s] if known. Of several, those next on its left."""
    pattern, unit = split_option(setup.time_channel or "")
    if pattern.lower() == _IGNORED:
        return None
    named = [column for column in table.columns if pattern and matches(pattern, column)]
    stamps = [column for column in named or filter(looks_like_time, table.columns) if column is not signal]
    if not stamps:
        return None
    left = table.columns[: table.columns.index(signal)]
    while left and left[-1] not in stamps:
        left.pop()
    neighbours = []
    while left and left[-1] in stamps:
        neighbours.append(left.pop())
    # Beside a wall clock, a count of seconds is the finer.
    best = min(neighbours or stamps, key=lambda column: (column.unit is None, column.is_time))
    return best, size_of(best.unit, "time") or size_of(unit, "time")


def check_time_channel(contents: Contents, setup: Setup) -> None:
    if (pattern := split_option(setup.time_channel or _IGNORED)[0]).lower() != _IGNORED:
        named_columns(contents, pattern, "--time-channel")


def speed_signal(contents: Contents, setup: Setup) -> Signal | None:
    pattern, unit = split_option(setup.speed_channel or "")
    if pattern.lower() == _IGNORED:
        return None
    if pattern:
        found = named_columns(contents, pattern, "--speed-channel")
    else:
        found = [(table, column) for table, column in all_columns(contents) if looks_like_speed(column)]
        found = [pair for pair in found if _letters(pair[1]) == "speed"] or found
    if len(found) > 1:
        paths = ", ".join(column.path for _, column in found[:6])
        raise InputError(f"Several columns may be the speed: {paths}. Pick one with --speed-channel.")
    if not found:
        return None
    table, column = found[0]
    if scale := size_of(column.unit, "speed") or (None if find_unit(column.unit) else size_of(unit, "speed")):
        return Signal(table, column, scale)
    raise InputError(
        f'{column.heading} has no unit of speed. Add --speed-channel "{column.name}=km/h" (or m/s, mph), '
        "or --speed-channel none."
    )


def tacho_signal(contents: Contents, setup: Setup) -> Signal | None:
    """Its scale is in turns a pulse."""
    if setup.tacho is None:
        return None
    pattern, pulses = split_option(setup.tacho)
    return Signal(*named_columns(contents, pattern, "--tacho")[0], 1 / int(pulses or 1))


def turns_signal(contents: Contents) -> Signal | None:
    """A wheel angle that is already counted, as `write_recording` writes it."""
    return next((Signal(*pair, 1.0) for pair in all_columns(contents) if pair[1].unit == "turns"), None)
