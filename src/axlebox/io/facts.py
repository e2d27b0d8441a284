"""The rate, unit, speed and start that a file's header states, under the names that loggers use."""

import math
import re
from collections.abc import Iterator, Mapping
from datetime import datetime

from axlebox.io.cells import parse_clock
from axlebox.io.limits import NAME_LENGTH
from axlebox.io.units import size_of, split_heading

_RATE = r"fs|sr|rate|sampl(e|ing)(rate|freq|frequency)|scanrate|abtast(rate|frequenz)|messrate"
_STEP = r"dt|deltat|sampl(e|ing)(interval|period)|timestep"
_HERTZ = {"": 1.0, "hz": 1.0, "khz": 1e3, "s/s": 1.0, "sa/s": 1.0, "sps": 1.0, "ks/s": 1e3}
_USUAL_RATES = {2**a * b * 5**c for a in range(18) for b in (1, 3) for c in range(7)}
_AMOUNT = re.compile(r"(\d+(?:[.,]\d*)?(?:e[-+]?\d+)?)\s*\[?([^\d\]]*)\]?", re.IGNORECASE)


def likeliest_rate(rate_hz: float, doubt_hz: float) -> float:
    """Within the doubt, a rate that loggers use (a product of 2, 3 and 5), or else the roundest.

    >>> likeliest_rate(2560.0004, 0.3), likeliest_rate(1024.8, 2), likeliest_rate(100.2531, 0.001)
    (2560.0, 1024.0, 100.253)
    """
    rounded = (float(f"{rate_hz:.{digits}g}") for digits in range(1, 13))
    roundest = next((rate for rate in rounded if abs(rate - rate_hz) <= doubt_hz), rate_hz)
    usual = min(_USUAL_RATES, key=lambda rate: abs(rate - rate_hz))
    return float(usual) if roundest not in _USUAL_RATES and abs(usual - rate_hz) <= doubt_hz else roundest


def rate_from_step(step_s: float, *, error_s: float = 0.0) -> float | None:
    """The rate behind a time step that was stored to six digits, or to within `error_s`."""
    if not 1e-12 < step_s < math.inf:
        return None
    return likeliest_rate(1 / step_s, max(5e-6, error_s / step_s) / step_s)


def _stated(facts: Mapping[str, str], names: str) -> Iterator[tuple[str, str]]:
    """The value, and the unit in the key, of each fact that has one of these names."""
    for key, value in facts.items():
        name, unit = split_heading(key)
        if re.fullmatch(names, re.sub(r"[\W_]", "", name).lower()):
            yield value.strip()[:NAME_LENGTH], unit or ""


def _amounts(facts: Mapping[str, str], names: str) -> Iterator[tuple[float, str]]:
    for value, unit in _stated(facts, names):
        if match := _AMOUNT.fullmatch(value):
            unit = match[2].strip().lower() or unit.lower()
            if unit in ("", "hz") and re.fullmatch(r"[1-9]\d?[.,]\d{3}", match[1]):
                continue  # 2.000 Hz is two or two thousand.
            yield float(match[1].replace(",", ".")), unit


def stated_rate(facts: Mapping[str, str]) -> float | None:
    """
    >>> stated_rate({"Sample Rate": "2,56 kHz"}), stated_rate({"dt [ms]": "0.5"})
    (2560.0, 2000.0)
    """
    for amount, unit in _amounts(facts, _RATE):
        if unit in _HERTZ and amount > 0:
            return amount * _HERTZ[unit]
    for amount, unit in _amounts(facts, _STEP):
        if size := size_of(unit or "s", "time"):
            return rate_from_step(amount * size)
    return None


def stated_speed(facts: Mapping[str, str]) -> float | None:
    """One speed for the whole file [m/s]."""
    sizes = ((amount, size_of(unit, "speed")) for amount, unit in _amounts(facts, "speed"))
    return next((amount * size for amount, size in sizes if size), None)


def stated_unit(facts: Mapping[str, str]) -> str | None:
    return next((value for value, _ in _stated(facts, r"(y|yaxis)?units?|unitstring|einheit") if value), None)


def stated_start(facts: Mapping[str, str]) -> datetime | None:
    texts = _stated(facts, r"start|start(time|date)|startzeit|(data)?acquisitiontime")
    return next(filter(None, (parse_clock(value) for value, _ in texts)), None)


def is_simulated(facts: Mapping[str, str]) -> bool:
    return any(value.lower() == "simulated" for value, _ in _stated(facts, "origin"))
