"""A model: a front end, templates for phones in context, the words it knows, and its scales."""

import dataclasses
import hashlib
import itertools
import json
import logging
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from recognizer.frontend.base import FrontEnd
from recognizer.frontend.registry import front_end_from_arrays
from recognizer.frontend.whisper.weights import NoWeights
from recognizer.language import Language, language_code, language_of
from recognizer.lexicon.ipa import shown
from recognizer.model.enrolled import EnrolledWord, pack_enrolled, unpack_enrolled
from recognizer.model.phones import PhoneSet
from recognizer.model.settings import Settings
from recognizer.model.templates import FILLER, FIRST_SPEECH_UNIT, Templates
from recognizer.support.archive import nest, pack_text, read_archive, section, unpack_text, write_archive
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, bundled, holds_enrolled_words, keep_copy, read_text

FORMAT_VERSION = 3
BUNDLED_MODELS = ("compact", "accurate")


@dataclass(frozen=True, eq=False)
class Model:
    front_end: FrontEnd
    phone_templates: Templates
    phones: tuple[str, ...]
    """Those that have templates, after entry 0, which is `EDGE`."""
    contexts: np.ndarray
    """``contexts[left, phone, right]`` is a unit, by indices into `phones`."""
    settings: Settings
    calibration: dict[str, Any] = field(default_factory=dict)
    """The weights that turn a path's scores into probabilities."""
    rules: str = ""
    """The text of the phonological rules."""
    optional_rules: bool = True
    cross_word: bool = False
    lexicon: str = ""
    """The text of the lexicons that it was trained with."""
    pronounces: bool = True
    """Whether words that `lexicon` lacks are pronounced as their language has it."""
    enrolled: tuple[EnrolledWord, ...] = ()
    language: str = "en"
    """The code of the language that it listens for."""
    ipa: PhoneSet = PhoneSet()
    """The phones of the languages that espeak-ng pronounces. Their units are in `phone_templates` too."""
    ipa_background: np.ndarray | None = None
    """What those languages add to the background."""
    name: str = field(default="custom", init=False)
    """A bundled model's name, or the file that it was read from. A changed copy has neither."""

    @property
    def bundled_name(self) -> str | None:
        return self.name if self.name in BUNDLED_MODELS and self._is_bundled() else None

    def _is_bundled(self) -> bool:
        return self.phone_templates is _bundled_model(self.name).phone_templates

    def speaking(self, language: str | None) -> "Model":
        """The same model, listening for the language of this code."""
        code = self.language if language is None else language_code(language)
        return self if code == self.language else _speaking(self, code)

    @cached_property
    def spoken_language(self) -> Language | None:
        """None for a model that knows only the words of its lexicon."""
        return language_of(self.language) if self.pronounces else None

    @cached_property
    def has_decoder(self) -> bool:
        """For its language: whether it can give a second opinion, and free text."""
        return self.pronounces and self.front_end.transcribes(self.language)

    @property
    def language_notes(self) -> list[str]:
        language = self.spoken_language
        if language is None or language.pronouncer == "dictionary":
            return []
        if len(self.ipa.phones) == 1:
            return [
                f"this model has only English phones, so typed words in {self.language} will often be missed"
            ]
        return [f"accuracy in the language {self.language} has not been measured"] * (
            not language.is_measured
        )

    @cached_property
    def templates(self) -> Templates:
        """The phones' units, then the enrolled words'."""
        pieces = [[piece] for word in self.enrolled for chain in word.variants for piece in chain]
        templates = self._with_pools_of_language()
        return templates.extended(pieces) if pieces else templates

    def _with_pools_of_language(self) -> Templates:
        templates, language = self.phone_templates, self.spoken_language
        if language is None or language.pronouncer == "dictionary" or self.ipa_background is None:
            return templates
        frames, hesitations = templates.frames.copy(), self.ipa.frames_of(language.fillers, templates)
        first, end = templates.template_starts[templates.unit_starts[FILLER : FILLER + 2]]
        if len(hesitations):  # as many as before, so that no row changes its number
            frames[first:end] = hesitations[np.linspace(0, len(hesitations) - 1, end - first).astype(int)]
        background = np.concatenate([templates.background, self.ipa_background])
        return dataclasses.replace(templates, frames=frames, background=background)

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
        for phones, contexts in ((self.phones, self.contexts), self.ipa):
            for index in range(len(phones) - 1, 0, -1):  # a rare allophone shares its fallback's units
                names[contexts[:, index]] = shown(phones[index])
        names[:FIRST_SPEECH_UNIT] = "sil"
        return list(names)

    @cached_property
    def units_digest(self) -> str:
        """A graph holds only unit numbers, so it suits every model with the same digest."""
        described = [self.phones, self.rules, self.optional_rules, self.cross_word]
        digest = hashlib.sha256(json.dumps([*described, list(self.enrolled_units.items())]).encode())
        digest.update(self.contexts.astype(np.int32).tobytes())
        return digest.hexdigest()[:32]

    @cached_property
    def ipa_digest(self) -> str:
        """The same for the IPA units, which only some graphs use."""
        digest = hashlib.sha256(
            json.dumps(self.ipa.phones).encode() + self.ipa.contexts.astype(np.int16).tobytes()
        )
        return digest.hexdigest()[:32]

    @cached_property
    def format_1_digest(self) -> str:
        """What graph files of format 1 have in place of `units_digest`."""
        described = [self.front_end.name, self.phones, self.rules, self.optional_rules, self.cross_word]
        keys = (tuple(word.text.casefold().split()) for word in self.enrolled)
        enrolled = list(zip(keys, self.enrolled_units.values(), strict=False))
        digest = hashlib.sha256(json.dumps([*described, enrolled]).encode())
        digest.update(self.phone_templates.frames.astype(np.float16).tobytes())
        digest.update(self.contexts.astype(np.int32).tobytes())
        return digest.hexdigest()[:32]

    def save(self, path: PathLike, replacing: "Model | None" = None) -> Path | None:
        """If the file holds enrolled takes that this model lacks, it is first copied to the path returned.

        The takes of `replacing`, the model that this one was made from, need no copy.
        """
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
            "pronounces": self.pronounces,
            "language": self.language,
            "ipa_phones": self.ipa.phones,
            "enrolled": enrolled_header,
        }
        arrays = {
            "contexts": self.contexts.astype(np.int16),
            "ipa_contexts": self.ipa.contexts.astype(np.int16),
            "lexicon": pack_text(self.lexicon),
            **nest("front_end", self.front_end.arrays),
            **nest("templates", tables | {"frames": tables["frames"].astype(np.float16)}),
            **nest("enrolled", enrolled_arrays),
        }
        if self.ipa_background is not None:
            arrays["ipa_background"] = self.ipa_background
        backup = None
        if holds_enrolled_words(path) and not _takes(_read_model(path)) <= _takes(self) | _takes(
            replacing or self
        ):
            backup = keep_copy(path)
        write_archive(path, "model", FORMAT_VERSION, header, arrays, replace_enrolled=True)
        return backup


