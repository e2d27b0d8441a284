"""Dates, odometer readings and names as people type them."""

import datetime as dt
import math
import os
import re

from axlebox.errors import InputError

When = str | dt.date

NAME_LENGTH = 64
NOTE_LENGTH = 1000
EARLIEST = dt.datetime(1990, 1, 1)
_FURTHEST_AHEAD = dt.timedelta(days=366)
_MONTH_NAMES = "january february march april may june july august september october november december"
_CLOCK = re.compile(
    r"[ ,t]+(?P<clock>\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?) *(?P<half>[ap]m)? *(?P<zone>z|utc|[+-]\d\d:?\d\d)?$"
)


def parse_date(when: When, *, default_time: dt.time = dt.time.min) -> dt.datetime:
    """A date on the depot's wall clock. A time with a zone is moved to this computer's zone.

    >>> parse_date("31.01.2026 14:05"), parse_date("Jan 31st, 2026").date()
    (datetime.datetime(2026, 1, 31, 14, 5), datetime.date(2026, 1, 31))
    """
    moment = _read_date(when, default_time) if isinstance(when, str) else when
    if not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, default_time)
    if not EARLIEST <= moment.replace(tzinfo=None) <= dt.datetime.now() + _FURTHEST_AHEAD:
        raise InputError(f"The date {when} is before 1990 or over a year ahead. Check its year.")
    return moment.astimezone().replace(tzinfo=None) if moment.tzinfo else moment


def is_future(moment: dt.datetime, today: dt.date) -> bool:
    """A day's grace allows for a logger's time zone."""
    return (moment.date() - today).days > 1


def _read_date(text: str, default_time: dt.time) -> dt.datetime:
    typed = " ".join(text.lower().split())[:NAME_LENGTH]
    clock = _CLOCK.search(typed)
    try:
        day = _read_day(typed[: clock.start()] if clock else typed)
        return dt.datetime.combine(day, _read_clock(clock) if clock else default_time)
    except InputError:
        raise
    except (ValueError, OverflowError):
        raise InputError(f'"{typed}" is no date. Write it as 2027-01-31 or 2027-01-31 14:05.') from None


def _read_day(text: str) -> dt.date:
    if text in ("today", "yesterday"):
        return dt.date.today() - dt.timedelta(days=text == "yesterday")
    if re.fullmatch(r"\d{8}", text):
        return dt.date.fromisoformat(text)
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    first, second, third = parts
    if len(first) != 4 and len(third) == 2 and (not second.isdigit() or "." in text or "/" in text):
        third = "20" + third
    if len(first) == 4 and first.isdigit():
        return dt.date(int(first), _month(second), int(third))
    if len(third) != 4:
        raise ValueError(text)
    # Dots are day-first wherever they are used. Slashes and dashes go either way.
    if not first.isdigit() or (second.isdigit() and int(second) > 12):
        first, second = second, first
    elif second.isdigit() and "." not in text and int(second) != int(first) <= 12:
        one, other = (dt.date(int(third), int(m), int(d)) for m, d in ((second, first), (first, second)))
        raise InputError(f"{text} could be {one:%d %B} or {other:%d %B}. Write it as {one} or {other}.")
    return dt.date(int(third), _month(second), int(first))


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    (number,) = (n for n, name in enumerate(_MONTH_NAMES.split(), 1) if name.startswith(text))
    return number


def _read_clock(match: re.Match[str]) -> dt.time:
    hour, rest = match["clock"].split(":", 1)
    hours = int(hour) % 12 + 12 * (match["half"] == "pm") if match["half"] else int(hour)
    zone = "Z" if match["zone"] in ("z", "utc") else match["zone"] or ""
    return dt.time.fromisoformat(f"{hours:02}:{rest}{zone}")


def parse_odometer(reading: str | float | None) -> float | None:
    """Kilometres, with any usual separators.

    >>> parse_odometer("1,204,300 km"), parse_odometer("120 300,5")
    (1204300.0, 120300.5)
    """
    if reading is None:
        return None
    text = re.sub(r"[\s'’_]|km$", "", reading.strip().lower()) if isinstance(reading, str) else None
    if text is not None:
        # No odometer counts in metres, so a mark before exactly three digits groups thousands.
        if grouped := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", text):
            text = text.replace(grouped[1], "")
        try:
            kilometres = float(text.replace(",", "."))
        except ValueError:
            kilometres = math.nan
    else:
        kilometres = float(reading)
    if not 0 <= kilometres < 1e8:
        raise InputError(f'"{reading}" is no odometer reading. Give kilometres, such as 120300.')
    return kilometres


def parse_name(text: str) -> str:
    """A vehicle's id, less stray spaces."""
    name = " ".join(str(text).split())
    if not 0 < len(name) <= NAME_LENGTH or not name.isprintable():
        raise InputError(f"A vehicle id needs 1 to {NAME_LENGTH} printable characters, such as 4711-A.")
    return name


def parse_note(text: str) -> str:
    note = " ".join(text.split())
    if len(note) > NOTE_LENGTH or not note.isprintable():
        raise InputError(f"A note may hold up to {NOTE_LENGTH} printable characters. Shorten it.")
    return note


def readable_name(file: str) -> str:
    """A file's name as text that JSON and any database can hold, whatever bytes it is made of."""
    return os.fsencode(file).decode(errors="replace").replace("\0", "")
