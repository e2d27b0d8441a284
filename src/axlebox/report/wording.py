"""Figures and findings in plain words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from axlebox.diagnosis.results import Wheel
    from axlebox.vehicle import Limits

SIMULATED = "This page shows simulated data, which comes from a model and not from a real wheel."


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "wheel"), counted(1200, "turn")
    ('1 wheel', '1,200 turns')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shown(value: object, form: str) -> str | None:
    """`value` put into `form`, or None where it is unknown."""
    return None if value is None else form.format(value)


def duration(seconds: float) -> str:
    """
    >>> duration(42.04), duration(600), duration(64800)
    ('42.0 s', '10.0 min', '18.0 h')
    """
    if seconds < 300:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def first_of(items: Sequence[str], most: int = 1, separator: str = " ") -> str:
    """
    >>> first_of(["Flat.", "Polygon.", "Gap."])
    'Flat. (and 2 more)'
    """
    rest = f" (and {len(items) - most:,} more)" if len(items) > most else ""
    return separator.join(items[:most]) + rest


def state_sentence(state: str, subject: str, *, plural: bool = False) -> str:
    """
    >>> state_sentence("action", "Wheel 1L"), state_sentence("ok", "Both wheels", plural=True)
    ('Wheel 1L needs the lathe.', 'Both wheels are inside the limits.')
    """
    verbs = {
        "action": ("needs the lathe", "need the lathe"),
        "watch": ("needs watching", "need watching"),
        "unassessed": ("could not be cleared", "could not be cleared"),
        "ok": ("is inside the limits", "are inside the limits"),
    }
    return f"{subject} {verbs[state][plural]}."


def how_sure(wheel: Wheel, limits: Limits) -> str:
    """Whether the verdict would stand anywhere within the measurement's 90% intervals."""
    if wheel.state == "unassessed":
        return "Not cleared: a fault could be hidden in this recording."
    intervals = [
        (order.level_db - order.uncertainty_db, order.level_db + order.uncertainty_db, limits.order_level_db)
        for order in wheel.orders[limits.lowest_order - 1 :]
        if order.significant and order.level_db is not None and order.uncertainty_db is not None
    ]
    if wheel.runout_interval_mm:
        intervals.append((*wheel.runout_interval_mm, limits.runout_mm))

    if wheel.state == "ok":
        if any(high >= limit.watch for _, high, limit in intervals):
            return "The verdict is borderline: a 90% interval reaches the watch limit."
        return "The verdict is firm: every 90% interval lies below the watch limit."
    if wheel.state == "watch" and any(high >= limit.action for _, high, limit in intervals):
        return "It may be worse: a 90% interval reaches the action limit."
    if any(low >= getattr(limit, wheel.state) for low, _, limit in intervals):
        return f"The verdict is firm: the whole 90% interval lies past the {wheel.state} limit."
    if any((low + high) / 2 >= getattr(limit, wheel.state) for low, high, limit in intervals):
        return f"The verdict is borderline: the 90% interval spans the {wheel.state} limit."
    if wheel.flats:
        return "A flat's length is estimated from its impact: gauge it."
    if wheel.opinion and wheel.opinion.is_fault:
        return f"Only a classifier says so, with probability {wheel.opinion.probability:.0%}."
    return f"The verdict is borderline: the 90% interval spans the {wheel.state} limit."
