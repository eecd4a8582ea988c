"""Pronunciations for any token of a grammar: the listed ones, or else ones that its language gives."""

from typing import NamedTuple

from recognizer.language import ENGLISH, Language
from recognizer.lexicon.english import english_lexicon
from recognizer.lexicon.english_tokens import EnglishTokens
from recognizer.lexicon.entries import Lexicon, Pronunciation, distinct
from recognizer.lexicon.espeak_tokens import EspeakTokens
from recognizer.support.errors import InputError
from recognizer.support.files import bundled, read_text

MAX_LENGTH = 200


class Pronounced(NamedTuple):
    """`guessed` is true if some letters of an English word were in no dictionary."""

    pronunciations: list[Pronunciation]
    guessed: bool


def language_lexicon(language: Language | None, own: Lexicon) -> Lexicon:
    """The user's entries add to those of a dictionary."""
    return english_lexicon().merged(own) if language and language.pronouncer == "dictionary" else own


def language_rules(language: Language) -> str:
    return read_text(bundled("lexicon", language.rules)) if language.rules else ""


def pronounce(
    token: str, lexicon: Lexicon, acronyms: bool = True, language: Language = ENGLISH
) -> Pronounced:
    """What `lexicon` lacks is read as `language`. With `acronyms`, a few capitals may be said as letters."""
    is_english = language.pronouncer == "dictionary"
    if listed := lexicon.get(token):
        letters = EnglishTokens(lexicon, token).acronym(token) if is_english and acronyms else []
        return Pronounced(distinct(listed + letters), False)
    if len(token) > MAX_LENGTH:
        raise InputError(f"the word {token[:30]!r}... is longer than the limit of {MAX_LENGTH} characters")
    if is_english:
        reader = EnglishTokens(lexicon, token if acronyms else "")
        sounds, guessed = reader.token(token), reader.guessed
    else:
        sounds, guessed = EspeakTokens(lexicon, language, acronyms).token(token), False
    if not sounds or not sounds[0].phones:
        how, remedy = ("as English", "give its --language, ") if is_english else (f"in {language.code}", "")
        raise InputError(f"{token!r} cannot be read {how}; {remedy}add it with --lexicon, or enroll it")
    return Pronounced([Pronunciation(phones, cost - sounds[0].cost) for phones, cost in sounds], guessed)
