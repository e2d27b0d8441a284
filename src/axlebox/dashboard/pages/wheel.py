"""One wheel: its state, where it is heading, and its latest shape."""

from fastapi import APIRouter, Response

from axlebox.dashboard.views import (
    OpenFleet,
    day,
    render,
    simulated_notice,
    turnings_table,
    url,
    vehicle_link,
)
from axlebox.fleet.history import axle_of
from axlebox.fleet.results import Forecast, WheelHistory
from axlebox.report.blocks import Block, Bullets, Columns, Link, Section, Table, Verdict
from axlebox.report.roundness import roundness_blocks
from axlebox.report.trend import trend_figure
from axlebox.report.wording import counted, state_sentence

router = APIRouter()


@router.get("/wheel")
def wheel(fleet: OpenFleet, vehicle_id: str, wheel: str) -> Response:
    history = fleet.wheel(vehicle_id, wheel)
    item = history.item
    blocks = [
        Verdict(item.state, state_sentence(item.state, "This wheel"), [" ".join(item.reasons), item.outlook]),
        *simulated_notice([item]),
        *_trend(history),
        *_latest_run(history),
        Section("Turnings", [turnings_table(history.turnings)]),
    ]
    since = f" since the turning of {day(item.turned_at)}" if item.turned_at else ""
    return render(
        f"Wheel {item.wheel} of {item.vehicle_id}",
        blocks,
        subtitle=f"Judged on {counted(item.measurements, 'run')}{since}",
        actions=[
            Link("Whole vehicle", vehicle_link(item.vehicle_id).target),
            Link("Record a turning", url("/turnings", vehicle_id=item.vehicle_id, axle=axle_of(item.wheel))),
        ],
        plots=True,
    )


def _trend(history: WheelHistory) -> list[Block]:
    figures = [trend_figure(trend, history.turnings) for trend in history.trends if trend.points]
    blocks: list[Block] = [Columns(figures[first : first + 2]) for first in range(0, len(figures), 2)]
    if history.item.forecasts:
        columns = ("Forecast", "Reaches", "Date", "90% interval", "Distance left", "90% interval")
        rows = [_forecast_row(forecast) for forecast in history.item.forecasts]
        caption = "Distance counts from the last assessed run."
        blocks.insert(0, Table(columns, rows, caption=caption, numeric=columns[2:]))
    return [Section("Trend", blocks)] if blocks else []


def _forecast_row(forecast: Forecast) -> tuple[str | None, ...]:
    earliest, latest = forecast.date_interval
    distances = None
    if forecast.distance_interval_km:
        nearest, farthest = forecast.distance_interval_km
        distances = f"{nearest:,.0f} " + ("km or more" if farthest is None else f"to {farthest:,.0f} km")
    return (
        forecast.quantity.capitalize(),
        f"{forecast.limit} limit",
        day(forecast.date),
        f"{day(earliest)} " + (f"to {day(latest)}" if latest else "or later"),
        None if forecast.distance_km is None else f"{forecast.distance_km:,.0f} km",
        distances,
    )


def _latest_run(history: WheelHistory) -> list[Block]:
    if history.latest is None or history.latest_run is None:
        return []
    blocks: list[Block] = [Bullets(history.latest.reasons), *roundness_blocks(history.latest, history.limits)]
    return [Section(f"Run of {day(history.latest_run.recorded_at)}", blocks, state=history.latest.state)]
