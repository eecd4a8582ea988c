"""How words sound: dictionaries, guesses for other words, and phonological rules."""

from recognizer.lexicon.english import english_lexicon
from recognizer.lexicon.entries import Lexicon, Pronunciation
from recognizer.lexicon.reader import parse_lexicon, read_lexicon
from recognizer.lexicon.rules import RuleSet, parse_rules
from recognizer.lexicon.tokens import Pronounced, language_lexicon, language_rules, pronounce

__all__ = [
    "Lexicon",
    "Pronounced",
    "Pronunciation",
    "RuleSet",
    "english_lexicon",
    "language_lexicon",
    "language_rules",
    "parse_lexicon",
    "parse_rules",
    "pronounce",
    "read_lexicon",
]
