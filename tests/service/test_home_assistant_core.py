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
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

HASS = os.environ.get("RECOGNIZER_HASS")
pytestmark = pytest.mark.skipif(not HASS, reason="RECOGNIZER_HASS is not set")
CONFIGURATION = """
http: {{server_host: 127.0.0.1, server_port: {port}}}
demo:
conversation:
assist_pipeline:
automation:
  - triggers: [{{trigger: conversation, command: "[some] soy milk"}}]
    actions: [{{action: light.turn_off, target: {{entity_id: light.ceiling_lights}}}}]
"""


def eventually(attempt, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := attempt():
                return value
        except (OSError, WebSocketException):
            pass
        assert time.monotonic() < deadline
        time.sleep(0.5)


class Core:
    def __init__(self, folder, stack):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "configuration.yaml").write_text(CONFIGURATION.format(port=self.port))
        self.url, self.token, self.count = f"http://127.0.0.1:{self.port}", "", 0
        self._folder, self._stack = folder, stack
        self.start()
        user = {"client_id": f"{self.url}/", "name": "T", "username": "t", "password": "t", "language": "en"}
        code = eventually(lambda: self.rest("/api/onboarding/users", user), 240)["auth_code"]
        grant = {"grant_type": "authorization_code", "code": code, "client_id": user["client_id"]}
        self.token = self.rest("/auth/token", urlencode(grant))["access_token"]
        self.log_in()

    def start(self):
        self.process = subprocess.Popen([*shlex.split(HASS), "--config", self._folder])
        self._stack.callback(self.process.kill)

    def log_in(self):
        eventually(lambda: self.rest("/api/config")["state"] == "RUNNING", 240)
        self.socket = self._stack.enter_context(
            connect(f"ws://127.0.0.1:{self.port}/api/websocket", proxy=None)
        )
        self.socket.recv()
        self.socket.send(json.dumps({"type": "auth", "access_token": self.token}))
        assert json.loads(self.socket.recv())["type"] == "auth_ok"

    def state(self, light):
        return self.rest(f"/api/states/light.{light}")["state"]

    def switch(self, light, state):
        self.rest(f"/api/services/light/turn_{state}", {"entity_id": f"light.{light}"})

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

    def hear(self, audio, stage="stt"):
        """The data of each of the run's events. The audio comes as fast as it is spoken."""
        stages = {"start_stage": stage, "end_stage": "intent", "input": {"sample_rate": 16000}}
        self.call("assist_pipeline/run", pipeline=self.pipeline, **stages)
        events = {}
        while "run-end" not in events:
            event = json.loads(self.socket.recv(60))["event"]
            events[event["type"]] = event["data"]
            if event["type"] == f"{stage}-start":
                handler = bytes([events["run-start"]["runner_data"]["stt_binary_handler_id"]])
                for at in range(0, len(audio) + 2048, 2048):  # the last, empty one ends it
                    self.socket.send(handler + audio[at : at + 2048])
                    time.sleep(1024 / 16000)
        return events

    def transcript(self, audio, stage="stt"):
        events = self.hear(audio, stage)
        return events["stt-end"]["stt_output"]["text"] if "stt-end" in events else events["error"]["code"]


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this in a network namespace of its own"
    for command in ("link set lo up multicast on", "route add 224.0.0.0/4 dev lo"):
        subprocess.run(["ip", *command.split()], check=True)
    with ExitStack() as stack:
        yield Core(tmp_path_factory.mktemp("core"), stack)


@pytest.fixture(scope="module")
def service(core):
    """Added to Core's pipeline. It gives a function that waits for a line of its stderr."""
    options = ["--home-assistant", core.url, "--uri", "tcp://127.0.0.1:0", "--wake", "open window"]
    environment = os.environ | {"HOME_ASSISTANT_TOKEN": core.token}
    process = subprocess.Popen(
        [sys.executable, "-m", "recognizer", "serve", *options],
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
    )

    def line(pattern):
        return next(found for line in process.stderr if (found := re.match(pattern, line)))

    port = int(line(r"listening on .*:(\d+)")[1])
    line("names: ")
    flow = core.rest("/api/config/config_entries/flow", {"handler": "wyoming"})["flow_id"]
    core.rest(f"/api/config/config_entries/flow/{flow}", {"host": "127.0.0.1", "port": port})
    eventually(lambda: core.rest("/api/states/stt.recognizer"))
    pipeline = core.call("assist_pipeline/pipeline/list")["pipelines"][0]
    pipeline |= {"stt_engine": "stt.recognizer", "stt_language": "en"}
    pipeline |= {"wake_word_entity": "wake_word.recognizer", "wake_word_id": "open_window"}
    core.pipeline = pipeline.pop("id")
    core.call("assist_pipeline/pipeline/update", pipeline_id=core.pipeline, **pipeline)
    yield line
    process.kill()


def test_a_home_from_its_first_command_to_a_restart(core, service, say, pcm):
    command, understood = pcm(say("reading-lamp", 1.5)), "turn on the Reading Lamp"

    def switches(light, audio=command, stage="stt"):
        core.switch(light, "off")
        return (core.transcript(audio, stage), core.state(light)) == (understood, "on")

    # No thing has this name yet, so the command must not be taken for another.
    assert (core.transcript(command), core.state("bed_light")) == ("stt-no-text-recognized", "off")

    device = core.call("config/entity_registry/get", entity_id="light.bed_light")["device_id"]
    core.call("config/device_registry/update", device_id=device, name_by_user="Reading Lamp")
    service("names: ")
    assert switches("bed_light")

    # Without the null among its aliases, Core no longer matches the name that it shows.
    core.call("config/entity_registry/update", entity_id="light.bed_light", aliases=["Night Light"])
    service("names: ")
    assert core.transcript(command) == "stt-no-text-recognized"
    core.call("config/entity_registry/update", entity_id="light.kitchen_lights", aliases=["Reading Lamp"])
    service("names: ")
    assert switches("kitchen_lights")

    one_breath = pcm(say(1.0, say("open-window")[:-5000], say("reading-lamp")[3600:], 1.5))
    assert switches("kitchen_lights", one_breath, "wake_word")

    core.switch("ceiling_lights", "on")
    assert core.transcript(pcm(say("soy-milk", 1.5))) == "soy milk"
    eventually(lambda: core.state("ceiling_lights") == "off")

    core.process.terminate()
    core.process.wait(120)
    service("warning: no names")
    core.start()
    core.log_in()
    eventually(lambda: core.rest("/api/states/stt.recognizer")["state"] != "unavailable")
    assert switches("kitchen_lights")
