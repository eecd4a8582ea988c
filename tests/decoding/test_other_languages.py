"""Typed grammars in other languages, on real speech."""

import json

import pytest

from benchmarks.rejection import by_language
from recognizer import InputError, Recognizer
from recognizer.alignment import Finder
from recognizer.audio import read_audio
from recognizer.corpus import read_corpus
from recognizer.dialogue import check_grammar
from recognizer.grammar import phrase_grammar, read_grammar
from recognizer.grammar.spoken import spoken_words
from recognizer.live import Stream

SRGS = """<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0" xml:lang="de-DE" root="play">
  <rule id="play">spiel die <ruleref uri="#band"/></rule>
  <rule id="band"><one-of xml:lang="en-US"><item>Queen</item><item>Die Hard</item></one-of></rule>
</grammar>"""
ABNF = "#ABNF 1.0;\nlanguage de-DE; root $play;\n$play = spiel die $band; $band = (Queen | Die Hard)!en-US;"


@pytest.fixture(scope="module")
def speech(shared):
    return by_language(read_corpus(shared / "corpora/languages/dev.jsonl"))


def text_of(recording):
    return " ".join(spoken_words(recording.text))


@pytest.mark.parametrize("language", ["de", "es", "fr", "it", "nl", "pl", "pt"])
def test_listed_sentences_are_found(each_model, speech, language):
    listed = phrase_grammar(map(text_of, speech[language]))
    recognizer = Recognizer(listed, language=language, model=each_model)
    results = [(recognizer.decode(each.audio), text_of(each)) for each in speech[language][:4]]
    assert all(result.text in ("", text) for result, text in results)
    found = sum(result.nbest[0].text == text for result, text in results)
    if each_model.name == "accurate":
        assert found == 4 and sum(result.status == "match" for result, _ in results) >= 2
    assert found >= 3  # `compact` is far weaker outside English, and refuses much that it finds
    assert results[0][0].language == language and not recognizer.notices


def test_the_declared_language_is_used_and_a_compiled_graph_remembers_it(speech, run_cli, tmp_path):
    said, grammar, graph = speech["de"][0], tmp_path / "de.gram", tmp_path / "de.graph"
    grammar.write_text(f"#JSGF V1.0 UTF-8 de_DE;\npublic <a> = {text_of(said)};", "utf-8")
    assert run_cli("compile", "--grammar", grammar, "--model", "compact", "-o", graph).returncode == 0
    result = json.loads(run_cli("decode", "--graph", graph, "--format", "json", said.audio).stdout)
    assert (result["text"], result["language"], result["mode"]) == (text_of(said), "de-DE", "voice")
    as_english = Recognizer(graph=graph, language="en")
    assert as_english.language == "en" and as_english.graph.guessed


@pytest.mark.parametrize(("name", "text"), [("a.grxml", SRGS), ("a.abnf", ABNF)])
def test_marked_words_keep_their_language(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    recognizer = Recognizer(tmp_path / name, model="compact")

    def phones(recognizer, word):
        return {" ".join(sound.phones) for sound in recognizer.decoder.vocabulary.pronunciations(word)}

    assert phones(recognizer, "Queen") == {"k w iy n"}
    assert phones(recognizer, "spiel") == {"/ʃ/ /p/ /i/ /l/"}
    assert phones(recognizer, "die") == {"/d/ /i/", "d ay"}
    assert phones(recognizer.with_slots({"band": ["Muse"]}), "Muse") == {"m y uw z"}


def test_an_english_name_is_heard_in_a_german_grammar(each_model, say, tmp_path):
    grammar = '#ABNF 1.0;\nlanguage de; root $a;\n$a = "open window"!en | Fenster auf | Fenster zu;'
    (path := tmp_path / "a.abnf").write_text(grammar)
    assert Recognizer(path, model=each_model).decode(say("open-window")).text == "open window"


def test_spotting_aligning_and_waking(each_model, speech):
    said = max(speech["de"][:6], key=lambda each: len(each.text))
    words, finder = spoken_words(said.text), Finder(said.audio, model=each_model, language="de")
    aligned, phrase = finder.align(said.text), " ".join(words[1:5])
    assert all(span.found for span in aligned) and "/" not in aligned[0].parts[0].text
    [found] = finder.spot(phrase)
    assert abs(found.start - aligned[1].start) < 0.1
    commands = Recognizer(phrase_grammar([" ".join(words[5:])]), model=each_model, language="de")
    assert [turn.wake for turn in Stream(commands, wake=phrase).turns([read_audio(said.audio)])] == [phrase]


def test_faults_are_named_and_an_unmeasured_language_gets_a_note(tmp_path, run_cli):
    (path := tmp_path / "a.txt").write_text("tänd lampan\nМосква", "utf-8")
    with pytest.raises(InputError, match="'Москва' cannot be read in sv"):
        Recognizer(path, language="sv", model="compact")
    assert [(each.kind, each.line) for each in check_grammar(path, language="sv")] == [
        ("language", None),
        ("unspeakable", 2),
    ]
    assert Recognizer(phrase_grammar(["tänd lampan"]), language="sv", model="compact").notices == [
        "accuracy in the language sv has not been measured"
    ]
    unknown = run_cli("pronounce", "--language", "xx", "ja")
    assert unknown.returncode and "'xx'" in unknown.stderr and "Traceback" not in unknown.stderr
    assert run_cli("pronounce", "--language", "de", "Küche").stdout.startswith("0.00  k ʏ ç ə")


def test_a_lexicon_in_ipa_serves_english_too(each_model, say, tmp_path):
    (lexicon := tmp_path / "a.dict").write_text("xq /ˈoʊpən/", "utf-8")
    recognizer = Recognizer(phrase_grammar(["xq window", "close window"]), model=each_model, lexicons=lexicon)
    assert recognizer.decode(say("open-window")).text == "xq window"


def test_stored_models_need_nothing_of_a_language_for_their_own_words(shared, tmp_path):
    """Their grammars may declare one that espeak-ng lacks."""
    recording = read_corpus(shared / "corpora/an4/dev.jsonl")[2]
    (path := tmp_path / "a.gram").write_text(f"#JSGF V1.0 UTF-8 yo;\npublic <a> = {recording.text};")
    recognizer = Recognizer(path, model=shared / "released/trained-mfcc.model")
    assert recognizer.decode(recording.audio).text == recording.text


def test_turkish_capitals_and_compounds_are_typed_as_they_are_written(tmp_path):
    (path := tmp_path / "a.txt").write_text("Işığı aç", "utf-8")
    assert read_grammar(path, language="tr").parse("ışığı AÇ").text == "Işığı aç"
    assert read_grammar(path, language="tr").parse("işiği aç") is None
