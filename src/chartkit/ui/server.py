"""Listen on this computer, and let in only the browser that was given the address."""

from __future__ import annotations

import secrets
import signal
import socket
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chartkit.errors import ChartkitError
from chartkit.songs.staging import clear_abandoned, staging_folder
from chartkit.ui.choices import CommandOption
from chartkit.ui.routes import make_app
from chartkit.ui.session import Session

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "media-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Refuses every request that lacks the token, or that another site could have made."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._token = app, secrets.token_urlsafe(32)
        self._host = _LOOPBACK if port == 80 else f"{_LOOPBACK}:{port}"
        self._cookie = f"chartkit-{port}"  # Browsers share cookies between ports.
        self.address = f"http://{self._host}/?token={self._token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        allowed = self._allows(request)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if allowed and "token" in request.query_params:
                    cookie = f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        await (self._app if allowed else _refusal())(scope, receive, send_with_headers)

    def _allows(self, request: Request) -> bool:
        token = request.query_params.get("token") or request.cookies.get(self._cookie, "")
        only_reads = request.method in ("GET", "HEAD")
        return (
            secrets.compare_digest(token.encode(), self._token.encode())
            and request.headers.get("host") == self._host
            and (only_reads or request.headers.get("origin") == f"http://{self._host}")
        )


def _refusal() -> HTMLResponse:
    return HTMLResponse(files("chartkit.ui").joinpath("refused.html").read_bytes(), 403)


def serve(port: int, options: Sequence[CommandOption], announce: Callable[[str], None]) -> None:
    """Serve the page until it is quit or interrupted. `announce` is given its address."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = f"port {port} cannot be used, so try another: {error.strerror}"
        raise ChartkitError(cause) from None
    for name in ("SIGHUP", "SIGBREAK"):  # The terminal was closed: tidy up as for Ctrl-C.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: signal.raise_signal(signal.SIGINT))

    def stop() -> None:
        server.should_exit = True

    clear_abandoned(tempfile.gettempdir())
    with listener, staging_folder(tempfile.gettempdir()) as stage, suppress(KeyboardInterrupt):
        session = Session(Path(tempfile.mkdtemp(prefix="", dir=stage)))  # For this user only.
        guard = Guard(make_app(session, options, stop), listener.getsockname()[1])

        # Each part is named, so that none is looked for among the packages that are installed.
        config = uvicorn.Config(
            guard, loop="asyncio", http="h11", ws="none", lifespan="off", proxy_headers=False,
            log_level="error", access_log=False, server_header=False, timeout_graceful_shutdown=1,
        )  # fmt: skip
        server = uvicorn.Server(config)
        announce(guard.address)
        server.run([listener])
