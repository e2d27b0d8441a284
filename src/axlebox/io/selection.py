"""Which columns are acceleration, time, speed and tacho, and in what unit. Nothing here is guessed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.contents import Column, Contents, Table
from axlebox.io.facts import stated_unit
from axlebox.io.setups import Setup, split_option
from axlebox.io.units import Unit, find_unit, parse_sensitivity, size_of
from axlebox.recording import Channel

_TIME = re.compile(r"t|(rel(ative)?|elapsed|date)?time(s|stamps?)?|elapsed|zeit(stempel)?|temps|seconds")
_SPEED = re.compile(r"(gps|gnss|vehicle|train|ground)?(speed|velocity)|geschwindigkeit|vitesse")
_NOT_ACCELERATION = re.compile(
    r"rpm|temp|speed|veloc|tacho|pulse|trigger|position|distance|chainage|odomet|mileage|gyro|magnet|pressure|"
    r"force|strain|latitude|longitude|altitude|batter|counter|label|status|\b(lat|lon|alt|km|meter|metre|index|id|"
    r"no|nr|row|sample|date|unnamed)\b"
)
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


def _all(contents: Contents) -> Iterable[tuple[Table, Column]]:
    return ((table, column) for table in contents.tables for column in table.columns)


def _named(contents: Contents, pattern: str, option: str) -> list[tuple[Table, Column]]:
    if found := [(table, column) for table, column in _all(contents) if matches(pattern, column)]:
        return found
    raise InputError(f'No column matches {option} "{pattern}". {describe(contents)}')


def looks_like_time(column: Column) -> bool:
    letters = _letters(column)
    if size_of(column.unit, "time"):
        return (
            column.is_time
            or "time" in letters
            or bool(_TIME.fullmatch(letters) or re.fullmatch(r"x|column\d+", letters))
        )
    return not column.unit and _TIME.fullmatch(letters) is not None


def looks_like_speed(column: Column) -> bool:
    """Metres a second may also be a vibration's velocity, so there the name must tell."""
    letters, size = _letters(column), size_of(column.unit, "speed")
    if size and size != 1:
        return not re.search("wind|limit", letters)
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
        _named(contents, pattern, "--time-channel")


def speed_signal(contents: Contents, setup: Setup) -> Signal | None:
    pattern, unit = split_option(setup.speed_channel or "")
    if pattern.lower() == _IGNORED:
        return None
    if pattern:
        found = _named(contents, pattern, "--speed-channel")
    else:
        found = [(table, column) for table, column in _all(contents) if looks_like_speed(column)]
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
    return Signal(*_named(contents, pattern, "--tacho")[0], 1 / int(pulses or 1))


def turns_signal(contents: Contents) -> Signal | None:
    """A wheel angle that is already counted, as `write_recording` writes it."""
    return next((Signal(*pair, 1.0) for pair in _all(contents) if pair[1].unit == "turns"), None)


def _unit_text(contents: Contents, table: Table, column: Column) -> str | None:
    return column.unit or table.unit or stated_unit(contents.facts)


def _may_be_acceleration(column: Column, setup: Setup) -> bool:
    if size_of(column.unit, "acceleration"):
        return True
    options = (setup.time_channel, setup.speed_channel, setup.tacho)
    if looks_like_time(column) or any(is_picked(column, option) for option in options):
        return False
    unit = find_unit(column.unit)
    if column.unit and (unit is None or unit.quantity not in ("voltage", "count")):
        return False
    return not _NOT_ACCELERATION.search(column.name.lower().replace("_", " "))


def candidates(contents: Contents, setup: Setup) -> list[tuple[Table, Column]]:
    """What is read without --channel: the columns that are plainly acceleration, or all that could be."""
    possible = [(table, column) for table, column in _all(contents) if _may_be_acceleration(column, setup)]
    evident = [
        (table, column)
        for table, column in possible
        if size_of(column.unit, "acceleration") or Channel(column.name).wheel
    ]
    if evident or not possible:
        return evident
    longest = max(table.n_rows for table, _ in possible)
    return [(table, column) for table, column in possible if table.rate_hz or table.n_rows > longest / 100]


