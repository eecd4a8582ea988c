"""Pronunciations for any token of a grammar."""

from typing import NamedTuple

from recognizer.errors import InputError
from recognizer.lexicon.entries import Lexicon, Pronunciation


class Pronounced(NamedTuple):
    pronunciations: list[Pronunciation]
    guessed: bool


def pronounce(token: str, lexicon: Lexicon) -> Pronounced:
    if listed := lexicon.get(token):
        return Pronounced(listed, False)
    raise InputError(f"no pronunciation for {token!r}; add it with --lexicon")
