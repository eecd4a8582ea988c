"""The service as a whole: where it listens, and how it stops."""

import asyncio
import ipaddress
import os
import signal
import socket
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from recognizer.decoding.recognizer import Recognizer
from recognizer.live.stream import Stream
from recognizer.live.wake import WakePhrases
from recognizer.service.access import Access
from recognizer.service.announce import announced
from recognizer.service.catalog import Catalog
from recognizer.service.limits import Limits
from recognizer.service.sessions import Sessions
from recognizer.service.wyoming import Wyoming
from recognizer.support.errors import InputError


class Address(NamedTuple):
    scheme: str
    """tcp for Wyoming, or http."""
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def listen_on(address: Address, access: Access) -> socket.socket:
    try:
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
        family, *_, place = min(found, key=lambda each: each[0] != socket.AF_INET)
        if address.scheme == "http" and not access.key and not ipaddress.ip_address(place[0]).is_loopback:
            raise InputError(f"other machines could reach {address}, so it needs a --key-file")
        return socket.create_server(place, family=family, backlog=1024)
    except OSError as error:
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on {address.host} port {address.port}: {cause}") from error


def stop_signal() -> asyncio.Event:
    """Set by SIGINT or SIGTERM."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


class Server:
    """Serves recognizers under their names. `report` is told of refusals."""

    def __init__(
        self,
        recognizers: Iterable[tuple[str, Recognizer]],
        limits: Limits | None = None,
        report: Callable[[str], object] = lambda message: None,
        wake: WakePhrases | None = None,
        falls_back: bool = False,
        access: Access | None = None,
    ) -> None:
        """If it `falls_back`, Wyoming's transcript of a refusal is what the decoder heard."""
        self.sessions, self._access = Sessions(limits or Limits(), report), access or Access()
        self.catalog = Catalog(self.sessions.limits)
        for name, recognizer in recognizers:
            if (name, recognizer.language) in self.catalog.served:
                raise InputError(f"two grammars are named {name}; rename one of the files")
            self.catalog.use(name, recognizer)
        self._wyoming = Wyoming(self.catalog, self.sessions, wake, falls_back)

    @asynccontextmanager
    async def listening(self, *addresses: Address) -> AsyncIterator[list[Address]]:
        """Gives the addresses with their real ports. On leaving, open turns are finished."""
        async with AsyncExitStack() as stack:
            stack.callback(self.catalog.close)
            listeners = [stack.enter_context(listen_on(each, self._access)) for each in addresses]
            await self._warm_up(any(each.scheme == "http" for each in addresses))
            for address, listener in zip(addresses, listeners, strict=True):
                if address.scheme == "tcp":
                    stack.callback((await asyncio.start_server(self._wyoming.serve, sock=listener)).close)
                else:
                    from recognizer.service.web import serving_web, web_app

                    app = web_app(self.catalog, self.sessions, replace(self._access, own_host=address.host))
                    await stack.enter_async_context(serving_web(app, listener, self.sessions.limits))
            yield [
                Address(address.scheme, *listener.getsockname()[:2])
                for address, listener in zip(addresses, listeners, strict=True)
            ]
            await self.sessions.drain()

    async def _warm_up(self, streams: bool) -> None:
        def load() -> None:
            for recognizer in self.catalog.served.values():
                recognizer.warm_up()
                if streams:
                    Stream(recognizer, 8000).push(bytes(8000))

        await asyncio.gather(asyncio.to_thread(load), *([self.catalog.warm_up()] if streams else []))

    def run(
        self,
        addresses: Sequence[Address],
        alongside: Callable[[], Coroutine] | None = None,
        client: str | None = None,
    ) -> None:
        """Serve until SIGINT or SIGTERM. `alongside` goes on meanwhile. The host `client` should find us."""

        async def main() -> None:
            stop, report = stop_signal(), self.sessions.report
            async with self.listening(*addresses) as bound, AsyncExitStack() as stack:
                for address in bound:
                    report(f"listening on {address}")
                if alongside:
                    stack.callback(asyncio.create_task(alongside()).cancel)
                for address in bound:
                    if address.scheme == "tcp":
                        await stack.enter_async_context(announced(address.host, address.port, report, client))
                await stop.wait()

        asyncio.run(main())
