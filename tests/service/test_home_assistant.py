"""Following a home's names, against a mock of the WebSocket API; and announcing the service."""

import asyncio
import json
import logging
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from websockets.asyncio.server import serve

from recognizer import InputError, Recognizer
from recognizer.service import announce, home_assistant
from recognizer.service.home_api import websocket_url
from recognizer.service.home_assistant import Home

TOKEN = "a-secret-token"
TEMPLATES = "intents: {Open: {data: [{sentences: ['open {name} [in {area}|on {floor}]']}]}}"


class MockHome:
    def __init__(self):
        self.window, self.subscribed = "Window", []
        self.replies, self.logins = {}, 0

    def result(self, command):
        things = {"cover.a": self.window, "cover.hidden": "Safe", "cover.odd": "停"}
        return {
            "homeassistant/expose_entity/list": {
                "exposed_entities": {key: {"conversation": "hidden" not in key} for key in things}
            },
            "get_states": [
                {"entity_id": key, "attributes": {"friendly_name": name}} for key, name in things.items()
            ],
            "config/entity_registry/get_entries": {
                "cover.a": {"aliases": [None, "Skylight"]},
                "cover.odd": None,
            },
            "config/area_registry/list": [{"name": "Kitchen", "aliases": ["Galley"]}],
            "config/floor_registry/list": [{"name": "Upstairs", "aliases": []}],
            **self.replies,
        }.get(command)

    async def talk(self, connection):
        await connection.send(json.dumps({"type": "auth_required"}))
        self.logins += 1
        accepted = json.loads(await connection.recv()) == {"type": "auth", "access_token": TOKEN}
        await connection.send(json.dumps({"type": "auth_ok" if accepted else "auth_invalid"}))
        async for message in connection:
            asked = json.loads(message)
            if asked.get("event_type") == "entity_registry_updated":
                self.subscribed.append((connection, asked["id"]))
            reply = {
                "id": asked["id"],
                "type": "result",
                "success": True,
                "result": self.result(asked["type"]),
            }
            await connection.send(json.dumps(reply))

    async def rename(self, name):
        self.window, (connection, number) = name, self.subscribed[-1]
        await connection.send(json.dumps({"id": number, "type": "event", "event": {}}))

    def serving(self, port=0):
        return serve(self.talk, "127.0.0.1", port, logger=logging.Logger("mock", logging.CRITICAL))


@pytest.fixture
def nameless(tmp_path, monkeypatch):
    monkeypatch.setattr(home_assistant, "FIRST_RETRY", 0.05)
    monkeypatch.setattr(home_assistant, "SETTLE", 0.01)
    (file := tmp_path / "open.yaml").write_text(TEMPLATES)
    return Recognizer(file, slots={"name": (), "area": (), "floor": ()}, model="compact")


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


def test_names_are_fetched_followed_and_kept(nameless, say, caplog):
    mock, used, reports = MockHome(), [], []
    caplog.set_level(logging.DEBUG)

    async def main():
        async with mock.serving() as server:
            port = server.sockets[0].getsockname()[1]
            url = f"http://127.0.0.1:{port}"
            following = asyncio.create_task(
                Home(url, TOKEN, [nameless], used.append, reports.append).follow()
            )
            await until(lambda: used)
            await mock.rename("Hatch")
            await until(lambda: len(used) == 2)
        await until(lambda: "keeping the last ones" in reports[-1])
        Home(url, TOKEN, [nameless], used.append, reports.append)  # a restart while it is away
        mock.window = "Vent"
        async with mock.serving(port):
            await until(lambda: len(used) == 4)
        following.cancel()

    asyncio.run(main())
    tried = ["Window", "Hatch", "Vent", "Skylight in Galley", "Skylight on Upstairs", "Safe"]
    known = [[name for name in tried if each.graph.grammar.parse(f"open {name}")] for each in used]
    assert known == [[name, *tried[3:5]] for name in ("Window", "Hatch", "Hatch", "Vent")]
    assert [each.decode(say("open-window")).text for each in used[:2]] == ["open Window", ""]
    assert any("cannot pronounce" in report for report in reports)
    assert TOKEN not in caplog.text + "".join(reports)


def test_a_wrong_token_is_tried_once_and_not_shown(nameless):
    mock, reports = MockHome(), []

    async def main():
        async with mock.serving() as server:
            url = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
            await asyncio.wait_for(Home(url, "stale", [nameless], print, reports.append).follow(), 60)

    asyncio.run(main())
    [report] = reports
    assert mock.logins == 1 and "does not accept the token" in report and "stale" not in report


def followed(nameless, mock, afterwards=None):
    """The grammars that a home gives, and the reports."""
    used, reports = [], []

    async def main():
        async with mock.serving() as server:
            url = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
            following = asyncio.create_task(
                Home(url, TOKEN, [nameless], used.append, reports.append).follow()
            )
            await until(lambda: used)
            if afterwards:
                await afterwards(used)
            following.cancel()

    asyncio.run(main())
    return [each.graph.grammar for each in used], reports


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        ({"aliases": ["Skylight"], "next_name_part": "device"}, ["Skylight"]),
        ({"aliases": [None], "next_name_part": "device"}, ["Attic Hub North Pane"]),
        ({"aliases": [None], "next_name_part": "area", "name": "Hatch"}, ["Hatch"]),
        ({"aliases": [], "next_name_part": None}, []),
    ],
)
def test_the_names_are_those_that_core_matches(nameless, entry, names):
    mock = MockHome()
    mock.replies = {
        "config/entity_registry/get_entries": {
            "cover.a": {"original_name": "Pane", "device_id": "c", **entry}
        },
        "config/device_registry/list": [
            {"id": "c", "name": "North", "next_name_part": "parent_device", "parent_device_id": "p"},
            {"id": "p", "name": "Hub", "name_by_user": "Attic Hub", "next_name_part": "area"},
        ],
    }
    [grammar], _ = followed(nameless, mock)
    assert [value.value for values in grammar.values.values() for value in values][: len(names)] == names
    assert not grammar.parse("open Window")


