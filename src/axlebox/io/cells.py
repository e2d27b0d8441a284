"""Numbers and clock times in text cells."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

import polars as pl

from axlebox.errors import InputError

DecimalMark = Literal[".", ",", "either"]

MISSING = ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "inf", "-inf", "+inf"]
_SPACER = "[ '’\u00a0\u202f]"
_GROUPED = {
    ".": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$",
    ",": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
    " ": rf"^[-+]?[1-9]\d{{0,2}}({_SPACER}\d{{3}})+([.,]\d*)?$",
}
_NUMBER = re.compile("|".join([r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", *_GROUPED.values()]))
_TIME_OF_DAY = r"(?:\d{1,2}:)?\d{1,2}:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?"
_CLOCK = re.compile(rf"(?:([\w./, -]{{6,20}}?)([T _]|, ))?({_TIME_OF_DAY})( ?(?:Z|UTC|[-+]\d\d:?\d\d))?")
_DATES = "%Y-%m-%d|%Y/%m/%d|%d.%m.%Y|%d.%m.%y|%d/%m/%Y|%m/%d/%Y|%d-%b-%Y|%d-%b-%y|%d %b %Y"


def is_number(cell: str) -> bool:
    return len(cell) < 64 and _NUMBER.fullmatch(cell) is not None


def is_clock(cell: str) -> bool:
    return ":" in cell and _CLOCK.fullmatch(cell) is not None


def decimal_mark(cells: Iterable[str], *, semicolons: bool = False) -> DecimalMark:
    """Tell the mark from the numbers that can be read in one way only.

    "either" takes both for decimal marks: the numbers have both, or so far nothing tells.

    >>> decimal_mark(["1.234", "0,5"]), decimal_mark(["1,234", "0.5"]), decimal_mark(["0.5", "0,5"])
    (',', '.', 'either')
    """
    marked = {cell for cell in cells if ("," in cell or "." in cell) and is_number(cell)}
    commas = any("," in cell and not re.match(_GROUPED["."], cell) for cell in marked)
    points = any("." in cell and not re.match(_GROUPED[","], cell) for cell in marked)
    if commas or points:
        return "either" if commas and points else "," if commas else "."
    doubtful = min((cell for cell in marked if "," in cell), default=None)
    if doubtful and not semicolons:
        raise InputError(
            f'The comma in "{doubtful}" may mark decimals or thousands. Save it with decimal points.'
        )
    return "," if doubtful else "either"


def numbers(cells: pl.Expr, mark: DecimalMark) -> pl.Expr:
    """Null where a cell is no number."""
    cells = cells.str.strip_chars().str.replace("−", "-", literal=True)
    for kind, grouping in ((" ", _SPACER), (mark, "," if mark == "." else r"\.")):
        if kind in _GROUPED:
            grouped = cells.str.contains(_GROUPED[kind])
            cells = pl.when(grouped).then(cells.str.replace_all(grouping, "")).otherwise(cells)
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _date_format(date: str | None) -> str | None:
    """None unless one format alone fits: 01/02/2027 is two different days."""
    fitting = []
    for form in _DATES.split("|"):
        with suppress(ValueError):
            fitting += [form] if datetime.strptime(date or "", form).year > 1970 else []
    return fitting[0] if len(fitting) == 1 else None


def clock_seconds(cells: pl.Expr, example: str) -> pl.Expr:
    """Times written like `example`, as seconds since 1970, or since midnight where the day is not certain."""
    match = _CLOCK.fullmatch(example)
    assert match is not None
    date, between, time, zone = match.groups()
    cells = cells.str.strip_chars().str.replace(r"(:\d\d),", "${1}.")
    twelve_hours = "%I:%M:%S%.f %p" if " " in time else "%I:%M:%S%.f%p"
    time_format = twelve_hours if time[-1] in "mM" else "%H:%M:%S%.f"
    if (date_format := _date_format(date)) and time.count(":") == 2:
        zone_format = re.sub(r"[-+].*", "%#z", zone or "")
        moments = cells.str.to_datetime(
            date_format + between + time_format + zone_format, time_unit="ns", strict=False, cache=False
        )
        return moments.dt.epoch("ns") / 1e9
    times = cells.str.extract(f"({_TIME_OF_DAY})")
    if time.count(":") == 1:
        times = times.str.replace("^", "00:")
    return times.str.to_time(time_format, strict=False, cache=False).cast(pl.Int64) / 1e9


def clock_from_seconds(seconds: float) -> datetime | None:
    """The moment, if `seconds` is large enough to count from 1970 and not from the start of a run."""
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None) if 3e8 < seconds < 1e10 else None


def seconds_from_clock(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def parse_clock(text: str) -> datetime | None:
    """
    >>> parse_clock("31.01.2027 14:05:00,5")
    datetime.datetime(2027, 1, 31, 14, 5, 0, 500000)
    """
    text = re.sub(r"(?<=\.\d{6})\d+", "", text.strip().replace(",", "."))
    return (
        clock_from_seconds(pl.select(clock_seconds(pl.lit(text), text)).item() or 0)
        if is_clock(text)
        else None
    )
