"""The real Home Assistant Core, from PyPI in an environment of its own. The speech is synthetic.

It announces itself by zeroconf and calls outside services, so this runs only in an empty network namespace.
Install what its frontend, demo and wyoming integrations require, and opt in:

    RECOGNIZER_HASS="ENV/bin/hass --skip-pip" unshare --user --map-root-user --net pytest THIS_FILE
"""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
from websockets.sync.client import connect

HASS = os.environ.get("RECOGNIZER_HASS")
pytestmark = pytest.mark.skipif(not HASS, reason="RECOGNIZER_HASS is not set")
CONFIGURATION = """
http: {{server_host: 127.0.0.1, server_port: {port}}}
demo:
conversation:
assist_pipeline:
"""


def eventually(attempt, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := attempt():
                return value
        except OSError:
            pass
        assert time.monotonic() < deadline
        time.sleep(0.5)


class Core:
    def __init__(self, port, stack):
        self.url, self.token, self.count = f"http://127.0.0.1:{port}", "", 0
        user = {"client_id": f"{self.url}/", "name": "T", "username": "t", "password": "t", "language": "en"}
        code = eventually(lambda: self.rest("/api/onboarding/users", user), 240)["auth_code"]
        grant = {"grant_type": "authorization_code", "code": code, "client_id": user["client_id"]}
        self.token = self.rest("/auth/token", urlencode(grant))["access_token"]
        eventually(lambda: self.rest("/api/config")["state"] == "RUNNING", 240)
        self.socket = stack.enter_context(connect(f"ws://127.0.0.1:{port}/api/websocket", proxy=None))
        self.socket.recv()
        self.socket.send(json.dumps({"type": "auth", "access_token": self.token}))
        assert json.loads(self.socket.recv())["type"] == "auth_ok"

    def rest(self, path, body=None):
        data = (json.dumps(body) if isinstance(body, dict) else body or "").encode() or None
        request = urllib.request.Request(
            self.url + path, data, {"Authorization": f"Bearer {self.token}"} if self.token else {}
        )
        return json.load(
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=300)
        )

    def call(self, command, **arguments):
        self.count += 1
        self.socket.send(json.dumps({"id": self.count, "type": command, **arguments}))
        reply = json.loads(self.socket.recv(60))
        assert reply["success"], reply
        return reply["result"]

    def hear(self, pipeline, audio):
        """The data of each of the run's events."""
        stages = {"start_stage": "stt", "end_stage": "intent", "input": {"sample_rate": 16000}}
        self.call("assist_pipeline/run", pipeline=pipeline, **stages)
        events = {}
        while "run-end" not in events:
            event = json.loads(self.socket.recv(60))["event"]
            events[event["type"]] = event["data"]
            if event["type"] == "stt-start":
                handler = bytes([events["run-start"]["runner_data"]["stt_binary_handler_id"]])
                for at in range(0, len(audio) + 2048, 2048):  # the last, empty one ends it
                    self.socket.send(handler + audio[at : at + 2048])
        return events


@pytest.fixture
def core(tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this in a network namespace of its own"
    for command in ("link set lo up multicast on", "route add 224.0.0.0/4 dev lo"):
        subprocess.run(["ip", *command.split()], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "configuration.yaml").write_text(CONFIGURATION.format(port=port))
    process = subprocess.Popen([*shlex.split(HASS), "--config", tmp_path])
    with ExitStack() as stack:
        stack.callback(process.kill)
        yield Core(port, stack)


@pytest.fixture
def service(core):
    command = [
        sys.executable,
        "-m",
        "recognizer",
        "serve",
        "--home-assistant",
        core.url,
        "--uri",
        "tcp://127.0.0.1:0",
    ]
    environment = os.environ | {"HOME_ASSISTANT_TOKEN": core.token}
    process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
    yield lambda pattern: next(found for line in process.stderr if (found := re.match(pattern, line)))
    process.kill()


def test_a_spoken_command_switches_a_demo_light(core, service, say, pcm):
    port = int(service(r"listening on .*:(\d+)")[1])
    service("names: ")
    flow = core.rest("/api/config/config_entries/flow", {"handler": "wyoming"})["flow_id"]
    core.rest(f"/api/config/config_entries/flow/{flow}", {"host": "127.0.0.1", "port": port})
    eventually(lambda: core.rest("/api/states/stt.recognizer"))
    pipeline = core.call("assist_pipeline/pipeline/list")["pipelines"][0]
    pipeline |= {"stt_engine": "stt.recognizer", "stt_language": "en"}
    number = pipeline.pop("id")
    core.call("assist_pipeline/pipeline/update", pipeline_id=number, **pipeline)

    def state(light):
        return core.rest(f"/api/states/light.{light}")["state"]

    # No thing has this name yet, so the command must not be taken for another.
    command = pcm(say("reading-lamp", 1.5))
    assert core.hear(number, command)["error"]["code"] == "stt-no-text-recognized"
    assert state("bed_light") == "off"
    device = core.call("config/entity_registry/get", entity_id="light.bed_light")["device_id"]
    core.call("config/device_registry/update", device_id=device, name_by_user="Reading Lamp")
    service("names: ")
    assert core.hear(number, command)["stt-end"]["stt_output"]["text"] == "turn on the Reading Lamp"
    assert state("bed_light") == "on"
