"""Whether a tracked rotation can be believed."""

from axlebox.dsp.rotation.result import BEYOND_DOUBT, FEWEST_TURNS, MANY_LINES, Rotation

TOO_SHORT = f"The wheel made fewer than {FEWEST_TURNS} turns in one go. Record for 30 s or more."
OUT_OF_STEP = "The rotation was lost here."
NO_LOCK = (
    "No pattern repeats with the wheel's rotation. Check the speed and the diameter, or record for longer."
)
NEEDS_SPEED = "The signal does not settle the wheel's rotation. Add a speed column, or give --speed-kmh."
WRONG_SPEED = "The wheel seems to turn far more slowly than its speed says. Check the speed and the diameter."
FEW_LINES = (
    "Too few orders show to confirm the rotation, so their numbers rest on the speed and diameter given."
)

_LIKELY_UNGUIDED = 20.0
_STRONG_LINE = 100.0  # Aligning pure noise makes one line of up to 50.


def judge_lock(rotation: Rotation) -> tuple[bool, str]:
    """Whether to measure on this angle, and what then keeps the wheel from being cleared ("" for nothing)."""
    if rotation.angle.turns[-1] < FEWEST_TURNS and rotation.guided:
        return False, TOO_SHORT
    if rotation.is_nothing:
        return False, NO_LOCK if rotation.guided else NEEDS_SPEED
    if not rotation.guided:
        # With no speed, a stop cannot be cut out beforehand, so only the turns in step are asked for lines.
        lines = rotation.evidence / rotation.in_step.mean()
        likely = rotation.multiple == 1 and lines > _LIKELY_UNGUIDED and rotation.evidence > MANY_LINES
        certain = likely and lines > BEYOND_DOUBT and rotation.evidence > _LIKELY_UNGUIDED
        return likely, "" if certain else NEEDS_SPEED
    if rotation.evidence > MANY_LINES:
        return True, "" if rotation.multiple == 1 else WRONG_SPEED
    return (True, FEW_LINES) if rotation.line_snr.max() > _STRONG_LINE else (False, NO_LOCK)
