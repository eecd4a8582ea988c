"""A grammar that is being edited, with the lexicon, enrolled words and tests that lie beside it."""

import hashlib
import shlex
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recognizer.compiler.compiler import model_vocabulary, read_lexicons
from recognizer.decoding.recognizer import Recognizer
from recognizer.dialogue import check_grammar
from recognizer.grammar import Grammar, read_grammar
from recognizer.grammar.readers.phrases import phrase_grammar
from recognizer.grammar.readers.slots import filled
from recognizer.grammar.review import Finding
from recognizer.grammar.spoken import spoken_words
from recognizer.lexicon.ipa import shown
from recognizer.model import Model, load_model
from recognizer.support.errors import InputError
from recognizer.support.files import as_if_saved, atomic_write, only_writer, read_bytes
from recognizer.support.text import fold
from recognizer.training.enrolment import Take, enroll
from recognizer.workbench.source import SourceFile, appended
from recognizer.workbench.suite import Suite


class Project:
    """Methods take the editor's `text`. NAME.dict and NAME.model are used if they lie beside the grammar."""

    def __init__(
        self,
        path: Path,
        slots: Mapping[str, Path],
        lexicons: Sequence[Path],
        model: str | None,
        language: str | None,
    ) -> None:
        path = (path if path.suffix or path.is_file() else path.with_name(f"{path.name}.gram")).resolve()
        self.source, self._slots, self.language = SourceFile(path), slots, language
        self.source.read(language)  # a file that cannot be edited is refused now
        own = (each for each in lexicons if each.resolve().parent == path.parent and each.suffix != ".csv")
        self._lexicon = next(own, path.with_suffix(".dict")).resolve()
        self._lexicons = [each for each in lexicons if each.resolve() != self._lexicon]
        is_own = model is not None and Path(model).is_file() and Path(model).resolve().parent == path.parent
        self._model_file = Path(model or "").resolve() if is_own else path.with_suffix(".model")
        self._model_name = model or (str(self._model_file) if self._model_file.exists() else None)
        self.model = load_model(self._model_name)
        self.suite = Suite(path, self.writable)
        self._compiling, self._compiled = threading.Lock(), dict[str, Recognizer]()

    @property
    def lexicons(self) -> list[Path]:
        return self._lexicons + [self._lexicon] * self._lexicon.exists()

    def writable(self, path: Path) -> Path:
        """A link could lead elsewhere."""
        if not path.resolve().is_relative_to(self.source.path.parent):
            raise InputError("it lies outside the grammar's folder, so it is not written", path)
        return path

    def command(self) -> str:
        """That which evaluates the tests as the workbench hears them."""
        options = [
            ("--grammar", self.source.path),
            *(("--lexicon", each) for each in self.lexicons),
            *(("--slot", f"{rule}={file.absolute()}") for rule, file in self._slots.items()),
            *[("--model", self._model_name)] * bool(self._model_name),
            *[("--language", self.language)] * bool(self.language),
        ]
        words = ["recognizer", "evaluate", self.suite.path, *(word for pair in options for word in pair)]
        return shlex.join(self.shortened(str(word)) for word in words)

    def shortened(self, message: str) -> str:
        return message.replace(str(self.source.path.parent / "_")[:-1], "")

    def findings(self, text: str) -> list[Finding]:
        try:
            with as_if_saved(self.source.path, self.source.encoded(text)):
                return check_grammar(
                    self.source.path,
                    model=self.model,
                    lexicons=self.lexicons,
                    slots=self._slots,
                    language=self.language,
                )
        except InputError as error:
            return [Finding.from_error(error)]

    def grammar(self, text: str, rules: Sequence[str] = ()) -> Grammar:
        with as_if_saved(self.source.path, self.source.encoded(text)):
            grammar = filled(read_grammar(self.source.path, language=self.language), self._slots)
        return grammar.with_active(rules) if rules else grammar

    def recognizer(self, text: str, rules: Sequence[str] = ()) -> Recognizer:
        grammar = self.grammar(text, rules)
        with self._compiling:
            key = str(grammar.to_json()) + self.setup()
            if key not in self._compiled:
                compiled = Recognizer(grammar, model=self.model, lexicons=self.lexicons, nbest=5)
                self._compiled = {key: compiled}
            return self._compiled[key]

    def any_word(self) -> Recognizer:
        return Recognizer(phrase_grammar(["word"]), model="compact", reject=False)

    def setup(self) -> str:
        """It changes when a word is mended."""
        takes = [(each.text, len(each.takes)) for each in self.model.enrolled]
        return hashlib.sha256(repr([takes, *map(read_bytes, self.lexicons)]).encode()).hexdigest()

    def _speaking(self, text: str) -> tuple[Model, Grammar | None]:
        try:
            grammar = self.grammar(text)
        except InputError:  # words can be mended while the grammar is broken
            return self.model.speaking(self.language), None
        return self.model.speaking(grammar.language), grammar

    def pronunciations(self, text: str, typed: str) -> dict[str, Any]:
        (model, grammar), word = self._speaking(text), _one_word(typed)
        marked = grammar.word_languages if grammar else None
        vocabulary = model_vocabulary(model, read_lexicons(self.lexicons, model), marked)
        try:
            sounds, error = vocabulary.pronunciations(word), None
        except InputError as failure:
            sounds, error = [], failure.cause
        return {
            "word": word,
            "phones": [" ".join(map(shown, sound.phones)) for sound in sounds],
            "guessed": bool(vocabulary.guessed),
            "error": error,
            "takes": sum(len(each.takes) for each in model.enrolled if each.key == (fold(word),)),
        }

    def add_pronunciation(self, text: str, word: str, phones: str) -> Path:
        model, _ = self._speaking(text)
        if not phones.strip():
            raise InputError("type the word's phones")
        with only_writer(self.writable(self._lexicon), wait=True):
            content = appended(self._lexicon, f"{_one_word(word)} {' '.join(phones.split())}")
            with as_if_saved(self._lexicon, content):
                read_lexicons([self._lexicon], model)
            with atomic_write(self._lexicon) as file:
                file.write(content)
        return self._lexicon

    def enrol(self, word: str, samples: np.ndarray) -> tuple[Path, list[str]]:
        """Returns the model's file, and warnings."""
        file = self.writable(self._model_file)
        with only_writer(file, wait=True):
            if file.exists() and Path(self._model_name or "").resolve() != file:
                raise InputError(f"it is not the model in use; start again with --model {file.name}", file)
            base = load_model(file) if file.exists() else self.model
            changed, _, warnings = enroll(base, [Take(_one_word(word), samples)])
            changed.save(file, replacing=base)
        self.model, self._model_name = load_model(file), str(file)
        return file, warnings


def _one_word(typed: str) -> str:
    if len(words := spoken_words(typed)) != 1:
        raise InputError("give one word")
    return words[0]
