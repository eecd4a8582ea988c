"""Who may use HTTP and the socket, and how much they may send. It is checked before anything is read."""

import hmac
import ipaddress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recognizer.service.limits import Refusal
from recognizer.service.sessions import Sessions

HEALTH = "/health"


def error_body(refusal: Refusal) -> dict[str, Any]:
    """As OpenAI's clients read it."""
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    return {"error": {"message": str(refusal), "type": kind, "param": None, "code": refusal.code}}


def error_response(refusal: Refusal) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
    return JSONResponse(error_body(refusal), refusal.status, headers)


def _host_of(address: str) -> str:
    try:
        return urlsplit(address).hostname or ""
    except ValueError:
        return ""


@dataclass(frozen=True)
class Access:
    key: str | None = None
    hosts: frozenset[str] = frozenset()
    """Other names, in lower case, that clients may know the service by. Pages on them may use it."""
    own_host: str = "localhost"

    def check(self, connection: HTTPConnection) -> None:
        host, origin = connection.headers.get("host", ""), connection.headers.get("origin")
        if not self._is_ours(_host_of(f"//{host}")):
            raise Refusal("other-site", "this Host is not expected; --allow-host names one")
        if (
            origin
            and origin.partition("://")[2].lower() != host.lower()
            and _host_of(origin) not in self.hosts
        ):
            raise Refusal("other-site", "pages of other sites may not use this service")
        if self.key and connection.scope["path"] != HEALTH and not self._has_key(connection, self.key):
            raise Refusal("no-key", "the key is missing or wrong")

    def _is_ours(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        try:
            return ipaddress.ip_address(host).is_loopback or bool(self.key)
        except ValueError:
            return host in ("localhost", self.own_host, *self.hosts)

    def _has_key(self, connection: HTTPConnection, key: str) -> bool:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        given = [token.strip()] * (scheme.lower() == "bearer")
        if connection.scope["type"] == "websocket":  # whose clients often cannot set a header
            # In a query, a plus that was not escaped reads as a space.
            given += [connection.query_params.get("key", "").replace(" ", each) for each in " +"]
        return any(hmac.compare_digest(each.encode(), key.encode()) for each in given)


class Guard:
    """ASGI middleware. An upload is a session from its first byte to its reply."""

    def __init__(self, app: ASGIApp, access: Access, sessions: Sessions) -> None:
        self._app, self._access, self._sessions = app, access, sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._access.check(connection := HTTPConnection(scope))
            if scope["type"] == "websocket" or scope["method"] in ("GET", "HEAD"):
                await self._app(scope, receive, send)
                return
            with self._sessions.opened() as session:
                session.in_turn = True
                await self._app(scope, await self._replayed(connection, receive), send)
        except Refusal as refusal:
            await error_response(refusal)(scope, receive, send)

    async def _replayed(self, connection: HTTPConnection, receive: Receive) -> Receive:
        """The body is read here, since the framework would report a limit as a malformed form."""
        limit, messages, size = self._sessions.limits.upload_bytes, list[Message](), 0
        stated = int(connection.headers.get("content-length", 0))
        async with self._sessions.patience():
            while max(size, stated) <= limit and (not messages or messages[-1].get("more_body")):
                messages.append(await receive())
                size += len(messages[-1].get("body", b""))
        if max(size, stated) > limit:
            raise Refusal("too-large", f"an upload may hold {limit:,} bytes")
        messages.reverse()

        async def replay() -> Message:
            return messages.pop() if messages else await receive()

        return replay
