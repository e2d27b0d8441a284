"""The steps from a rough angle to a locked one, on whitened signals."""

from dataclasses import dataclass, replace

import numpy as np

from axlebox.arrays import Floats
from axlebox.dsp.orders import AngleGrid, turned_back
from axlebox.dsp.rotation.alignment import search_errors, seed_rows
from axlebox.dsp.rotation.angle import Angle
from axlebox.dsp.rotation.comb import Search, follow_comb
from axlebox.dsp.rotation.multiples import true_multiple
from axlebox.dsp.rotation.pattern import Pattern
from axlebox.dsp.rotation.result import FEWEST_ROWS, FEWEST_TURNS, Rotation

POLISH = Search((0.99, 1.01), chirp=0.003, window_turns=16, first_repeat=2)

_POINTS = 384
_SETTLED_TURNS = 0.004


@dataclass(frozen=True, eq=False)
class Tracker:
    """`factors` are those by which a lock may be off: more of them where no speed bounds the rate."""

    white: Floats
    rate_hz: float
    factors: tuple[int, ...]

    def grid(self, angle: Angle) -> AngleGrid:
        return AngleGrid.of(self.white, angle.sampled(self.white.shape[1], self.rate_hz), _POINTS)

    def follow(self, angle: Angle, *searches: Search) -> Angle:
        """Correct the rate by each search in turn."""
        for search in searches:
            if angle.turns[-1] >= FEWEST_TURNS:
                angle = follow_comb(self.grid(angle), search).applied_to(angle)
        return angle

    def lock(self, angle: Angle, total_turns: tuple[float, float]) -> Rotation:
        """Align the turns, and mend a lock on the wrong thing. The wheel's own turns lie within `total_turns`."""
        found = self.align(angle)
        if not found.is_firm:
            # An echo, sleepers, gears or one polygon may have been followed instead of the wheel. They measure
            # distance finely all the same, so windows can now be long enough to show the wheel's own faint comb.
            distance = found.angle if found.line_snr.max() > 100 and found.in_step.mean() > 0.9 else angle
            low, high = np.array(total_turns) / distance.turns[-1]
            ratios = np.clip(low, 0.25, 0.98), np.clip(high, 1.02, 2.5)
            # A slower wheel needs more of these turns to make its own.
            window = 20 if ratios[0] > 0.5 else 44
            rescaled = self.follow(distance, Search(ratios, window_turns=window, first_repeat=2))
            if abs(rescaled.turns[-1] / distance.turns[-1] - 1) > 0.003:
                found = max(found, self.align(self.follow(rescaled, POLISH)), key=lambda one: one.evidence)
        for _ in range(3):
            turns = found.angle.turns[-1] * found.multiple
            if found.multiple != 1 and max(total_turns[0], FEWEST_TURNS) <= turns <= total_turns[1]:
                found = self.align(Angle(found.angle.turns * found.multiple))
        if found.multiple > 1:
            # No wheel turns that fast here, so the lines between are only faint beside a polygon's own.
            found = replace(found, multiple=1.0)
        while not found.is_firm and found.evidence > 3:
            wider = self.align(found.angle, drifting=True)
            if wider.evidence < 1.1 * found.evidence:
                break
            found = wider if wider.multiple <= 1 else replace(wider, multiple=found.multiple)
        return found

    def align(self, angle: Angle, *, drifting: bool = False) -> Rotation:
        """Turn each revolution to match the others: by search until it has settled, then by Newton steps."""
        if angle.turns[-1] < FEWEST_TURNS:
            return Rotation.nothing(angle)
        orders = self.grid(angle).by_turn()
        pattern = Pattern(orders, seed_rows(orders))
        for searching in (True, True, False, False):
            errors = search_errors(pattern, drifting=drifting) if searching else pattern.small_errors()
            if searching and pattern.rows.all() and np.abs(errors).max() < _SETTLED_TURNS:
                continue
            # A searched path is only as fine as its grid.
            sharpness = min(pattern.sharpness(), 1e6 if searching else 1e8)
            centres, earlier = np.arange(len(errors)) + 1.0, angle
            angle = angle.corrected(centres, errors, np.full(len(errors), sharpness))
            moved = earlier.turned_to(angle, centres)
            if not searching and np.abs(moved).max() < _SETTLED_TURNS:
                pattern = Pattern(turned_back(pattern.orders, moved))
                break
            grid = self.grid(angle)
            pattern = Pattern(grid.by_turn())
        in_step = pattern.rows_in_step()
        if in_step.sum() < FEWEST_ROWS:
            return Rotation.nothing(angle)
        line_snr = (pattern if in_step.all() else Pattern(pattern.orders, in_step)).line_snr
        # Above half the sample rate lie only mirror images of the lines, and at any spacing.
        real = int(self.rate_hz / 2 / max(angle.rotation_hz.max(), 1)) + 1
        return Rotation(
            angle, in_step, line_snr, true_multiple(grid, in_step, line_snr[:, :real], self.factors)
        )
