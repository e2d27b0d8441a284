"""Running conditions drawn at random, as a vehicle meets them in service. No draw knows of a wheel fault."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from axlebox.recording import KMH
from axlebox.simulate.kinds import model_of
from axlebox.simulate.scenario import Scenario, build_scenario
from axlebox.simulate.seeds import random_stream
from axlebox.simulate.speed import SpeedProfile
from axlebox.simulate.track import Corrugation, Dips, Track
from axlebox.simulate.vehicle_model import Service
from axlebox.vehicle import Vehicle, load_vehicle

_LEG_S = 15  # Of each steady change of speed.


def draw_conditions(
    vehicle: str | Path | Vehicle,
    seed: int,
    *,
    track: Track | dict[str, Any] | None = None,
    car: dict[str, Any] | None = None,
    wheelset: dict[str, Any] | None = None,
    **fixed: Any,
) -> Scenario:
    """A scenario with its speed, load, wear and a fresh line drawn from `seed`.

    Half the runs keep a steady speed, half have dipped welds, and a quarter have corrugation.

    Parameters
    ----------
    vehicle : Vehicle, preset name or TOML file
    seed : int
    track, car, wheelset : dict, optional
        Fields of the track and of the vehicle's tables to hold fixed. The other draws stay as they were.
    **fixed
        Other fields of `Scenario` to hold fixed, the faults among them.

    Examples
    --------
    >>> sound = draw_conditions("metro", 7, duration_s=10)
    >>> flat = draw_conditions("metro", 7, duration_s=10, wheels={"1L": {"flats": [{"length_mm": 30}]}})
    >>> (flat.track, flat.speed_kmh, flat.vehicle) == (sound.track, sound.speed_kmh, sound.vehicle)
    True
    """
    vehicle = load_vehicle(vehicle)
    model = model_of(vehicle)
    base = build_scenario(vehicle=vehicle, seed=seed, track=track or {}, **fixed)
    varied = model.vary(vehicle, random_stream(seed, "vehicle"))
    line = _draw_track(model.service, random_stream(seed, "track"))
    drawn = {
        "vehicle": varied.changed(car=car or {}, wheelset=wheelset or {}),
        "track": line.model_dump() | base.track.model_dump(exclude_unset=True),
        "speed_kmh": _draw_speed(model.service, base.duration_s, random_stream(seed, "speed")),
    }
    return build_scenario(base, **(drawn | fixed))


def _draw_speed(service: Service, duration_s: float, rng: np.random.Generator) -> float | SpeedProfile:
    speeds = [rng.uniform(*service.speed_kmh)]
    if rng.random() < 0.5:
        return speeds[0]
    low, high = service.speed_kmh
    most = service.acceleration * _LEG_S / KMH
    for _ in range(math.ceil(duration_s / _LEG_S)):
        speeds.append(rng.uniform(max(low, speeds[-1] - most), min(high, speeds[-1] + most)))
    return tuple((float(leg * _LEG_S), speed) for leg, speed in enumerate(speeds))


def _draw_track(service: Service, rng: np.random.Generator) -> Track:
    def log_uniform(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    structure = service.structures[rng.integers(len(service.structures))]
    pads = Track(structure=structure, pad_stiffness=log_uniform(*service.pad_stiffness)).support
    corrugation = Corrugation(wavelength_mm=log_uniform(40, 300), amplitude_mm=log_uniform(0.01, 0.05))
    welds = Dips(depth_mm=rng.uniform(0.1, 0.3))
    return Track(
        structure=structure,
        pad_stiffness=pads.pad_stiffness,
        pad_damping=pads.pad_damping * log_uniform(0.5, 1.5),
        sleeper_spacing=rng.uniform(0.56, 0.65),
        support_scatter=rng.uniform(0.02, 0.15),
        fra_class=int(rng.choice(service.fra_classes)),
        roughness_db=rng.uniform(-6, 3),
        corrugation=(corrugation,) if rng.random() < 0.25 else (),
        welds=welds if rng.random() < 0.5 else None,
    )
