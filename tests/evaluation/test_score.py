import itertools
import json
import random
import re
import shutil
import subprocess
from collections import Counter

import jiwer
import numpy as np
import pytest
import scipy.stats

from recognizer.corpus import Pair, read_pairs
from recognizer.evaluation import compare, score, terminal
from recognizer.evaluation.statistics import bootstrap_interval, permutation_p_value
from recognizer.support.errors import InputError

needs_sctk = pytest.mark.skipif(not shutil.which("sctk"), reason="needs Debian's sctk")


def counts(totals):
    return totals.length, totals.substitutions, totals.deletions, totals.insertions


@pytest.fixture
def files(tmp_path):
    def write(reference, hypotheses, suffix=".txt"):
        paths = tmp_path / f"ref{suffix}", tmp_path / "hyp"
        for path, text in zip(paths, (reference, hypotheses), strict=True):
            path.write_bytes(text.encode())
        return paths

    return write


@pytest.mark.parametrize(
    ("reference", "hypotheses", "expected"),
    [
        ("\n", "go\n", (0, 0, 0, 1)),
        ("(u1)\n", "go (u1)\n", (0, 0, 0, 1)),
        ("u1\n", "u1 go\n", (0, 0, 0, 1)),
        ("A\nB C\n", "K\nB C\n", (3, 1, 0, 0)),
        ("a b\nc\n", "a\nb c\n", (3, 0, 1, 1)),
        ("a b (u1)\nc (u2)\n", "b c (u2)\na (u1)\n", (3, 0, 1, 1)),
        ("u1 a b\nu2 c\n", "u2 b c\nu1 a\n", (3, 0, 1, 1)),
        ("1 a b\n2 c\n", "2 b c\n1 a\n", (3, 0, 1, 1)),
        ("one a b\ntwo c\n", "b c (two)\na (one)\n", (3, 0, 1, 1)),
        ("x\na b c d e f g h i\n", "y\na b c d e f g h i\n", (10, 1, 0, 0)),
        ("Go Left", "go left", (2, 0, 0, 0)),
        ("a (Spk-U1)\nb (spk-u2)\n", "b (SPK-U2)\na (spk-u1)\n", (2, 0, 0, 0)),
        ("a (u)\nb (U)\n", "b (U)\na (u)\n", (2, 0, 0, 0)),
        ("\ufeffgo\r\n\r\nstop\r\n\r\n\r\n", "go\nx\nstop", (2, 0, 0, 1)),
        ("w1 w2\nw2 w1\nw1\n", "w1 w2\nw1 w1\nw1\n", (5, 1, 0, 0)),
        ("1 2 3\n4 5 6\n", "1 2 3\n7 5 6\n", (6, 1, 0, 0)),
        ("<s> a b </s> (u1)\n", "a b(2) (test/ann/u1 -2383)\n", (2, 0, 0, 0)),
        ("a (u1)\nb (u2)\n", "", (2, 0, 2, 0)),
        (
            "a (u1)\nb (u2)\n",
            '{"audio": "x/u2.wav", "text": "b"}\n{"audio": "u1.flac", "text": "c"}',
            (2, 1, 0, 0),
        ),
        ('{"id": "k", "audio": "x/u1.wav", "text": "a"}', "a (u1)\n", (1, 0, 0, 0)),
    ],
)
def test_files_with_known_counts(files, reference, hypotheses, expected):
    totals = score(read_pairs(*files(reference, hypotheses))[0])
    assert counts(totals.words) == expected
    assert totals.wer == sum(expected[1:]) / max(1, expected[0])


def test_decoded_files_of_one_name_are_joined_by_path(files, tmp_path):
    manifest = [{"id": who, "audio": f"{who}/x.wav", "text": who} for who in ("ann", "bo")]
    decoded = [{"audio": str(tmp_path / who / "x.wav"), "text": who} for who in ("bo", "ann")]
    pairs, _ = read_pairs(*files(*("\n".join(map(json.dumps, rows)) for rows in (manifest, decoded))))
    assert pairs == [Pair("ann", "ann", "ann"), Pair("bo", "bo", "bo")]


@pytest.mark.parametrize(
    ("reference", "hypotheses", "message"),
    [
        ("a (u1)\nb (u1)\n", "a (u1)\n", "ref.txt:2: the id 'u1' is repeated"),
        ("u1 a\nu2 b\n", "u1 a\nu1 b\n", "hyp:2: the id 'u1' is repeated"),
        ("a (u1)\n", "a (u1)\nb (u9)\n", "hyp:2: the id 'u9' is not in the reference"),
        ("a (ann/u1)\n", "a (bo/u1)\n", "'bo/u1' is not in the reference"),
        ("a (ab)\nb (AB)\n", "a (Ab)\n", "'Ab' could be 'ab' or 'AB'"),
        ("a (u1)\n", "a (u1)\nb (U1)\n", "'U1' is a second hypothesis"),
        ("a (u1)\nb\nc (u3)\n", "a (u1)\n", "ref.txt:2: the line does not end with an id"),
        ("a\nb\nc\n", "a\nx\n", "2 lines for 3 references"),
        ("one a\ntwo b\n", "two b\none a\n", "--ids or --no-ids"),
        ('{"id": "u1", "intent": "x"}', "a (u1)\n", "'u1' has no `text`"),
        ("a (u1)\n", '{"audio": "u1.wav", "words": "a"}', "hyp:1: .*no `text`"),
    ],
)
def test_files_that_cannot_be_joined(files, reference, hypotheses, message):
    with pytest.raises(InputError, match=message):
        read_pairs(*files(reference, hypotheses))


