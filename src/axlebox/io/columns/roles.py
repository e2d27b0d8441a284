"""What a column's name and unit say that it is."""

import re

from axlebox.io.columns.matching import is_picked
from axlebox.io.contents import Column
from axlebox.io.setups import Setup
from axlebox.io.text import plain_name
from axlebox.io.units import RAW, find_unit, size_of

_TIME = re.compile(
    r"t|(rel(ative)?|elapsed|date)?time(s|stamps?)?|elapsed|zeit(stempel)?|temps|时间|時間|seconds"
)
_SPEED = re.compile(r"(gps|gnss|vehicle|train|ground)?(speed|velocity)|geschwindigkeit|vitesse|速度")
_NOT_ACCELERATION = re.compile(
    r"rpm|temp|speed|veloc|tacho|pulse|trigger|position|distance|chainage|odomet|mileage|gyro|magnet|"
    r"pressure|force|strain|latitude|longitude|altitude|batter|counter|label|status|"
    r"\b(lat|lon|alt|km|meter|metre|index|id|no|nr|row|sample|date|unnamed)\b"
)


def looks_like_time(column: Column) -> bool:
    name = plain_name(column.name)
    if not size_of(column.unit, "time"):
        return not column.unit and _TIME.fullmatch(name) is not None
    name = name.rstrip("0123456789")
    return column.is_time or "time" in name or name in ("x", "column") or _TIME.fullmatch(name) is not None


def looks_like_speed(column: Column) -> bool:
    """Metres a second may also be a vibration's velocity, so there the name must tell."""
    name, size = plain_name(column.name), size_of(column.unit, "speed")
    if size is None:
        return not column.unit and _SPEED.fullmatch(name) is not None
    if size == 1:
        return name == "v" or _SPEED.fullmatch(name) is not None
    return not re.search("^wind|limit", name)


def may_be_acceleration(column: Column, setup: Setup) -> bool:
    if size_of(column.unit, "acceleration"):
        return True
    options = (setup.time_channel, setup.speed_channel, setup.tacho)
    if looks_like_time(column) or any(is_picked(column, option) for option in options):
        return False
    unit = find_unit(column.unit)
    if column.unit and (unit is None or unit.quantity not in RAW):
        return False
    return not _NOT_ACCELERATION.search(column.name.lower().replace("_", " "))
