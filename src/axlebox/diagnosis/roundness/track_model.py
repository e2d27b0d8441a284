"""The physical model that is fitted to a recording: a rigid wheelset on pads, sleepers and a bed."""

import functools
from dataclasses import dataclass

import numpy as np

from axlebox.arrays import Complexes, Floats
from axlebox.diagnosis.roundness.background import FREQUENCY_HZ
from axlebox.dsp.orders import power
from axlebox.mechanics.axle_response import Seat, axle_motion, contact_stiffness, rail_receptance
from axlebox.vehicle.description import Wheelset

# Median and log spread of each unknown, over slab and ballasted lines.
_UNKNOWNS = {
    "pad stiffness": (45e6, 0.9),
    "pad damping": (30e3, 0.8),
    "sleeper mass": (140.0, 0.5),
    "bed stiffness": (200e6, 1.3),
    "bed damping": (80e3, 0.9),
    "factor on unsprung mass": (1.0, 0.2),
    "factor on roll inertia": (1.0, 0.12),
}
_MEDIAN, _SPREAD = np.array(list(_UNKNOWNS.values())).T
_N_CANDIDATES = 1000


def _values(unknowns: Floats) -> list[Floats]:
    values = _MEDIAN * np.exp(_SPREAD * unknowns)
    return [values[..., index, None] for index in range(len(_UNKNOWNS))]


@dataclass(frozen=True)
class TrackModel:
    """Unknowns are (..., 7), in standard deviations from their medians."""

    wheelset: Wheelset
    n_boxes: int

    def bounce_and_roll(self, unknowns: Floats, frequency_hz: Floats) -> tuple[Complexes, Complexes]:
        wheelset, omega = self.wheelset, 2 * np.pi * frequency_hz
        *seat, heavier, wider = _values(unknowns)
        receptance = rail_receptance(frequency_hz, Seat(*seat))
        contact = contact_stiffness(wheelset.axle_load / 2, wheelset.diameter_mm / 2e3)
        spring = (
            wheelset.primary_vertical_stiffness * (1 + 0.2j) + 1j * omega * wheelset.primary_vertical_damping
        )
        frame = 1 / (1 / spring - 1 / (wheelset.frame_share_mass * omega**2))
        lever = wheelset.box_spacing / wheelset.contact_spacing
        bouncing = frame - heavier * wheelset.mass / 2 * omega**2
        rolling = (
            lever**2 * frame
            - heavier * wider * 2 * wheelset.roll_inertia * (omega / wheelset.contact_spacing) ** 2
        )
        return axle_motion(bouncing, receptance, contact), lever * axle_motion(rolling, receptance, contact)

    def modes(self, unknowns: Floats, frequency_hz: Floats) -> Complexes:
        bounce, roll = self.bounce_and_roll(unknowns, frequency_hz)
        return np.stack([bounce, roll] if self.n_boxes == 2 else [(bounce + roll) / 2], axis=-2)

    def log_power(self, unknowns: Floats) -> Floats:
        """The background for unit roughness, (..., n_modes, n_frequencies). One box feels both modes' rails."""
        powers = power(np.stack(self.bounce_and_roll(unknowns, FREQUENCY_HZ), axis=-2))
        return np.log(powers if self.n_boxes == 2 else powers.sum(axis=-2, keepdims=True))

    @staticmethod
    def seat(unknowns: Floats) -> Seat:
        return Seat(*_values(unknowns)[:5])


@functools.lru_cache(maxsize=8)
def candidates(model: TrackModel) -> tuple[Floats, Floats]:
    """Tracks drawn from the whole range, and the background of each, to start a fit from."""
    unknowns = np.random.default_rng(0).normal(size=(_N_CANDIDATES, len(_UNKNOWNS)))
    return unknowns, model.log_power(unknowns)
