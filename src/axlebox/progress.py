"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the fraction done, from 0 to 1."""


def silent(fraction: float) -> None:
    """The default: show no progress."""
