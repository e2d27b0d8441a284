"""One vehicle, drawn from above with its wheels' states."""

from fastapi import APIRouter, Response

from axlebox.dashboard.views import (
    OpenFleet,
    day,
    render,
    simulated_notice,
    turnings_table,
    url,
    wheels_table,
)
from axlebox.fleet.history import axle_of
from axlebox.fleet.results import StoredRecording
from axlebox.report.blocks import Link, Section, Table
from axlebox.report.limits import limits_table
from axlebox.report.wording import duration, shown

router = APIRouter()


@router.get("/vehicle")
def vehicle(fleet: OpenFleet, vehicle_id: str) -> Response:
    history = fleet.vehicle(vehicle_id)
    axles = {axle_of(item.wheel) for item in history.wheels}
    blocks = [
        *simulated_notice(history.wheels),
        wheels_table(history.wheels, with_vehicle=False),
        Section("Turnings", [turnings_table(history.turnings)]),
        Section("Latest recordings", [_recordings_table(history.recordings)]),
        Section("Limits", [limits_table(history.limits)]),
    ]
    return render(
        f"Vehicle {history.vehicle_id}",
        blocks,
        "vehicle.html",
        subtitle=f"Type: {history.vehicle_type}",
        actions=[
            Link("Record a turning", url("/turnings", vehicle_id=history.vehicle_id)),
            Link("Upload a recording", url("/upload", vehicle_id=history.vehicle_id)),
        ],
        bogies=sorted({(axle + 1) // 2 for axle in axles if axle}),
        wheels={item.wheel: item for item in history.wheels},
    )


def _recordings_table(recordings: tuple[StoredRecording, ...]) -> Table:
    rows = [
        (
            Link(recording.file, f"/recordings/{recording.id}"),
            recording.origin,
            duration(recording.duration_s),
            shown(recording.odometer_km, "{:,.0f} km"),
            day(recording.recorded_at),
        )
        for recording in recordings
    ]
    columns = ("File", "Data", "Length", "Odometer", "Date")
    return Table(columns, rows, numeric=columns[2:], empty="No recording is stored.")
