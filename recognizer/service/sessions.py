"""The clients of all protocols, and the threads that work for them."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TypeVar

from recognizer.grammar.scripts import TagError
from recognizer.service.limits import Limits, Refusal
from recognizer.support.errors import InputError

_CORES = os.cpu_count() or 1
# More than there are cores, so that one slow turn does not hold up the short steps of others.
_THREADS = 2 * _CORES + 2
_POLL_SECONDS = 0.02
Returned = TypeVar("Returned")


class Session:
    in_turn = False
    """While it is true, the service waits for this client before it stops."""


class Sessions:
    def __init__(self, limits: Limits, report: Callable[[str], object]) -> None:
        self.limits, self.report = limits, report
        self.is_stopping = False
        self._open: set[Session] = set()
        self._threads, self._recordings = ThreadPoolExecutor(_THREADS), asyncio.Semaphore(_CORES)

    def __len__(self) -> int:
        return len(self._open)

    def check_running(self) -> None:
        if self.is_stopping:
            raise Refusal("stopping", "the service is stopping")

    @contextmanager
    def opened(self) -> Iterator[Session]:
        """Within it, the faults of a client's input become refusals. Those never name the server's files."""
        try:
            self.check_running()
            if len(self) >= self.limits.clients:
                raise Refusal("busy", f"{self.limits.clients} clients are connected already")
            self._open.add(session := Session())
            try:
                yield session
            except InputError as error:
                code = "bad-tag" if isinstance(error, TagError) else "bad-audio"
                self.report(f"refused a client: {error}")
                raise Refusal(code, error.cause) from error
            finally:
                self._open.remove(session)
        except Refusal as refusal:
            if not isinstance(refusal.__cause__, InputError):
                self.report(f"refused a client: {refusal}")
            raise

    @asynccontextmanager
    async def patience(self) -> AsyncIterator[asyncio.Timeout]:
        try:
            async with asyncio.timeout(self.limits.idle_seconds) as deadline:
                yield deadline
        except TimeoutError:
            raise Refusal("timeout", f"waited {self.limits.idle_seconds:g} s for the client") from None

    def check_length(self, seconds: float) -> None:
        if seconds > self.limits.audio_seconds:
            raise Refusal("too-long", f"the audio may last {self.limits.audio_seconds:g} s")

    async def step(self, work: Callable[[], Returned]) -> Returned:
        """For a piece of a stream."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    async def whole(self, work: Callable[[], Returned]) -> Returned:
        """For a whole recording. Those take turns, and leave threads for streams."""
        async with self._recordings:
            return await self.step(work)

    async def drain(self) -> None:
        """Let no turn begin, and wait for those that have."""
        self.is_stopping = True
        with suppress(TimeoutError):
            async with asyncio.timeout(self.limits.grace_seconds):
                while any(session.in_turn for session in self._open):
                    await asyncio.sleep(_POLL_SECONDS)
