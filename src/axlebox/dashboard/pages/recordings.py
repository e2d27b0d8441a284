"""Uploading a recording, seeing its diagnosis, and taking it out of the history again."""

from typing import Annotated, Any

from fastapi import APIRouter, File, Response
from fastapi.responses import RedirectResponse

from axlebox import io
from axlebox.dashboard import api
from axlebox.dashboard.uploads import Diagnosed, Upload, diagnose_upload
from axlebox.dashboard.views import OpenFleet, day, render, vehicle_link
from axlebox.errors import AxleboxError
from axlebox.report.blocks import Link, Notice
from axlebox.report.diagnosis import describe_runs, diagnosis_blocks
from axlebox.vehicle import PRESETS

router = APIRouter()


@router.get("/upload")
def upload_form(vehicle_id: str = "") -> Response:
    return _form({"vehicle_id": vehicle_id})


@router.post("/upload")
def upload_recording(fleet: OpenFleet, upload: Annotated[Upload, File()]) -> Response:
    try:
        found = diagnose_upload(upload, fleet)
    except AxleboxError as error:
        return _form(upload.model_dump(exclude={"recording", "setup_file", "speed_file"}), str(error))
    if found.recording is None:
        return _diagnosis(found, "Not stored, since no vehicle was named.")
    return _diagnosis(found, "" if found.is_new else "This recording was stored already, so nothing changed.")


@router.get("/recordings/{recording_id}")
def recording(fleet: OpenFleet, recording_id: api.RowId) -> Response:
    return _diagnosis(api.recording(fleet, recording_id))


@router.post("/recordings/{recording_id}/remove")
def remove_recording(fleet: OpenFleet, recording_id: api.RowId) -> Response:
    vehicle_id = fleet.recording(recording_id).vehicle_id
    fleet.remove_recording(recording_id)
    remains = fleet.worklist(vehicle_id=vehicle_id, limit=1).total
    return RedirectResponse(vehicle_link(vehicle_id).target if remains else "/", 303)


def _form(values: dict[str, Any], problem: str = "") -> Response:
    return render(
        "Upload a recording",
        template="upload.html",
        status=400 if problem else 200,
        tab="/upload",
        values=values,
        problem=problem,
        vehicle_types=[("", "as stored, or else metro"), *zip(PRESETS, PRESETS, strict=True)],
        suffixes=io.RECORDING_SUFFIXES,
    )


def _diagnosis(found: Diagnosed, notice: str = "") -> Response:
    stored = found.recording
    return render(
        f"{stored.vehicle_id} on {day(stored.recorded_at)}" if stored else "Diagnosis",
        [*([Notice(notice)] if notice else []), *diagnosis_blocks([found.diagnosis])],
        "recording.html",
        subtitle=describe_runs([found.diagnosis]),
        actions=[Link("Whole vehicle", vehicle_link(stored.vehicle_id).target)] if stored else [],
        stored=stored,
        plots=True,
    )