def test_sentence_triggers_and_answers_can_be_said(nameless, say):
    mock = MockHome()
    ask = {
        "action": "assist_satellite.ask_question",
        "data": {"answers": [{"id": 1, "sentences": "(soy|oat) milk"}]},
    }
    mock.replies = {
        "get_states": [*mock.result("get_states"), {"entity_id": "script.tea", "attributes": {}}],
        "conversation/sentences/list": {
            "trigger_sentences": ["[it's] party time", "play {song}", "(a|", "停"]
        },
        "script/config": {"config": {"sequence": [{"if": [], "then": [ask]}]}},
    }
    [grammar], reports = followed(nameless, mock)
    assert [grammar.parse(text).intent for text in ("party time", "soy milk", "open Window")] == [
        "sentence trigger",
        "answer",
        "Open",
    ]
    assert sum("left out" in report for report in reports) == 3
    assert nameless.with_grammar(grammar).decode(say("soy-milk")).text == "soy milk"


@pytest.mark.parametrize("starting", [{"get_states": []}, {"get_config": {"state": "NOT_RUNNING"}}])
def test_the_names_are_kept_while_core_restarts(nameless, starting):
    mock = MockHome()

    async def restart(used):
        mock.replies = starting
        await mock.rename("Hatch")
        await asyncio.sleep(0.5)
        mock.replies, mock.window = {}, "Vent"
        await until(lambda: len(used) > 1)

    grammars, _ = followed(nameless, mock, restart)
    assert [
        bool(each.parse(f"open {name}")) for each, name in zip(grammars, ["Window", "Vent"], strict=True)
    ] == [True] * 2


def test_addresses_are_taken_as_a_browser_shows_them():
    assert websocket_url("https://ha.example:8123/lovelace/0") == "wss://ha.example:8123/api/websocket"
    assert websocket_url("ha.example:8123") == "ws://ha.example:8123/api/websocket"
    with pytest.raises(InputError) as raised:
        websocket_url("http://me:hunter2@ha.example")
    assert "hunter2" not in str(raised.value)


def test_the_token_is_asked_for(run_cli, monkeypatch):
    monkeypatch.delenv("HOME_ASSISTANT_TOKEN", raising=False)
    run = run_cli("serve", "--home-assistant", "http://127.0.0.1:9")
    assert run.returncode == 1 and "HOME_ASSISTANT_TOKEN" in run.stderr


BROWSE = """
import asyncio, sys
from zeroconf.asyncio import AsyncServiceBrowser, AsyncZeroconf
from recognizer.service.announce import SERVICE, announced

async def main():
    async with announced(sys.argv[1], 10300, print), AsyncZeroconf(interfaces=["192.0.2.1"]) as other:
        names = []
        AsyncServiceBrowser(other.zeroconf, SERVICE, handlers=[lambda name, **_: names.append(name)])
        await asyncio.sleep(2)
        for name in set(names):
            found = await other.async_get_service_info(SERVICE, name)
            print(*found.parsed_addresses(), found.port)

asyncio.run(main())
"""


@pytest.mark.parametrize(("host", "found"), [("0.0.0.0", "192.0.2.1 10300\n"), ("127.0.0.1", "")])
def test_zeroconf_finds_a_service_that_is_not_on_loopback(host, found):
    """In a network namespace of its own, so that nothing reaches a real network."""
    isolated = ["unshare", "--user", "--map-root-user", "--net", "sh", "-c"]
    network = "ip link set lo up multicast on && ip address add 192.0.2.1/24 dev lo"
    network += " && ip route add 224.0.0.0/4 dev lo"
    if not shutil.which("unshare") or subprocess.run([*isolated, network], capture_output=True).returncode:
        pytest.skip("no network namespace can be made here")
    command = [*isolated, f'{network} && exec "$@"', "sh", sys.executable, "-c", BROWSE, host]
    run = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (run.stdout, run.stderr) == (found, "")


@pytest.mark.parametrize(("client", "address"), [(None, "192.0.2.7"), ("far", "203.0.113.9")])
def test_the_address_that_is_announced_is_no_containers_bridge(monkeypatch, client, address):
    interfaces = {
        "lo": "127.0.0.1",
        "docker0": "198.51.100.1",
        "br-3f": "198.51.100.9",
        "br0": "192.0.2.7",
        "wg0": "203.0.113.9",
    }
    listed = {
        name: [SimpleNamespace(family=socket.AF_INET, address=each)] for name, each in interfaces.items()
    }
    monkeypatch.setattr("psutil.net_if_addrs", lambda: listed)
    monkeypatch.setattr(
        announce, "_source_towards", lambda host, family: "203.0.113.9"
    )  # all goes by the tunnel
    assert announce._address("0.0.0.0", client) == address
