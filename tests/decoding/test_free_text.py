"""What the decoder adds: `heard`, GARBAGE's words and DICTATION. The bundled samples are synthetic speech."""

import json

import numpy as np
import pytest

from benchmarks.rejection import tunes
from recognizer import InputError, Recognizer, load_model
from recognizer.audio import read_audio
from recognizer.corpus import read_corpus
from recognizer.evaluation import score
from recognizer.frontend.whisper.transcriber import _period
from recognizer.grammar import read_grammar
from recognizer.live import Stream
from recognizer.support.files import bundled

WEATHER = "the weather is going to be lovely this afternoon"
SAMPLES = bundled("data", "samples")


@pytest.fixture(scope="module")
def accurate(weights_file):
    return load_model("accurate")


@pytest.fixture
def grammar(tmp_path):
    def write(*rules):
        text = "".join(f"public <rule{number}> = {rule};\n" for number, rule in enumerate(rules))
        (path := tmp_path / "a.gram").write_text(text)
        return path

    return write


def test_a_refusal_says_what_was_heard(each_model, say):
    recognizer = Recognizer("coffee", model=each_model)
    heard = [
        recognizer.decode(samples).to_json()["heard"] for samples in (say("weather"), say(1.0), say("latte"))
    ]
    assert heard == ([WEATHER, "", None] if each_model.name == "accurate" else [None] * 3)


def test_nothing_is_heard_in_noise(accurate, shared):
    sounds = [*np.array_split(read_audio(shared / "corpora/barista/kitchen.flac"), 50)[:8], *tunes()[::10]]
    assert {Recognizer("yes_no", model=accurate).decode(sound).heard for sound in sounds} == {""}


def test_long_real_speech_is_heard_whole(accurate, shared):
    longest = max(read_corpus(shared / "corpora/librispeech/dev.jsonl"), key=lambda each: len(each.text))
    assert len(read_audio(longest.audio)) > 16 * 16000
    assert (
        score([(longest.text, Recognizer("yes_no", model=accurate).decode(longest.audio).heard)]).wer < 0.15
    )


def test_a_loop_is_told_from_a_digit_said_often():
    assert [_period(tokens) for tokens in ([1, 2] * 3, [9, *[1, 2] * 4], [7] * 8, [7] * 10)] == [0, 2, 0, 1]


def test_the_words_that_garbage_covered_are_shown(each_model, say, grammar):
    result = Recognizer(grammar("[<GARBAGE>] lovely [<GARBAGE>]"), model=each_model).decode(say("weather"))
    before, after = result.garbage
    assert (
        result.text == "lovely" and before.end <= result.words[0].start < result.words[0].end <= after.start
    )
    if each_model.name == "accurate":
        assert (before.word, after.word, result.heard) == (
            "the weather is going to be",
            "this afternoon",
            WEATHER,
        )


def test_free_words_fill_a_slot(accurate, say, grammar, tmp_path):
    recognizer = Recognizer(grammar("the weather is <DICTATION> {how} this afternoon"), model=accurate)
    recognizer.save_graph(tmp_path / "a.graph")
    for result in (
        Recognizer(graph=tmp_path / "a.graph").decode(say("weather")),
        *(turn.result for turn in Stream(recognizer).turns([say(0.5, "weather", 1.5)])),
    ):
        assert (result.text, result.slots) == (WEATHER, {"how": "going to be lovely"})
        assert [word.word for word in result.words] == WEATHER.split()


def test_free_words_swallow_no_sentence_and_turn_no_refusal_into_a_match(accurate, say, grammar):
    recognizer = Recognizer(
        grammar("turn on <DICTATION> {thing}", "turn on the reeding lamp", "open window <DICTATION>"),
        model=accurate,
    )
    assert recognizer.decode(say("reading-lamp")).intent == "rule1"
    assert [recognizer.decode(say(each)).status for each in ("weather", "open-window", "coffee", 2.0)] == [
        "no_match"
    ] * 4


def test_a_word_that_a_cut_may_have_taken_opens_no_free_words(accurate, say, grammar):
    recognizer = Recognizer(grammar("(play | say) <DICTATION>", "open the windows"), model=accurate)
    result = recognizer.decode(say("open-window")[4400:])
    assert (result.status, result.intent) == ("match", "rule1")


def test_words_that_sound_the_same_do_not_differ_from_the_transcript(accurate, say, grammar):
    same, other = (
        Recognizer(grammar(f"turn on the {words}"), model=accurate).decode(say("reading-lamp")).evidence
        for words in ("reeding_lamp", "reeding_lamb")
    )
    assert same["surprise"].max() > 1 and not same["differs"].any()
    assert other["differs"].any()


def test_typed_free_words_and_a_model_without_a_decoder(grammar, tmp_path):
    path = grammar("add <DICTATION> {item} to my list", "add milk to my list")
    assert read_grammar(path).parse("add a key to my car to my list").slots == {"item": "a key to my car"}
    assert read_grammar(path).parse("add milk to my list").intent == "rule1"
    assert read_grammar(path).parse("add to my list") is None
    (srgs := tmp_path / "a.abnf").write_text(
        "#ABNF 1.0;\nlanguage en; root $a; $a = note $<builtin:dictation>;"
    )
    assert read_grammar(srgs).parse("note any words").text == "note any words"
    with pytest.raises(InputError, match="<DICTATION> needs a decoder"):
        Recognizer(path, model="compact")


def test_a_wildcard_takes_free_words(accurate, say, tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        'intents: {A: {data: [sentences: ["turn on the {thing}"]]}}\nlists: {thing: {wildcard: true}}'
    )
    assert Recognizer(path, model=accurate).decode(say("reading-lamp")).slots == {"thing": "reading lamp"}


def test_explain_shows_which_word_spoils_the_match(accurate, grammar, run_cli):
    command = (
        "decode",
        "--explain",
        "--grammar",
        grammar("turn on the ceiling lamp"),
        SAMPLES / "reading-lamp.flac",
    )
    places = json.loads(run_cli(*command, "--format", "json").stdout)["evidence"]
    assert min(places, key=lambda place: place["harmless"])["word"] == "ceiling"
    shown = run_cli(*command)
    assert "surprise" in shown.stdout and "\n  ceiling " in shown.stdout
    assert "heard: turn on the reading lamp" in shown.stderr


def test_evaluate_lists_what_was_said_outside_the_grammar(accurate, run_cli, tmp_path):
    rows = [
        {"id": str(n), "audio": str(SAMPLES / f"{name}.flac"), "text": ""}
        for n, name in enumerate(["weather", "open-window", "weather"])
    ]
    (manifest := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    command = "evaluate", manifest, "--grammar", "coffee"
    report = json.loads(run_cli(*command, "--format", "json", "--report", tmp_path / "a.html").stdout)
    assert report["said_outside"] == [{"heard": WEATHER, "count": 2}, {"heard": "open window", "count": 1}]
    assert {"word": "weather", "count": 2} in report["unknown_words"]
    assert WEATHER in (tmp_path / "a.html").read_text("utf-8")
