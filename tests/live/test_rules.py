import pytest

from recognizer.live import Endpointing
from recognizer.live.rules import first_rule

TIMES = Endpointing(pause=0.5, patience=2, longest=10, no_input=5)


@pytest.mark.parametrize(
    ("rule", "holds", "misses"),
    [
        ("sentence", (0.5, 1, True), [(0.49, 1, True), (0.5, 1, False), (0.5, None, True)]),
        ("patience", (2, 3, False), [(1.99, 3, False), (2, None, False)]),
        ("breath", (0.1, 8, False), [(0.09, 8, False), (0.1, 7.9, False)]),
        ("longest", (0, 10, False), [(0, 9.9, True)]),
        ("no_input", (5, None, False), [(4.9, None, False)]),
    ],
)
def test_a_rule_needs_each_of_its_conditions(rule, holds, misses):
    def ended_by(silence, length, is_sentence):
        return first_rule(TIMES, silence, length, lambda: is_sentence)

    assert ended_by(*holds) == rule
    assert [ended_by(*each) for each in misses] == [None] * len(misses)


def test_by_default_it_waits_for_input_for_ever():
    assert first_rule(Endpointing(), 1e6, None) is None


def test_a_long_pause_makes_it_as_patient():
    assert first_rule(Endpointing(pause=4), 3, 1) is None


def test_the_search_is_asked_only_when_its_answer_matters():
    assert first_rule(TIMES, 0.2, 1, lambda: pytest.fail("asked")) is None
