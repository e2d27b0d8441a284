"""Measurements against limits: each wheel's and wheelset's state, with the reasons in plain words."""

import math
from collections.abc import Iterator

from axlebox.diagnosis.results import (
    WORST_FIRST,
    Opinion,
    Order,
    State,
    Wheel,
    WheelMeasurement,
    Wheelset,
    WheelsetMeasurement,
)
from axlebox.vehicle import Limit, Limits

CLEARED_UP_TO_ORDER = 40
"""A wheel is `ok` only if a fault at the limit would have shown in every order up to this one."""

Finding = tuple[State, str]


def judge_wheel(measurement: WheelMeasurement, limits: Limits, opinion: Opinion | None = None) -> Wheel:
    """A fault that shows sets the state. With none, the wheel is `ok` only if none could have hidden."""
    findings = [*_faults(measurement, limits), *_doubts(measurement, limits)]
    if opinion and opinion.is_fault:
        reason = (
            f'A classifier trained on {opinion.trained_on} data says "{opinion.label}": gauge this wheel.'
        )
        findings.append(("watch", reason))
    findings.sort(key=lambda finding: WORST_FIRST.index(finding[0]))
    if not findings:
        highest = max((order.order for order in measurement.orders if order.level_db is not None), default=0)
        findings = [("ok", f"Run-out and orders up to {highest} are inside the limits, and no flat shows.")]
    return Wheel(
        **{name: getattr(measurement, name) for name in WheelMeasurement.model_fields},
        state=findings[0][0],
        reasons=tuple(reason for _, reason in findings),
        dominant_order=_dominant_order(measurement, limits),
        opinion=opinion,
    )


def judge_wheelset(measurement: WheelsetMeasurement, limits: Limits) -> Wheelset:
    """The difference comes from a trained model, so it can ask for gauging but not clear or condemn."""
    difference, interval, limit = (
        measurement.diameter_difference_mm,
        measurement.interval_mm,
        limits.diameter_difference_mm,
    )
    state: State = "unassessed"
    reasons = measurement.obstacles
    if difference is not None and interval is not None:
        estimate = (
            f"A model trained on {measurement.trained_on} data puts left minus right diameter at "
            f"{difference:+.1f} mm ({interval[0]:+.1f} to {interval[1]:+.1f})"
        )
        if abs(difference) >= limit.watch and interval[0] * interval[1] > 0:
            state, reasons = "watch", (f"{estimate}, past {limit.watch:g} mm: gauge this wheelset.", *reasons)
        else:
            reasons = (f"{estimate}. That is no sign of a fault, but only a gauge can clear it.", *reasons)
    fields = {name: getattr(measurement, name) for name in WheelsetMeasurement.model_fields}
    return Wheelset(**fields, state=state, reasons=reasons)


def _past(value: float, limit: Limit) -> tuple[State, float] | None:
    if value >= limit.action:
        return "action", limit.action
    return ("watch", limit.watch) if value >= limit.watch else None


def _faults(wheel: WheelMeasurement, limits: Limits) -> Iterator[Finding]:
    if _runout_shows(wheel, limits) and (past := _past(wheel.runout_mm or 0.0, limits.runout_mm)):
        yield past[0], f"Run-out is {wheel.runout_mm:.2f} mm, past the {past[0]} limit of {past[1]:g} mm."
    for order in wheel.orders[limits.lowest_order - 1 :]:
        if order.significant and (past := _past(order.level_db or 0.0, limits.order_level_db)):
            yield (
                past[0],
                f"Polygon of order {order.order}: {order.amplitude_mm:.3f} mm, or {order.level_db:.1f} dB, "
                f"past the {past[0]} limit of {past[1]:g} dB.",
            )
    for flat in wheel.flats:
        state, _ = _past(flat.length_mm, limits.flat_length_mm) or ("watch", 0.0)
        beyond = (
            f", past the action limit of {limits.flat_length_mm.action:g} mm" if state == "action" else ""
        )
        yield state, f"Flat about {flat.length_mm:.0f} mm long at {flat.angle_deg:.0f}°{beyond}."


def _doubts(wheel: WheelMeasurement, limits: Limits) -> Iterator[Finding]:
    for obstacle in wheel.obstacles:
        yield "unassessed", obstacle
    if wheel.runout_interval_mm is None:
        if not wheel.obstacles:
            yield "unassessed", "Run-out could not be measured."
        return
    could_be_past = wheel.runout_interval_mm[1] >= limits.runout_mm.action or _past(
        wheel.runout_mm or 0.0, limits.runout_mm
    )
    if could_be_past and not _runout_shows(wheel, limits):
        yield "unassessed", f"Run-out could be up to {wheel.runout_interval_mm[1]:.2f} mm. Record for longer."
    if wheel.smallest_flat_mm is None or wheel.smallest_flat_mm > limits.flat_length_mm.action:
        yield "unassessed", "A flat at the limit could hide. Sample at 2 kHz or more."
    hidden = [
        str(order.order)
        for order in wheel.orders[limits.lowest_order - 1 :]
        if _could_hide_fault(order, limits.order_level_db)
    ]
    if hidden:
        yield (
            "unassessed",
            f"A polygon at the limit could hide in order {', '.join(hidden)}. "
            "Record for longer, at another speed or at a higher rate.",
        )


def _runout_shows(wheel: WheelMeasurement, limits: Limits) -> bool:
    """Whether run-out is past its watch limit by more than the track alone could make it seem."""
    low = wheel.runout_interval_mm[0] if wheel.runout_interval_mm else math.inf
    return (wheel.runout_mm or 0.0) >= limits.runout_mm.watch and low >= limits.runout_mm.watch / 2


def _could_hide_fault(order: Order, limit: Limit) -> bool:
    if order.level_db is None or order.uncertainty_db is None:
        return order.order <= CLEARED_UP_TO_ORDER
    if order.significant and order.level_db >= limit.watch:
        return False
    return order.level_db + order.uncertainty_db >= (limit.action if order.significant else limit.watch)


def _dominant_order(wheel: WheelMeasurement, limits: Limits) -> int | None:
    def share_of_limit(order: Order) -> float:
        if order.order < limits.lowest_order:
            return 2 * (order.amplitude_mm or 0.0) / limits.runout_mm.watch
        return 10 ** (((order.level_db or 0.0) - limits.order_level_db.watch) / 20)

    strongest = max((order for order in wheel.orders if order.significant), key=share_of_limit, default=None)
    return strongest.order if strongest else None
