"""How sure a verdict is: whether it would stand anywhere within the measurement's 90% intervals."""

from axlebox.diagnosis.faults import KINDS
from axlebox.diagnosis.results import Wheel
from axlebox.vehicle import Limits


def how_sure(wheel: Wheel, limits: Limits) -> str:
    state = wheel.state
    if state == "unassessed":
        return "Not cleared: a fault could be hidden in this recording."
    judged = [
        (kind, size, kind.limit(limits))
        for kind in KINDS
        for size in kind.sizes(wheel)[kind.first_judged(limits) :]
        if size
    ]
    if state == "ok":
        if any(limit.reached(size.high) for _, size, limit in judged):
            return "The verdict is borderline: a 90% interval reaches the watch limit."
        return "The verdict is firm: every 90% interval lies below the watch limit."

    if state == "watch" and any(limit.reached(size.high) == "action" for _, size, limit in judged):
        return "It may be worse: a 90% interval reaches the action limit."
    if any(size.low and limit.reached(size.low) == state for _, size, limit in judged):
        return f"The verdict is firm: the whole 90% interval lies past the {state} limit."
    seen = [(kind, size, limit) for kind, size, limit in judged if size.low is not None]
    if state == "watch" and (plain := [kind.name for kind, _, _ in seen if kind.is_unmistakable]):
        return f"The {plain[0]} shows plainly, but its size is an estimate: gauge it."
    if wheel.opinion and not any(limit.reached(size.value) for _, size, limit in seen):
        return f"Only a classifier says so, with probability {wheel.opinion.probability:.0%}."
    return f"The verdict is borderline: the 90% interval spans the {state} limit."
