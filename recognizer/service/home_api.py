"""What can be said in a home, from Home Assistant's WebSocket API. It follows Core 2026.12."""

import asyncio
import itertools
import json
import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect

from recognizer.grammar.readers.entities import ENTITIES
from recognizer.support.errors import InputError
from recognizer.support.files import MEGABYTE

TRIGGERS, ANSWERS = "sentence trigger", "answer"
# Under "name", (name, domain, device class); under "area" and "floor", names; under the two above, templates.
Names = dict[str, list[Any]]

_EVENTS = [f"{kind}_registry_updated" for kind in ("entity", "device", "area", "floor")]
_EVENTS += ["automation_reloaded", "homeassistant_started"]
_REPLY = 30.0  # seconds
_ASK_QUESTION = "assist_satellite.ask_question"
# The library logs every message at debug level, and the first one holds the token.
_SILENT = logging.Logger("home assistant", logging.CRITICAL + 1)


class Refused(Exception):
    """Home Assistant answered, but not as hoped."""


class BadToken(Refused):
    """Trying again cannot help, and Home Assistant bans an address that keeps failing to log in."""


class _Connect(connect):
    def process_redirect(self, error: Exception) -> Exception:
        """The token goes to the address that the user gave, and to no other."""
        return error


class Session:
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
                raise BadToken("it does not accept the token")

    async def call(self, command: str, **arguments: Any) -> Any:
        """None if this home lacks the command, or what it asks for."""
        number = next(self._ids)
        async with asyncio.timeout(_REPLY):
            await self._connection.send(json.dumps({"id": number, "type": command, **arguments}))
            while (reply := await self.receive())["type"] != "result" or reply["id"] != number:
                pass
        if not reply["success"]:
            if reply["error"]["code"] == "unauthorized":
                raise BadToken(f"it refused {command}; the token must be an administrator's")
            if reply["error"]["code"] not in ("unknown_command", "not_found"):
                raise Refused(f"it refused {command}")
            return None
        return reply["result"]

    async def names(self) -> Names | None:
        """None while Core starts or stops, when it knows only some of them."""
        self.changed = False
        configuration, states = await self.call("get_config") or {}, await self.call("get_states")
        if configuration.get("state", "RUNNING") != "RUNNING" or not states:
            return None
        names: Names = {ENTITIES: await self._entities(states)}
        for kind in ("area", "floor"):
            places = await self.call(f"config/{kind}_registry/list")
            names[kind] = sorted(
                {name.strip() for place in places for name in (place["name"], *place.get("aliases", ()))}
            )
        triggers = await self.call("conversation/sentences/list") or {}
        names[TRIGGERS] = sorted(set(triggers.get("trigger_sentences", ())))
        answers: set[str] = set()
        for entity in (state["entity_id"] for state in states):
            if (domain := entity.partition(".")[0]) in ("automation", "script"):
                answers.update(_answers(await self.call(f"{domain}/config", entity_id=entity)))
        return names | {ANSWERS: sorted(answers)}

    async def _entities(self, states: list[dict[str, Any]]) -> list[list[str]]:
        exposed = (await self.call("homeassistant/expose_entity/list"))["exposed_entities"]
        states = [each for each in states if exposed.get(each["entity_id"], {}).get("conversation")]
        entries = await self.call(
            "config/entity_registry/get_entries", entity_ids=[each["entity_id"] for each in states]
        )
        devices = {each["id"]: each for each in await self.call("config/device_registry/list") or ()}
        entities = {
            (name, state["entity_id"].partition(".")[0], state["attributes"].get("device_class") or "")
            for state in states
            for name in _matched_names(state, entries.get(state["entity_id"]), devices)
        }
        return sorted(map(list, entities))


def _matched_names(
    state: Mapping[str, Any], entry: Mapping[str, Any] | None, devices: Mapping[str, Any]
) -> list[str]:
    """Core matches an entity's aliases alone. Among them, null stands for the name that it computes."""
    shown = state["attributes"].get("friendly_name") or state["entity_id"].partition(".")[2].replace("_", " ")
    if entry is None:
        names = [shown]
    elif "next_name_part" not in entry:  # an earlier Core, which does not say how it computes names
        names = [shown, *entry.get("aliases", ())]
    else:
        names = [_computed_name(entry, devices) if alias is None else alias for alias in entry["aliases"]]
    return [name for each in names if each and (name := str(each).strip())]


def _computed_name(entry: Mapping[str, Any], devices: Mapping[str, Any]) -> str:
    parts = [entry.get("original_name") if entry.get("name") is None else entry["name"]]
    owner = entry
    for kind in ("device", "parent_device"):
        if owner.get("next_name_part") != kind or not (owner := devices.get(owner[f"{kind}_id"], {})):
            break
        parts.insert(0, owner.get("name_by_user") or owner.get("name"))
    return " ".join(filter(None, parts))


def _answers(configuration: Any) -> Iterator[str]:
    """Those that any step of an automation or a script expects when it asks a question."""
    if isinstance(configuration, dict):
        if _ASK_QUESTION in (configuration.get("action"), configuration.get("service")):
            data = configuration.get("data")
            listed = data.get("answers") if isinstance(data, dict) else None
            for answer in listed if isinstance(listed, list) else ():
                sentences = answer.get("sentences", []) if isinstance(answer, dict) else []
                yield from map(str, sentences if isinstance(sentences, list) else [sentences])
        configuration = list(configuration.values())
    for part in configuration if isinstance(configuration, list) else ():
        yield from _answers(part)


@asynccontextmanager
async def logged_in(url: str, token: str) -> AsyncIterator[Session]:
    async with _Connect(url, proxy=None, max_size=256 * MEGABYTE, logger=_SILENT) as connection:
        session = Session(connection)
        await session.log_in(token)
        for event in _EVENTS:
            await session.call("subscribe_events", event_type=event)
        yield session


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
            "Home Assistant's address looks like http://HOST or http://HOST:8123, with no password in it"
        )
    return f"{scheme}://{parts.netloc}{parts.path if parts.path.endswith('/websocket') else '/api/websocket'}"
