"""The Python API with the compact model. The samples are synthetic speech."""

import dataclasses
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from recognizer import InputError, Recognizer, load_model
from recognizer.audio import read_audio
from recognizer.grammar import phrase_grammar
from recognizer.ngram import train_ngram
from recognizer.support.files import bundled

SAMPLES, COFFEE = bundled("data", "samples"), bundled("grammars", "coffee.gram")
ORDER = "can i get a small cappuccino with oat milk"


@pytest.fixture(scope="module")
def model():
    return load_model("compact")


@pytest.fixture(scope="module")
def coffee(model):
    return Recognizer(COFFEE, model=model)


def listening_for(model, *phrases, **settings):
    return Recognizer(phrase_grammar(phrases), model=model, **settings)


def test_an_order_gives_words_times_and_slots(coffee):
    result = coffee.decode(SAMPLES / "coffee.flac")
    assert (result.status, result.text, result.intent) == ("match", ORDER, "order")
    assert result.slots == {"size": "small", "drink": "cappuccino", "milk": "oat milk"}
    times = [time for word in result.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert 0.15 < times[0] < 0.45  # the sample starts with a quarter second of silence
    assert result.confidence > 0.6


def test_nbest_entries_are_distinct_and_ordered(coffee):
    nbest = coffee.with_settings(nbest=5, beam=300.0).decode(SAMPLES / "coffee.flac").nbest
    assert len({entry.text for entry in nbest}) == 5
    assert [entry.cost for entry in nbest] == sorted(entry.cost for entry in nbest)
    assert all(coffee.graph.grammar.parse(entry.text).slots == entry.slots for entry in nbest)


def test_pronunciations_do_not_multiply_the_nbest_list(model):
    result = listening_for(model, "a large latte", "the large latte", nbest=5, beam=500.0).decode(
        SAMPLES / "latte.flac"
    )
    assert [entry.text for entry in result.nbest] == ["a large latte", "the large latte"]


def test_words_come_out_as_the_grammar_spells_them(model):
    assert (
        listening_for(model, "A Large LATTE", "stop").decode(SAMPLES / "latte.flac").text == "A Large LATTE"
    )


def test_speech_outside_the_grammar_is_no_match(coffee, model):
    result = coffee.decode(SAMPLES / "weather.flac")
    assert (result.status, result.text, result.slots, result.words) == ("no_match", "", {}, [])
    assert result.nbest
    assert listening_for(model, "five", "stop").decode(SAMPLES / "nine.flac").status == "no_match"
    assert listening_for(model, "open door", "close window").decode(SAMPLES / "open-window.flac").text == ""


def test_no_reject_widens_the_beams_until_a_path_is_complete(model):
    result = listening_for(model, ORDER, reject=False, beam=0.1, max_active=1).decode(
        SAMPLES / "weather.flac"
    )
    assert (result.status, result.text) == ("match", ORDER)
    assert result.confidence < 0.2


def test_one_wrong_word_lowers_confidence(model):
    right, wrong = (
        listening_for(model, text, reject=False).decode(SAMPLES / "coffee.flac")
        for text in (ORDER, ORDER.replace("small", "large"))
    )
    assert wrong.confidence < right.confidence - 0.3
    assert min(wrong.words, key=lambda word: word.confidence).word == "large"


@pytest.mark.parametrize("length", [0, 320, 16000])
@pytest.mark.parametrize("level", [0.0, 0.1])
def test_silence_and_hiss_are_no_match(model, length, level):
    samples = level * np.random.default_rng(0).standard_normal(length).astype(np.float32)
    result = listening_for(model, "yes", "no", "stop", "go").decode(samples)
    assert result.status == "no_match"
    assert np.isfinite([result.confidence, result.match_score]).all()


def test_level_and_sample_rate_do_not_change_the_words(coffee):
    import soxr

    samples = read_audio(SAMPLES / "coffee.flac")
    assert coffee.decode(samples / 31.6).text == ORDER
    for rate in (8000, 44100):
        assert coffee.decode(soxr.resample(samples, 16000, rate), rate).text == ORDER


def test_a_reduction_is_spelled_out(model, tmp_path):
    """The sample says "latte", which only the lexicon's short form can turn into these words."""
    (lexicon := tmp_path / "short.dict").write_text("latte = milky coffee\n")
    assert listening_for(model, "a large milky coffee").decode(SAMPLES / "latte.flac").text == ""
    reduced = listening_for(model, "a large milky coffee", lexicons=lexicon)
    assert reduced.decode(SAMPLES / "latte.flac").text == "a large milky coffee"


@pytest.mark.parametrize(("words", "sound"), [("going to", "g aa n ax"), ("want to", "w aa n ax")])
def test_english_reductions_are_in_the_graph(model, words, sound):
    phones = [0, *(model.phones.index(phone) for phone in sound.split()), 0]
    units = model.contexts[phones[:-2], phones[1:-1], phones[2:]]
    frames = np.concatenate([model.templates.unit(unit)[0].frames for unit in units])
    result = listening_for(model, words, reject=False).decode_frames(frames)
    assert (result.text, result.alignment.units.tolist()) == (words, units.tolist())


def test_only_the_active_rules_are_heard(model, tmp_path, run_cli):
    (grammar := tmp_path / "g.gram").write_text(
        "public <order> = a large latte; public <answer> = yes; <n> = nine;"
    )

    def intents(recognizer):
        return [recognizer.decode(SAMPLES / f"{name}.flac").intent for name in ("latte", "yes", "nine")]

    both = Recognizer(grammar, model=model)
    assert intents(both.with_rules("answer")) == [None, "answer", None]
    assert intents(both.with_rules("answer").with_rules(["n", "order"])) == ["order", None, "n"]
    assert intents(both) == ["order", "answer", None]
    both.save_graph(graph := tmp_path / "g.graph")
    for source in (("--grammar", grammar), ("--graph", graph)):
        run = run_cli(
            "decode", *source, "--rule", "n", "--format", "trn", SAMPLES / "yes.flac", SAMPLES / "nine.flac"
        )
        assert run.stdout == "(yes)\nnine (nine)\n"
    with pytest.raises(InputError, match="no rule is named <nothing>"):
        both.with_rules("nothing")


def test_unknown_words_are_guessed_and_told_once(model):
    (notice,) = listening_for(model, "call zorblat", "call quenx", "zorblat").notices
    assert (notice.count("zorblat"), notice.count("quenx")) == (1, 1)


def test_an_ngram_decodes_unseen_sentences_and_skips_unspeakable_words(model):
    lm = train_ngram(["one two three four five", "six seven eight nine 停"], order=2)
    recognizer = Recognizer(lm=lm, model=model)
    assert recognizer.decode(SAMPLES / "digits.flac").text == "four one five nine two six"
    assert "停" in recognizer.notices[0]


def test_threads_and_copies_give_the_same_results(coffee):
    files = sorted(SAMPLES.glob("*.flac")) * 2
    alone = [coffee.decode(file) for file in files]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(coffee.decode, files)) == alone
    assert pickle.loads(pickle.dumps(coffee)).decode(files[0]) == alone[0]


