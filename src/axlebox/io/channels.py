"""Which columns are acceleration, what they are called, and what takes them to m/s²."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.contents import Column, Contents, Table
from axlebox.io.facts import stated_unit
from axlebox.io.selection import (
    Signal,
    all_columns,
    describe,
    is_picked,
    looks_like_time,
    matches,
    named_columns,
)
from axlebox.io.setups import Setup, split_option
from axlebox.io.units import Unit, find_unit, parse_sensitivity, size_of
from axlebox.recording import Channel

_NOT_ACCELERATION = re.compile(
    r"rpm|temp|speed|veloc|tacho|pulse|trigger|position|distance|chainage|odomet|mileage|gyro|magnet|pressure|"
    r"force|strain|latitude|longitude|altitude|batter|counter|label|status|\b(lat|lon|alt|km|meter|metre|index|id|"
    r"no|nr|row|sample|date|unnamed)\b"
)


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
    possible = [
        (table, column) for table, column in all_columns(contents) if _may_be_acceleration(column, setup)
    ]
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
        if some and not any(matches(pattern, column) for _, column in all_columns(contents)):
            continue
        found = named_columns(contents, pattern, "--channel")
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
    text = column.unit or table.unit or stated_unit(contents.facts)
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
    if not setup.channels and len(head) > 30 and (np.diff(head) > 0).all():
        raise InputError(
            f"{column.name} only ever rises, so it is no acceleration. If it is the time, add "
            f'--time-channel "{column.name}=s". If not, pick the others with --channel.'
        )
    return size


def _is_named(column: Column, setup: Setup) -> bool:
    """A name such as position_2 rules a column out, unless the user gives that very column a wheel."""
    options = map(split_option, setup.channels)
    return any(name and Channel(name).wheel and matches(pattern, column) for pattern, name in options)
