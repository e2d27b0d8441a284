"""Inputs against the wheel's angle. The logged speed gives it closely enough: no lock is needed."""

from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from axlebox.arrays import Bools, Floats
from axlebox.dsp.orders import AngleGrid, hann
from axlebox.dsp.windows import sliding_windows
from axlebox.methods.features.windows import Windows, decibels

N_ORDERS = 30

_POINTS, _FRAME_TURNS = 128, 8
_ORDERS = np.arange(40 * _FRAME_TURNS + 1) / _FRAME_TURNS
_LINE_WIDTH, _BACKGROUND_WIDTH = 7, 17  # In lines of the spectrum, which are an eighth of an order apart.
_HANN_LINES = 1.5  # A Hann frame gathers noise, and spreads a tone, over this many lines.
_IS_POLYGON = (_ORDERS > 3.5) & (_ORDERS < 28)
_RESONANCE_HZ = (20.0, 130.0)  # Where the unsprung mass rings on the track.
_FLOOR_HZ = (300, 800)
_BESIDE_LINE, _BESIDE_RESONANCE = (0.5, 0.7, 0.85, 1.0, 1.2, 1.4), (0.5, 0.75, 1.0, 1.3, 1.7)
_LOW_ORDERS = (1, 2, 3)
_PLAIN_CONTRAST_DB = 8  # A copy capped here lets a classifier see the small contrasts clearly.
_TINY = 1e-12

LINE_NAMES = (
    "line_level_db",
    "line_over_background_db",
    "line_log_hz",
    "line_log_order",
    "resonance_log_hz",
    "line_over_resonance",
    "line_damping_db",
    "floor_db",
    *(f"background_at_{share:g}_of_line_db" for share in _BESIDE_LINE),
    *(f"background_at_{share:g}_of_resonance_db" for share in _BESIDE_RESONANCE),
    *(f"background_at_order_{order}_db" for order in _LOW_ORDERS),
)
CONTRAST_NAMES = ("contrast_db", "slight_contrast_db", "contrast_level_db", "contrast_log_order")
ECHO_NAMES = ("level_db", "in_phase", "ahead")


class OrderSpectra(NamedTuple):
    """For each window whose speed is known, the signals on a grid of angle; NaN stands for the others.

    `power` is the squared amplitude (n_windows, n_channels, n_lines) [(m/s²)²].
    """

    grids: dict[int, AngleGrid]
    power: Floats
    rotation_hz: Floats


