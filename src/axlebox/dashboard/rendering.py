"""Answering a browser: with a page inside the dashboard's frame, or by sending it on to one."""

from http import HTTPStatus
from typing import Any

from fastapi.responses import HTMLResponse, RedirectResponse

from axlebox.dashboard.parameters import PAGE_ROWS
from axlebox.dashboard.urls import url
from axlebox.report.elements import Elements
from axlebox.report.page import templates

_DEFAULTS = {
    "subtitle": "",
    "tab": "",
    "actions": (),
    "plots": False,
    "problem": "",
    "url": url,
    "page_rows": PAGE_ROWS,
}


def render(
    title: str,
    elements: Elements = (),
    template: str = "dashboard.html",
    *,
    status: int = 200,
    **context: Any,
) -> HTMLResponse:
    """Fill `template` with `elements` and whatever `context` it asks for.

    Any page takes a `subtitle`, the path of the current `tab`, `actions` (links, shown as buttons), whether
    it has `plots`, and the `problem` with a form that is being shown again.
    """
    page = templates("axlebox.dashboard").get_template(template)
    return HTMLResponse(page.render(_DEFAULTS | context, title=title, elements=elements), status)


def redirect(address: str) -> RedirectResponse:
    return RedirectResponse(address, HTTPStatus.SEE_OTHER)
