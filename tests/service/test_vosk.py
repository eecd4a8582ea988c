"""The WebSocket, as vosk-server's clients use it."""

import io
import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
import soxr
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from recognizer.service.limits import Limits

LATTE = "a large latte"


def configure(call, **config):
    call.send(json.dumps({"config": config}))


def replies(call, data, size=3200):
    for at in range(0, len(data), size):
        call.send(data[at : at + size])
        yield json.loads(call.recv(60))


def finals(call, data, size=3200):
    return [reply for reply in replies(call, data, size) if "partial" not in reply]


def ask(call, text):
    call.send(text)
    return json.loads(call.recv(60))


@pytest.fixture
def call(service):
    with connect(f"ws://{service}") as connection:
        configure(connection, sample_rate=16000)
        yield connection


def test_a_client_that_behaves_as_asterisk_does(service, say, pcm):
    """It asks for the protocol "ws", sends 8 kHz with no config, never waits, and hangs up after its eof."""
    data, texts = pcm(soxr.resample(say(0.5, "latte", 1.5), 16000, 8000)), []
    for _ in range(2):
        with connect(f"ws://{service}", subprotocols=["ws"], compression=None, ping_interval=None) as call:
            assert call.subprotocol == "ws"
            for at in (starts := range(0, len(data) - 3200, 3200)):
                call.send(data[at : at + 3200])
            texts += filter(None, (json.loads(call.recv(60)).get("text") for _ in starts))
            call.send('{"eof" : 1}')
            call.socket.shutdown(socket.SHUT_RDWR)
    assert texts == [LATTE, LATTE]


def test_each_message_gets_one_reply_and_eof_the_last(call, say, pcm):
    *_, partial = replies(call, pcm(say(0.5, "latte")))
    assert partial["speaking"] and "large" in partial["partial"]
    final = ask(call, '{"eof" : 1}')
    assert (final["text"], final["status"], final["slots"]["size"]) == (LATTE, "match", "large")
    assert [sorted(word) for word in final["result"]] == [["conf", "end", "start", "word"]] * 3
    with pytest.raises(ConnectionClosed):
        call.recv(60)


def test_reset_ends_a_turn_and_the_clock_goes_on(call, say, pcm):
    audio, starts = say(0.5, "latte"), []
    for _ in range(2):
        assert not finals(call, pcm(audio))
        starts.append(ask(call, '{"reset" : 1}')["result"][0]["start"])
    assert starts[1] - starts[0] == pytest.approx(len(audio) / 16000, abs=0.01)
    assert ask(call, '{"reset" : 1}')["reason"] == "no_input"


def test_each_turn_may_have_its_own_grammar_rules_slots_or_phrases(call, say, pcm):
    def turn(sample, **config):
        configure(call, **config)
        [final] = finals(call, pcm(say(0.3, sample, 2.4)))
        return final["text"], final["intent"], final["slots"]

    assert turn("yes", grammar="menu") == ("yes", "answer", {"answer": "yes"})
    assert turn("latte") == ("", None, {})
    assert turn("latte", slots={"drink": {"latte": 7}}) == (LATTE, "order", {"drink": "7"})
    assert turn("latte", slots={"drink": ["green tea"]}) == ("", None, {})
    assert turn("latte", slots={"drink": {"latte": 8}}) == (LATTE, "order", {"drink": "8"})
    assert turn("yes", rules=["order"]) == ("", None, {})
    assert turn("latte")[0] == LATTE
    assert turn("open-window", phrase_list=["open window", "close window", "[unk]"])[0] == "open window"
    assert turn("open-window", phrase_list=["window close open", "[unk]"])[0] == "open window"
    assert turn("latte", grammar="menu") == ("", None, {})


def test_alternatives_never_offer_what_was_refused(call, say, pcm):
    configure(call, max_alternatives=3, words=False)
    right, refused = finals(call, pcm(say("latte", 2.5, "weather", 2.5)))
    assert len(right["alternatives"]) == 3 and right["alternatives"][0]["text"] == LATTE
    assert "result" not in right
    assert refused["alternatives"] == [{"confidence": 0.0, "text": ""}]


def test_no_turn_is_lost_in_a_long_message(call, say, pcm):
    [final] = finals(call, pcm(say("latte", 2.5, "weather", 2.5, "latte", 1.5)), 1 << 20)
    assert [turn["text"] for turn in final["turns"]] == [LATTE, "", LATTE]
    assert final["text"] == f"{LATTE} {LATTE}"


@pytest.mark.parametrize(("encoding", "subtype"), [("mulaw", "ULAW"), ("alaw", "ALAW")])
def test_a_telephones_audio_and_keys(call, say, press, encoding, subtype):
    configure(call, sample_rate=8000, encoding=encoding, grammar=["coffee", "keys"])
    audio = soxr.resample(say(0.3, "latte", 1.5, press("42#"), 0.5), 16000, 8000)
    soundfile.write(file := io.BytesIO(), audio, 8000, subtype, format="RAW")
    found = finals(call, file.getvalue(), 160)
    assert [(each["mode"], each["text"]) for each in found] == [("voice", LATTE), ("dtmf", "4 2")]


