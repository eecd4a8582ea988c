"""Compiled graphs against a listing, by plain loops, of the unit strings that each sentence should have."""

import dataclasses
import itertools
import math
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import numpy as np
import psutil
import pynini
import pytest

from recognizer.compiler import guard
from recognizer.compiler.compiler import Compiler
from recognizer.compiler.fst import from_fst, to_fst
from recognizer.compiler.job import Transducer, fst_arcs
from recognizer.grammar import phrase_grammar, read_grammar
from recognizer.model import FIRST_SPEECH_UNIT, EnrolledWord, Model, Settings, Template, Templates
from recognizer.ngram import train_ngram
from recognizer.support.errors import InputError

PHONES = ("#", "a", "b", "c")
WORDS = {"x": ["a b"], "y": ["a b", "c"], "z": ["a", "a b c"], "w": ["b b a"], "short": ["c c"]}
LEXICON = "".join(f"{word} {phones}\n" for word, sounds in WORDS.items() for phones in sounds)
EXPLOSIVE = "public <a> =" + " [x | y]" * 26 + " x" + " (x | y)" * 26 + ";"


def toy_model(lexicon=LEXICON, **fields):
    contexts = FIRST_SPEECH_UNIT + np.arange(len(PHONES) ** 3).reshape((len(PHONES),) * 3)
    frames = np.zeros((1, 2), np.float32)
    templates = Templates.build([[Template(frames, 1)]] * int(contexts.max()), frames)
    front_end = type("Toy", (), {"name": "toy"})()
    return Model(
        front_end, templates, PHONES, contexts, Settings(), lexicon=lexicon, pronounces=False, **fields
    )


def grammar_of(tmp_path, rules):
    (path := tmp_path / "g.gram").write_text(f"#JSGF V1.0;\ngrammar g;\n{rules}\n")
    return read_grammar(path)


def listing(network, most_words=3):
    """The least cost of each string of units and words, on paths without pauses."""
    leaving, found = {}, {}
    for source, *arc in network.arcs.tolist():
        leaving.setdefault(source, []).append(arc)

    def walk(state, said, count, cost):
        if math.isfinite(network.final_costs[state]):
            found[said] = min(found.get(said, math.inf), cost + network.final_costs[state])
        for target, unit, word, added in leaving.get(state, ()):
            if not 0 < unit < FIRST_SPEECH_UNIT and (count < most_words or not (unit or word)):
                step = (unit,) if unit else (network.words[word],) if word else ()
                walk(target, said + step, count + bool(word), cost + added)

    walk(0, (), 0, 0.0)
    return found


def expected_strings(model, sentence):
    for sounds in itertools.product(*(WORDS[word] for word in sentence)):
        words = [[PHONES.index(phone) for phone in sound.split()] for sound in sounds]
        said = []
        for number, phones in enumerate(words):
            before = words[number - 1][-1] if model.cross_word and number else 0
            after = words[number + 1][0] if model.cross_word and number + 1 < len(words) else 0
            padded = [before, *phones, after]
            said += [
                *(int(model.contexts[tuple(padded[i : i + 3])]) for i in range(len(phones))),
                sentence[number],
            ]
        yield tuple(said)


def words_of(said):
    return tuple(item for item in said if isinstance(item, str))


@pytest.mark.parametrize("cross_word", [False, True])
@pytest.mark.parametrize("as_a_large_graph", [False, True])
@pytest.mark.parametrize("tied", [False, True])
def test_each_sentence_has_its_units_with_each_word_where_it_ends(
    cross_word, as_a_large_graph, tied, monkeypatch, tmp_path
):
    model, generator = toy_model(cross_word=cross_word), np.random.default_rng(0)
    if tied:
        model = dataclasses.replace(
            model,
            contexts=generator.integers(3, 6, model.contexts.shape) + 3 * np.arange(len(PHONES))[:, None],
        )
    if as_a_large_graph:
        monkeypatch.setattr("recognizer.compiler.stages._MINIMIZED_UP_TO", 0)
        monkeypatch.setenv("RECOGNIZER_CACHE", str(tmp_path))
    for _ in range(8):
        sentences = {
            tuple(generator.choice(list(WORDS), generator.integers(1, 4)).tolist()) for _ in range(6)
        }
        graph = Compiler(model).grammar_graph(phrase_grammar([" ".join(words) for words in sentences]))
        found = listing(graph.network())
        assert set(found) == {said for words in sentences for said in expected_strings(model, words)}
        assert list(found.values()) == pytest.approx([math.log(len(sentences))] * len(found), abs=1e-3)


def test_an_ngram_graph_gives_each_sentence_the_models_probability():
    from recognizer.ngram import perplexity

    ngram = train_ngram(["x y z", "x y", "z z w", "y x", "w"] * 2 + ["x"], order=3)
    costs = {
        words_of(said): cost
        for said, cost in listing(Compiler(toy_model()).ngram_graph(ngram).network()).items()
    }
    assert len(costs) == 1 + 4 + 16 + 64
    exact = 0
    for words in filter(None, costs):
        wanted = math.log(perplexity(ngram, [list(words)]).perplexity) * (len(words) + 1)
        assert costs[words] <= wanted + 1e-3  # backing off early is allowed, and can be cheaper
        exact += costs[words] == pytest.approx(wanted, abs=1e-3)
    assert exact > 60