def test_a_saved_graph_decodes_without_pynini(coffee, tmp_path):
    coffee.save_graph(tmp_path / "coffee.graph")
    program = (
        "import sys; sys.modules['pynini'] = None; from recognizer import Recognizer;"
        "print(Recognizer(graph=sys.argv[1]).decode(sys.argv[2]).slots['drink'])"
    )
    command = [sys.executable, "-c", program, tmp_path / "coffee.graph", SAMPLES / "coffee.flac"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "cappuccino\n"


def test_a_graph_is_refused_by_another_model(coffee, model):
    other = dataclasses.replace(model, contexts=model.contexts[::-1])
    with pytest.raises(InputError, match="another model"):
        Recognizer(graph=coffee.graph, model=other)


def test_a_graph_suits_a_model_with_other_templates_for_its_units(coffee, model):
    templates = dataclasses.replace(model.phone_templates, frames=0.99 * model.phone_templates.frames)
    retrained = dataclasses.replace(model, phone_templates=templates)
    assert Recognizer(graph=coffee.graph, model=retrained).decode(SAMPLES / "coffee.flac").text == ORDER


def test_a_saved_model_gives_the_same_result_and_damage_is_reported(coffee, model, tmp_path):
    model.save(path := tmp_path / "copy.model")
    assert Recognizer(graph=coffee.graph, model=path).decode(SAMPLES / "latte.flac") == coffee.decode(
        SAMPLES / "latte.flac"
    )
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    for damaged in (content, content[:1000], b""):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="copy.model: not a recognizer model file"):
            load_model(path)


@pytest.mark.parametrize("settings", [{"beam": -1}, {"beem": 3}, {"nbest": 1.5}, {"threshold": float("nan")}])
def test_bad_settings_are_named(coffee, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        coffee.with_settings(**settings)
