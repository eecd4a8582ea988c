"""The two ways to ask for an address."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from examples.addresses.directory import STREET_TYPES, Address, Directory, Place
from recognizer import Recognizer
from recognizer.decoding.recognizer import Audio, Slots
from recognizer.decoding.result import Alternative
from recognizer.dialogue import TwoPass

GRAMMAR = Path(__file__).with_name("addresses.gram")
CANDIDATE_CITIES = 5
# Lower than the default, because an answer to a question is expected.
ANSWER_THRESHOLD = 0.1
GUESS_BEAM = 30.0


class Guess(NamedTuple):
    """One reading of the answers so far."""

    cost: float = 0.0
    slots: Mapping[str, str] = {}

    @property
    def place(self) -> Place:
        return Place(self.slots["city"], self.slots["state"])


def _answers(frames: np.ndarray, turns: Iterable[tuple[Guess, Recognizer]]) -> list[Guess]:
    """The best ways to go on from earlier guesses, each of which has a vocabulary of its own."""
    guesses = [
        Guess(earlier.cost + each.cost, {**earlier.slots, **each.slots})
        for earlier, recognizer in turns
        if (result := recognizer.decode_frames(frames)).status == "match"
        for each in result.nbest
    ]
    guesses.sort(key=lambda guess: guess.cost)
    return [each for each in guesses[:CANDIDATE_CITIES] if each.cost < guesses[0].cost + GUESS_BEAM]


class Directed:
    """Three turns. Each answer decides the next turn's vocabulary, and the next may still correct it."""

    def __init__(self, directory: Directory, **options: object) -> None:
        self.directory = directory
        self.cities: dict[str, list[tuple[str, str, int]]] = defaultdict(list)
        for place in directory.places:
            self.cities[place.state].append((place.city, place.city, directory.size(place)))
        slots: Slots = {"state": list(self.cities), "city": [], "street": []}
        options = {"threshold": ANSWER_THRESHOLD, "nbest": CANDIDATE_CITIES} | options
        self.state_turn = Recognizer(GRAMMAR, rules="ask_state", slots=slots, **options)
        self.city_turn = self.state_turn.with_rules("ask_city")
        self.street_turn = self.state_turn.with_rules("ask_street")

    def run(self, ask: Callable[[str], Audio]) -> Address | None:
        """`ask` puts a question and returns the spoken answer."""
        states = _answers(self.state_turn.frames(ask("Which state?")), [(Guess(), self.state_turn)])
        if not states:
            return None
        turns = [
            (each, self.city_turn.with_slots({"city": self.cities[each.slots["state"]]})) for each in states
        ]
        places = _answers(self.city_turn.frames(ask("Which city?")), turns)
        if not places:
            return None
        turns = [
            (each, self.street_turn.with_slots({"street": self.directory.streets(each.place)}))
            for each in places
        ]
        found = _answers(self.street_turn.frames(ask("Which number and street?")), turns)
        return Address(found[0].slots["number"], found[0].slots["street"], found[0].place) if found else None


class MixedInitiative:
    """One utterance, decoded twice."""

    def __init__(self, directory: Directory, **options: object) -> None:
        self.directory = directory
        self.places = {str(place): place for place in directory.places}
        weighted = [(name, name, directory.size(place)) for name, place in self.places.items()]
        slots: Slots = {"place": weighted, "street_type": STREET_TYPES}
        first = Recognizer(GRAMMAR, rules="find_place", slots=slots, **options)
        second = Recognizer(
            GRAMMAR, rules="address", slots=self.streets_of([]), **(options | {"model": first.model})
        )
        self.passes = TwoPass(first, second, self.streets_of, CANDIDATE_CITIES)

    def streets_of(self, candidates: list[Alternative]) -> Slots:
        names = [candidate.slots["place"] for candidate in candidates]
        slots = {}
        for rank in range(CANDIDATE_CITIES):
            slots[f"place{rank + 1}"] = names[rank : rank + 1]
            slots[f"street{rank + 1}"] = (
                self.directory.streets(self.places[names[rank]]) if names[rank:] else []
            )
        return slots

    def hear(self, audio: Audio) -> Address | None:
        slots = self.passes.decode(audio).slots
        return Address(slots["number"], slots["street"], self.places[slots["place"]]) if slots else None
