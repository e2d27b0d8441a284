"""Trading the token for a cookie."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from axlebox.dashboard.guard import COOKIE
from axlebox.dashboard.rendering import redirect, render

router = APIRouter(prefix="/sign-in")

# Browsers read //name and /\name as another site, and ignore tabs and line breaks in between.
_ON_THIS_SITE = re.compile(r"/(?![/\\])[!-~]*")


@router.get("")
def form(to: str = "/") -> Response:
    return render("Sign in", template="sign_in.html", values={"to": to})


@router.post("")
def sign_in(
    request: Request, token: Annotated[str, Form()] = "", to: Annotated[str, Form()] = "/"
) -> Response:
    access = request.app.state.access
    if not access.admits(token=token.strip()):
        problem = "That is not this server's token."
        return render("Sign in", template="sign_in.html", status=403, values={"to": to}, problem=problem)
    response = redirect(to if _ON_THIS_SITE.fullmatch(to) else "/")
    response.set_cookie(COOKIE, access.pass_cookie, httponly=True, secure=request.url.scheme == "https")
    return response
