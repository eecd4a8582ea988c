import random
from pathlib import Path

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from recognizer.corpus import Recording
from recognizer.evaluation import Report, add_noise
from recognizer.evaluation.answer import Answer
from recognizer.evaluation.oracle import lattice_errors
from recognizer.evaluation.report import trade_off
from recognizer.graph.lattice import Lattice
from recognizer.support.errors import InputError


def figures_of(*cases):
    report = Report()
    for number, (labels, answer) in enumerate(cases):
        report.add(Recording(str(number), Path("a.wav"), **labels), answer)
    return report.to_json()


def assert_has(figures, **expected):
    assert {name: figures[name] for name in expected} == expected


def test_orders_ignore_extra_slots_and_exact_orders_do_not():
    labels = {"intent": "order", "slots": {"size": "Large", "n": "-2"}}
    right = {"size": "large", "n": "-2"}
    figures = figures_of(
        (labels, Answer("match", "x", "order", right)),
        (labels, Answer("match", "x", "order", right | {"milk": "soy"})),
        (labels, Answer("match", "x", "order", right | {"n": "2"})),
        (labels, Answer("match", "x", "cancel", right)),
        (labels, Answer("no_match")),
    )
    assert_has(figures, orders_right=0.4, orders_exact=0.2, intent_accuracy=0.6, slot_accuracy=0.7, wer=None)
    assert {"slot": "n", "reference": "-2", "hypothesis": "2", "count": 1} in figures["slot_confusions"]


def test_rejections_failures_and_unlabelled_recordings():
    failure = Answer("error", error="a.wav: damaged")
    figures = figures_of(
        ({"text": "go left"}, Answer("match", "go left")),
        ({"text": "go left"}, Answer("no_match", nbest=[("go right", 1), ("go left", 2)])),
        ({"text": "stop"}, failure),
        ({"text": ""}, Answer("no_match")),
        ({"text": ""}, Answer("match", "go")),
        ({"text": ""}, failure),
        ({}, Answer("match", "go")),
    )
    assert_has(figures, words=5, deletions=3, insertions=1, nbest_oracle_wer=0.4, unlabelled=1)
    assert_has(figures, false_accepts=2, should_reject=3, false_rejects=2, should_accept=3)
    assert [entry["id"] for entry in figures["failed"]] == ["2", "5"]


def test_trade_off_equals_counting_at_each_threshold():
    generator = np.random.default_rng(0)
    speech, other = generator.beta(4, 1, 50).round(1), generator.beta(1, 4, 30).round(1)
    points = trade_off(speech, other)
    for threshold, accepts, rejects in points:
        assert (accepts, rejects) == (np.mean(other >= threshold), np.mean(speech < threshold))
    reachable = {(np.mean(other >= t), np.mean(speech < t)) for t in np.linspace(0, 1, 1001)}
    assert {point[1:] for point in points} == reachable


@pytest.mark.parametrize("seed", range(30))
def test_lattice_oracle_equals_the_best_of_all_paths(seed):
    generator = random.Random(seed)
    symbols, nodes = ["", "a", "b", "c", "a b"], 7
    spans = [(n, n + 1) for n in range(nodes - 1)] + [
        tuple(sorted(generator.sample(range(nodes), 2))) for _ in range(7)
    ]
    links = sorted((source, target, generator.randrange(5)) for source, target in spans)
    sources, targets, words = np.array(links).T
    nothing = np.zeros(len(links))
    lattice = Lattice(sources, targets, words, nothing, nothing, nothing, np.arange(nodes), symbols)

    def sentences(node):
        if node == nodes - 1:
            return [[]]
        return [symbols[w].split() + rest for s, t, w in links if s == node for rest in sentences(t)]

    reference = generator.choices("abcd", k=generator.randint(0, 6))
    fewest = min(Levenshtein.distance(reference, sentence) for sentence in sentences(0))
    assert lattice_errors(lattice, reference, str.split) == fewest


def peak_energy(samples):
    return max(np.sum(samples[at : at + 2048] ** 2) for at in range(0, max(1, len(samples) - 2047), 2048))


@pytest.mark.parametrize("speech_length", [300, 30_000])
@pytest.mark.parametrize(("sound", "silence"), [(5000, 0), (100_000, 0), (100, 500_000)])
@pytest.mark.parametrize("snr_db", [-5, 12])
def test_noise_is_mixed_at_the_asked_ratio_of_peak_energies(speech_length, sound, silence, snr_db):
    generator = np.random.default_rng(0)
    speech = (generator.normal(size=speech_length) * np.hanning(speech_length)).astype(np.float32)
    noise = np.r_[generator.normal(size=sound) * np.linspace(0.1, 1, sound), np.zeros(silence)]
    mixed = add_noise(speech, noise, snr_db, "id")
    assert 10 * np.log10(peak_energy(speech) / peak_energy(mixed - speech)) == pytest.approx(snr_db, abs=0.01)
    assert np.array_equal(mixed, add_noise(speech, noise, snr_db, "id"))
    assert not np.array_equal(mixed, add_noise(speech, noise, snr_db, "other id"))


def test_silence_on_either_side_of_the_mix():
    assert not add_noise(np.zeros(10), np.ones(10), 6, 0).any()
    assert len(add_noise(np.zeros(0), np.ones(10), 6, 0)) == 0
    with pytest.raises(InputError, match="silent"):
        add_noise(np.ones(10), np.zeros(10), 6, 0)