def accelerations(contents: Contents, setup: Setup, *, some: bool = False) -> list[Signal]:
    """The channels to read, in order. With `some`, a pattern may match in another file of the run."""
    chosen: list[tuple[Table, Column, str | None]] = []
    for pattern, name in map(split_option, setup.channels):
        if some and not any(matches(pattern, column) for _, column in _all(contents)):
            continue
        found = _named(contents, pattern, "--channel")
        if wild := bool(re.search(r"[*?]", pattern)):
            found = [pair for pair in found if _may_be_acceleration(pair[1], setup)] or found
        if name and len(found) > 1:
            paths = ", ".join(column.path for _, column in found[:6])
            raise InputError(
                f'--channel "{pattern}={name}" matches several columns: {paths}. Name one of them.'
            )
        if wild and not name and len(found) == 1 and not Channel(found[0][1].name).wheel:
            # What the pattern spells out is the same in every file; what the wildcard stands for is not.
            name = re.sub(r"[*?]", "", pattern).strip("_-./ ")
        chosen += [(table, column, name) for table, column in found]
    if not setup.channels:
        chosen = [(table, column, None) for table, column in candidates(contents, setup)]
    if not chosen and not some:
        raise InputError(f"It has no record of acceleration. {describe(contents)}")
    if len(chosen) > limits.CHANNELS:
        raise InputError(
            f"It has {len(chosen)} channels; the limit is {limits.CHANNELS}. Pick some with --channel."
        )
    names = _distinct_names(chosen)
    return [
        Signal(table, column, _scale(contents, table, column, name, setup), name)
        for (table, column, _), name in zip(chosen, names, strict=True)
    ]


def _distinct_names(chosen: Sequence[tuple[Table, Column, str | None]]) -> list[str]:
    counts = Counter(Channel(name or column.name).name for _, column, name in chosen)
    names = [
        Channel(name or (column.name if counts[Channel(column.name).name] == 1 else column.path)).name
        for _, column, name in chosen
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Several channels are called {repeated[0]}. "
            "Give each its own heading, or its own --channel name."
        )
    return names


def _sensitivity(column: Column, name: str, setup: Setup) -> Unit | None:
    for option in reversed(setup.sensitivities):
        pattern, _, value = option.rpartition("=")
        if not pattern or matches(pattern.strip(), column, name):
            return parse_sensitivity(value)
    return None


def _scale(contents: Contents, table: Table, column: Column, name: str, setup: Setup) -> float:
    text = _unit_text(contents, table, column)
    unit, sensitivity = find_unit(text), _sensitivity(column, name, setup)
    if unit and unit.quantity == "acceleration":
        if sensitivity or (setup.unit and size_of(setup.unit, "acceleration") != unit.size):
            option = "--sensitivity" if sensitivity else f"--unit {setup.unit}"
            contents.note(f"The file gives acceleration in {text}, so {option} was not used for it.")
        return unit.size
    if unit and unit.quantity in ("voltage", "count"):
        if sensitivity and sensitivity.quantity == unit.quantity:
            return unit.size * sensitivity.size
        example = "100mV/g" if unit.quantity == "voltage" else "0.001g/count"
        raise InputError(
            f"{column.name} is in {text}, not in a unit of acceleration. "
            "Add the sensor's sensitivity, such as "
            f"--sensitivity {example}. {describe(contents)}"
        )
    if (
        unit
        or looks_like_time(column)
        or (not text and not _may_be_acceleration(column, setup) and not _is_named(column, setup))
    ):
        raise InputError(
            f"{column.heading} is not an acceleration. Pick other columns with --channel. "
            f"{describe(contents)}"
        )
    if sensitivity:
        return sensitivity.size
    if (size := size_of(setup.unit, "acceleration")) is None:
        problem = f'has the unknown unit "{text}"' if text else "has no unit"
        raise InputError(
            f"{column.name} {problem}. Add --unit g or --unit m/s2, or --sensitivity for volts or counts. "
            + describe(contents)
        )
    head = np.asarray(column.values[:4096], dtype=np.float64)
    head = head[np.isfinite(head)]
    if (
        size >= 1
        and len(head)
        and np.ptp(head) > 0
        and np.abs(head).max() >= 100
        and (head == np.round(head)).all()
    ):
        raise InputError(
            f"{column.name} holds whole numbers up to {np.abs(head).max():.0f}, which look like raw counts "
            "and not "
            f"{setup.unit}. Add the size of one count, such as --sensitivity 0.001g/count."
        )
    return size


def _is_named(column: Column, setup: Setup) -> bool:
    """A name such as position_2 rules a column out, unless the user gives that very column a wheel."""
    options = map(split_option, setup.channels)
    return any(name and Channel(name).wheel and matches(pattern, column) for pattern, name in options)
