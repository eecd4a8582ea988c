"""Keys, G.711 and prompts."""

import io
import json

import numpy as np
import pytest
import soundfile
import soxr

from recognizer import InputError, Recognizer, Stream
from recognizer.grammar import read_grammar
from recognizer.live import Endpointing

MENU = """#ABNF 1.0;
mode dtmf;
tag-format <semantics/1.0>;
root $menu;
$menu = 1 {out = "sales"} | 1 2 {out = "repairs"} | "*" {out = "help"} | 9 "#" 9 {out = "staff"};
"""


@pytest.fixture(scope="module")
def menu(tmp_path_factory):
    (path := tmp_path_factory.mktemp("keys") / "menu.abnf").write_text(MENU)
    return path


@pytest.fixture(scope="module")
def both(menu):
    return Recognizer(["coffee", menu], model="compact")


@pytest.mark.parametrize(
    ("keys", "value", "ended_by"),
    [
        ("1", "sales", "patience"),
        ("1#", "sales", "end_key"),
        ("12", "repairs", "sentence"),
        ("*", "help", "sentence"),
        ("9#9", "staff", "sentence"),
        ("123", None, "patience"),
        ("5#", None, "end_key"),
    ],
)
def test_keys_in_a_file_and_in_a_stream(both, say, press, keys, value, ended_by):
    audio = say(0.5, press(keys), 3.0)
    [turn] = Stream(both).turns(np.array_split(audio, 50))
    assert turn.ended_by == ended_by
    for result in (turn.result, both.decode(audio)):
        assert (result.mode, result.value, result.status) == ("dtmf", value, "match" if value else "no_match")


def test_voice_and_keys_in_turn(both, say, press):
    audio = say("latte", 1.0, press("12"), 1.0, press("#"), 1.0, say("latte")[:12000], press("*"), 1.0)
    results = [turn.result for turn in Stream(both).turns([audio])]
    assert [(each.mode, each.text) for each in results] == [
        ("voice", "a large latte"),
        ("dtmf", "1 2"),
        ("dtmf", "*"),
    ]


def test_each_grammar_hears_only_its_own_mode(coffee, menu, say, press):
    assert coffee.decode(say(press("12"))).status == "no_match"
    assert Recognizer(menu).decode(say("nine")).status == "no_match"
    with pytest.raises(InputError, match="two grammars are for the mode voice"):
        Recognizer(["coffee", "digits"], model="compact")


def test_a_saved_graph_keeps_its_keypad(both, press, tmp_path):
    both.save_graph(tmp_path / "both.graph")
    assert Recognizer(graph=tmp_path / "both.graph").decode(press("12")).value == "repairs"


@pytest.mark.parametrize(
    ("name", "keys", "value"),
    [
        ("boolean", "1", True),
        ("boolean", "2", False),
        ("digits?length=4", "0420", "0420"),
        ("digits?length=4", "042", None),
        ("number", "12*5", "12.5"),
        ("currency", "25*50", "25.50"),
        ("date", "19760704", "19760704"),
        ("date", "19761304", None),
        ("phone", "5550100*12", "5550100x12"),
        ("time", "0930", "0930?"),
    ],
)
def test_voicexmls_keypad_grammars(name, keys, value):
    parse = read_grammar(f"builtin:dtmf/{name}").parse(keys)
    assert (parse and parse.value) == value


def test_a_builtin_that_names_no_mode_has_both(say, press):
    recognizer = Recognizer("builtin:digits", model="compact")
    assert [recognizer.decode(say(each)).value for each in ("nine", press("9#"))] == ["9", "9"]


@pytest.mark.parametrize(("encoding", "subtype"), [("mulaw", "ULAW"), ("alaw", "ALAW")])
def test_g711_is_decoded_as_libsndfile_does(coffee, say, run_cli, encoding, subtype):
    narrow = soxr.resample(say("latte", 1.0), 16000, 8000)
    soundfile.write(file := io.BytesIO(), narrow, 8000, subtype, format="RAW")
    data = file.getvalue()
    pcm, _ = soundfile.read(
        io.BytesIO(data), dtype="int16", format="RAW", subtype=subtype, samplerate=8000, channels=1
    )
    [ours], [theirs] = (
        Stream(coffee, 8000, encoding=encoding).turns([data]),
        Stream(coffee, 8000).turns([pcm]),
    )
    assert ours == theirs and ours.result.text == "a large latte"
    options = [
        "--grammar",
        "coffee",
        "--model",
        "compact",
        "--rate",
        "8000",
        "--format",
        "json",
        "--encoding",
    ]
    run = run_cli("listen", "-", *options, encoding, input=data, text=False)
    assert json.loads(run.stdout)["text"] == "a large latte"


def first_speaking(recognizer, audio):
    stream = Stream(recognizer)
    for at in range(0, len(audio), 320):
        if stream.push(audio[at : at + 320]) or stream.in_turn:
            return (at + 320) / 16000
    return None


@pytest.mark.parametrize("sample", ["latte", "soy-milk", "digits", "weather", "yes"])
def test_speech_is_known_to_have_begun_within_300_ms(coffee, say, sample):
    audio = say(1.0, sample, 0.5)
    onset = np.argmax(np.abs(audio) > np.abs(audio).max() / 20) / 16000
    assert 0 < first_speaking(coffee, audio) - onset <= 0.3


def test_a_knock_does_not_stop_a_prompt(coffee, say):
    knock = np.random.default_rng(0).normal(0, 0.3, 4000) * np.exp(-np.arange(4000) / 600)
    assert first_speaking(coffee, say(1.0, knock, 1.0)) is None


def test_the_wait_for_input_can_start_late(coffee, say):
    stream = Stream(coffee)
    assert stream.push(say(4.0)) == []
    stream.endpointing = Endpointing(no_input=2)
    [turn] = stream.push(say(3.0))
    assert turn.ended_by == "no_input" and turn.decided == pytest.approx(6, abs=0.21)
