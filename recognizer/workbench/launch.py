"""Serving the page, on loopback and under a secret path."""

import asyncio
import secrets
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse, RedirectResponse

from recognizer.service.access import Access, error_response
from recognizer.service.catalog import Catalog
from recognizer.service.limits import Limits, Refusal
from recognizer.service.server import Address, listen_on, stop_signal
from recognizer.service.sessions import Sessions
from recognizer.service.web import guarded_app, serving_web
from recognizer.support.errors import InputError
from recognizer.workbench.project import Project
from recognizer.workbench.routes import editing_routes, hearing_routes, suite_routes

USUAL_PORT = 10400  # the browser keeps unsaved text by port
_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    # The editor writes styles of its own.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def workbench_app(project: Project, secret: str, tickets: set[str]) -> FastAPI:
    """Each of the `tickets` leads to the secret address once."""
    sessions = Sessions(Limits(), lambda message: None)
    app = guarded_app(sessions, Access(), openapi_url=None)
    hearing = hearing_routes(project, Catalog(sessions.limits), sessions)
    for router in (editing_routes(project), hearing, suite_routes(project, sessions)):
        app.include_router(router, prefix=f"/{secret}/api")
    files = {each.relative_to(_PAGE).as_posix(): each for each in _PAGE.rglob("*") if each.suffix in _TYPES}

    @app.get(f"/{secret}/{{name:path}}")
    def page(name: str) -> Response:
        if (file := files.get(name or "index.html")) is None:
            raise HTTPException(404)
        return FileResponse(file, headers=_HEADERS, media_type=_TYPES[file.suffix])

    @app.api_route("/{rest:path}", methods=["GET", "POST"])
    def stranger(rest: str) -> Response:
        if rest in tickets or rest == secret:
            tickets.discard(rest)
            return RedirectResponse(f"/{secret}/")
        return PlainTextResponse("Open the address that `recognizer workbench` printed when it started.", 403)

    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        is_upload = Path(error.path or "").name == "upload"
        message = (
            f"This recording cannot be used: {error.cause}" if is_upload else project.shortened(str(error))
        )
        return error_response(Refusal("bad-request", message))

    return app


def _warm_up(project: Project) -> None:
    with suppress(InputError):  # the page shows it
        text, _ = project.source.read(project.language)
        project.findings(text)
        project.recognizer(text).warm_up()


def run_workbench(project: Project, port: int | None, browse: bool, tell: Callable[[str], object]) -> None:
    """Until SIGINT or SIGTERM. `tell` gets the address."""
    try:
        listener = listen_on(Address("http", "127.0.0.1", USUAL_PORT if port is None else port), Access())
    except InputError:
        if port is not None:
            raise
        listener = listen_on(Address("http", "127.0.0.1", 0), Access())
    root = Address("http", *listener.getsockname())
    secret, ticket = secrets.token_urlsafe(18), secrets.token_urlsafe(18)

    async def main() -> None:
        stop = stop_signal()
        async with serving_web(workbench_app(project, secret, {ticket}), listener, Limits()):
            tell(f"{root}/{secret}/")
            warming = asyncio.create_task(asyncio.to_thread(_warm_up, project))
            if browse:  # other users can read a browser's command line, so the secret is not on it
                threading.Thread(target=webbrowser.open, args=[f"{root}/{ticket}"], daemon=True).start()
            await stop.wait()
        await warming

    asyncio.run(main())
