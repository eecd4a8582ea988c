"""What Whisper's decoder makes of one stretch of speech: how likely some words are, and its own words.

It is held to tokens without digits and punctuation, and letter case does not count, so that its words can be
compared with a grammar's.
"""

from collections.abc import Sequence

import numpy as np

from recognizer.frontend.base import Surprises
from recognizer.frontend.whisper.decoder import MOST_TOKENS, Decoding
from recognizer.frontend.whisper.tokens import Tokens

_DRAFT = 5  # tokens that are tried at once, which takes hardly longer than one
# A run of tokens that comes this often in a row is a loop. A single one may, as in "zero zero zero".
_REPEATS, _SINGLE_REPEATS = 4, 10
_MOST_LOOPS = 2


class WhisperTranscriber:
    def __init__(self, decoding: Decoding, tokens: Tokens, language: str) -> None:
        self._decoding, self._tokens, self._start = decoding, tokens, tokens.start(language)
        self._following: dict[tuple[int, ...], tuple[int, int]] = {}
        """The two likeliest next tokens, for each sequence of tokens seen so far."""

    def surprises(self, words: Sequence[str]) -> Surprises | None:
        spelled = [self._spelled(word) for word in words]
        text = [token for tokens in spelled for token in tokens]
        if len(self._start) + len(text) >= MOST_TOKENS:
            return None
        surprises = []
        for chances, token in zip(self._chances(text, 0), [*text, self._tokens.end], strict=True):
            alike = chances[self._tokens.uncased == self._tokens.uncased[token]].sum()
            surprises.append(-np.log(max(alike / chances.sum(), 1e-30)))
        lengths = np.array(list(map(len, spelled)), int)
        firsts = np.append(0, lengths.cumsum())
        return Surprises(np.add.reduceat(surprises, firsts)[:-1], np.array(surprises)[firsts], lengths)

    def transcript(self, most_tokens: int, expected: Sequence[str] = ()) -> list[str]:
        """Greedy; but where it falls into a loop, it goes back and takes the second choice."""
        draft = [token for word in expected for token in self._spelled(word)]
        text, place, uncased, loops = list[int](), 0, self._tokens.uncased, set[tuple[int, ...]]()
        while len(text) < min(most_tokens, MOST_TOKENS - len(self._start) - _DRAFT - 1):
            if tuple(text) not in self._following:
                self._chances(text + draft[place:][:_DRAFT], len(text))
            if (token := self._following[tuple(text)][tuple(text) in loops]) == self._tokens.end:
                break
            ahead = [uncased[each] for each in draft[place:][:_DRAFT]]
            if uncased[token] in ahead:
                place += ahead.index(uncased[token]) + 1
                token = draft[place - 1]
            text.append(token)
            if period := _period(text):
                while text[-period:] == text[-2 * period : -period]:
                    del text[-period:]
                if tuple(text) in loops or len(loops) == _MOST_LOOPS:
                    break
                loops.add(tuple(text))
        return self._tokens.text(text).split()

    def _spelled(self, word: str) -> list[int]:
        """In the letter case that takes the fewest tokens, which is the one that Whisper knows it in."""
        forms = dict.fromkeys([word.lower() if word.isupper() else word, word.lower(), word.capitalize()])
        return min((self._tokens.of_text(f" {form}") for form in forms), key=len)

    def _chances(self, text: list[int], first: int) -> np.ndarray:
        """Not normalized, for the token after ``text[:first]`` and after each longer start of `text`."""
        logits = self._decoding.logits(self._start + text, len(self._start) + first - 1)
        logits = logits[:, : self._tokens.end + 1]
        chances: np.ndarray = np.exp(logits - logits.max(axis=1, keepdims=True)) * self._tokens.wordlike
        for length, row in enumerate(chances, first):
            best = int(row.argmax())
            kept, row[best] = row[best], 0
            self._following[tuple(text[:length])], row[best] = (best, int(row.argmax())), kept
        return chances


def _period(text: list[int]) -> int:
    """The length of the run of tokens that the text ends by repeating, or 0."""
    for period in range(1, len(text) // _REPEATS + 1):
        count = _SINGLE_REPEATS if len(set(text[-period:])) == 1 else _REPEATS
        if text[-period * count :] == text[-period:] * count:
            return period
    return 0
