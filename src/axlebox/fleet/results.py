"""What the fleet's history answers with. Times are the depot's wall clock, with no time zone."""

import datetime as dt
from typing import Literal

from axlebox.diagnosis.results import Diagnosis, Result, State, Wheel
from axlebox.recording import Origin
from axlebox.vehicle import Limits

TurningKind = Literal["turned", "replaced"]

END_OF_DAY = dt.time(23, 59, 59)
"""When a turning with no time counts from, so that no run of the old tread can speak for the new one."""


class Forecast(Result):
    """When `quantity`, such as "run-out" or "order 18", reaches its `limit`, with 90% intervals.

    An interval's far end is None where growth may be too slow ever to get there. `distance_km` counts
    from the last assessed run. It and `odometer_km` are None without odometer readings.
    """

    quantity: str
    limit: Literal["watch", "action"]
    date: dt.date
    date_interval: tuple[dt.date, dt.date | None]
    distance_km: float | None = None
    distance_interval_km: tuple[float, float | None] | None = None
    odometer_km: float | None = None


class WorkItem(Result):
    """One wheel on the work list, from its runs since the last turning.

    `measurements` counts those runs, assessed or not. A `severe` wheel is past an action limit in its
    newest run by more than chance explains. `forecasts` come earliest first, `due` is the first of them
    to an action limit, and `outlook` puts that in words or says why there is none.
    """

    vehicle_id: str
    wheel: str
    state: State
    reasons: tuple[str, ...]
    measurements: int
    severe: bool = False
    stale: bool = False
    assessed_at: dt.datetime | None = None
    turned_at: dt.datetime | None = None
    origin: Origin | None = None
    runout_mm: float | None = None
    dominant_order: int | None = None
    dominant_level_db: float | None = None
    flat_mm: float | None = None
    forecasts: tuple[Forecast, ...] = ()
    due: Forecast | None = None
    outlook: str = ""


class WorkList(Result):
    """One page of the ranked list, and how many wheels match in all."""

    total: int
    items: tuple[WorkItem, ...]


class VehicleSummary(Result):
    """`state` is the worst of the vehicle's wheels, and `counts` the number of wheels in each state."""

    vehicle_id: str
    state: State
    counts: dict[State, int]
    assessed_at: dt.datetime | None


class Overview(Result):
    """Wheels by state over the whole fleet, and one page of the `total` vehicles that match, worst first."""

    counts: dict[State, int]
    total: int
    vehicles: tuple[VehicleSummary, ...]


class Turning(Result):
    id: int
    vehicle_id: str
    axle: int
    turned_at: dt.datetime
    kind: TurningKind
    odometer_km: float | None
    note: str


class StoredRecording(Result):
    id: int
    vehicle_id: str
    file: str
    sha256: str
    recorded_at: dt.datetime
    odometer_km: float | None
    origin: Origin
    duration_s: float


class VehicleHistory(Result):
    """Wheels in axle order; turnings and the latest recordings, newest first."""

    vehicle_id: str
    vehicle_type: str
    limits: Limits
    wheels: tuple[WorkItem, ...]
    turnings: tuple[Turning, ...]
    recordings: tuple[StoredRecording, ...]


class WheelRun(Result):
    """One wheel in one recording, judged alone by today's limits."""

    recording_id: int
    recorded_at: dt.datetime
    odometer_km: float | None
    state: State


class TrendPoint(Result):
    """A value with its 90% interval. `low` is None where all that is known is that it lies below `high`."""

    at: dt.datetime
    value: float
    low: float | None
    high: float


class Trend(Result):
    """One quantity's measured `points`, across turnings, and the `curve` fitted since the last one.

    The curve runs on into the future, and is empty where the history is too short.
    """

    quantity: str
    unit: Literal["mm", "dB"]
    watch: float
    action: float
    points: tuple[TrendPoint, ...]
    curve: tuple[TrendPoint, ...]


class WheelHistory(Result):
    """`latest` is the newest assessed run since the last turning, or failing that the newest of any kind.

    `runs` and the trends' points come oldest first, and are an even sample of a long history.
    """

    item: WorkItem
    limits: Limits
    latest: Wheel | None
    latest_run: WheelRun | None
    runs: tuple[WheelRun, ...]
    trends: tuple[Trend, ...]
    turnings: tuple[Turning, ...]


class Added(Result):
    """`is_new` is False, and `diagnosis` None, for a recording that was stored already."""

    recording: StoredRecording
    is_new: bool
    diagnosis: Diagnosis | None = None


class Change(Result):
    """A watched wheel's new state. `sequence` counts a watch's changes from 1, across restarts.

    `offset_s` is how far into a stream of samples the change was known.
    """

    sequence: int = 0
    vehicle_id: str | None
    wheel: str
    state: State
    previous: State | None
    reasons: tuple[str, ...]
    severe: bool
    file: str
    recorded_at: dt.datetime
    offset_s: float | None = None
