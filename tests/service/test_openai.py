"""The HTTP endpoints, through OpenAI's own client."""

import http.client
import json
import logging
import socket

import numpy as np
import openai
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from recognizer import InputError
from recognizer.service.access import Access
from recognizer.service.limits import Limits
from recognizer.service.server import Address, listen_on
from recognizer.support.files import bundled

LATTE = bundled("data", "samples", "latte.flac")


def client_of(place, key="none"):
    return openai.OpenAI(base_url=f"http://{place}/v1", api_key=key, max_retries=0)


def get(place, path, **headers):
    connection = http.client.HTTPConnection(place, timeout=30)
    connection.request("GET", path, headers=headers)
    reply = connection.getresponse()
    return reply.status, json.loads(reply.read())


@pytest.fixture
def transcribe(service):
    def request(file=LATTE, model="coffee", response_format="json", **fields):
        create = client_of(service).audio.transcriptions.create
        return create(file=file, model=model, response_format=response_format, extra_body=fields)

    return request


def test_the_reply_is_that_of_decode(transcribe, coffee):
    reply = transcribe(nbest=3).model_dump(exclude_unset=True)
    assert reply.pop("duration") > 1 and reply["text"] == "a large latte"
    assert reply == coffee.with_settings(nbest=3).decode(LATTE).to_json()


def test_a_client_of_openai_needs_only_the_address(transcribe, service):
    assert (
        transcribe(model="whisper-1", temperature=0, prompt="coffee", language="en").text == "a large latte"
    )
    assert transcribe(response_format="text").strip() == "a large latte"
    assert [word.word for word in transcribe(response_format="verbose_json").words] == ["a", "large", "latte"]
    assert [model.id for model in client_of(service).models.list()] == [
        "coffee",
        "menu",
        "faulty",
        "digits",
        "keys",
    ]


def test_no_match_has_an_empty_text(transcribe):
    reply = transcribe(bundled("data", "samples", "weather.flac"))
    assert (reply.text, reply.status) == ("", "no_match")


def test_a_request_chooses_rules_and_slot_values(transcribe):
    slots = json.dumps({"drink": ["tea", ["latte", "L7"]]})
    assert transcribe(model="menu").status == "no_match"
    assert transcribe(model="menu", slots=slots).slots == {"drink": "L7"}
    for rules in ("order", ["order", "answer"], "answer, order", '["order"]'):
        assert transcribe(model="menu", slots=slots, rules=rules).intent == "order"
    assert transcribe(model="menu", slots=slots, rules=["answer"]).status == "no_match"


def test_keys_are_heard_beside_the_voice(transcribe, wav, press):
    reply = transcribe(("call.wav", wav(press("4071#"))), "digits,keys")
    assert (reply.mode, reply.value) == ("dtmf", "4071")
    assert transcribe(("call.wav", wav(press("4071#"))), "digits").status == "no_match"


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"model": "tea"}, 404, "there is coffee, menu"),
        ({"model": "../grammars/coffee.gram"}, 404, "no grammar"),
        ({"model": "coffee,menu"}, 400, "one grammar for the voice"),
        ({"language": "de"}, 400, "has en, not 'de'"),
        ({"model": "menu", "rules": "orders"}, 400, "no rule is named <orders>"),
        ({"model": "menu", "slots": "{"}, 400, "not JSON"),
        ({"model": "menu", "slots": json.dumps({"drink": str(LATTE)})}, 400, "an object of lists"),
        ({"model": "menu", "slots": {"drink": ["tea"]}}, 400, "one text of JSON"),
        ({"model": "menu", "slots": json.dumps({"drink": ["tea"] * 20_001})}, 413, "20,000 values"),
        ({"nbest": 0}, 400, "nbest"),
        ({"response_format": "srt"}, 400, "response_format"),
        ({"stream": True}, 400, "WebSocket"),
        ({"file": ("a.wav", b"not audio")}, 400, "not audio in a known format"),
        ({"file": ("a.ffconcat", f"ffconcat version 1.0\nfile '{LATTE}'\n".encode())}, 400, "not audio"),
        ({"model": "faulty", "file": bundled("data", "samples", "yes.flac")}, 422, "a tag in rule <answer>"),
    ],
)
def test_a_bad_request_gets_its_cause_and_none_of_the_servers_paths(transcribe, fields, status, cause):
    with pytest.raises(openai.APIStatusError) as caught:
        transcribe(**fields)
    message = caught.value.body["message"]
    assert caught.value.status_code == status and cause in message
    assert "private-folder" not in message and "upload" not in message


def test_the_description_and_health_are_published(service):
    assert get(service, "/health")[1]["status"] == "ok"
    assert "/v1/audio/transcriptions" in get(service, "/openapi.json")[1]["paths"]


def test_other_sites_are_refused(service):
    assert get(service, "/v1/models", Origin=f"http://{service}")[0] == 200
    assert get(service, "/v1/models", Host="localhost")[0] == 200
    for headers in ({"Origin": "http://site.example"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
        assert get(service, "/v1/models", **headers)[0] == 403
    assert get(service, "/v1/models", Host="site.example")[0] == 403
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{service}", origin="http://site.example")


def test_beyond_loopback_a_key_is_needed():
    with pytest.raises(InputError, match="--key-file"):
        listen_on(Address("http", "0.0.0.0", 0), Access())


def test_a_key_is_checked_and_never_logged(start_service, caplog):
    key, reports = "s3cret+key", []
    caplog.set_level(logging.DEBUG)
    with start_service(access=Access(key, frozenset(["speech.example"])), report=reports.append) as place:
        assert client_of(place, key).audio.transcriptions.create(file=LATTE, model="coffee").text
        with pytest.raises(openai.AuthenticationError):
            client_of(place, key + "x").audio.transcriptions.create(file=LATTE, model="coffee")
        assert [get(place, path)[0] for path in ("/health", "/v1/models", "/openapi.json")] == [200, 401, 401]
        assert get(place, "/health", Host="speech.example:80")[0] == 200
        with pytest.raises(InvalidStatus, match="401"):
            connect(f"ws://{place}/?key=wrong")
        with connect(f"ws://{place}/?key={key}") as call:
            call.send("nonsense")
            assert "error" in json.loads(call.recv())
    ours = [each.getMessage() for each in caplog.records if each.name.startswith(("uvicorn", "fastapi"))]
    assert reports and "s3cret" not in str([reports, ours])


def test_limits_on_uploads_and_waiting(start_service, wav):
    with start_service(limits=Limits(upload_bytes=200_000, audio_seconds=3, idle_seconds=1)) as place:
        create = client_of(place).audio.transcriptions.create
        for seconds, cause in ((4, "may last 3 s"), (7, "may hold 200,000 bytes")):
            with pytest.raises(openai.APIStatusError, match=cause):
                create(file=("long.wav", wav(np.zeros(16000 * seconds))), model="coffee")
        host, port = place.split(":")
        start = f"POST /v1/audio/transcriptions HTTP/1.1\r\nHost: {place}\r\n"
        for sent, answer in (
            ("", b""),
            (start, b""),
            (start + "Content-Length: 9\r\n\r\nab", b"HTTP/1.1 408"),
            (start + "Transfer-Encoding: chunked\r\n\r\n40000\r\n" + "a" * 200_001, b"HTTP/1.1 413"),
        ):
            with socket.create_connection((host, int(port)), 30) as connection:
                connection.sendall(sent.encode())
                assert connection.recv(12) == answer
        assert create(file=LATTE, model="coffee").text == "a large latte"
