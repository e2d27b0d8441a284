"""The checks that every request passes before its body is read, and the headers on every answer."""

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from axlebox.dashboard.access import Access
from axlebox.dashboard.rendering import redirect
from axlebox.dashboard.urls import url

COOKIE = "axlebox"

_OPEN_PATHS = ("/sign-in", "/static/page.css", "/static/dashboard.css")
_UPLOAD_PATHS = ("/upload", "/api/recordings")
_FORM_BYTES = 100_000

_HEADERS = {
    # Plotly styles its drawings inline, and paints heat maps into images.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data: blob:; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


class Guard:
    """ASGI middleware that applies `access`."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        answer = self._refusal(request) or self.app
        await answer(scope, self._limited(request, receive), send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if not self.access.knows_host(request.headers.get("host", "")):
            return PlainTextResponse(
                "This server does not answer to that name. Use its address, or start it with --allow-host.",
                400,
            )
        if request.method not in ("GET", "HEAD") and _from_another_site(request):
            return PlainTextResponse("Another site may not change the fleet. Use the dashboard's forms.", 403)
        token, cookie = _bearer_token(request), request.cookies.get(COOKIE, "")
        if path in _OPEN_PATHS or self.access.admits(token=token, cookie=cookie):
            return None
        if path.startswith("/api/"):
            detail = {"detail": "Send the server's token in the header Authorization: Bearer TOKEN."}
            return JSONResponse(detail, 401, {"WWW-Authenticate": "Bearer"})
        wanted = f"{path}?{request.url.query}".removesuffix("?") if request.method == "GET" else "/"
        return redirect(url("/sign-in", to=wanted))

    def _limited(self, request: Request, receive: Receive) -> Receive:
        """Count the body as it arrives, since its declared length may be absent or false."""
        if request.scope["path"] in _UPLOAD_PATHS:
            limit = self.access.upload_bytes
            detail = f"An upload may hold {limit / 1e6:,g} MB. Add a larger file with `axlebox fleet add`."
        else:
            limit, detail = _FORM_BYTES, f"This request may hold {_FORM_BYTES // 1000} kB. Shorten its text."
        declared = request.headers.get("content-length", "")
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared.isdecimal() and int(declared) > limit:
                raise HTTPException(413, detail)
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, detail)
            return message

        return receive_within_limit


def _bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


def _from_another_site(request: Request) -> bool:
    """Browsers send Origin with every write, and no page can forge it. Other programs send neither header."""
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != request.headers["host"].lower()
