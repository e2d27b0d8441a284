"""Each watched wheel's state, by the work list's rules for combining runs."""

import datetime as dt
from dataclasses import dataclass, field
from typing import Any

from axlebox.diagnosis.results import Diagnosis, State, WheelsetMeasurement
from axlebox.fleet.combine import POOLED_RUNS, combine_runs
from axlebox.fleet.history import axle_of
from axlebox.fleet.levels import PackedRun
from axlebox.fleet.results import Change
from axlebox.fleet.summary import with_wheelset


@dataclass
class Tracker:
    """One vehicle. Its fields are plain JSON, and do not grow with time.

    A wheel that has gone unassessed for over `patience_s` of signal stops being `ok`. A fault stays.
    """

    vehicle_id: str | None
    patience_s: float
    wheels: dict[str, dict[str, Any]] = field(default_factory=dict)

    def take(self, found: Diagnosis, key: str, at: dt.datetime, replaces: str | None = None) -> list[Change]:
        """The changes that one more diagnosis brings. It supersedes the one whose `key` was `replaces`."""
        changes = []
        differences = {w.axle: w for w in found.wheelsets if w.diameter_difference_mm is not None}
        for wheel in found.wheels:
            known = self.wheels.setdefault(
                wheel.wheel, {"state": None, "blind_s": 0.0, "runs": [], "axle": []}
            )
            runs = [run for run in known["runs"] if run["key"] != replaces]
            known["blind_s"] = known["blind_s"] + found.duration_s if wheel.state == "unassessed" else 0.0
            if wheel.state != "unassessed":
                packed = PackedRun.pack(wheel, at)
                runs.append(
                    {
                        "key": key,
                        "at": at.isoformat(),
                        "details": packed.details,
                        "orders": packed.orders.hex(),
                    }
                )
            known["runs"] = sorted(runs, key=lambda run: run["at"])[-POOLED_RUNS:]
            if difference := differences.get(axle_of(wheel.wheel)):
                known["axle"] = [*known["axle"], difference.model_dump(mode="json")][-POOLED_RUNS:]

            verdict, severe = wheel, False
            if known["runs"]:
                combined = combine_runs([_unpacked(run) for run in known["runs"]], found.limits)
                if combined.wheel.state != "ok" or known["blind_s"] <= self.patience_s:
                    verdict, severe = combined.wheel, combined.severe
            wheelset = [WheelsetMeasurement(**fields) for fields in known["axle"]]
            state, reasons = with_wheelset(verdict.state, verdict.reasons, wheelset, found.limits)
            changes += self._change(wheel.wheel, state, reasons, severe, found.file, at)
        return changes

    def miss(self, duration_s: float, reason: str, file: str, at: dt.datetime) -> list[Change]:
        """The changes that come of signal which could not be read."""
        changes = []
        for name, known in self.wheels.items():
            known["blind_s"] += duration_s
            if known["state"] == "ok" and known["blind_s"] > self.patience_s:
                changes += self._change(name, "unassessed", (reason,), False, file, at)
        return changes

    def _change(
        self, wheel: str, state: State, reasons: tuple[str, ...], severe: bool, file: str, at: dt.datetime
    ) -> list[Change]:
        previous, self.wheels[wheel]["state"] = self.wheels[wheel]["state"], state
        if state == previous:
            return []
        return [
            Change(
                vehicle_id=self.vehicle_id,
                wheel=wheel,
                state=state,
                previous=previous,
                reasons=reasons,
                severe=severe,
                file=file,
                recorded_at=at,
            )
        ]


def _unpacked(run: dict[str, Any]) -> PackedRun:
    return PackedRun(dt.datetime.fromisoformat(run["at"]), None, run["details"], bytes.fromhex(run["orders"]))
