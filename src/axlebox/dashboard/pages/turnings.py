"""Recording a turning, and correcting one."""

import datetime as dt
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from axlebox.dashboard.api import NewTurning, RowId
from axlebox.dashboard.views import OpenFleet, render, vehicle_link
from axlebox.errors import InputError
from axlebox.fleet import NotFoundError

router = APIRouter(prefix="/turnings")


@router.get("")
def new_form(fleet: OpenFleet, vehicle_id: str, axle: int | None = None) -> Response:
    return _form({"vehicle_id": fleet.vehicle(vehicle_id).vehicle_id, "axle": axle, "date": dt.date.today()})


@router.post("")
def record(fleet: OpenFleet, turning: Annotated[NewTurning, Form()]) -> Response:
    try:
        return _to_vehicle(fleet.record_turning(**turning.model_dump()).vehicle_id)
    except InputError as error:
        return _form(turning.model_dump(), problem=str(error))


@router.get("/{turning_id}")
def correction_form(fleet: OpenFleet, turning_id: RowId, vehicle_id: str) -> Response:
    for turning in fleet.vehicle(vehicle_id).turnings:
        if turning.id == turning_id:
            date = str(turning.turned_at).removesuffix(" 00:00:00")
            return _form(turning.model_dump() | {"date": date}, turning_id)
    raise NotFoundError(f"Vehicle {vehicle_id} has no turning {turning_id}. It may have been removed.")


@router.post("/{turning_id}")
def correct(fleet: OpenFleet, turning_id: RowId, turning: Annotated[NewTurning, Form()]) -> Response:
    try:
        return _to_vehicle(
            fleet.correct_turning(turning_id, **turning.model_dump(exclude={"vehicle_id"})).vehicle_id
        )
    except InputError as error:
        return _form(turning.model_dump(), turning_id, str(error))


@router.post("/{turning_id}/remove")
def remove(fleet: OpenFleet, turning_id: RowId) -> Response:
    return _to_vehicle(fleet.remove_turning(turning_id).vehicle_id)


def _to_vehicle(vehicle_id: str) -> Response:
    return RedirectResponse(vehicle_link(vehicle_id).target, 303)


def _form(values: dict[str, Any], turning_id: int | None = None, problem: str = "") -> Response:
    return render(
        "Record a turning" if turning_id is None else "Correct a turning",
        template="turning.html",
        status=400 if problem else 200,
        subtitle=f"Vehicle {values['vehicle_id']}. Both wheels of the axle start a new trend.",
        values=values,
        turning_id=turning_id,
        problem=problem,
    )
