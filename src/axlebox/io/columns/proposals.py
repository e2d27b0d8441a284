"""Wheel names for channels that have none. They are for the user to check: no reading ever relies on them."""

import re
from collections.abc import Sequence

_SIDES = {"L": r"left|links|l", "R": r"right|rechts|r"}
_DIRECTIONS = {"x": r"x|long\w*", "y": r"y|lat\w*", "z": r"z|vert\w*"}


def propose_places(names: Sequence[str]) -> dict[str, str]:
    """By the sides that the names tell, or else as the axes of one sensor, or else in pairs.

    >>> propose_places(["right 2", "left 2 lat"]), propose_places(["ai0", "ai1"])
    ({'right 2': '2R_z', 'left 2 lat': '2L_y'}, {'ai0': '1L_z', 'ai1': '1R_z'})
    """
    by_side = {name: place for name in names if (place := _place_in(name))}
    if len(set(by_side.values())) == len(names):
        return by_side
    by_axis = {name: f"1L_{axis}" for name in names if (axis := _word_in(name, _DIRECTIONS))}
    if len(set(by_axis.values())) == len(by_axis) > 1:
        return by_axis
    return {name: f"{n // 2 + 1}{'LR'[n % 2]}_z" for n, name in enumerate(names)}


def _place_in(name: str) -> str | None:
    axle, side = re.search(r"[1-9]\d?", name), _word_in(name, _SIDES)
    return side and f"{axle[0] if axle else 1}{side}_{_word_in(name, _DIRECTIONS) or 'z'}"


def _word_in(name: str, meanings: dict[str, str]) -> str | None:
    words = re.findall(r"[^\W\d_]+", name.lower())
    found = (key for key, spelt in meanings.items() if any(re.fullmatch(spelt, word) for word in words))
    return next(found, None)
