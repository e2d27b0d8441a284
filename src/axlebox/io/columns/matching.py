"""Finding columns by the patterns in the user's options."""

import fnmatch
import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from axlebox.errors import InputError
from axlebox.io.contents import Column, Contents
from axlebox.io.setups import split_option


class Signal(NamedTuple):
    """A column, and the factor that takes it to SI."""

    column: Column
    scale: float


def matches(pattern: str, column: Column, *aliases: str) -> bool:
    """``*`` and ``?`` are wildcards. Brackets are plain characters, as in ``left [g]``."""
    names = (column.name, column.heading, column.path, f"{column.group}/{column.name}", *aliases)
    return any(map(_expression(pattern).fullmatch, names))


@functools.lru_cache(maxsize=1024)
def _expression(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]")), re.IGNORECASE)


def is_picked(column: Column, option: str | None) -> bool:
    """Whether an option of the form ``PATTERN[=VALUE]`` is about this column."""
    return option is not None and matches(split_option(option)[0], column)


def named_columns(contents: Contents, pattern: str, option: str) -> list[Column]:
    """Those that match. There must be one."""
    if found := [column for column in contents.columns if matches(pattern, column)]:
        return found
    raise InputError(f'No column matches {option} "{pattern}". {contents.describe()}')


def some_paths(columns: Sequence[Column]) -> str:
    return ", ".join(column.path for column in columns[:6])
