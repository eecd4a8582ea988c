"""Files that earlier releases wrote must open whole, and decode at least as well as they did."""

import numpy as np
import pytest

from recognizer import InputError, Recognizer, load_model
from recognizer.corpus import read_corpus
from recognizer.evaluation import evaluate
from recognizer.grammar import phrase_grammar
from recognizer.model import read_settings
from recognizer.support.archive import read_archive, write_archive
from recognizer.support.files import bundled

TESTED = {
    "an4.graph",
    "coffee.graph",
    "enrolled-accurate.model",
    "enrolled-compact.model",
    "format-2/an4.graph",
    "format-2/coffee.graph",
    "format-2/enrolled-accurate.model",
    "settings.json",
    "trained-mfcc.model",
}


@pytest.fixture(scope="module")
def released(shared):
    return shared / "released"


@pytest.fixture(scope="module")
def an4(shared):
    return read_corpus(shared / "corpora/an4/test.jsonl")


def test_no_file_is_left_untested(released):
    assert {path.relative_to(released).as_posix() for path in released.rglob("*") if path.is_file()} == TESTED


def test_the_ngram_graph_with_its_settings(released, an4):
    recognizer = Recognizer(graph=released / "an4.graph", **read_settings(released / "settings.json"))
    assert recognizer.model.bundled_name == "compact"
    assert evaluate(recognizer, an4).wer < 0.0625


def test_the_ngram_graph_of_format_2(released, an4):
    recognizer = Recognizer(graph=released / "format-2/an4.graph")
    assert recognizer.model.bundled_name == "compact"
    assert evaluate(recognizer, an4).wer < 0.0535


@pytest.mark.parametrize(
    ("name", "model"), [("coffee.graph", "compact"), ("format-2/coffee.graph", "accurate")]
)
def test_the_grammar_graph_decodes_takes_new_values_and_is_saved_again(
    released, tmp_path, name, model, request
):
    if model == "accurate":
        request.getfixturevalue("weights_file")
    recognizer, latte = Recognizer(graph=released / name), bundled("data", "samples", "latte.flac")
    assert recognizer.model.bundled_name == model
    assert recognizer.decode(latte).slots == {"size": "large", "drink": "latte"}
    recognizer.with_slots({"drink": {"latte": "L1", "tea": "T"}}).save_graph(tmp_path / "new.graph")
    assert Recognizer(graph=tmp_path / "new.graph").decode(latte).slots == {"size": "large", "drink": "L1"}
    with pytest.raises(InputError, match="another model"):
        Recognizer(graph=released / name, model=released / "trained-mfcc.model")


def test_the_trained_model(shared, released, an4):
    recognizer = Recognizer(lm=shared / "corpora/an4/an4.lm", model=released / "trained-mfcc.model")
    assert evaluate(recognizer.with_settings(reject=False), an4).wer < 0.2515
    assert evaluate(recognizer, an4).false_reject_rate <= 4 / 130


@pytest.mark.parametrize(
    "name", ["enrolled-compact.model", "enrolled-accurate.model", "format-2/enrolled-accurate.model"]
)
def test_enrolled_words(shared, released, name, tmp_path, request):
    if "accurate" in name:
        request.getfixturevalue("weights_file")
    model = load_model(released / name)
    words = [word.text for word in model.enrolled]
    assert [len(word.takes) for word in model.enrolled] == [3] * 5
    recognizer = Recognizer(phrase_grammar(words), model=model)
    takes = [take for take in read_corpus(shared / "corpora/arabic/test.jsonl") if take.speaker == "s01"]
    heard = [(take.text, recognizer.decode(take.audio).text) for take in takes]
    assert sum(said == text for said, text in heard) == 10
    assert sum(text not in ("", said) for said, text in heard) == 0

    model.save(tmp_path / "again.model")
    for before, after in zip(model.enrolled, load_model(tmp_path / "again.model").enrolled, strict=True):
        assert all(map(np.array_equal, before.takes, after.takes))


def test_a_format_1_graph_suits_the_users_model_that_it_was_compiled_for(released, tmp_path):
    """The digest is the one that the release computed for this model."""
    model = load_model(released / "enrolled-compact.model")
    Recognizer(phrase_grammar(["yes"]), model=model).save_graph(path := tmp_path / "old.graph")
    header, arrays = read_archive(path, "graph", 3)
    kept = {name: header[name] for name in ("parts", "calls", "guessed", "unspeakable")}
    write_archive(path, "graph", 1, kept | {"model": "8f82687a238f35973626c93c661552ef"}, arrays)
    assert Recognizer(graph=path, model=model).decode(bundled("data", "samples", "yes.flac")).text == "yes"
    with pytest.raises(InputError, match="another model"):
        Recognizer(graph=path)
