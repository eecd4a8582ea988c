"""The rounds of training: flat start, then projection, tying, averaging and re-alignment."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from recognizer.frontend.base import FrontEnd
from recognizer.language import language_of
from recognizer.lexicon.ipa import is_ipa
from recognizer.model import Model, Templates
from recognizer.model.phones import PhoneSet
from recognizer.support.errors import InputError
from recognizer.training.averaging import average_templates, with_filler
from recognizer.training.examples import Example, Preparation
from recognizer.training.flat_start import flat_start
from recognizer.training.recipe import Recipe
from recognizer.training.segments import PAUSE, Aligned, Segments, align_with_templates
from recognizer.training.statistics import linear_discriminants
from recognizer.training.tying import tie_contexts

_LDA_PARTS = 5


class Fitter:
    """Holds the examples and their latest alignment, and improves one step at a time."""

    def __init__(
        self,
        preparation: Preparation,
        examples: Sequence[Example],
        recipe: Recipe,
        jobs: int = 1,
        table: np.ndarray | None = None,
    ) -> None:
        """With `table`, the units are those, so that graphs which were compiled for them stay good."""
        self._given_table = table
        self.preparation, self.examples, self.recipe, self.jobs = preparation, examples, recipe, jobs
        self.front_end: FrontEnd = preparation.front_end
        self.phones = preparation.inventory.phones
        self.frames = self._frames()
        self.paths: list[Aligned | None] = []
        self.table: np.ndarray
        self.templates: Templates

    def flat_start(self, after_round: Callable[[int], object] = lambda done: None) -> None:
        self.paths = flat_start(self.examples, self.frames, len(self.phones), self.recipe, after_round)

    def estimate(self, left_out: frozenset[int] = frozenset()) -> None:
        """New units and templates from the latest alignment of all examples but some."""
        paths = [None if index in left_out else path for index, path in enumerate(self.paths)]
        if not any(path and (path.contexts != PAUSE).any() for path in paths):
            raise InputError("no recording could be aligned with its transcript")
        if self.front_end.learns_projection:
            self.front_end = type(self.front_end)(
                self.front_end.arrays | {"projection": self._projection(paths)}
            )
            self.frames = self._frames()
        segments = Segments.join(self.frames, paths, len(self.phones))
        self.table = self._tied(segments)
        templates = average_templates(segments, self.table, self.recipe)
        code = self.preparation.language
        self.templates = with_filler(templates, PhoneSet(self.phones, self.table), language_of(code or "en"))

    def realign(self) -> None:
        self.paths = align_with_templates(
            self.examples, self.frames, self.templates, self.table, self.recipe.settings, self.jobs
        )

    def model(self) -> Model:
        """Without the phones that were never heard, and not yet calibrated."""
        heard = PhoneSet(self.phones, self.table).only(self.table.max(axis=(0, 2)) > 0)
        inventory, language = self.preparation.inventory, self.preparation.language
        in_ipa = [bool(language) and is_ipa(phone) for phone in heard.phones]
        # Frames are stored in half precision: round them now, so that saving changes no result.
        frames = self.templates.frames.astype(np.float16).astype(np.float32)
        return Model(
            self.front_end,
            dataclasses.replace(self.templates, frames=frames),
            *heard.only(not each for each in in_ipa),
            self.recipe.settings,
            rules=inventory.rules,
            optional_rules=inventory.optional_rules,
            cross_word=inventory.cross_word,
            lexicon=self.preparation.lexicon,
            pronounces=language is not None,
            language=language or "en",
            ipa=heard.only(in_ipa),
        )

    def _frames(self) -> list[np.ndarray]:
        return [self.front_end.frames_of(example.features) for example in self.examples]

    def _tied(self, segments: Segments) -> np.ndarray:
        if self._given_table is not None:
            return self._given_table
        fallbacks = {
            self.phones.index(name): self.phones.index(fallback[0])
            for name, fallback in self.preparation.inventory.rule_set.allophones.items()
            if name in self.phones and len(fallback) == 1
        }
        return tie_contexts(segments, fallbacks, self.recipe)

    def _projection(self, paths: Sequence[Aligned | None]) -> np.ndarray:
        """LDA on the fifths of the units. Pauses would outweigh them, so only some of their frames count."""
        segments = Segments.join(self.frames, paths, len(self.phones))
        table = self._tied(segments)
        classes = segments.frame_classes(segments.units(table), _LDA_PARTS)
        pauses = np.flatnonzero(np.repeat(segments.contexts == PAUSE, segments.lengths))
        classes[pauses[np.arange(len(pauses)) % 4 > 0]] = -1
        features = [example.features for example, path in zip(self.examples, paths, strict=True) if path]
        blocks = zip(
            map(self.front_end.projection_input, features),
            np.split(classes, np.cumsum([len(f) for f in features])),
            strict=False,
        )
        return linear_discriminants(blocks, (table.max() + 1) * _LDA_PARTS, self.recipe.dimension)
