"""Finding and checking Whisper's weights, with small stand-ins for them and a mock of the hub."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from recognizer import InputError
from recognizer.frontend.whisper import weights
from recognizer.frontend.whisper.weights import FOLDER_VARIABLE, NoWeights, Whisper, weights_path

CONTENTS = {"tiny": b"t" * 1000, "base": b"b" * 2000}
FAKES = {
    size: Whisper(f"whisper-{size}", "1" * 40, hashlib.sha256(content).hexdigest(), len(content), 1)
    for size, content in CONTENTS.items()
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "WHISPERS", FAKES)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    return tmp_path


def test_a_folder_may_hold_several_sizes(folder):
    with pytest.raises(InputError, match="must name a folder with model.safetensors"):
        weights_path(FAKES["base"])
    (folder / "model.safetensors").write_bytes(CONTENTS["tiny"])
    with pytest.raises(
        NoWeights, match=r"weights of whisper-tiny, but whisper-base .* Save https://\S+ as \S+whisper-base"
    ):
        weights_path(FAKES["base"])
    (folder / "whisper-base").mkdir()
    (folder / "whisper-base/model.safetensors").write_bytes(CONTENTS["base"])
    assert {size: weights_path(each).read_bytes() for size, each in FAKES.items()} == CONTENTS


@pytest.mark.parametrize("content", [b"half a download", CONTENTS["base"][:-8] + bytes(8)])
def test_other_content_is_refused_even_after_the_file_was_checked(folder, content):
    (folder / "model.safetensors").write_bytes(CONTENTS["base"])
    weights_path(FAKES["base"])
    time.sleep(0.02)  # a tick of the file system's clock
    (folder / "model.safetensors").write_bytes(content)
    with pytest.raises(
        InputError, match="damaged, or not the weights of openai/whisper-base; replace"
    ) as raised:
        weights_path(FAKES["base"])
    assert not isinstance(raised.value, NoWeights)  # which would fall back on the compact model


def test_the_hash_is_computed_once(folder, monkeypatch):
    (folder / "model.safetensors").write_bytes(CONTENTS["base"])
    first = weights_path(FAKES["base"])
    monkeypatch.setattr(hashlib, "file_digest", None)
    assert weights_path(FAKES["base"]) == first


def test_a_model_names_its_weights():
    assert weights.whisper_named_in(weights.WHISPERS["small"].pack()).name == "whisper-small"
    with pytest.raises(InputError, match="weights of whisper-base that are unknown"):
        weights.whisper_named_in(FAKES["base"].pack())


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers.get("Authorization")))
        time.sleep(self.server.delay)
        self.send_response(200)
        self.send_header("X-Repo-Commit", FAKES["base"].revision)
        self.send_header("ETag", f'"{FAKES["base"].sha256}"')
        self.send_header("Content-Length", str(FAKES["base"].size))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.content, server.delay = [], CONTENTS["base"], 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        script = f"from {weights.__name__} import *; print(weights_path({FAKES['base']!r}))"
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_TOKEN": "secret",
            "NO_PROXY": "127.0.0.1",
            FOLDER_VARIABLE: "",
        }
        server.fetch = lambda **more: subprocess.run(
            [sys.executable, "-c", script], env=environment | more, capture_output=True, text=True, timeout=60
        )
        yield server
        server.shutdown()


def test_the_download_is_pinned_sends_no_token_and_mends_the_cache(hub, tmp_path):
    path = tmp_path / hub.fetch().stdout.strip()
    assert {request[1:] for request in hub.requests if "safetensors" in request[1]} == {
        (f"/openai/whisper-base/resolve/{'1' * 40}/model.safetensors", None)
    }
    assert not any(token for *_, token in hub.requests)
    hub.requests.clear()
    assert hub.fetch().returncode == 0 and not hub.requests

    path.write_bytes(CONTENTS["base"][:500])
    (killed := path.resolve().with_suffix(".0a1b2c3d.incomplete")).write_bytes(b"b")
    assert hub.fetch().returncode == 0
    assert path.read_bytes() == CONTENTS["base"] and not killed.exists()


def test_a_damaged_download_is_not_used(hub):
    hub.content = b"x" * 2000
    assert "came damaged" in hub.fetch().stderr


def test_the_users_timeout_holds(hub):
    hub.delay = 3.5
    assert "could not be downloaded" in hub.fetch(HF_HUB_ETAG_TIMEOUT="1").stderr
    assert hub.fetch(HF_HUB_ETAG_TIMEOUT="30").returncode == 0
