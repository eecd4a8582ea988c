"""A directory of real cities and states, from the zipcodes package, with generated streets."""

from collections import Counter
from itertools import chain

import numpy as np
import zipcodes

from examples.addresses.directory import STREET_TYPES, Directory, Place
from recognizer.lexicon import english_lexicon

US_ENTRIES = 6_200_000
US_WORDS = 283_000
EXAMPLE = ("Vassar", Place("Cambridge", "Massachusetts"))

_STATES = """AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,DE Delaware,
DC District of Columbia,FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana,IA Iowa,KS Kansas,
KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota,MS Mississippi,
MO Missouri,MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,NM New Mexico,NY New York,
NC North Carolina,ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,RI Rhode Island,
SC South Carolina,SD South Dakota,TN Tennessee,TX Texas,UT Utah,VT Vermont,VA Virginia,WA Washington,
WV West Virginia,WI Wisconsin,WY Wyoming"""
_COMMON_NAMES = """Main Oak Park Maple Pine Cedar Elm Washington Lake Hill Walnut Church Ridge Sunset Mill
First Second Third Fourth Fifth Sixth Lincoln Jackson River Spring Willow Meadow Forest Highland Center"""
_ENDINGS = ("wood", "field", "brook", "dale", "view", "crest", "ridge", "side", "gate", "haven")
_TYPE_SHARES = (0.22, 0.14, 0.2, 0.15, 0.11, 0.08, 0.03, 0.03, 0.03, 0.01)


def real_places() -> Counter[Place]:
    """Every postal city of the fifty states and the capital, with its number of ordinary ZIP codes."""
    states = dict(entry.strip().split(" ", 1) for entry in _STATES.split(","))
    places: Counter[Place] = Counter()
    for record in zipcodes.list_all():
        if record["active"] and record["state"] in states and record["city"].replace(" ", "").isalpha():
            city = record["city"].replace("Mc ", "Mc")
            places[Place(city, states[record["state"]])] += record["zip_code_type"] == "STANDARD"
    return places


def generate_directory(entries: int = US_ENTRIES, words: int = US_WORDS, seed: int = 0) -> Directory:
    """Cities get streets in proportion to their ZIP codes. Names follow Zipf's law, and each occurs."""
    generator = np.random.default_rng(seed)
    counted = real_places()
    places = sorted(counted)
    names = _names(places, words, generator)
    shares = np.array([counted[place] or 0.25 for place in places])
    sizes = 1 + generator.multinomial(entries - len(places), shares / shares.sum())
    starts = np.append(0, np.cumsum(sizes))

    kinds = len(STREET_TYPES)
    popularity = np.cumsum(1 / np.arange(1, len(names) + 1))
    type_shares = np.cumsum(_TYPE_SHARES)

    def with_types(drawn: np.ndarray) -> np.ndarray:
        return drawn * kinds + np.searchsorted(type_shares, generator.random(len(drawn)) * type_shares[-1])

    codes = np.full(entries, -1, np.int32)
    example = starts[places.index(EXAMPLE[1])]
    spots = generator.choice(entries - 1, len(names), replace=False)
    codes[spots + (spots >= example)] = with_types(np.arange(len(names)))
    codes[example] = names.index(EXAMPLE[0]) * kinds
    for start, size in zip(starts.tolist(), sizes.tolist(), strict=False):
        streets = dict.fromkeys(code for code in codes[start : start + size].tolist() if code >= 0)
        while len(streets) < size:
            drawn = np.searchsorted(popularity, generator.random(size - len(streets)) * popularity[-1])
            streets |= dict.fromkeys(with_types(drawn).tolist())
        codes[start : start + size] = sorted(streets)
    return Directory(places, names, starts, codes)


def _names(places: list[Place], count: int, generator: np.random.Generator) -> list[str]:
    """Commonest first: everyday names, words of real places, dictionary words, and made-up compounds."""

    def shuffled(words: set[str]) -> list[str]:
        return generator.permutation(sorted(words)).tolist()

    local = {word for place in places for word in f"{place.city} {place.state}".split()}
    known = {word.title() for word in english_lexicon().words() if word.isalpha() and len(word) > 2}
    made_up = {word + ending for word in known if 3 < len(word) < 7 for ending in _ENDINGS}
    ranked = chain(
        [*_COMMON_NAMES.split(), *STREET_TYPES],
        shuffled(local),
        [EXAMPLE[0]],
        shuffled(known),
        shuffled(made_up),
    )
    distinct: dict[str, str] = {}
    for name in ranked:
        distinct.setdefault(name.casefold(), name)
    names = list(distinct.values())[:count]
    return names if EXAMPLE[0] in names else [*names[:-1], EXAMPLE[0]]
