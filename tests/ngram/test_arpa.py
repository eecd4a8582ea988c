import gzip
import math
import random

import arpa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recognizer.graph.acceptor import BACKOFF
from recognizer.ngram import arpa as reader
from recognizer.ngram import parse_arpa, perplexity, read_arpa, train_ngram
from recognizer.support.errors import InputError

CLEAN = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-0.6\t</s>
-0.4\tgo\t-0.2
-0.7\tstop

\\2-grams:
-0.1\t<s> go
-0.3\tgo stop

\\end\\
"""


def acceptor_score(acceptor, words):
    """log10 of the sentence, backing off only where there is no arc."""
    columns = (acceptor.sources, acceptor.labels, acceptor.targets, acceptor.costs)
    arcs = {
        (source, label): rest for source, label, *rest in zip(*(c.tolist() for c in columns), strict=True)
    }
    assert len(arcs) == len(acceptor.costs), "not deterministic"
    state, total = 0, 0.0
    for label in [*map(acceptor.symbols.index, words), None]:
        while (state, label) not in arcs and (label or np.isinf(acceptor.final_costs[state])):
            if (state, BACKOFF) not in arcs:
                return -math.inf
            state, cost = arcs[state, BACKOFF]
            total += cost
        state, cost = arcs[state, label] if label else (None, float(acceptor.final_costs[state]))
        total += cost
    return -total / math.log(10)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\\1-grams:", "\\1-grams: "),
        CLEAN.replace("ngram 1=4", "ngram  1=   4"),
        CLEAN.replace("ngram 2=2", "ngram 2=2\nngram 3=0"),
        CLEAN.replace("ngram 2=2", "ngram 2=2\nngram 3=0").replace("\\end", "\\3-grams:\n\\end"),
        CLEAN.replace("\n\n", "\n"),
        "Made by hand. The data mark is \\data\\\nngram 1=nr\n\n" + CLEAN + "That is all.",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\t", "  ").replace("s>", "S>").replace("-99", "-inf"),
    ],
)
def test_every_way_to_write_a_model_reads_the_same(tmp_path, text):
    (path := tmp_path / "a.lm").write_bytes(text.encode())
    model = read_arpa(path)
    assert perplexity(model, ["go stop", "stop go"]).log_probability == pytest.approx(-1.0 - 2.4)
    assert acceptor_score(model.acceptor(), ["stop", "go"]) == pytest.approx(-2.4)


def test_an_ideographic_space_is_a_word():
    assert "\u3000" in parse_arpa(CLEAN.replace("stop", "\u3000")).acceptor().symbols


def test_words_that_differ_in_case_share_a_label():
    acceptor = parse_arpa(CLEAN.replace("stop", "GO")).acceptor()
    assert acceptor.symbols == ["", "go"]
    assert acceptor_score(acceptor, ["go"]) == pytest.approx(-0.9)


def test_a_bracketed_word_is_a_class_to_fill():
    model = parse_arpa(CLEAN.replace("stop", "[city]"))
    acceptor = model.acceptor()
    assert [acceptor.symbols[label] for label in acceptor.calls] == list(model.classes) == ["city"]
    assert np.isinf(model.classes["city"].final_costs).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2=2", "2=3"), ":15: truncated: 2 of the 3 2-grams"),
        (CLEAN.replace("2=2", "2=99999999999999"), "truncated"),
        (CLEAN.replace("\\end\\", ""), "truncated"),
        (CLEAN.replace("go stop", "go"), ":13: a 2-gram has"),
        (CLEAN.replace("go stop", "go -0.25"), ":13: .*short of a word"),
        (CLEAN.replace("-0.4", "nan"), ":8: 'nan' is not a log probability"),
        (CLEAN.replace("-0.4", "0.4"), ":8: '0.4' is not a log probability"),
        (CLEAN.replace("ngram 2=2\n", ""), r":10: expected \\end"),
        (CLEAN.replace("</s>", "end"), "lacks the sentence marker </s>"),
        ('#recognizer ["version", 2]\n' + CLEAN, ":1: declarations of format 2"),
        ('#recognizer ["arc", "city"]\n' + CLEAN, ":1: a damaged"),
        ("go stop\n", "not an ARPA"),
        ("Trie Language Model\x03", "binary"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(tmp_path, text, message):
    (path := tmp_path / "a.lm").write_text(text)
    with pytest.raises(InputError, match=message):
        read_arpa(path)


def test_damaged_and_oversized_archives(tmp_path, monkeypatch):
    path = tmp_path / "a.lm.gz"
    path.write_bytes(gzip.compress(CLEAN.encode())[:-20])
    with pytest.raises(InputError, match="truncated or damaged"):
        read_arpa(path)
    monkeypatch.setattr(reader, "MAX_BYTES", 1 << 20)
    path.write_bytes(gzip.compress(bytes(3 << 20)))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_arpa(path)


@pytest.mark.parametrize("name", ["a.lm", "a.lm.gz", "a.lm.bz2"])
def test_a_written_model_reads_back(tmp_path, name):
    model = train_ngram(["go to the café", "go to bed", "stop"], 4)
    model.write(tmp_path / name)
    copy = read_arpa(tmp_path / name)
    assert copy.words == model.words
    for ours, theirs in zip(model.trie.levels, copy.trie.levels, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def pruned_model(generator):
    """Random n-grams, whose histories and suffixes need not be listed."""
    order = generator.randint(1, 5)
    listed = [{("<s>",), ("</s>",), *zip("abc")}]
    for length in range(2, order + 1):
        middles = (generator.choices("abc", k=length - 2) for _ in range(generator.randint(1, 12)))
        ends = (["<s>", *"abc"], ["</s>", *"abc"])
        listed.append({(generator.choice(ends[0]), *middle, generator.choice(ends[1])) for middle in middles})
    lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(listed, 1))]
    for n, grams in enumerate(listed, 1):
        lines += ["", f"\\{n}-grams:"]
        for gram in sorted(grams):
            backoff = f"\t{generator.uniform(-1, 0.2):.3f}" if n < order and generator.random() < 0.7 else ""
            lines.append(f"{generator.uniform(-2, -1):.3f}\t{' '.join(gram)}{backoff}")
    return "\n".join([*lines, "", "\\end\\", ""])


@pytest.mark.parametrize("seed", range(60))
def test_scores_and_acceptor_agree_with_an_outside_reader(seed):
    generator = random.Random(seed)
    text = pruned_model(generator)
    model, outside = parse_arpa(text), arpa.loads(text)[0]
    acceptor = model.acceptor()
    for _ in range(20):
        words = generator.choices("abc", k=generator.randint(1, 8))
        sentence = ("<s>", *words, "</s>")
        expected = sum(outside.log_p(sentence[:end][-model.order :]) for end in range(2, len(sentence) + 1))
        assert perplexity(model, [words]).log_probability == pytest.approx(expected, abs=1e-6)
        assert acceptor_score(acceptor, words) == pytest.approx(expected, abs=1e-4)


def test_other_toolkits_models(shared):
    refused = {"105.lm.gz": "truncated", "106.lm.gz": "truncated", "107.lm.gz": ":29: a 2-gram"}
    refused["missing_bos.arpa"] = "<s>"
    paths = sorted((shared / "formats" / "arpa").glob("*/*"))
    assert len(paths) >= 20
    for path in paths:
        if path.name in refused:
            with pytest.raises(InputError, match=refused[path.name]):
                read_arpa(path)
            continue
        model = read_arpa(path)
        acceptor = model.acceptor()
        words = [word for word in acceptor.symbols[1:5] if word in model.words]
        expected = perplexity(model, [words]).log_probability
        expected = expected if expected > -99 else -math.inf
        assert acceptor_score(acceptor, words) == pytest.approx(expected, abs=1e-3), path


TOKENS = CLEAN.replace("\t", " ").replace("\n", " \n ").split(" ")
STRAYS = ["", "\n", "1e999", "ngram", "1=0", "3=1", "\\3-grams:", "\\0-grams:", "[x]", "<unk>", "٣", *TOKENS]


@settings(max_examples=400)
@given(st.dictionaries(st.integers(0, len(TOKENS) - 1), st.sampled_from(STRAYS), max_size=3))
def test_any_damage_gives_a_usable_model_or_an_error(changes):
    try:
        model = parse_arpa(" ".join(changes.get(index, token) for index, token in enumerate(TOKENS)), "a.lm")
    except InputError as error:
        assert str(error).startswith("a.lm")
    else:
        assert np.isfinite(model.acceptor().costs).all()
