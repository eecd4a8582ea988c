"""From a word acceptor to a job for the compiler, and from what it built to a network."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from recognizer.compiler.job import PAUSE, WORD_END, Inventory, Job, Phrase, Sound, Transducer, fst_arcs
from recognizer.graph.acceptor import ANY_SPEECH, BACKOFF, Acceptor
from recognizer.graph.network import Network, make_arcs
from recognizer.language import Language, language_of
from recognizer.lexicon import Lexicon, Pronunciation, language_lexicon, pronounce
from recognizer.lexicon.espeak import LanguageError
from recognizer.lexicon.ipa import is_ipa, nearest_label, shown
from recognizer.model import FILLER
from recognizer.support.errors import InputError
from recognizer.support.text import fold

FILLER_COST = 4.0
_MOST_JOINED_SOUNDS, _MOST_CHAINS = 32, 4
_LONGEST_LONE_ACRONYM = 4
Words = tuple[str, ...]


def enrolled_call(key: Words) -> str:
    """The name of an enrolled word's sub-graph; no rule's name has a line break."""
    return "\n" + " ".join(key)


@lru_cache(maxsize=16)
def _lexicon(language: Language | None, own: Lexicon) -> Lexicon:
    return language_lexicon(language, own)


@lru_cache(maxsize=1024)
def _stand_in(label: str, inventory: Inventory) -> str:
    return nearest_label(label, inventory.labels)


@dataclass
class Vocabulary:
    """How words sound under one model."""

    inventory: Inventory
    own_words: Lexicon
    """The model's and the user's."""
    language: Language | None
    """Without one, no other word can be said."""
    enrolled: Collection[Words] = ()
    word_languages: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For folded words that are in other languages, their codes. An empty code stands for `language`."""
    guessed: dict[str, None] = field(default_factory=dict)
    """The words whose pronunciations have been guessed so far, in order."""
    unspeakable: dict[str, None] = field(default_factory=dict)
    """The words that have been left out, for want of a pronunciation."""

    @cached_property
    def lexicon(self) -> Lexicon:
        return _lexicon(self.language, self.own_words)

    def pronunciations(self, word: str, acronyms: bool = True) -> list[Pronunciation]:
        """In phones that the model has, where it has any like them. An enrolled word may have none."""
        codes = self.word_languages.get(fold(word)) if self.language and self.word_languages else None
        found: list[Pronunciation] = []
        for language in [language_of(code) if code else self.language for code in codes or [""]]:
            lexicon = self.lexicon if language is self.language else _lexicon(language, self.own_words)
            if (fold(word),) in self.enrolled and word not in lexicon:
                continue
            if language is None and word not in lexicon:
                raise InputError(f"no pronunciation for {word!r}; add it with --lexicon, or enroll it")
            sounds, guessed = (
                pronounce(word, lexicon, acronyms, language) if language else (lexicon.get(word), False)
            )
            found += map(self._with_stand_ins, sounds)
            if guessed:
                self.guessed[word] = None
        return found

    def sounds(self, word: str, acronyms: bool = True) -> list[Sound]:
        """The pronunciations that the model can voice. An InputError says why there are none."""
        pronunciations = self.pronunciations(word, acronyms)
        sounds = self._voiced(pronunciations)
        if pronunciations and not sounds:
            self.guessed.pop(word, None)
            phone = next(phone for phone in pronunciations[0].phones if phone not in self.inventory.labels)
            raise InputError(f"{word!r} needs the phone {shown(phone)!r}, which the model lacks")
        return sounds

    def plain_phones(self, word: str) -> list[tuple[int, ...]]:
        """Its sounds without the rules, likeliest first, as indices into the inventory's phones."""
        names, phones = list(self.inventory.labels), self.inventory.phones
        plain = self.inventory.rule_set.plain
        sounds = (
            tuple(
                phones.index(phone)
                for name in (names[label - PAUSE] for label in labels)
                for phone in ((name,) if name in phones else plain.get(name, ()))
            )
            for labels, _ in sorted(self.sounds(word), key=lambda sound: sound[1])
        )
        return list(filter(None, dict.fromkeys(sounds)))

    def units(self, phones: Sequence[int]) -> list[int]:
        """Those of some `plain_phones` that are said alone."""
        indices = [0, *phones, 0]
        return list(self.inventory.contexts[indices[:-2], indices[1:-1], indices[2:]].tolist())

    def chains(self, word: str) -> list[list[int]]:
        """The units of its likeliest sounds."""
        return [self.units(phones) for phones in self.plain_phones(word)[:_MOST_CHAINS]]

    def _with_stand_ins(self, sound: Pronunciation) -> Pronunciation:
        if not (self.language and sound.phones and is_ipa(sound.phones[0])):
            return sound
        return sound._replace(phones=tuple(_stand_in(label, self.inventory) for label in sound.phones))

    def _joined_sounds(self, symbol: str, words: Words, acronyms: bool) -> list[Sound]:
        if len(words) == 1 or symbol in self.lexicon:
            return self.sounds(symbol, acronyms)
        chains = itertools.islice(
            itertools.product(*(self.sounds(word, acronyms) for word in words)), _MOST_JOINED_SOUNDS
        )
        return [
            (sum((phones for phones, _ in chain), ()), sum(cost for _, cost in chain)) for chain in chains
        ]

    def _is_all_capitals(self, words: list[str], is_ngram: bool) -> bool:
        """Where even plain words are in capitals, capitals do not mark an acronym."""
        return all(word == word.upper() for word in words) and (
            is_ngram or any(len(word) > _LONGEST_LONE_ACRONYM and word in self.lexicon for word in words)
        )

    def _voiced(self, pronunciations: list[Pronunciation]) -> list[Sound]:
        labels = self.inventory.labels
        return [
            (tuple(map(labels.__getitem__, phones)), cost)
            for phones, cost in pronunciations
            if phones and all(map(labels.__contains__, phones))
        ]

    def plan(
        self, acceptor: Acceptor, compounds: Mapping[str, Words] | None = None, omits: bool = False
    ) -> "Plan":
        """An n-gram, and nothing else, gives its `compounds`, even if it has none. Like a grammar that
        `omits`, it loses the words that cannot be said.
        """
        symbols, is_ngram, compounds = acceptor.symbols, compounds is not None, compounds or {}
        numbers = {fold(s): n for n, s in enumerate(symbols) if n and n not in acceptor.calls}
        taught = [key for key in self.enrolled if all(word in numbers for word in key)]
        taught_words = {word for key in taught for word in key}
        spellings: list[Words] = [compounds.get(symbol, (symbol,)) for symbol in symbols]
        calls = {label: symbols[label] for label in sorted(acceptor.calls)}
        sounds: list[list[Sound]] = [[] for _ in symbols]
        acronyms = not self._is_all_capitals([symbols[label] for label in numbers.values()], is_ngram)
        for word, label in numbers.items():
            try:
                sounds[label] = self._joined_sounds(symbols[label], spellings[label], acronyms)
            except InputError as error:
                # An n-gram's vocabulary is whatever its text had, and no dictionary covers that.
                if word not in taught_words and (not (is_ngram or omits) or isinstance(error, LanguageError)):
                    raise
                if word not in taught_words:
                    self.unspeakable[symbols[label]] = None

        phrases = []

        def add_phrase(words: Words, phrase_sounds: list[Sound], rivals: tuple[int, ...] = ()) -> None:
            phrases.append(Phrase(tuple(numbers[word] for word in words), len(sounds), rivals))
            spellings.append(tuple(part for word in words for part in spellings[numbers[word]]))
            sounds.append(phrase_sounds)

        for words, pronunciations in self.lexicon.reductions.items():
            if all(word in numbers for word in words):
                rivals = tuple(
                    numbers[s] for s in sorted(self.lexicon.short_forms.get(words, ())) if s in numbers
                )
                # An n-gram that has the short form has it everywhere.
                if not (is_ngram and rivals):
                    add_phrase(words, self._voiced(list(map(self._with_stand_ins, pronunciations))), rivals)
        for key in taught:
            calls[len(sounds)] = enrolled_call(key)
            add_phrase(key, [])

        back_off = len(sounds)
        labels = np.where(acceptor.labels == BACKOFF, back_off, acceptor.labels)
        arcs = fst_arcs(acceptor.sources, acceptor.targets, labels, labels, acceptor.costs)
        job = Job(
            Transducer(arcs, acceptor.final_costs),
            [*sounds, []],
            list(calls),
            back_off,
            phrases,
            self.inventory,
        )
        for label in (0, *acceptor.calls):
            spellings[label] = (symbols[label],) * (symbols[label] in ANY_SPEECH)
        return Plan(job, [*spellings, ()], calls)