def order_spectra(windows: Windows, diameter_mm: float) -> OrderSpectra:
    """Orders are the nominal wheel's, so a worn one's lines lie up to a tenth above whole numbers."""
    turns = np.cumsum(windows.speeds, axis=-1) / (windows.rate_hz * np.pi * diameter_mm * 1e-3)
    power = np.full((*windows.samples.shape[:2], len(_ORDERS)), np.nan)
    grids = {}
    for index in np.flatnonzero(np.isfinite(turns[:, -1])).tolist():
        values = AngleGrid.of(windows.samples[index], turns[index], _POINTS).values
        if (missing := _FRAME_TURNS - values.shape[1]) > 0:
            values = np.pad(values, ((0, 0), (missing // 2, missing - missing // 2), (0, 0)))
        grids[index] = AngleGrid(values)
        power[index] = grids[index].spectra(_FRAME_TURNS)[1].mean(axis=1)
    return OrderSpectra(grids, power, turns[:, -1] * windows.rate_hz / turns.shape[1])


def order_levels(spectra: OrderSpectra) -> Floats:
    """The box's displacement [dB re 1 µm] at the highest line within half an order of each whole one."""
    first = _FRAME_TURNS // 2
    lines = spectra.power[..., first : first + N_ORDERS * _FRAME_TURNS]
    highest = lines.reshape(*lines.shape[:2], N_ORDERS, _FRAME_TURNS).max(axis=-1)
    return _displacement_db(highest, spectra.rotation_hz[:, None, None] * np.arange(1, N_ORDERS + 1))


def strongest_lines(windows: Windows, spectra: OrderSpectra) -> Floats:
    """Each channel's clearest line, and how the track answers there.

    A polygon may be of any order, and the track magnifies or hides it by 15 dB. The rail's own roughness
    passes through the same response, so the background about the line tells how much to allow.

    Returns
    -------
    (n_windows, n_channels, n_features)
        `LINE_NAMES`, then the `ECHO_NAMES` of that line in each other channel.
    """
    n_windows, n_channels, _ = spectra.power.shape
    found = np.full((n_windows, n_channels, len(LINE_NAMES) + len(ECHO_NAMES) * (n_channels - 1)), np.nan)
    alike, floors = _alike(windows), _noise_floors(windows, spectra)
    for index, grid in spectra.grids.items():
        power, rotation_hz = spectra.power[index] + _TINY, spectra.rotation_hz[index]
        median = ndimage.median_filter(power, (1, _BACKGROUND_WIDTH), mode="nearest")
        excess = ndimage.uniform_filter1d(power - median, _LINE_WIDTH) * (_LINE_WIDTH / _HANN_LINES)
        floor = floors[index]
        for channel, peers in enumerate(alike):
            line = _clearest(power[channel], excess[channel] / median[channel])
            heights = np.maximum(excess[:, line], median[:, line])
            background = _background(power[peers], median[peers], floor[peers], line)
            own = _describe(heights[channel], _ORDERS[line], background, floor[peers].min(), rotation_hz)
            echoes = [decibels(heights / heights[channel]), *_coherency(grid, _ORDERS[line], channel)]
            found[index, channel] = [*own, *np.delete(echoes, channel, axis=1).T.ravel()]
    return found


def line_contrasts(windows: Windows, spectra: OrderSpectra) -> Floats:
    """The line by which each channel most exceeds all others of its direction: `CONTRAST_NAMES`.

    A bogie's wheels roll over the same rails, so this finds a low order that their roughness half hides.
    """
    alike = _alike(windows) & ~np.eye(len(windows.channels), dtype=bool)
    power = ndimage.uniform_filter1d(np.nan_to_num(spectra.power), 3) + _TINY
    floor = _noise_floors(windows, spectra)[..., None]
    found = np.full((*power.shape[:2], len(CONTRAST_NAMES)), np.nan)
    for channel, others in enumerate(alike):
        own = power[:, channel]
        rest = (power - floor)[:, others].max(axis=1, initial=0) + floor[:, channel]
        rest = np.maximum(rest, ndimage.median_filter(own, (1, _BACKGROUND_WIDTH), mode="nearest"))
        line = np.where(_IS_POLYGON, np.nan_to_num(own / rest), -1).argmax(axis=1)
        own, rest = (values[np.arange(len(line)), line] for values in (own, rest))
        level = _displacement_db(own, _ORDERS[line] * spectra.rotation_hz)
        found[:, channel] = np.transpose(
            [
                decibels(own / rest),
                np.minimum(decibels(own / rest), _PLAIN_CONTRAST_DB),
                level,
                np.log(_ORDERS[line]),
            ]
        )
    return found


def _alike(windows: Windows) -> Bools:
    """(n_channels, n_channels): which channels point the same way."""
    directions = [channel.direction or channel.name for channel in windows.channels]
    return np.equal.outer(directions, directions)


def _coherency(grid: AngleGrid, order: float, channel: int) -> tuple[Floats, Floats]:
    """How each channel follows this one at the line: in phase, and a quarter cycle ahead."""
    length = _FRAME_TURNS * _POINTS
    frames = sliding_windows(grid.values.reshape(len(grid.values), -1), length=length, hop=length // 2)
    lines = frames @ (hann(length) * np.exp(-2j * np.pi * order / _POINTS * np.arange(length)))
    sizes = np.linalg.norm(lines, axis=0) + _TINY
    coherency = lines[:, channel].conj() @ lines / (sizes * sizes[channel])
    return coherency.real, coherency.imag


def _clearest(power: Floats, prominence: Floats) -> int:
    first = np.where(_IS_POLYGON, prominence, -np.inf).argmax() - _LINE_WIDTH // 2
    return int(first + power[first : first + _LINE_WIDTH].argmax())


def _noise_floors(windows: Windows, spectra: OrderSpectra) -> Floats:
    """(n_windows, n_channels): white noise in an order spectrum, from a quiet band above the resonances."""
    top = min(round(_FLOOR_HZ[1] / windows.line_spacing_hz), round(0.8 * windows.power.shape[-1]))
    band = windows.power[..., top * _FLOOR_HZ[0] // _FLOOR_HZ[1] : top]
    medians = [np.median(part, axis=-1) for part in np.array_split(band, 5, axis=-1)]
    per_hz = np.min(medians, axis=0) / (np.log(2) * windows.line_spacing_hz * windows.TAPERED_POWER)
    return per_hz * _HANN_LINES * spectra.rotation_hz[:, None] / _FRAME_TURNS + _TINY


def _background(power: Floats, median: Floats, floor: Floats, line: int) -> Floats:
    """What the rail excites, without the wheel's lines or the sensors' noise; quiet channels count most."""
    lineless = np.minimum(power, 4 * median)
    lineless[:, line - 5 : line + 6] = np.linspace(median[:, line - 9], median[:, line + 9], 11, axis=1)
    pooled = np.average(lineless - floor[:, None], axis=0, weights=(median + floor[:, None]) ** -2)
    return np.maximum(ndimage.gaussian_filter1d(pooled, 4), 0.1 * floor.min())


def _describe(height: float, order: float, background: Floats, floor: float, rotation_hz: float) -> list[Any]:
    # On one line of track, acceleration at a given order grows with the square of the speed.
    level = decibels(background / rotation_hz**4)
    in_band = (_ORDERS * rotation_hz > _RESONANCE_HZ[0]) & (_ORDERS * rotation_hz < _RESONANCE_HZ[1])
    resonance = _ORDERS[2:][np.where(in_band & (_ORDERS > 2), level, -np.inf)[2:].argmax()]
    ratio = order / resonance
    places = [*(order * np.array(_BESIDE_LINE)), *(resonance * np.array(_BESIDE_RESONANCE)), *_LOW_ORDERS]
    return [
        _displacement_db(height, order * rotation_hz),
        decibels(height / np.interp(order, _ORDERS, background)),
        *np.log([order * rotation_hz, order, resonance * rotation_hz, ratio]),
        decibels((1 - ratio**2) ** 2 + 0.1 * ratio**2),
        decibels(floor / rotation_hz**4),
        *np.interp(places, _ORDERS, level),
    ]


def _displacement_db(squared_amplitude: Floats | float, frequency_hz: Floats | float) -> Floats:
    return decibels(squared_amplitude / 2 / (2 * np.pi * frequency_hz) ** 4 * 1e12)
