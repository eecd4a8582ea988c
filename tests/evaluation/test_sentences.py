"""`grammar test`, and rows that name their own rules."""

import json

import pytest

from recognizer import InputError
from recognizer.corpus import read_corpus
from recognizer.corpus.sentences import read_sentences
from recognizer.evaluation import evaluate
from recognizer.evaluation.page import render_page
from recognizer.support.files import bundled

TABLE = """My tests

Text;Intent;slot.size;slot.milk;Rules
A large latte.;order;large;;
a small latte with oat milk;order;large;;
what is the weather;no_match;;;
a large latte;No match;;;
soy milk;milk;;;milk
soy milk;order;;;
a large latte;;;;drinks
"""


def test_each_difference_is_shown_at_its_line(run_cli, tmp_path):
    (path := tmp_path / "set.csv").write_text(TABLE, newline="\r\n")
    run = run_cli("grammar", "test", "coffee", path, "--format", "json")
    failed = {row["line"]: row["differences"] for row in map(json.loads, run.stdout.splitlines())}
    assert (run.returncode, run.stderr, list(failed)) == (1, "3 passed, 4 failed\n", [5, 7, 9, 10])
    assert failed[5] == ['size: expected "large", got "small"', 'milk: expected nothing, got "oat milk"']
    assert failed[7] == ["accepted as order, but it should be refused"]
    assert failed[9][0].startswith("refused: at the start the grammar allows")
    assert "no rule is named <drinks>" in failed[10][0]


def test_a_set_that_holds_passes(run_cli, tmp_path):
    (path := tmp_path / "set.txt").write_text("text\na large latte\n")
    run = run_cli("grammar", "test", "coffee", path)
    assert (run.returncode, run.stdout) == (0, "")


@pytest.mark.parametrize(
    "content", ["text,intent\n", "text,intent\n,order\n", '{"audio": "a.wav"}', "a large latte"]
)
def test_a_set_with_nothing_to_check_is_an_error(tmp_path, content):
    (path := tmp_path / "set.csv").write_text(content)
    with pytest.raises(InputError, match="text"):
        read_sentences(path)


def test_evaluate_takes_each_rows_rules_and_says_what_cannot_be_said(coffee, tmp_path):
    audio = str(bundled("data", "samples", "soy-milk.flac"))
    rows = [
        {"id": "asked", "audio": audio, "text": "soy milk", "rules": ["milk"]},
        {"id": "unasked", "audio": audio, "text": "soy milk"},
        {"id": "outside", "audio": audio, "text": "soy milk", "status": "no_match"},
        {"text": "a large latte", "typed": True},
    ]
    (path := tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    report = evaluate(coffee, read_corpus(path))
    figures = report.to_json()
    assert [figures[name] for name in ("recordings", "right_matches", "refusals", "should_reject")] == [
        3,
        1,
        2,
        1,
    ]
    assert [row["id"] for row in figures["unsayable"]] == ["unasked"]
    assert sum(figures["reasons"].values()) == 2
    assert {"threshold": 0.7, "right_matches": 1 / 3, "wrong_matches": 0} in figures["thresholds"]
    page = render_page("set", {}, [(report, None)])
    assert all(text in page for text in ("<title>threshold 0.", "cannot say: 1", "confidences: "))