def test_loops_that_cannot_be_determinized_with_their_weights_compile(tmp_path):
    grammar = grammar_of(tmp_path, "public <a> = (/1/ x | /9/ y)* z | (/9/ x | /1/ y)* w;")
    sentences = set(map(words_of, listing(Compiler(toy_model()).grammar_graph(grammar).network())))
    heads = [head for length in range(3) for head in itertools.product("xy", repeat=length)]
    assert sentences == {(*head, last) for head in heads for last in "zw"}


def test_a_reduction_comes_out_as_its_words_unless_the_grammar_has_the_short_form():
    model = toy_model(LEXICON + "short = x w\n")
    reduced = next(expected_strings(model, ["short"]))[:-1]

    def spellings(*phrases):
        found = listing(Compiler(model).grammar_graph(phrase_grammar(phrases)).network())
        return {words_of(said) for said in found if said[: len(reduced)] == reduced}

    assert spellings("x w", "y") == {("x", "w")}
    assert spellings("x w", "short") == {("short",)}


def test_enrolled_words_need_no_pronunciation_and_keep_their_units():
    piece = Template(np.zeros((2, 2), np.float32), 1)
    model = toy_model(enrolled=(EnrolledWord("停 車", (), ((piece, piece), (piece,))),))
    found = listing(Compiler(model).grammar_graph(phrase_grammar(["x 停 車"])).network())
    before = next(expected_strings(model, ["x"]))
    assert set(found) == {(*before, *units, "停", "車") for units in model.enrolled_units["停", "車"]}


def test_values_are_spliced_in_at_every_use(tmp_path):
    grammar = grammar_of(tmp_path, "public <a> = x <v> | <v> w <v>; <v> = x;").with_values("v", ["y", "z"])
    sentences = set(map(words_of, listing(Compiler(toy_model()).grammar_graph(grammar).network())))
    assert sentences == {("x", "y"), ("x", "z")} | {(a, "w", b) for a in "yz" for b in "yz"}


@pytest.mark.parametrize(
    ("lexicon", "message"),
    [(LEXICON, "no pronunciation for 'odd'"), (LEXICON + "odd a q\n", "'odd' needs the phone 'q'")],
)
def test_a_word_that_cannot_be_said_is_named(lexicon, message):
    with pytest.raises(InputError, match=message):
        Compiler(toy_model(lexicon)).grammar_graph(phrase_grammar(["x odd"]))


def test_the_cache_follows_content_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("RECOGNIZER_CACHE", str(tmp_path))
    grammar, model = phrase_grammar(["x y"]), toy_model()

    def compiled(model):
        return listing(Compiler(model).grammar_graph(grammar).network())

    first = compiled(model)
    (stored,) = (tmp_path / "graphs").iterdir()
    stored.write_bytes(stored.read_bytes()[:50])
    assert compiled(model) == first
    assert compiled(dataclasses.replace(model, lexicon=LEXICON + "x c a\n")) != first
    monkeypatch.setattr("recognizer.compiler.cache.guarded_build", None)
    assert compiled(model) == first


def test_an_exploding_grammar_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "BASE_SECONDS", 2)
    with pytest.raises(InputError, match="grew past the limit"):
        Compiler(toy_model()).grammar_graph(grammar_of(tmp_path, EXPLOSIVE))


def test_a_grammar_that_fills_memory_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "BASE_BYTES", 200 << 20)
    with pytest.raises(InputError, match="grew past the limit of 0.2 GB"):
        Compiler(toy_model()).grammar_graph(grammar_of(tmp_path, EXPLOSIVE))


@pytest.fixture
def compiling(tmp_path):
    """The command, while its children are at work on a grammar that never ends."""
    grammar_of(tmp_path, EXPLOSIVE)
    command = [
        sys.executable,
        "-m",
        "recognizer",
        "compile",
        "--grammar",
        tmp_path / "g.gram",
        "-o",
        tmp_path / "out",
    ]
    # A shell's background job ignores the signal, and its children would inherit that.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heeding) as process:
        while not any(child.cpu_times().user > 1 for child in psutil.Process(process.pid).children()):
            assert process.poll() is None
            time.sleep(0.1)
        yield process, psutil.Process(process.pid).children()


def test_ctrl_c_stops_a_compilation_and_reaps_its_children(compiling, tmp_path):
    process, children = compiling
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert not (tmp_path / "out").exists()
    assert not any(psutil.pid_exists(child.pid) for child in children)


def test_no_child_outlives_a_killed_compilation(compiling):
    process, children = compiling
    process.kill()
    deadline = time.monotonic() + 10
    for child in children:
        with suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:  # reaping an orphan is up to init
                assert time.monotonic() < deadline
                time.sleep(0.05)


def test_arrays_and_pynini_agree():
    arcs = fst_arcs([1, 0, 0], [2, 1, 2], [5, 6, 7], [8, 9, 0], [0.5, 1.5, 2.5])
    fst = to_fst(Transducer(arcs, np.array([np.inf, np.inf, 0.25])))
    assert [(a.ilabel, a.olabel, float(a.weight), a.nextstate) for a in fst.arcs(0)] == [
        (6, 9, 1.5, 1),
        (7, 0, 2.5, 2),
    ]
    assert float(fst.final(2)) == 0.25
    moved = pynini.reverse(pynini.reverse(fst)).rmepsilon()
    assert pynini.isomorphic(to_fst(from_fst(moved)), moved)
