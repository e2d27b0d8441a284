"""The date and distance at which a wheel will reach its limits."""

import datetime as dt
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from axlebox.arrays import Floats
from axlebox.diagnosis.results import Z90
from axlebox.fleet.combine import SCATTER_DB, weighted_median
from axlebox.fleet.growth import FEWEST_POINTS, Growth, fit_growth
from axlebox.fleet.levels import (
    FIRST_ORDER,
    FLAT,
    RUNOUT,
    Levels,
    PackedRun,
    days_before_last,
    limits_db,
    quantity_name,
)
from axlebox.fleet.results import Forecast
from axlebox.vehicle import Limits

SHORTEST_HISTORY_DAYS = 7
HORIZON_DAYS = 3 * 365

_FOLLOWED_ORDERS = 3
_LOOK_AHEAD_DAYS = 120
_USAGE_SCATTER = 0.08
"""How much more or less than before a vehicle may run."""
_MOST_KM_A_DAY = 5000


class History:
    """A wheel's assessed runs since its last turning, oldest first, on a scale of wear.

    Wheels wear by distance. So where the odometer readings make sense, the scale counts days of average
    running, and a month in the depot counts for nothing. Otherwise it counts calendar days.
    """

    def __init__(self, runs: Sequence[PackedRun]) -> None:
        self.last = runs[-1].at
        self.levels = Levels.of(runs)
        self.days = days_before_last(runs)
        self.wear, self.km_a_day, self.odometer_km = _wear_scale(self.days, runs)
        self._day_number = np.array([run.at.toordinal() for run in runs])

    def growth(self, column: int) -> Growth | None:
        """None where the quantity has stood above the noise for too short a time."""
        level, seen = self.levels.level[:, column], self.levels.seen[:, column].copy()
        # While a fault dips in and out of the noise, only its high readings show. That would flatten it.
        known = np.flatnonzero(np.isfinite(level))
        hidden = ~seen[known] & (level[known] < np.fmax.reduce(level[seen], initial=-np.inf))
        seen[: known[1:][hidden[1:] & hidden[:-1]].max(initial=0)] = False
        # Runs of one day share their weather and track, so they count as one point.
        _, point = np.unique(self._day_number[seen], return_inverse=True)
        member = point[:, None] == np.arange(point.max(initial=-1) + 1)
        if member.shape[1] < FEWEST_POINTS or np.ptp(self.wear[seen]) < SHORTEST_HISTORY_DAYS:
            return None
        variance = (self.levels.uncertainty[seen, column] / Z90) ** 2
        weight = member / (variance + SCATTER_DB**2)[:, None]
        x, deviation = np.array([self.wear[seen], np.sqrt(variance)]) @ weight / weight.sum(axis=0)
        daily = weighted_median(np.broadcast_to(level[seen, None], weight.shape), weight)
        return fit_growth(x, daily, deviation)

    def followed_columns(self, now: Levels, limits: Limits) -> list[int]:
        """Run-out, any flat, and the orders that will stand highest if they go on as they have."""
        _, action = limits_db(limits, self.levels.level.shape[1])
        orders = np.flatnonzero(now.seen[0] & np.isfinite(action[: now.seen.shape[1]]))
        orders = orders[orders >= FIRST_ORDER]
        early = np.nan_to_num(self.levels.level[:3, orders], nan=np.inf).max(axis=0)
        rate = np.maximum(now.level[0, orders] - early, 0) / max(-self.days[0], SHORTEST_HISTORY_DAYS)
        ranked = orders[np.argsort(-now.level[0, orders] - _LOOK_AHEAD_DAYS * rate)]
        followed = {*ranked[:_FOLLOWED_ORDERS], *orders[np.argsort(-now.level[0, orders])[:1]]}
        return [column for column in (RUNOUT, FLAT) if now.seen[0, column]] + sorted(map(int, followed))

    def forecast(self, now: Levels, limits: Limits) -> tuple[tuple[Forecast, ...], bool]:
        """The limits that `now` has yet to reach, earliest first.

        With them comes whether the history is too short to follow the quantity that is nearest its limit.
        """
        watch, action = limits_db(limits, now.level.shape[1])
        # Any flat is `watch` already.
        watch[FLAT] = -np.inf
        growths = {column: self.growth(column) for column in self.followed_columns(now, limits)}
        nearest = min(growths, key=lambda column: action[column] - now.level[0, column], default=RUNOUT)
        forecasts = [
            forecast
            for column, growth in growths.items()
            if growth and growth.is_evident
            for forecast in self._crossings(column, growth, now, {"watch": watch, "action": action})
        ]
        return tuple(sorted(forecasts, key=lambda forecast: forecast.date)), not growths.get(nearest)

    def _crossings(
        self, column: int, growth: Growth, now: Levels, limits: dict[Literal["watch", "action"], Floats]
    ) -> Iterator[Forecast]:
        usage: Floats | float = 1.0
        if self.km_a_day:
            usage = np.exp(_USAGE_SCATTER * np.random.default_rng(1).standard_normal(len(growth.pace)))
        for name, limit in limits.items():
            wear = growth.until(limit[column])
            early, days, late = _spread(wear / usage)
            if now.level[0, column] >= limit[column] or days > HORIZON_DAYS:
                continue
            is_bounded = late <= 2 * HORIZON_DAYS
            forecast = Forecast(
                quantity=quantity_name(column),
                limit=name,
                date=self._date(days),
                date_interval=(self._date(early), self._date(late) if is_bounded else None),
            )
            if self.km_a_day:
                near, km, far = (round(value, -1) for value in _spread(wear * self.km_a_day))
                distances = {
                    "distance_km": km,
                    "distance_interval_km": (near, far if is_bounded and far < np.inf else None),
                    "odometer_km": round(self.odometer_km + km, -1),
                }
                forecast = forecast.model_copy(update=distances)
            yield forecast

    def _date(self, days_ahead: float) -> dt.date:
        return (self.last + dt.timedelta(days=days_ahead)).date()


def _spread(draws: Floats) -> list[float]:
    """The 5%, 50% and 95% points, of values that may be infinite."""
    return np.sort(draws)[(np.array([0.05, 0.5, 0.95]) * len(draws)).astype(int)].tolist()


def _wear_scale(days: Floats, runs: Sequence[PackedRun]) -> tuple[Floats, float | None, float]:
    """Each run's place on the scale, the kilometres in one unit of it, and the last run's odometer."""
    km = np.array([run.odometer_km for run in runs], float)
    read = np.flatnonzero(np.isfinite(km))
    # A mistyped reading is out of step with its neighbours; a reset counter with all that came before.
    gone, passed = km[read, None] - km[read], days[read, None] - days[read]
    in_step = (gone * passed >= 0) & (np.abs(gone) <= _MOST_KM_A_DAY * (np.abs(passed) + 1))
    while not in_step.all():
        keep = np.arange(len(read)) != in_step.sum(axis=0).argmin()
        read, in_step = read[keep], in_step[keep][:, keep]
    if len(read) < 2 or np.ptp(days[read]) < SHORTEST_HISTORY_DAYS or np.ptp(km[read]) == 0:
        return days, None, np.nan
    km_a_day = float(np.ptp(km[read]) / np.ptp(days[read]))
    km = km_a_day * days + np.interp(days, days[read], km[read] - km_a_day * days[read])
    return (km - km[-1]) / km_a_day, km_a_day, float(km[-1])
