import json

import numpy as np
import pytest

from recognizer import InputError, Recognizer, load_model
from recognizer.corpus import Recording, read_corpus
from recognizer.evaluation import evaluate
from recognizer.grammar import phrase_grammar
from recognizer.support.files import bundled
from recognizer.training.statistics import linear_discriminants
from recognizer.training.train import train


def test_a_model_trained_from_nothing_recognises_new_speakers(shared, run_cli, tmp_path):
    an4 = shared / "corpora/an4"
    entries = [
        {"id": r.id, "audio": str(r.audio), "text": r.text} for r in read_corpus(an4 / "train.jsonl")[::3]
    ]
    entries += [
        {"id": "missing", "audio": "nowhere.flac", "text": "GO"},
        {"id": "unknown", "audio": entries[0]["audio"], "text": "ZORBLAT"},
        {"id": "overlong", "audio": entries[0]["audio"], "text": "SEVENTEEN " * 20},
    ]
    (manifest := tmp_path / "train.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    run = run_cli("train", manifest, "--lexicon", an4 / "an4.dic", "-o", tmp_path / "an4.model")
    assert run.returncode == 0, run.stderr
    assert [line.split(":")[0] for line in run.stderr.splitlines()] == [
        f"skipped {name}" for name in ("missing", "unknown", "overlong")
    ]
    model = load_model(tmp_path / "an4.model")
    assert model.contexts[:, 1:].min() > 0  # any phone in any context has a unit
    recognizer = Recognizer(lm=an4 / "an4.lm", model=model, reject=False)
    assert evaluate(recognizer, read_corpus(an4 / "dev.jsonl")[::2]).wer < 0.25


def test_a_handful_of_recordings_is_enough_with_the_compact_front_end():
    recordings = read_corpus(bundled("data", "samples", "samples.jsonl"))
    model, skipped = train(recordings, front_end="compact")
    assert not skipped
    recognizer = Recognizer(phrase_grammar([each.text for each in recordings]), model=model, reject=False)
    assert [recognizer.decode(each.audio).text for each in recordings] == [each.text for each in recordings]


def test_a_corpus_need_not_have_every_english_phone(shared):
    model, _ = train(read_corpus(shared / "corpora/an4/train.jsonl")[::16], front_end="compact")
    assert "dh" not in model.phones and model.pronounces
    yes = bundled("data", "samples", "yes.flac")
    assert Recognizer(phrase_grammar(["yes", "no"]), model=model, reject=False).decode(yes).text == "yes"


def test_a_model_for_another_language_has_its_own_phones(shared, tmp_path):
    """Arabic, in an alphabet where S and s are two phones. One speaker is left out of the training."""
    words = {
        "zero": "S i f r",
        "one": "w A H i d",
        "two": "Q i T n A n",
        "three": "T a l A T a",
        "six": "s i t a",
        "seven": "s a b E a",
        "nine": "t i s E a",
    }
    (lexicon := tmp_path / "arabic.dict").write_text(
        "".join(f"ar_{word} {phones}\n" for word, phones in words.items())
    )
    recordings = [r for r in read_corpus(shared / "corpora/arabic/enroll.jsonl") if r.text[3:] in words]
    model, skipped = train([r for r in recordings if r.speaker != "s01"], [lexicon], "compact")
    assert not skipped and not model.pronounces and not model.rules
    assert {"S", "s", "T", "t"} <= set(model.phones) and "ah" not in model.phones
    recognizer = Recognizer(phrase_grammar(f"ar_{word}" for word in words), model=model, reject=False)
    assert (
        np.mean([recognizer.decode(r.audio).text == r.text for r in recordings if r.speaker == "s01"]) > 0.85
    )
    with pytest.raises(InputError, match="no pronunciation for 'yes'"):
        Recognizer(phrase_grammar(["yes"]), model=model)


def test_a_corpus_with_nothing_usable_is_an_error():
    with pytest.raises(InputError, match="no recording can be used.*no transcript"):
        train([Recording("a", bundled("data", "samples", "yes.flac"))])


def test_lda_finds_the_direction_that_parts_two_classes():
    generator = np.random.default_rng(0)
    covariance, gap = np.array([[4.0, 1.9], [1.9, 1.0]]), np.array([1.0, 0.0])
    classes = np.arange(20000) % 2
    points = generator.multivariate_normal([0, 0], covariance, len(classes)) + np.outer(classes, gap)
    direction, fisher = (
        linear_discriminants([(points, classes)], 2, 1)[:, 0],
        np.linalg.solve(covariance, gap),
    )
    assert abs(direction @ fisher) / np.linalg.norm(direction) / np.linalg.norm(fisher) > 0.999
    assert direction @ covariance @ direction == pytest.approx(1, abs=0.05)
