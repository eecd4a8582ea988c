"""The phones, rules and words that a model is to be trained with."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from recognizer.compiler.job import Inventory
from recognizer.corpus import Recording
from recognizer.frontend.registry import named_front_end
from recognizer.language import ENGLISH, Language, language_code, language_of
from recognizer.lexicon import (
    Lexicon,
    english_lexicon,
    language_rules,
    parse_lexicon,
    parse_rules,
    pronounce,
    read_lexicon,
)
from recognizer.lexicon.espeak import LanguageError
from recognizer.lexicon.ipa import is_ipa
from recognizer.lexicon.labels import ENGLISH_LABELS
from recognizer.model import EDGE, FIRST_SPEECH_UNIT
from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, read_text
from recognizer.training.examples import Preparation, recording_language, transcript_words
from recognizer.training.recipe import Recipe

MAX_PHONES = 250
_LEAST_HEARD = 12  # an IPA phone that is rarer leaves its sounds to the nearest one


def commonest_language(recordings: Sequence[Recording]) -> str:
    counts = Counter(recording_language(recording, ENGLISH.code) for recording in recordings)
    return max(counts, key=counts.__getitem__, default=ENGLISH.code)


def plan_training(
    front_end: str,
    recipe: Recipe,
    recordings: Sequence[Recording] = (),
    language: str | None = ENGLISH.code,
    lexicons: Iterable[PathLike] = (),
    rules: PathLike | None = None,
) -> Preparation:
    """Without a `language`, the words are those of `lexicons` alone."""
    main = language_of(language) if language else None
    is_foreign = main is not None and main.pronouncer == "espeak-ng"
    text = "".join(read_lexicon(path, () if is_foreign else None, main).to_text() for path in lexicons)
    lexicon = parse_lexicon(text)
    labels = lexicon.phones()
    if main:
        spoken = [(each, language_of(recording_language(each, main.code))) for each in recordings]
        labels = {label for label in labels if not is_ipa(label)} | _ipa_phones(spoken, lexicon)
        if not is_foreign or any(each.pronouncer == "dictionary" for _, each in spoken):
            labels |= english_lexicon().phones()
    if rules is None:
        plain = {label for label in labels if not is_ipa(label)}
        rules_text = language_rules(ENGLISH) if plain and plain <= ENGLISH_LABELS else ""
    else:
        rules_text = read_text(rules)
        parse_rules(rules_text, rules)
    return Preparation(
        named_front_end(front_end),
        untied_inventory(labels, rules_text, recipe.optional_rules, recipe.cross_word),
        text,
        language and language_code(language),
    )


def _ipa_phones(spoken: Iterable[tuple[Recording, Language]], lexicon: Lexicon) -> set[str]:
    words = Counter(
        (word, language)
        for recording, language in spoken
        if language.pronouncer == "espeak-ng"
        for word in transcript_words(recording, lexicon)
    )
    heard: Counter[str] = Counter()
    for (word, language), count in words.items():
        try:
            heard.update(pronounce(word, lexicon, language=language).pronunciations[0].phones * count)
        except LanguageError:
            raise
        except InputError:  # its recording will be skipped
            continue
    return {phone for phone, count in heard.items() if count >= _LEAST_HEARD} or set(heard)


def untied_inventory(labels: Iterable[str], rules: str, optional_rules: bool, cross_word: bool) -> Inventory:
    """Every phone that a lexicon's `labels` can become, with a number for each of its contexts."""
    rule_set = parse_rules(rules)
    plain = set(rule_set.plain_phones(labels)) - {"sil"}
    allophones = {name for name, fallback in rule_set.allophones.items() if plain.issuperset(fallback)}
    phones = (EDGE, *sorted(plain | allophones if optional_rules else plain))
    if len(phones) > MAX_PHONES:
        raise InputError(f"the lexicon has {len(phones) - 1} phones, past the limit of {MAX_PHONES - 1}")
    contexts = FIRST_SPEECH_UNIT + np.arange(len(phones) ** 3, dtype=np.int32).reshape((len(phones),) * 3)
    return Inventory(phones, contexts, rules, optional_rules, cross_word)
