"""Swapped values, active rules and two passes, on real coffee orders."""

import re

import numpy as np
import pytest

from recognizer import Recognizer
from recognizer.corpus import read_corpus
from recognizer.dialogue import TwoPass
from recognizer.grammar import phrase_grammar
from recognizer.support.errors import InputError

DRINKS = ["americano", "cappuccino", "espresso", "iced mocha", "latte", "mocha", "coffee", "drip coffee"]
DRINKS += ["house coffee", "iced coffee"]


@pytest.fixture(scope="module")
def barista(shared):
    return Recognizer(shared / "corpora/barista/barista.gram", reject=False, nbest=3)


@pytest.fixture(scope="module")
def orders(shared, barista):
    return [
        (barista.frames(o.audio), o.slots) for o in read_corpus(shared / "corpora/barista/orders.jsonl")[:8]
    ]


def test_a_swap_equals_a_fresh_compile(shared, barista, orders):
    fresh = Recognizer(
        shared / "corpora/barista/barista.gram", slots={"coffeeDrink": DRINKS}, reject=False, nbest=3
    )
    swapped = barista.with_slots({"coffeeDrink": ["tea"]}).with_slots({"coffeeDrink": DRINKS})
    assert {name for name, _ in swapped.stages} == {"coffeeDrink"}
    assert np.array_equal(swapped.decoder.space.arcs, fresh.decoder.space.arcs)
    for frames, _ in orders:
        result = swapped.decode_frames(frames)
        assert result == fresh.decode_frames(frames)
        assert result.slots == barista.decode_frames(frames).slots


def test_returned_values(barista, orders):
    coded = barista.with_slots({"coffeeDrink": {drink: drink.upper() for drink in DRINKS}})
    assert coded.decode_frames(orders[0][0]).slots["coffeeDrink"] == orders[0][1]["coffeeDrink"].upper()


def test_values_as_people_type_them_are_speakable():
    typed = ["lamp - no. 2", "Kid's Room", "R2-D2", "21"]
    recognizer = Recognizer(phrase_grammar(["none"]), slots={"phrase": typed})
    assert set(recognizer.decoder.space.words) == {"", "lamp", "no.", "2", "Kid's", "Room", "R2-D2", "21"}
    assert recognizer.decoder.interpret(["lamp", "no.", "2"]).slots == {"phrase": "lamp - no. 2"}


def test_guesses_are_told_once(tmp_path):
    (tmp_path / "g.gram").write_text("public <a> = call (zorblat | quenx) [zorblat];")
    (notice,) = Recognizer(tmp_path / "g.gram").notices
    assert (notice.count("zorblat"), notice.count("quenx")) == (1, 1)


def test_two_passes(shared, barista, orders, tmp_path):
    text = (shared / "corpora/barista/barista.gram").read_text()
    (tmp_path / "first.gram").write_text(re.sub(r"<request> =[^;]*;", "<request> = <GARBAGE>;", text))
    first, second = Recognizer(tmp_path / "first.gram"), barista.with_slots({"coffeeDrink": []})
    seen = []

    def drinks(candidates):
        seen.append(candidates)
        return {"coffeeDrink": [candidate.slots["coffeeDrink"] for candidate in candidates]}

    results = [TwoPass(first, second, drinks, candidates=3).decode_frames(frames) for frames, _ in orders]
    right = [
        r.slots["coffeeDrink"] == slots["coffeeDrink"] for r, (_, slots) in zip(results, orders, strict=True)
    ]
    assert sum(right) >= 7
    assert all(1 <= len({str(c.slots) for c in candidates}) == len(candidates) <= 3 for candidates in seen)
    assert TwoPass(first, second, lambda _: {}).decode_frames(orders[0][0]).status == "no_match"
    assert TwoPass(first, second, drinks).decode(np.zeros(0, np.float32)).status == "no_match"
    with pytest.raises(InputError, match="candidates"):
        TwoPass(first, second, drinks, candidates=0)


@pytest.mark.parametrize(
    ("phrases", "as_letters"),
    [
        (["led", "the LED strip"], True),
        (["LED", "UPS"], True),
        (["LED", "FOLLOWED"], False),
        (["led"], False),
    ],
)
def test_capitals_are_letters_too_unless_everything_is_in_capitals(phrases, as_letters):
    from recognizer.compiler.compiler import Compiler
    from recognizer.grammar import phrase_grammar
    from recognizer.model import load_model

    acceptor = phrase_grammar(phrases).acceptor()
    sounds = Compiler(load_model("compact")).vocabulary.plan(acceptor).job.sounds
    assert len(sounds[[word.lower() for word in acceptor.symbols].index("led")]) == 1 + as_letters
