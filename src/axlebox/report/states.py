"""How each state is worded and drawn, on every page."""

from dataclasses import dataclass

from axlebox.diagnosis.results import State


@dataclass(frozen=True)
class Style:
    """`one` and `many` end a sentence about wheels. `shape` is a CSS clip path, for those who see no colour."""

    one: str
    many: str
    meaning: str
    colour: str
    tint: str
    shape: str


STATES: dict[State, Style] = {
    "action": Style(
        one="needs the lathe",
        many="need the lathe",
        meaning="past an action limit, so plan the lathe",
        colour="#b3261e",
        tint="#fcefed",
        shape="inset(0)",
    ),
    "watch": Style(
        one="needs watching",
        many="need watching",
        meaning="past a watch limit, so gauge it or record it again",
        colour="#996000",
        tint="#fdf4e1",
        shape="polygon(50% 0, 100% 100%, 0 100%)",
    ),
    "unassessed": Style(
        one="could not be cleared",
        many="could not be cleared",
        meaning="the data can neither condemn nor clear it",
        colour="#4f5b69",
        tint="#eef1f4",
        shape="polygon(evenodd, 50% 0, 100% 50%, 50% 100%, 0 50%, 50% 0, 50% 24%, 24% 50%, 50% 76%, 76% 50%, 50% 24%)",
    ),
    "ok": Style(
        one="is inside the limits",
        many="are inside the limits",
        meaning="a fault at the limit would have shown, and none did",
        colour="#146654",
        tint="#e8f5f0",
        shape="circle(50%)",
    ),
}
