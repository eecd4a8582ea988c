"""A model: a front end, templates for phones in context, the words it knows, and its scales."""

import dataclasses
import hashlib
import itertools
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from recognizer.archive import nest, pack_text, read_archive, section, unpack_text, write_archive
from recognizer.errors import InputError
from recognizer.files import PathLike, bundled
from recognizer.frontend import FrontEnd, front_end_from_arrays
from recognizer.model.enrolled import EnrolledWord, pack_enrolled, unpack_enrolled
from recognizer.model.settings import Settings
from recognizer.model.templates import FIRST_SPEECH_UNIT, Templates

FORMAT_VERSION = 1
BUNDLED_MODELS = ("compact", "accurate")
EDGE = "#"


@dataclass(frozen=True, eq=False)
class Model:
    front_end: FrontEnd
    phone_templates: Templates
    phones: tuple[str, ...]
    """Those that have templates, after entry 0, which is `EDGE`."""
    contexts: np.ndarray
    """``contexts[left, phone, right]`` is a unit, by indices into `phones`."""
    settings: Settings
    calibration: dict[str, list[float]] = field(default_factory=dict)
    """The weights that turn a path's scores into probabilities."""
    rules: str = ""
    """The text of the phonological rules."""
    optional_rules: bool = True
    cross_word: bool = False
    lexicon: str = ""
    """The text of the lexicon that it was trained with, where that was not the English one."""
    english: bool = True
    """Whether the English dictionary and guessed pronunciations stand behind `lexicon`."""
    enrolled: tuple[EnrolledWord, ...] = ()

    @cached_property
    def templates(self) -> Templates:
        """The phones' units, then the enrolled words'."""
        pieces = [[piece] for word in self.enrolled for chain in word.variants for piece in chain]
        return self.phone_templates.extended(pieces) if pieces else self.phone_templates

    @cached_property
    def enrolled_units(self) -> dict[tuple[str, ...], list[list[int]]]:
        """For each enrolled word's `key`, its chains of units."""
        numbers = itertools.count(self.phone_templates.unit_count)
        return {
            word.key: [[next(numbers) for _ in chain] for chain in word.variants] for word in self.enrolled
        }

    @cached_property
    def unit_phones(self) -> list[str]:
        """Each unit's phone: "sil" for the pools, and nothing for a piece of an enrolled word."""
        names = np.full(self.templates.unit_count, "", object)
        for index in range(len(self.phones) - 1, 0, -1):  # a rare allophone shares its fallback's units
            names[self.contexts[:, index]] = self.phones[index]
        names[:FIRST_SPEECH_UNIT] = "sil"
        return list(names)

    @cached_property
    def fingerprint(self) -> str:
        """Differs between two models unless one's graphs suit the other."""
        described = [self.front_end.name, self.phones, self.rules, self.optional_rules, self.cross_word]
        digest = hashlib.sha256(json.dumps([*described, list(self.enrolled_units.items())]).encode())
        # Half precision, as stored, so that a model and its saved copy agree.
        digest.update(self.phone_templates.frames.astype(np.float16).tobytes())
        digest.update(self.contexts.astype(np.int32).tobytes())
        return digest.hexdigest()[:32]

    def save(self, path: PathLike) -> None:
        enrolled_header, enrolled_arrays = pack_enrolled(self.enrolled)
        fields = vars(self.phone_templates)
        tables = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        header = {
            "front_end": self.front_end.name,
            "costs": {name: value for name, value in fields.items() if name not in tables},
            "phones": self.phones,
            "settings": dataclasses.asdict(self.settings),
            "calibration": self.calibration,
            "rules": self.rules,
            "optional_rules": self.optional_rules,
            "cross_word": self.cross_word,
            "english": self.english,
            "enrolled": enrolled_header,
        }
        arrays = {
            "contexts": self.contexts.astype(np.int16),
            "lexicon": pack_text(self.lexicon),
            **nest("front_end", self.front_end.arrays()),
            **nest("templates", tables | {"frames": tables["frames"].astype(np.float16)}),
            **nest("enrolled", enrolled_arrays),
        }
        write_archive(path, "model", FORMAT_VERSION, header, arrays)


def load_model(model: "PathLike | Model" = "compact") -> Model:
    """A bundled model by name, or the model in a file."""
    if isinstance(model, Model):
        return model
    path = bundled("data", "models", f"{model}.model") if model in BUNDLED_MODELS else Path(model)
    if not path.exists():
        raise InputError(f"no such model file; the bundled models are {' and '.join(BUNDLED_MODELS)}", path)
    header, arrays = read_archive(path, "model", FORMAT_VERSION)
    try:
        tables: dict[str, Any] = section(arrays, "templates")
        tables["frames"] = tables["frames"].astype(np.float32)
        return Model(
            front_end_from_arrays(header["front_end"], section(arrays, "front_end")),
            Templates(**tables, **header["costs"]),
            tuple(header["phones"]),
            arrays["contexts"],
            Settings(**header["settings"]),
            header["calibration"],
            header["rules"],
            header["optional_rules"],
            header["cross_word"],
            unpack_text(arrays["lexicon"]),
            header["english"],
            unpack_enrolled(header["enrolled"], section(arrays, "enrolled")),
        )
    except (KeyError, TypeError) as error:
        raise InputError(f"a damaged model file: {error}", path) from error
