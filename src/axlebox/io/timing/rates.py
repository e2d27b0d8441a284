"""The true sample rate behind a rounded one."""

import math

_USUAL_RATES = {2**a * b * 5**c for a in range(18) for b in (1, 3) for c in range(7)}
_SIX_DIGITS = 5e-6
_MISMATCH = 0.01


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
    return likeliest_rate(1 / step_s, max(_SIX_DIGITS, error_s / step_s) / step_s)


def agree(found: float, expected: float) -> bool:
    """Whether two rates, or the lengths that they give, are the same as far as loggers' clocks go."""
    return abs(found - expected) <= _MISMATCH * expected
