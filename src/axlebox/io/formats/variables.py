"""Named arrays, as NumPy, MATLAB and HDF5 files hold them, sorted into tables and facts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from axlebox.io import limits
from axlebox.io.contents import Column, Contents, LazyValues, Table
from axlebox.io.facts import stated_rate, stated_unit


class Variable(NamedTuple):
    """`array` has a shape and a dtype, and can be sliced. `attributes` are its own, not its group's."""

    group: str
    name: str
    array: Any
    attributes: Mapping[str, str] = {}


def as_texts(value: Any) -> list[str]:
    items = np.ravel(value)[: limits.COLUMNS].tolist()
    return [
        (item.decode(errors="replace") if isinstance(item, bytes) else str(item)).strip() for item in items
    ]


def add_variables(contents: Contents, variables: Iterable[Variable]) -> None:
    """A scalar such as ``fs`` describes the arrays in its group, and ``channels`` a matrix's columns."""
    facts: dict[str, dict[str, str]] = defaultdict(dict)
    lists: dict[str, dict[str, list[str]]] = defaultdict(dict)
    signals = []
    for variable in variables:
        group, name, array, _ = variable
        sides = [side for side in array.shape if side != 1]
        if array.dtype.kind in "US" and len(sides) == 1:
            lists[group][name.lower()] = as_texts(array)
        elif array.dtype.kind in "USiuf" and not sides:
            facts[group][name] = as_texts(array[...])[0]
        elif array.dtype.names and len(sides) == 1:
            limits.check_memory(
                array.size * array.dtype.itemsize, "Save each channel as an array of its own."
            )
            signals += [variable._replace(name=field, array=array[field]) for field in array.dtype.names]
        else:
            signals.append(variable)
    for group in sorted(facts, key=len, reverse=True):
        contents.facts |= facts[group]
    tables: dict[tuple[str, int, float | None], Table] = {}
    for variable in signals:
        group, name, array, attributes = variable
        sides = [side for side in array.shape if side != 1]
        if (
            array.dtype.kind not in "biufMm"
            or len(sides) not in (1, 2)
            or 0 in sides
            or (len(sides) == 2 and min(sides) > limits.CHANNELS)
        ):
            contents.others.append(f"{name} ({'x'.join(map(str, array.shape))} {array.dtype.name})")
            continue
        rate_hz = stated_rate(attributes) or (stated_rate(facts[group]) if group else None)
        table = tables.setdefault((group, max(sides), rate_hz), Table([], rate_hz))
        table.columns += _columns(variable, lists[group])
        if group and (unit := stated_unit(facts[group])):
            table.unit = unit
    contents.tables += tables.values()


def _columns(variable: Variable, lists: Mapping[str, list[str]]) -> Iterator[Column]:
    """Time runs along the longest axis: MATLAB v5 and v7.3 store a matrix opposite ways round."""
    group, name, array, attributes = variable
    time_axis = int(np.argmax(array.shape))
    count = int(np.prod(array.shape)) // array.shape[time_axis]

    def listed(keys: str) -> list[str] | None:
        own = {key.lower(): text.split("\n") for key, text in attributes.items()}
        found = (texts for key, texts in {**lists, **own}.items() if re.fullmatch(keys, key))
        return next((texts for texts in found if len(texts) == count > 1), None)

    names = listed(r"(ch|chan|channel|column)?_?(names|labels)|channels|columns|header")
    units = listed(r"(ch|chan|channel)?_?units?")
    is_time = array.dtype.kind in "Mm"
    for n in range(count):

        def fetch(first: int, stop: int, n: int = n) -> np.ndarray:
            index = [
                slice(first, stop) if axis == time_axis else min(n, side - 1)
                for axis, side in enumerate(array.shape)
            ]
            values = np.asarray(array[tuple(index)])
            return (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s") if is_time else values

        heading = names[n] if names else name if count == 1 else f"{name}_{n + 1}"
        unit = "s" if is_time else units[n] if units else stated_unit(attributes)
        yield Column(heading, LazyValues(array.shape[time_axis], fetch), unit, group, is_time)