def test_command_reports_a_missing_hypothesis(files, run_cli):
    run = run_cli("score", *files("u1 Go left.\nu2 a b c\n", "u1 go left\n"), "--format", "json")
    figures = json.loads(run.stdout)
    assert [figures[key] for key in ("words", "deletions", "wer", "missing")] == [5, 3, 0.6, ["u2"]]
    assert (run.returncode, "u2" in run.stderr) == (0, True)


def test_normalization_can_be_switched_off():
    assert score([("Go left.", "go left")], normalize=False).wer == 1


def random_text(generator, longest=12):
    return " ".join(generator.choices(["a", "b", "cc", "it's", "né"], k=generator.randint(0, longest)))


@pytest.mark.parametrize(("count", "longest"), [(1000, 12), (10, 3000)])
def test_counts_equal_jiwers(count, longest):
    generator = random.Random(count)
    references, hypotheses = ([random_text(generator, longest) for _ in range(count)] for _ in range(2))
    ours = score(zip(references, hypotheses, strict=True))
    for totals, process in ((ours.words, jiwer.process_words), (ours.characters, jiwer.process_characters)):
        peer = process(references, hypotheses)
        length = peer.hits + peer.substitutions + peer.deletions
        assert counts(totals) == (length, peer.substitutions, peer.deletions, peer.insertions)
    assert ours.wrong_utterances == sum(a != b for a, b in zip(references, hypotheses, strict=True))


def test_nist_test1(shared):
    folder = shared / "formats/scoring/sctk"
    totals = score(read_pairs(folder / "csrnab.ref", folder / "csrnab.hyp")[0], sclite=True)
    assert counts(totals.words) == (1406, 131, 12, 26)
    assert (totals.utterances, totals.wrong_utterances) == (51, 38)


def sclite_counts(reference, hypotheses):
    command = ["sctk", "sclite", "-r", reference, "-h", hypotheses, "-i", "spu_id", "-o", "pra", "stdout"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"id: \((.*)\)\nScores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", output)
    return {name: (int(c) + int(s) + int(d), int(s), int(d), int(i)) for name, c, s, d, i in found}


@needs_sctk
def test_sclite_mode_equals_sclite_on_random_pairs(files):
    generator = random.Random(0)

    def text(share_of_groups):
        def piece():
            if generator.random() > share_of_groups:
                return generator.choice("abcdE")
            return (
                "{ "
                + " / ".join(random_text(generator, 2) or "@" for _ in range(generator.randint(2, 3)))
                + " }"
            )

        return " ".join(piece() for _ in range(generator.randint(0, 10))).replace("né", "e")

    sides = ("".join(f"{text(share * (n % 2))} (s-{n})\n" for n in range(1500)) for share in (0.3, 0.1))
    paths = files(*sides)
    ours = {pair.id: counts(score([pair], sclite=True).words) for pair in read_pairs(*paths)[0]}
    assert ours == sclite_counts(*paths)


@needs_sctk
def test_sclite_mode_equals_sclite_on_its_own_hard_cases(shared):
    paths = [shared / f"formats/scoring/sctk/tests.{side}" for side in ("ref", "hyp")]
    ours = {pair.id: counts(score([pair], sclite=True).words) for pair in read_pairs(*paths)[0]}
    assert ours == sclite_counts(*paths)


@pytest.mark.parametrize(
    ("text", "message"), [("{ a / b", "never closed"), ("a }", "closes nothing"), ("a " * 20_000, "too long")]
)
def test_sclite_mode_refuses(text, message):
    with pytest.raises(InputError, match=f"'u1': .*{message}"):
        score([Pair("u1", text, text)], sclite=True)


def test_interval_equals_scipys_bootstrap():
    generator = np.random.default_rng(0)
    words = generator.integers(1, 20, 150)
    errors = generator.binomial(words, 0.15)
    peer = scipy.stats.bootstrap(
        (errors, words),
        lambda e, w, axis: e.sum(axis) / w.sum(axis),
        paired=True,
        method="percentile",
        random_state=1,
    )
    ours = bootstrap_interval(Counter(zip(errors.tolist(), words.tolist(), strict=True)))
    assert ours == pytest.approx(tuple(peer.confidence_interval), abs=0.001)


def test_p_value_equals_the_exact_permutation_test():
    differences = [2, 1, 1, -1, 0, 3, 1, -2, 1, 1]
    totals = np.array(list(itertools.product((1, -1), repeat=10))) @ differences
    exact = np.mean(np.abs(totals) >= sum(differences))
    assert permutation_p_value(Counter(differences)) == pytest.approx(exact, abs=0.005)


def test_compare_tells_a_real_difference_from_chance():
    def system(wrong):
        return score(("a b", "a x" if n in wrong else "a b") for n in range(200))

    real, chance = compare(system(range(40)), system(range(20))), compare(system({1, 2, 3}), system({4, 5}))
    assert (real.significant, real.wer_difference, real.better_utterances) == (True, -0.05, 20)
    assert real.interval[1] < 0
    assert not chance.significant


def test_compare_command_names_the_better_system(files, run_cli):
    reference, worse = files(
        "".join(f"a (u{n})\n" for n in range(9)), "".join(f"b (u{n})\n" for n in range(9))
    )
    assert f"{reference} is better" in run_cli("score", reference, worse, "--compare", reference).stdout


def test_terminal_text_aligns_errors_and_disarms_control_characters():
    pairs = [Pair("u\x1b[2J", "停 go left now", "停 no left", "ann"), Pair("v", "a", "a", "bo")]
    text = terminal.score_text(score(pairs), 5)
    assert "  said   停  go  left  now\n  heard  停  no  left  ***\n             S         D\n" in text
    assert re.search(r"ann +50.00% +4 +1 +1 +0", text)
    assert "\x1b" not in text
