"""Whisper's tokens."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from recognizer.language import base_of
from recognizer.support.archive import Arrays, read_archive
from recognizer.support.files import bundled

KIND, FORMAT_VERSION = "tokens", 1
# How GPT-2, and Whisper after it, cut text before they merge its bytes.
_PIECES = r"""'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"""
_OTHER_CODES = {"nb": "no", "cmn": "zh", "yue": "zh", "fil": "tl", "jv": "jw"}


@cache
def _stored() -> tuple[dict[str, Any], Arrays]:
    return read_archive(bundled("lexicon", "whisper-tokens.npz"), KIND, FORMAT_VERSION)


def language_token(code: str) -> Any:
    """None for a language that Whisper lacks."""
    return _stored()[0]["languages"].get(_OTHER_CODES.get(base_of(code), base_of(code)))


class Tokens:
    def __init__(self) -> None:
        import tiktoken

        header, arrays = _stored()
        text, ends = arrays["bytes"].tobytes(), arrays["lengths"].cumsum().tolist()
        ranks = {
            text[start:end]: rank for rank, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
        }
        self._encoding = tiktoken.Encoding(
            "whisper", pat_str=_PIECES, mergeable_ranks=ranks, special_tokens={}
        )
        self.special = header["special"]
        self.end: int = self.special["endoftext"]
        self.wordlike = np.append(arrays["wordlike"], True)
        """For each token up to `end`, whether it has no digit or punctuation."""
        self.uncased = np.append(arrays["uncased"], self.end)
        """For each, the first token that is the same but for letter case."""

    def start(self, language: str) -> list[int]:
        first, *last = (self.special[name] for name in ("startoftranscript", "transcribe", "notimestamps"))
        return [first, language_token(language), *last]

    def of_text(self, text: str) -> list[int]:
        return self._encoding.encode_ordinary(text)

    def text(self, tokens: Sequence[int]) -> str:
        return self._encoding.decode(tokens, errors="ignore")


@cache
def whisper_tokens() -> Tokens:
    return Tokens()
