"""Keep other sites and uninvited people away from the project, and labellers to their part."""

import math
import re
import time
from secrets import compare_digest, token_urlsafe

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Message, Receive, Scope, Send

from actboost.errors import ActboostError
from actboost.web.exposure import THIS_COMPUTER, Exposure

MAX_BODY = 1_000_000
MAX_UPLOAD = 200_000_000  # a file of rows, which only the owner may send
_TICKET_SECONDS = 600
# Jupyter on this computer, and the notebooks of VS Code.
_NOTEBOOKS = "http://127.0.0.1:* http://localhost:* vscode-webview: vscode-file:"

_HEADERS = {
    # Trusted types with no policy make `innerHTML` and its kin throw, so a cell cannot become
    # markup even through a slip in the page's own scripts.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


# Every route that is not listed here is the owner's alone.
LABELLER = (
    "GET /",
    "GET /api/project",
    "GET /api/tally",
    "POST /api/next",
    "POST /api/next/(random|check)",
    "POST /api/answers",
    "POST /api/undo",
    "POST /api/answers/check",
    "GET /api/rows/[0-9]+",
    "GET /api/lists/(history|skipped)",
)
_LABELLER = re.compile("|".join(LABELLER))

# The page makes up to ten requests for each answer, and a few hundred at once when it sends the
# answers that it kept while the server was away.
REQUESTS_PER_SECOND, BURST = 30, 300


class RateLimit:
    """A token bucket for each person. It is not thread-safe."""

    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}  # the requests left, and when

    def seconds_to_wait(self, who: str) -> int:
        """Count a request and return 0, or else how long the person must wait to make it."""
        now = time.monotonic()
        left, then = self._buckets.get(who, (BURST, now))
        left = min(BURST, left + (now - then) * REQUESTS_PER_SECOND)
        if left < 1:
            return math.ceil((1 - left) / REQUESTS_PER_SECOND)
        self._buckets[who] = left - 1, now
        return 0


class Guard:
    """ASGI middleware that checks a request's host, origin, token, route, rate and size.

    The page takes the token from its address and the API from an ``Authorization`` header. A cookie
    would also be sent to every other server on 127.0.0.1. Only the static files, which hold nothing
    of the project, need no token.

    `token` is the owner's. An invited person's token opens only the routes in `LABELLER`,
    and their name reaches those as ``request.state.labeller``. A `framed` page may be shown
    inside a notebook.
    """

    def __init__(
        self,
        app: FastAPI,
        *,
        port: int,
        token: str,
        exposure: Exposure = THIS_COMPUTER,
        framed: bool = False,
    ) -> None:
        self._app = app
        self._token = token.encode()
        self._origins, self._address = exposure.origins(port), exposure.address(port)
        self._rate, self._headers = RateLimit(), dict(_HEADERS)
        self._tickets: dict[str, float] = {}  # each with the time when it lapses
        if framed:
            policy = _HEADERS["Content-Security-Policy"]
            self._headers["Content-Security-Policy"] = policy.replace(
                "frame-ancestors 'none'", f"frame-ancestors {_NOTEBOOKS}"
            )

    def new_ticket(self) -> str:
        """Return a ticket, which the page can exchange once for the owner's token."""
        ticket = token_urlsafe()
        self._tickets[ticket] = time.monotonic() + _TICKET_SECONDS
        return ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        request = Request(scope, receive)
        if reply := await self._own_reply(request):
            return await reply(scope, receive, send_with_headers)

        # Counted as it arrives, since a chunked request declares no length.
        body, limit = bytearray(), MAX_UPLOAD if scope["path"] == "/api/batches" else MAX_BODY
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    message = f"The request is larger than the limit of {limit:,} bytes."
                    return await _refuse(request, 413, message)(scope, receive, send_with_headers)
        except ClientDisconnect:
            return None
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send_with_headers)

    async def _own_reply(self, request: Request) -> Response | None:
        """Return a refusal, or the token for a ticket. None lets the request through."""
        origins = self._origins.get(request.headers.get("host", "").lower())
        if origins is None:
            return _refuse(request, 403, "actboost answers only at its own address and port.")
        if "origin" in request.headers and request.headers["origin"] not in origins:
            return _refuse(request, 403, "actboost answers only its own page, not other sites.")
        path = request.scope["path"]
        if path.startswith("/static/") or (
            path == "/" and request.query_params.get("ticket") in self._tickets
        ):
            return None
        if path == "/":
            offered = request.query_params.get("token", "")
        else:
            offered = request.headers.get("authorization", "").removeprefix("Bearer ")
        if path == "/api/ticket" and time.monotonic() < self._tickets.get(offered, 0):
            self._tickets[offered] = 0
            return JSONResponse({"token": self._token.decode()})
        request.state.address, request.state.labeller = self._address, None
        if compare_digest(offered.encode(), self._token):
            return None
        try:
            # The file is asked each time, so a link that any process revokes stops at once.
            name = offered and await run_in_threadpool(self._app.state.workspace.invited, offered)
        except ActboostError:
            return _refuse(request, 503, "The project file cannot be read just now.")
        if not name:
            return _refuse(
                request,
                403,
                "The token is missing or out of date. Open the whole address that `actboost label` "
                "printed in the terminal or, if you were invited, ask for a new link. In a "
                "notebook, run the cell again.",
            )
        request.state.labeller = name
        return self._labellers_refusal(request, name)

    def _labellers_refusal(self, request: Request, name: str) -> Response | None:
        if wait := self._rate.seconds_to_wait(name):
            refusal = _refuse(
                request,
                429,
                f"Too many requests from {name}: the limit is {REQUESTS_PER_SECOND} a "
                f"second. Nothing was saved by this one; try again in {wait} s.",
            )
            refusal.headers["Retry-After"] = str(wait)
            return refusal
        if not _LABELLER.fullmatch(f"{request.method} {request.scope['path']}"):
            message = "Only the project's owner may do this."
            return JSONResponse({"error": message, "owner_only": True}, 403)
        return None


def _refuse(request: Request, status: int, message: str) -> Response:
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": message}, status)
    return PlainTextResponse(message, status)
