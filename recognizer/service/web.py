"""The web application, and the server that runs it."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from uvicorn.protocols.http.h11_impl import H11Protocol

from recognizer.service.access import HEALTH, Access, Guard, error_response
from recognizer.service.catalog import Catalog, bad_fields
from recognizer.service.limits import Limits, Refusal
from recognizer.service.sessions import Sessions
from recognizer.service.transcriptions import transcription_routes
from recognizer.service.vosk import serve_socket

_DESCRIPTION = "Recognises the sentences of grammars. A WebSocket at `/` speaks vosk-server's protocol."
_FAREWELL_SECONDS = 1


def guarded_app(sessions: Sessions, access: Access, **described: Any) -> FastAPI:
    app = FastAPI(
        # The pages of documentation would load scripts from other sites, and traces would hold the key.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        **described,
    )
    app.add_middleware(Guard, access=access, sessions=sessions)

    @app.exception_handler(RequestValidationError)
    async def bad_form(request: Request, error: RequestValidationError) -> Response:
        return error_response(bad_fields(error.errors()))

    @app.exception_handler(HTTPException)
    async def bad_request(request: Request, error: HTTPException) -> Response:
        refusal = Refusal("bad-request", error.detail)
        refusal.status = error.status_code
        return error_response(refusal)

    return app


def web_app(catalog: Catalog, sessions: Sessions, access: Access) -> FastAPI:
    app = guarded_app(
        sessions, access, title="recognizer", version=version("recognizer"), description=_DESCRIPTION
    )
    app.include_router(transcription_routes(catalog, sessions))

    @app.get(HEALTH, summary="Whether it takes clients; it needs no key")
    async def health() -> dict[str, Any]:
        sessions.check_running()
        return {"status": "ok", "clients": len(sessions)}

    @app.websocket("/")
    async def stream(socket: WebSocket) -> None:
        await serve_socket(socket, catalog, sessions)

    return app


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the service has its own use for them


def _impatient(limits: Limits) -> type[H11Protocol]:
    class Protocol(H11Protocol):
        """uvicorn would wait for ever for a first request."""

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._waiting = self.loop.call_later(limits.idle_seconds, self.shutdown)

        def handle_websocket_upgrade(self, event: Any) -> None:
            self._waiting.cancel()
            super().handle_websocket_upgrade(event)

        def connection_lost(self, exc: Exception | None) -> None:
            self._waiting.cancel()
            super().connection_lost(exc)

    return Protocol


@asynccontextmanager
async def serving_web(app: FastAPI, listener: socket.socket, limits: Limits) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        http=_impatient(limits),
        ws="websockets-sansio",
        ws_max_size=limits.message_bytes,
        ws_ping_interval=None,  # Asterisk reads only while it sends audio, so it would not answer
        ws_per_message_deflate=False,
        lifespan="off",
        log_config=None,
        log_level="error",  # below it, addresses are logged, and so the key
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_FAREWELL_SECONDS,
    )
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await running
