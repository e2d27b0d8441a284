"""A first look at a file: what it holds, what is wrong with it, and what is still needed to diagnose it."""

import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np

from axlebox.errors import InputError
from axlebox.io import selection
from axlebox.io.channels import candidates
from axlebox.io.contents import Contents
from axlebox.io.damage.finding import Damage, find_damage
from axlebox.io.reading import Files, paths_of, read_pieces
from axlebox.io.setups import Setup, split_option
from axlebox.io.tracks import Source
from axlebox.progress import Progress, silent
from axlebox.recording import KMH, Channel, Recording

_SIDES = {"L": r"left|links|l", "R": r"right|rechts|r"}
_DIRECTIONS = {"x": r"x|long\w*", "y": r"y|lat\w*"}


class ColumnSummary(NamedTuple):
    name: str
    unit: str | None
    rows: int
    role: str


class ChannelSummary(NamedTuple):
    """`rms` about the mean and `peak` are in m/s², and None where there are no samples."""

    name: str
    wheel: str | None
    rate_hz: float
    rms: float | None
    peak: float | None


@dataclass
class Inspection:
    """If the file cannot be read as it is, `problem` says why and only `columns` is filled.

    `setup` is the one given, with wheel names proposed for the channels that lack one; `notes` says so.
    """

    file: str
    setup: Setup
    columns: list[ColumnSummary]
    problem: str | None = None
    rate_hz: float | None = None
    duration_s: float | None = None
    start: datetime | None = None
    origin: str | None = None
    speed_kmh: tuple[float, float] | None = None
    channels: list[ChannelSummary] = field(default_factory=list)
    damage: list[Damage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def inspect_file(source: Files, setup: Setup | None = None, *, progress: Progress = silent) -> Inspection:
    """Look through one run, in pieces. Raises `InputError` only if the file cannot be opened at all."""
    setup, path = setup or Setup(), paths_of(source)[0]
    with closing(Source(path, whole=False)) as file, file.opened() as contents:
        found = Inspection(str(path), setup, _columns(contents, setup))
    try:
        _summarise(found, read_pieces(source, setup, progress=progress))
    except InputError as error:
        found.problem = str(error)
    names = [channel.name for channel in found.channels]
    columns = [column.name for column in found.columns if column.role == "acceleration"]
    given = [split_option(channel)[1] or "" for channel in setup.channels]
    if not any(Channel(name).wheel for name in [*names, *columns, *given]):
        _propose_places(found, names if names and not setup.channels else columns)
    return found


def _columns(contents: Contents, setup: Setup) -> list[ColumnSummary]:
    signals = {column for _, column in candidates(contents, setup)}
    patterns = [split_option(channel)[0] for channel in setup.channels]
    summaries = []
    for table in contents.tables:
        for column in table.columns:
            roles = {
                "tacho": selection.is_picked(column, setup.tacho),
                "time": selection.is_picked(column, setup.time_channel) or selection.looks_like_time(column),
                "speed": selection.is_picked(column, setup.speed_channel)
                or selection.looks_like_speed(column),
                "acceleration": any(selection.matches(p, column) for p in patterns)
                if patterns
                else column in signals,
            }
            role = next((name for name, applies in roles.items() if applies), "not used")
            summaries.append(ColumnSummary(column.name, column.unit, table.n_rows, role))
    return summaries


def _summarise(found: Inspection, pieces: Iterable[Recording]) -> None:
    moments, speeds, n_times = [], [], 0
    latest: dict[tuple[str, str], int] = {}
    for piece in pieces:
        known = np.isfinite(piece.samples)
        x = np.where(known, piece.samples, 0.0)
        moments.append((known.sum(axis=1), x.sum(axis=1), np.square(x).sum(axis=1), np.abs(x).max(axis=1)))
        if piece.speed is not None:
            speeds += [np.fmin.reduce(piece.speed), np.fmax.reduce(piece.speed)]
        for damage in find_damage(piece):
            damage = damage._replace(first=damage.first + n_times, stop=damage.stop + n_times)
            earlier = latest.get((damage.channel, damage.kind))
            if earlier is not None and found.damage[earlier].stop == damage.first:
                found.damage[earlier] = found.damage[earlier].until(damage)
            else:
                latest[damage.channel, damage.kind] = len(found.damage)
                found.damage.append(damage)
        n_times += piece.n_times
    found.rate_hz, found.duration_s = piece.rate_hz, n_times / piece.rate_hz
    found.start, found.origin, found.notes = piece.start, piece.origin, list(piece.notes)
    if np.isfinite(speeds).any():
        found.speed_kmh = float(np.nanmin(speeds)) / KMH, float(np.nanmax(speeds)) / KMH
    totals = np.array(moments)
    for channel, (count, total, squares), peak in zip(
        piece.channels, totals[:, :3].sum(axis=0).T, totals[:, 3].max(axis=0), strict=True
    ):
        rms = float(np.sqrt(max(squares / count - (total / count) ** 2, 0))) if count else None
        rate_hz = channel.native_rate_hz or piece.rate_hz
        found.channels.append(
            ChannelSummary(channel.name, channel.wheel, rate_hz, rms, float(peak) if count else None)
        )


def _propose_places(found: Inspection, names: list[str]) -> None:
    """Only a proposal, for the user to check: no reading ever relies on it."""
    if not names:
        return
    places = [_place_in(name) for name in names]
    if None in places or len(set(places)) < len(places):
        places = [f"{n // 2 + 1}{'LR'[n % 2]}_z" for n in range(len(names))]
        directions = [_word_in(name, _DIRECTIONS | {"z": r"z|vert\w*"}) for name in names]
        if len(set(directions) - {None}) == len(list(filter(None, directions))) > 1:  # one sensor's axes
            names = [name for name, direction in zip(names, directions, strict=True) if direction]
            places = [f"1L_{direction}" for direction in directions if direction]
    found.setup = found.setup.changed(
        channels=[f"{name}={place}" for name, place in zip(names, places, strict=True)]
    )
    found.notes.append(
        "The file does not say where its sensors sit, so the wheel names are proposals. Check them: "
        "1L_z is the "
        "vertical sensor on axle 1's left box, 2R_y the lateral one on axle 2's right."
    )


def _word_in(name: str, meanings: dict[str, str]) -> str | None:
    words = re.findall(r"[^\W\d_]+", name.lower())
    return next(
        (key for key, spelt in meanings.items() if any(re.fullmatch(spelt, word) for word in words)), None
    )


def _place_in(name: str) -> str | None:
    axle, side = re.search(r"[1-9]\d?", name), _word_in(name, _SIDES)
    return side and f"{axle[0] if axle else 1}{side}_{_word_in(name, _DIRECTIONS) or 'z'}"