def test_the_wait_for_input_starts_when_the_prompt_ends(call, say, pcm):
    assert not finals(call, pcm(say(3.0)))
    configure(call, no_input=2)
    assert not finals(call, pcm(say(1.8)))
    assert [final["reason"] for final in finals(call, pcm(say(0.6)))] == ["no_input"]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hello", "a text message is"),
        ("[" * 100_000, "a text message is"),
        ('{"config": 3}', "must be an object"),
        ('{"config": {"grammer": "menu"}}', "there is 'grammar'"),
        ('{"config": {"grammar": "/etc/passwd"}}', "no grammar"),
        ('{"config": {"grammar": "menu", "slots": {"drink": "drinks.txt"}}}', "an object of lists"),
        ('{"config": {"phrase_list": ["[unk]"]}}', "no phrases"),
        ('{"config": {"encoding": "mp3"}}', "encoding"),
        ('{"config": {"sample_rate": NaN}}', "sample_rate"),
        ('{"config": {"pause": 0}}', "pause must be"),
        (bytes(2_000_000), "may last 60 s"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_ends_only_its_own_call(service, call, say, pcm, message, cause):
    data = pcm(say("latte", 1.5))
    assert not finals(call, data[:16000])
    with connect(f"ws://{service}") as other:
        assert cause in ask(other, message)["error"]
        with pytest.raises(ConnectionClosed):
            other.recv(60)
    assert [final["text"] for final in finals(call, data[16000:])] == [LATTE]


def test_audio_is_answered_while_another_clients_list_compiles(service, call, say, pcm):
    names = ["".join("bdfgklmnprst"[int(digit)] + "a" for digit in str(number)) for number in range(8000)]
    with connect(f"ws://{service}") as other:
        configure(other, grammar="menu", slots={"drink": names})
        other.send(bytes(2))
        assert [final["text"] for final in finals(call, pcm(say("latte", 1.5)))] == [LATTE]
        with pytest.raises(TimeoutError):
            other.recv(0)
        assert "partial" in json.loads(other.recv(120))


def test_idle_and_surplus_clients_are_refused(start_service):
    with (
        start_service(limits=Limits(clients=1, idle_seconds=1)) as place,
        connect(f"ws://{place}") as idle,
        connect(f"ws://{place}") as surplus,
    ):
        assert [json.loads(call.recv(60))["code"] for call in (surplus, idle)] == ["busy", "timeout"]


def test_sigterm_lets_an_open_turn_finish(say, pcm, tmp_path):
    (tmp_path / "key").write_text("s3cret\r\n")
    (tmp_path / "sizes.txt").write_text("large\n")
    arguments = "serve --model compact --grammar yes_no --grammar coffee --slot size=sizes.txt --key-file key"
    addresses = "--uri tcp://127.0.0.1:0 --uri http://127.0.0.1:0"
    command = [sys.executable, "-m", "recognizer", *arguments.split(), *addresses.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=tmp_path) as server:
        try:
            place = next(found[1] for line in server.stderr if (found := re.search(r"http://(\S+)", line)))
            data, address = pcm(say("latte", 1.5)), f"ws://{place}/?key=s3cret"
            with connect(address) as call, connect(address) as idle:
                configure(call, sample_rate=16000, grammar="coffee")
                assert [*replies(call, data[:32000])][-1]["speaking"]
                server.send_signal(signal.SIGTERM)
                while "code" not in (refusal := ask(idle, bytes(2))):
                    pass
                assert refusal["code"] == "stopping"
                assert next(each for each in replies(call, data[32000:]) if "text" in each)["text"] == LATTE
            assert server.wait(20) == 0
            assert not re.search("s3cret|Traceback|leaked", server.stderr.read())
        finally:
            server.kill()


def test_the_call_in_the_docs(say, press):
    class Line:
        """The caller answers each prompt a second after it begins."""

        def __init__(self, *answers):
            self.answers, self.prompts, self.is_playing = list(answers), [], False

        def play(self, prompt):
            self.prompts.append(prompt)
            audio = soxr.resample(say(1.0, self.answers.pop(0), 7.0), 16000, 8000)
            soundfile.write(file := io.BytesIO(), audio, 8000, "ULAW", format="RAW")
            self.data = file.getvalue()

        def stop_playing(self):
            pass

        def __iter__(self):
            return (self.data[at : at + 160] for at in range(0, len(self.data), 160))

    page = (Path(__file__).parents[2] / "docs" / "service.md").read_text(encoding="utf-8")
    command, code = re.search(
        r"### A call.*?```sh\nrecognizer (.*?)\n```.*?```python\n(.*?)```", page, re.S
    ).groups()
    arguments = [
        sys.executable,
        "-m",
        "recognizer",
        *command.replace(":2700", ":0").split(),
        "--model",
        "compact",
    ]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(found[1] for line in server.stderr if (found := re.search(r"http://.*:(\d+)", line)))
            exec(code.replace("2700", port), names := {})
            line = Line(0.1, press("19760704"), "yes")
            assert names["date_of_birth"](line) == "19760704" and len(line.prompts) == 3
        finally:
            server.kill()
