"""The two ways to ask for an address."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from examples.addresses.directory import STREET_TYPES, Address, Directory, Place
from recognizer import Recognizer
from recognizer.api.recognizer import Audio, Slots
from recognizer.dialogue import TwoPass
from recognizer.result import Alternative

GRAMMAR = Path(__file__).with_name("addresses.gram")
CANDIDATE_CITIES = 5
# Lower than the default, because an answer to a question is expected.
ANSWER_THRESHOLD = 0.1


class Directed:
    """Three turns. Each answer decides the next turn's vocabulary."""

    def __init__(self, directory: Directory, **options: object) -> None:
        self.directory = directory
        self.cities: dict[str, list[tuple[str, str, int]]] = defaultdict(list)
        for place in directory.places:
            self.cities[place.state].append((place.city, place.city, directory.size(place)))
        slots: Slots = {"state": list(self.cities), "city": [], "street": []}
        options = {"threshold": ANSWER_THRESHOLD} | options
        self.state_turn = Recognizer(GRAMMAR, rules="ask_state", slots=slots, **options)
        self.city_turn = self.state_turn.with_rules("ask_city")
        self.street_turn = self.state_turn.with_rules("ask_street")

    def run(self, ask: Callable[[str], Audio]) -> Address | None:
        """`ask` puts a question and returns the spoken answer."""
        state = self.state_turn.decode(ask("Which state?")).slots.get("state")
        if state is None:
            return None
        city = (
            self.city_turn.with_slots({"city": self.cities[state]})
            .decode(ask("Which city?"))
            .slots.get("city")
        )
        if city is None:
            return None
        place = Place(city, state)
        last_turn = self.street_turn.with_slots({"street": self.directory.streets(place)})
        slots = last_turn.decode(ask("Which number and street?")).slots
        return Address(slots["number"], slots["street"], place) if slots else None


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
