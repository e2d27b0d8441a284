"""What a model knows for one layout of sensors: from an axle's traits to its difference and its interval."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from axlebox.arrays import Floats

REFERENCE_S = 60.0


class Traits(NamedTuple):
    """Means of the network's top layer over a run, (..., n_units): what a mirror negates, and what it keeps.

    With one box there is no mirror, and the two are the same. `paired` is 1 if the other axle was seen.
    """

    signed: Floats
    unsigned: Floats
    paired: Floats

    @property
    def conditions(self) -> Floats:
        return np.concatenate([self.unsigned, self.paired[..., None]], axis=-1)


@dataclass(frozen=True, eq=False)
class LayoutModel:
    """The names of its fields are the model file's format.

    Attributes
    ----------
    first, second, third : the network's layers.
    upright : (n_units,) higher where an axle's sensors point as named than where all read backwards.
    centre, scale, signed_scale : what standardises the conditions and the signed traits.
    readings, gate_in, gate_out : several linear readings of the signed traits, each with a gain that the
        conditions set. Their sum is the difference, so a mirror negates it exactly.
    correction : what gauged wheelsets added, on `correction_terms`.
    spread : the logarithm of the usual error, on `spread_terms`.
    widths : (2, 2) alone or paired, the lasting and the averaging part of the squared half-width.
    usual, strangeness, strangest : the training runs' centre, what makes distance from it round, and the
        greatest distance trusted; each for alone and paired.
    """

    first: Floats
    second: Floats
    third: Floats
    upright: Floats
    centre: Floats
    scale: Floats
    signed_scale: Floats
    readings: Floats
    gate_in: Floats
    gate_out: Floats
    correction: Floats
    spread: Floats
    widths: Floats
    usual: Floats
    strangeness: Floats
    strangest: Floats

    @property
    def layers(self) -> tuple[Floats, ...]:
        return self.first, self.second, self.third

    def standardised(self, traits: Traits) -> tuple[Floats, Floats]:
        return traits.signed / self.signed_scale, (traits.conditions - self.centre) / self.scale

    def correction_terms(self, traits: Traits) -> Floats:
        """The uncorrected difference [mm], then the signed traits, (..., 1 + n_units)."""
        signed, conditions = self.standardised(traits)
        gains = 1 + np.tanh(conditions @ self.gate_in) @ self.gate_out
        return np.concatenate([(signed @ self.readings * gains).sum(axis=-1, keepdims=True), signed], axis=-1)

    def difference_mm(self, traits: Traits) -> Floats:
        terms = self.correction_terms(traits)
        return terms[..., 0] + terms @ self.correction

    def spread_terms(self, traits: Traits) -> Floats:
        size, remoteness = np.tanh(np.abs(self.difference_mm(traits))), self._remoteness(traits)
        overall = np.stack([np.log1p(remoteness), size, np.ones_like(size)], axis=-1)
        # Clipped, so that a strange run cannot claim a narrow interval.
        return np.concatenate([self.standardised(traits)[1].clip(-3, 3), overall], axis=-1)

    def usual_error_mm(self, traits: Traits) -> Floats:
        return np.exp(self.spread_terms(traits) @ self.spread)

    def half_width_mm(self, traits: Traits, seconds: Floats | float) -> Floats:
        """Of the 90% interval. Part of the error averages out as the run goes on, and part stays."""
        lasting, averaging = self.widths[traits.paired.astype(int)].T
        return self.usual_error_mm(traits) * np.sqrt(lasting + averaging * REFERENCE_S / seconds)

    def distance(self, traits: Traits) -> Floats:
        """From the training runs, where 1 is the greatest that is trusted."""
        return self._remoteness(traits) / self.strangest[traits.paired.astype(int)]

    def _remoteness(self, traits: Traits) -> Floats:
        paired = traits.paired.astype(int)
        offsets = traits.unsigned - self.usual[paired]
        return np.linalg.norm(np.einsum("...i,...ij->...j", offsets, self.strangeness[paired]), axis=-1)
