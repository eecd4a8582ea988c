"""A made-up home of 200 named things, for the benchmarks and tests of Home Assistant's sentences."""

import itertools
import random

import hassil
import home_assistant_intents

from recognizer.grammar.readers.entities import Entity

AREAS = [
    "Kitchen", "Living Room", "Dining Room", "Bedroom", "Guest Room", "Bathroom", "Hallway", "Office",
    "Garage", "Basement", "Attic", "Porch", "Garden", "Nursery", "Laundry",
]  # fmt: skip
FLOORS = ["Upstairs", "Downstairs"]
_HERE = "the satellite's room"
_OWNERS = ["Anna's", "Ben's", "Corner", "Desk", "North", "Shelf", "Small", "Tall", "Balcony", "Workshop"]
_THINGS = {
    "light": (["Lamp", "Ceiling Light", "Spotlight", "LED Strip", "Chandelier"], 60),
    "switch": (["Plug", "Heater", "Kettle", "Charger"], 25),
    "cover": (["Shade", "Skylight", "Roller Blind"], 15),
    "fan": (["Ventilator", "Ceiling Fan"], 8),
    "lock": (["Lock", "Deadbolt"], 6),
    "media_player": (["TV", "Speaker", "Radio"], 14),
    "climate": (["Thermostat", "Radiator"], 8),
    "sensor": (["Humidity", "Power Meter", "Air Quality"], 26),
    "binary_sensor": (["Motion Sensor", "Leak Detector"], 14),
    "scene": (["Sunset", "Party Mode"], 10),
    "script": (["Routine", "Cleanup"], 10),
    "vacuum": (["Robot"], 2),
    "weather": (["Forecast"], 2),
}


def entities() -> tuple[list[Entity], list[Entity]]:
    """Those of the home, and others like them that it lacks."""
    generator, present, absent = random.Random(0), [], []
    for domain, (things, count) in _THINGS.items():
        names = [Entity(" ".join(parts), domain) for parts in itertools.product(AREAS + _OWNERS, things)]
        generator.shuffle(names)
        present += names[:count]
        absent += names[count : 2 * count]
    return present, absent


def slots() -> dict[str, list]:
    return {"name": entities()[0], "area": AREAS, "floor": FLOORS}


class Matcher:
    """hassil, called as Home Assistant calls it for a satellite that has an area."""

    def __init__(self, things: list[Entity], intents: dict | None = None) -> None:
        self._intents = hassil.Intents.from_dict(intents or home_assistant_intents.get_intents("en"))
        listed = {
            "name": [(each.name, each.name, {"domain": each.domain}) for each in things],
            "area": [(name, name) for name in AREAS],
            "floor": [(name, name) for name in FLOORS],
        }
        self._lists = {
            name: hassil.TextSlotList.from_tuples(values, allow_template=False)
            for name, values in listed.items()
        }

    def meaning(self, transcript: str) -> tuple[str, dict[str, str]] | None:
        """The intent, and the slots that do not come from the satellite's place."""
        context = {"area": {"value": _HERE, "text": _HERE}}
        found = hassil.recognize_best(
            transcript,
            self._intents,
            self._lists,
            intent_context=context,
            language="en",
            best_slot_name="name",
        )
        if found is None:
            return None
        values = {name: entity.value for name, entity in found.entities.items() if entity.value != _HERE}
        return found.intent.name, {name: as_text(value) for name, value in values.items()}


def as_text(value: object) -> str:
    return (
        f"{value:g}"
        if isinstance(value, float)
        else str(value).lower()
        if isinstance(value, bool)
        else str(value)
    )
