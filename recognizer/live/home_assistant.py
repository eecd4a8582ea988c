"""A home's names, fetched over Home Assistant's WebSocket API and followed as they change."""

import asyncio
import hashlib
import itertools
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from recognizer.decoding.recognizer import Recognizer
from recognizer.grammar.readers.entities import ENTITIES, entity_rules
from recognizer.grammar.spoken import spoken_words
from recognizer.support.errors import InputError
from recognizer.support.files import MEGABYTE, cache_folder, read_text, write_text

# Under "name", (name, domain, device class); under "area" and "floor", names.
Names = dict[str, list[Any]]

_EVENTS = [f"{kind}_registry_updated" for kind in ("entity", "device", "area", "floor")]
# In seconds. Some changes, such as exposing an entity that has no unique id, send no event.
POLL, SETTLE, FIRST_RETRY, LAST_RETRY, _REPLY = 60.0, 0.5, 2.0, 60.0, 30.0
_ODD_REPLY = ValueError, LookupError, TypeError, AttributeError
# The library logs every message at debug level, and the first one holds the token.
_SILENT = logging.Logger("home assistant", logging.CRITICAL + 1)


class Refused(Exception):
    """Home Assistant answered, but not as hoped."""


class _Connect(connect):
    def process_redirect(self, error: Exception) -> Exception:
        """The token goes to the address that the user gave, and to no other."""
        return error


class _Session:
    def __init__(self, connection: ClientConnection) -> None:
        self._connection, self._ids, self.changed = connection, itertools.count(1), False

    async def receive(self) -> dict[str, Any]:
        message: dict[str, Any] = json.loads(await self._connection.recv())
        self.changed |= message["type"] == "event"
        return message

    async def log_in(self, token: str) -> None:
        async with asyncio.timeout(_REPLY):
            if (await self.receive())["type"] != "auth_required":
                raise Refused("that is not Home Assistant's WebSocket API")
            await self._connection.send(json.dumps({"type": "auth", "access_token": token}))
            if (await self.receive())["type"] != "auth_ok":
                raise Refused("it does not accept the token")

    async def call(self, command: str, **arguments: Any) -> Any:
        number = next(self._ids)
        async with asyncio.timeout(_REPLY):
            await self._connection.send(json.dumps({"id": number, "type": command, **arguments}))
            while (reply := await self.receive())["type"] != "result" or reply["id"] != number:
                pass
        if not reply["success"]:
            advice = (
                "; the token must be an administrator's" if reply["error"]["code"] == "unauthorized" else ""
            )
            raise Refused(f"it refused {command}{advice}")
        return reply["result"]

    async def names(self) -> Names:
        self.changed = False
        exposed = (await self.call("homeassistant/expose_entity/list"))["exposed_entities"]
        states = [
            each
            for each in await self.call("get_states")
            if exposed.get(each["entity_id"], {}).get("conversation")
        ]
        entries = await self.call(
            "config/entity_registry/get_entries", entity_ids=[each["entity_id"] for each in states]
        )
        entities = set()
        for state in states:
            (domain, _, key), attributes = state["entity_id"].partition("."), state["attributes"]
            aliases = (entries.get(state["entity_id"]) or {}).get("aliases", ())
            for name in filter(None, [attributes.get("friendly_name") or key.replace("_", " "), *aliases]):
                entities.add((str(name).strip(), domain, attributes.get("device_class") or ""))
        names: Names = {ENTITIES: sorted(map(list, entities))}
        for kind in ("area", "floor"):
            places = await self.call(f"config/{kind}_registry/list")
            names[kind] = sorted(
                {name.strip() for place in places for name in (place["name"], *place.get("aliases", ()))}
            )
        return names


class Home:
    """Gives `use` a recognizer with the home's names, each time that they change."""

    def __init__(
        self,
        url: str,
        token: str,
        recognizer: Recognizer,
        use: Callable[[Recognizer], object],
        report: Callable[[str], object],
    ) -> None:
        self._url, self._token = websocket_url(url), token
        self._recognizer, self._use, self._report = recognizer, use, report
        self._file = cache_folder() / "homes" / f"{hashlib.sha256(self._url.encode()).hexdigest()[:16]}.json"
        self._names: Names | None = None
        with suppress(InputError, ValueError):  # the last names serve until Home Assistant answers
            self._take(json.loads(read_text(self._file)))

    async def follow(self) -> None:
        wait, complaint = FIRST_RETRY, None
        while True:
            try:
                async with _Connect(
                    self._url, proxy=None, max_size=256 * MEGABYTE, logger=_SILENT
                ) as connection:
                    session = _Session(connection)
                    await session.log_in(self._token)
                    for event in _EVENTS:
                        await session.call("subscribe_events", event_type=event)
                    while True:
                        await asyncio.to_thread(self._take, await session.names())
                        wait, complaint = FIRST_RETRY, None
                        with suppress(TimeoutError):
                            async with asyncio.timeout(POLL):
                                while not session.changed:
                                    await session.receive()
                        await asyncio.sleep(SETTLE)  # changes come in bursts, and states follow the registry
            except (OSError, WebSocketException, Refused, *_ODD_REPLY) as error:
                cause = str(error) if isinstance(error, Refused | InputError) else type(error).__name__
                if cause != complaint:
                    self._report(f"warning: no names from Home Assistant ({cause}); keeping the last ones")
                complaint = cause
            await asyncio.sleep(wait)
            wait = min(2 * wait, LAST_RETRY)

    def _take(self, names: Names) -> None:
        if names == self._names:
            return
        grammar = self._recognizer.graph.grammar
        lists = set(grammar.rules if grammar else ())
        if grammar and entity_rules(grammar.rules):
            lists.add(ENTITIES)
        slots, left_out = {}, []
        for kind, listed in names.items():
            sayable = [self._can_say(each[0] if kind == ENTITIES else each) for each in listed]
            left_out += [
                each[0] if kind == ENTITIES else each
                for each, can in zip(listed, sayable, strict=True)
                if not can
            ]
            slots[kind] = list(itertools.compress(listed, sayable))
        self._recognizer = self._recognizer.with_slots(
            {kind: listed for kind, listed in slots.items() if kind in lists}
        )
        self._use(self._recognizer)
        self._names = names
        counts = (len(slots[kind]) for kind in (ENTITIES, "area", "floor"))
        self._report("names: {} of things, {} of areas, {} of floors".format(*counts))
        if left_out:
            self._report(f"warning: cannot pronounce {left_out[:10]}; give each an alias")
        with suppress(InputError, OSError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_text(self._file, json.dumps(names))

    def _can_say(self, name: str) -> bool:
        words = spoken_words(name)
        return bool(words) and self._recognizer.can_say(words)


def websocket_url(url: str) -> str:
    """From the address that a browser shows."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        scheme = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}[parts.scheme]
        usable = parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except (KeyError, ValueError):
        usable = False
    if not usable:
        raise InputError(
            "Home Assistant's address looks like http://homeassistant.local:8123, with no password in it"
        )
    return f"{scheme}://{parts.netloc}{parts.path if parts.path.endswith('/websocket') else '/api/websocket'}"
