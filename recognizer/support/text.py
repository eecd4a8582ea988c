"""The one rule by which words and names are compared."""

import unicodedata


def fold(word: str) -> str:
    """The form in which words are compared."""
    return word.lower() if word.isascii() else unicodedata.normalize("NFC", word.casefold()).replace("’", "'")
