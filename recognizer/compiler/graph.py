"""A compiled graph with all that belongs to it, and its file."""

import json
from dataclasses import dataclass

from recognizer.grammar import Grammar
from recognizer.graph.network import Network
from recognizer.model import Model
from recognizer.support.archive import (
    Arrays,
    nest,
    pack_text,
    read_archive,
    section,
    unpack_text,
    write_archive,
)
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike

FORMAT_VERSION = 3
# Format 1 named its model by a hash of the templates as well as the units. These were the bundled models'.
_FORMAT_1_MODELS = {
    "bf2fc11c76e641bdc5669eaac6f45608": ("compact", "31511459493d807071c0e443e2c235cd"),
    "4565ba0ca9b0508b7cb781409c1ab609": ("accurate", "42a9903f192bfe736b3afd04eb007ec1"),
}


@dataclass(frozen=True, eq=False)
class Graph:
    """Everything that `compile` makes. The parts stay apart so that one can be swapped."""

    main: Network
    parts: dict[str, Network]
    units: str
    """The `units_digest` of the model that it was compiled for."""
    bundled_model: str | None
    """That model's name, if it is a bundled one."""
    grammar: Grammar | None = None
    """The rule tree, which gives intents and slots; None for an n-gram."""
    lexicon: str = ""
    """The text of the user's lexicons, which new slot values may need."""
    guessed: tuple[str, ...] = ()
    unspeakable: tuple[str, ...] = ()
    """An n-gram's words that were left out, for want of a pronunciation."""
    language: str = "en"
    ipa_units: str | None = None
    """The model's `ipa_digest`, if the graph may use those units."""
    keypad: Grammar | None = None
    """A keypad grammar that is active beside it."""

    @property
    def mode(self) -> str:
        return self.grammar.mode if self.grammar else "voice"

    def network(self) -> Network:
        return self.main.spliced(self.parts)

    def suits(self, model: Model) -> bool:
        if self.ipa_units and self.ipa_units != model.ipa_digest:
            return False
        return self.units == model.units_digest or self.units == model.format_1_digest

    def save(self, path: PathLike) -> None:
        networks = [self.main, *self.parts.values()]
        header = {
            "units": self.units,
            "bundled_model": self.bundled_model,
            "parts": list(self.parts),
            "calls": self.main.calls,
            "guessed": self.guessed,
            "unspeakable": self.unspeakable,
            "language": self.language,
            "ipa_units": self.ipa_units,
        }
        arrays: Arrays = {
            "grammar": pack_text(json.dumps(self.grammar and self.grammar.to_json())),
            "keypad": pack_text(json.dumps(self.keypad and self.keypad.to_json())),
            "lexicon": pack_text(self.lexicon),
        }
        for number, network in enumerate(networks):
            words = pack_text(json.dumps(network.words))
            arrays |= nest(
                str(number), {"arcs": network.arcs, "final_costs": network.final_costs, "words": words}
            )
        write_archive(path, "graph", FORMAT_VERSION, header, arrays)


def load_graph(path: PathLike) -> Graph:
    header, arrays = read_archive(path, "graph", FORMAT_VERSION)

    def network(number: int, calls: list[str]) -> Network:
        stored = section(arrays, str(number))
        return Network(stored["arcs"], stored["final_costs"], json.loads(unpack_text(stored["words"])), calls)

    try:
        if header["version"] == 1:
            header["bundled_model"], header["units"] = _FORMAT_1_MODELS.get(
                header["model"], (None, header["model"])
            )
        grammar = json.loads(unpack_text(arrays["grammar"]))
        keypad = json.loads(unpack_text(arrays["keypad"])) if "keypad" in arrays else None
        return Graph(
            network(0, header["calls"]),
            {name: network(number, []) for number, name in enumerate(header["parts"], 1)},
            header["units"],
            header["bundled_model"],
            grammar and Grammar.from_json(grammar),
            unpack_text(arrays["lexicon"]),
            tuple(header["guessed"]),
            tuple(header["unspeakable"]),
            header.get("language", "en"),
            header.get("ipa_units"),
            keypad and Grammar.from_json(keypad),
        )
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(f"a damaged graph file: {error}", path) from error