@lru_cache(maxsize=128)
def _speaking(model: Model, code: str) -> Model:
    other = dataclasses.replace(model, language=code)
    vars(other)["name"] = model.name
    return other


def _takes(model: Model) -> set[tuple[tuple[str, ...], bytes]]:
    return {(word.key, take.tobytes()) for word in model.enrolled for take in word.takes}


def load_model(model: "PathLike | Model | None" = None) -> Model:
    """A bundled model by name, or the model in a file.

    Without a name it is `accurate`, or `compact` if the weights of the former cannot be had.
    """
    if isinstance(model, Model):
        return model
    if model is None:
        return _default_model()
    if model in BUNDLED_MODELS:
        return _bundled_model(model)
    if not Path(model).exists():
        raise InputError(f"no such model file; the bundled models are {' and '.join(BUNDLED_MODELS)}", model)
    return _read_model(model, str(model))


@cache
def _default_model() -> Model:
    try:
        _bundled_model("accurate").front_end.fetch_weights()
    except NoWeights as error:
        logging.getLogger("recognizer").warning(
            f"note: using the compact model, as --model compact would. For the accurate one: {error}"
        )
        return _bundled_model("compact")
    return _bundled_model("accurate")


@cache
def _bundled_model(name: str) -> Model:
    return _read_model(bundled("data", "models", f"{name}.model"), name)


def stock_calibration(front_end: str) -> dict[str, Any]:
    """For mfcc, and for the networks in models before format 3, whose own weights were for other evidence."""
    stored: dict[str, Any] = json.loads(read_text(bundled("data", "calibration", f"{front_end}.json")))
    return stored


def _read_model(path: PathLike, name: str = "") -> Model:
    header, arrays = read_archive(path, "model", FORMAT_VERSION)
    try:
        tables: dict[str, Any] = section(arrays, "templates")
        tables["frames"] = tables["frames"].astype(np.float32)
        model = Model(
            front_end_from_arrays(header["front_end"], section(arrays, "front_end")),
            Templates(**tables, **header["costs"]),
            tuple(header["phones"]),
            arrays["contexts"],
            Settings(**header["settings"]),
            stock_calibration(header["front_end"]) if header["version"] < 3 else header["calibration"],
            header["rules"],
            header["optional_rules"],
            header["cross_word"],
            unpack_text(arrays["lexicon"]),
            header["english" if "english" in header else "pronounces"],  # its name before format 3
            unpack_enrolled(header["enrolled"], section(arrays, "enrolled")),
            header.get("language", "en"),
            PhoneSet(tuple(header["ipa_phones"]), arrays["ipa_contexts"])
            if "ipa_phones" in header
            else PhoneSet(),
            arrays.get("ipa_background"),
        )
    except (KeyError, TypeError) as error:
        raise InputError(f"a damaged model file: {error}", path) from error
    vars(model)["name"] = name
    return model
