import itertools
import json
import math
from collections import Counter

import arpa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recognizer.corpus import read_corpus
from recognizer.grammar import slot_values, values_acceptor
from recognizer.ngram import perplexity, read_arpa, train_ngram
from recognizer.support.errors import InputError

SMOOTHINGS = ["kneser-ney", "counts", "witten-bell"]
TEXTS = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6), min_size=1, max_size=40)


def probability(model, *gram):
    return 10 ** model.trie.log_probabilities(np.array([[model.words.index(word) for word in gram]]))[0]


@given(TEXTS, st.integers(1, 4), st.sampled_from(SMOOTHINGS))
def test_every_distribution_sums_to_one(text, order, smoothing):
    model = train_ngram(text, order, smoothing=smoothing, vocabulary=["unseen"])
    size = len(model.words)
    grams = np.array(list(itertools.product(range(size), repeat=order)))
    sums = (10 ** model.trie.log_probabilities(grams)).reshape(-1, size).sum(axis=1)
    np.testing.assert_allclose(sums, 1, atol=1e-9)
    assert probability(model, "unseen") > 1e-9


@given(TEXTS, st.floats(0.5, 50))
def test_count_based_weights_follow_their_formula(text, k):
    model = train_ngram(text, 3, smoothing="counts", k=k)
    padded = [("<s>", *sentence, "</s>") for sentence in text]
    counts = Counter(
        s[max(0, end - 3) : end][n:] for s in padded for end in range(2, len(s) + 1) for n in range(3)
    )

    def expected(gram):
        if not gram:
            return 1 / (len(model.words) - 1)
        seen = sum(counts[(*gram[:-1], word)] for word in model.words)
        weight = seen / (seen + k)
        return weight * counts[gram] / max(seen, 1) + (1 - weight) * expected(gram[1:])

    for gram in itertools.product(["<s>", *text[0]], text[-1], [*text[0], "</s>"]):
        assert probability(model, *gram) == pytest.approx(expected(gram))


def test_kneser_ney_counts_contexts_not_occurrences():
    model = train_ngram(["san francisco"] * 10 + ["a dog", "my dog"], 2)
    assert probability(model, "dog") > probability(model, "francisco")
    # Left neighbours: </s> 2, dog 2, and 1 for four words. Discounts of 0.5 and 1 free 4/8 for 7 words.
    assert probability(model, "dog") == pytest.approx(1 / 8 + 0.5 / 7)
    assert probability(model, "my", "dog") == pytest.approx(0.5 + 0.5 * probability(model, "dog"))


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_perplexity_on_an4_agrees_with_an_outside_reader(shared, tmp_path, smoothing):
    train, dev = (
        [r.text for r in read_corpus(shared / f"corpora/an4/{part}.jsonl")] for part in ("train", "dev")
    )
    train_ngram(train, 3, smoothing=smoothing).write(path := tmp_path / "an4.lm")
    model, outside = read_arpa(path), arpa.loadf(path)[0]
    known = [text for text in dev if set(text.split()) <= set(model.words)]
    total = sum(outside.log_s(text) for text in known)
    assert perplexity(model, known).log_probability == pytest.approx(total)
    assert perplexity(model, dev).perplexity < 20
    assert perplexity(model, dev).unknown_words == 6


def test_text_as_people_type_it_gives_the_same_model():
    clean = train_ngram(["go left now", "go left", "it's 9 a.m. now"], 2)
    typed = train_ngram(['"Go left, now!"', "", "<s> go  left </s> (id-1)", " - ", "it’s 9 a.m., now."], 2)
    assert {word.lower() for word in typed.words} == set(clean.words)
    for text in ("go left", "GO now", "it's 9 a.m."):
        assert perplexity(typed, [text]).log_probability == pytest.approx(
            perplexity(clean, [text]).log_probability
        )


def test_units_are_joined_and_travel_in_the_file(tmp_path):
    text = ["fly to New York", "fly to new_york", "j f k is new", "snake_case"]
    train_ngram(text, 2, compounds=["new york", "j_f_k"]).write(path := tmp_path / "a.lm")
    model = read_arpa(path)
    assert model.compounds == {"new_york": ("new", "york"), "j_f_k": ("j", "f", "k")}
    assert "york" not in {word.lower() for word in model.words}
    assert perplexity(model, ["fly to new york"]) == perplexity(model, ["fly to new_york"])
    assert perplexity(model, ["fly to new york"]).words == 4


def test_a_class_shares_its_counts_among_its_members(tmp_path):
    cities = values_acceptor(slot_values([("boston", "BOS", 3), ("san jose", "SJC", 1)]))
    text = ["fly to Boston", "fly to <city>", "leave $city", "san"]
    train_ngram(text, 2, classes={"city": cities}).write(path := tmp_path / "a.lm")
    model = read_arpa(path)
    assert set(model.words) == {"<s>", "</s>", "<unk>", "[city]", "fly", "to", "leave", "san"}
    any_city = perplexity(model, ["fly to [city]"]).log_probability
    for city, share in (("boston", 0.75), ("san jose", 0.25)):
        score = perplexity(model, [f"fly to {city}"]).log_probability
        assert score == pytest.approx(any_city + math.log10(share), abs=1e-5)
    assert arpa.loadf(path)[0].log_s("fly to [city]") == pytest.approx(any_city)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sentences": ["", "..."]}, "no words"),
        ({"order": 0}, "order"),
        ({"k": 0}, "K must"),
        ({"smoothing": "katz"}, "smoothing"),
        ({"compounds": ["york"]}, "two or more"),
        ({"sentences": [["new york"]]}, "not one word"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        train_ngram(**{"sentences": ["go"]} | options)


def test_the_commands_train_and_measure(run_cli, tmp_path):
    (tmp_path / "a.txt").write_text("Call Ann at one two.\ncall bob in new york\n")
    (tmp_path / "b.jsonl").write_text('{"id": "1", "audio": "1.wav", "text": "call bob at two"}\n')
    (tmp_path / "names.txt").write_text("ann\nbob\ncy\n")
    (tmp_path / "n.gram").write_text("#JSGF V1.0; grammar n; public <a> = x; <digits> = (one | two)+;")
    options = ["--class", "name=names.txt", "--class", "digits=n.gram", "--compound", "new_york"]
    run = run_cli("lm", "train", "a.txt", "b.jsonl", "--order", 2, *options, "-o", "a.lm", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert set(read_arpa(tmp_path / "a.lm").words[3:]) == {
        "[digits]",
        "[name]",
        "at",
        "call",
        "in",
        "new_york",
    }

    (tmp_path / "test.txt").write_text("call cy at two two one please\n")
    result = json.loads(
        run_cli("lm", "perplexity", "a.lm", "test.txt", "--format", "json", cwd=tmp_path).stdout
    )
    assert (result["words"], result["unknown_words"]) == (7, 1)
    assert result["perplexity"] == pytest.approx(10 ** (-result["log_probability"] / 7))

    run = run_cli("lm", "train", "a.txt", "-o", "a.txt", cwd=tmp_path)
    assert run.returncode == 2 and (tmp_path / "a.txt").read_text().startswith("Call")
