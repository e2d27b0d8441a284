"""Picking the acceleration channels, and naming them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from axlebox.errors import InputError
from axlebox.io import limits
from axlebox.io.columns.matching import Signal, is_picked, named_columns, some_paths
from axlebox.io.columns.roles import may_be_acceleration
from axlebox.io.columns.scaling import acceleration_scale
from axlebox.io.contents import Column, Contents
from axlebox.io.setups import Setup, split_option
from axlebox.io.units import size_of
from axlebox.recording import Channel

_WILDCARD = re.compile(r"[*?]")


class _Pick(NamedTuple):
    column: Column
    new_name: str | None = None


def accelerations(contents: Contents, setup: Setup, *, one_of_many: bool = False) -> dict[str, Signal]:
    """The channels to read, in order and by name. With `one_of_many`, they may be in another file."""
    picks = [] if setup.channels else [_Pick(column) for column in default_channels(contents, setup)]
    for option in setup.channels:
        if not one_of_many or any(is_picked(column, option) for column in contents.columns):
            picks += _pick(contents, option, setup)
    if not picks and not one_of_many:
        raise InputError(f"It has no record of acceleration. {contents.describe()}")
    if len(picks) > limits.CHANNELS:
        raise InputError(
            f"It has {len(picks)} channels; the limit is {limits.CHANNELS}. Pick some with --channel."
        )
    return {
        name: Signal(column, acceleration_scale(contents, column, name, setup))
        for (column, _), name in zip(picks, _distinct_names(picks), strict=True)
    }


def default_channels(contents: Contents, setup: Setup) -> list[Column]:
    """What is read without --channel: the columns that are plainly acceleration, or all that could be."""
    possible = [column for column in contents.columns if may_be_acceleration(column, setup)]
    if evident := [c for c in possible if size_of(c.unit, "acceleration") or Channel(c.name).wheel]:
        return evident
    # A short array with no rate of its own is a list of settings.
    shortest = max((len(column.values) for column in possible), default=0) / 100
    return [
        column for column in possible if contents.table_of(column).rate_hz or len(column.values) > shortest
    ]


def _pick(contents: Contents, option: str, setup: Setup) -> list[_Pick]:
    pattern, name = split_option(option)
    found = named_columns(contents, pattern, "--channel")
    if _WILDCARD.search(pattern):
        found = [column for column in found if may_be_acceleration(column, setup)] or found
        if not name and len(found) == 1 and not Channel(found[0].name).wheel:
            # What the pattern spells out is the same in every file; what the wildcard stands for is not.
            name = _WILDCARD.sub("", pattern).strip("_-./ ")
    if name and len(found) > 1:
        raise InputError(
            f'--channel "{pattern}={name}" matches several columns: {some_paths(found)}. Name one of them.'
        )
    return [_Pick(column, name) for column in found]


def _distinct_names(picks: Sequence[_Pick]) -> list[str]:
    """Columns of one name in different groups go by their paths."""
    wanted = [Channel(new_name or column.name).name for column, new_name in picks]
    names = [
        name if new_name or wanted.count(name) == 1 else Channel(column.path).name
        for (column, new_name), name in zip(picks, wanted, strict=True)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"Several channels are called {repeated[0]}. "
            "Give each its own heading, or its own --channel name."
        )
    return names