@dataclass(frozen=True)
class Plan:
    job: Job
    spellings: list[Words]
    """For each of the job's entries, the words that it puts out."""
    calls: dict[int, str]
    """The sub-graph that each calling entry names."""

    def network(self, built: Transducer, fillers: bool = True) -> Network:
        found, state_count = built.arcs, len(built.final_costs)
        call_units = np.zeros(len(self.spellings), np.int32)
        call_units[list(self.calls)] = -1 - np.arange(len(self.calls))
        units = np.where(found["ilabel"] < WORD_END, found["ilabel"], call_units[found["olabel"]])
        arcs = make_arcs(found["source"], found["target"], units, 0, found["cost"])

        words, numbers = [""], {"": 0}
        chains = []
        for spelling in self.spellings:
            for word in spelling:
                if numbers.setdefault(fold(word), len(words)) == len(words):
                    words.append(word)
            chains.append([numbers[fold(word)] for word in spelling])
        # An entry's first word goes on its own arc, unless that is a call. The others follow in a chain.
        for entry in self.calls:
            chains[entry].insert(0, 0)
        arcs["word"] = np.array([chain[0] if chain else 0 for chain in chains], np.int32)[found["olabel"]]
        tails: dict[tuple[int, int], int] = {}
        links = []
        for arc in np.flatnonzero(np.array([len(chain) > 1 for chain in chains])[found["olabel"]]).tolist():
            target = int(arcs["target"][arc])
            for word in reversed(chains[found["olabel"][arc]][1:]):
                if (word, target) not in tails:
                    tails[word, target] = state_count + len(tails)
                    links.append((tails[word, target], target, 0, word, 0.0))
                target = tails[word, target]
            arcs["target"][arc] = target

        hesitations = arcs[(arcs["unit"] == PAUSE) & fillers]
        hesitations["unit"] = FILLER
        hesitations["cost"] += FILLER_COST
        return Network(
            np.concatenate([arcs, hesitations, np.array(links, arcs.dtype)]),
            np.append(built.final_costs, np.full(len(tails), np.inf)).astype(np.float32),
            words,
            list(self.calls.values()),
        )
