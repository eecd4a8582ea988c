"""Train lexicon/english-g2p.npz on the bundled CMUdict: python -m recipes.g2p

Expectation-maximisation lines each letter up with none, one or two phones. A Kneser-Ney n-gram over those
pairs is the transducer. benchmarks/g2p.py trains the same way on a part of the dictionary, to test it.
"""

import math
from collections.abc import Iterable

import numpy as np

from recognizer.lexicon import g2p
from recognizer.lexicon.english import CMUDICT
from recognizer.ngram.estimation import estimate
from recognizer.ngram.trie import Trie
from recognizer.support.archive import Arrays, write_archive
from recognizer.support.files import bundled
from recognizer.support.jit import kernel

ORDER = 7
ROUNDS = 12
RAREST_GRAPHONE = 3
PHONES = sorted(CMUDICT.phones())
BASE = len(PHONES) + 1  # a run of phones is a two-digit number in this base, with 0 for no phone


def dictionary_words() -> list[str]:
    return [word for word in CMUDICT if set(word) <= set(g2p.LETTERS)]


def train(words: Iterable[str], order: int = ORDER) -> tuple[list[str], Arrays]:
    """The graphones and arrays that `g2p.Guesser` takes."""
    numbers = {phone: number for number, phone in enumerate(PHONES, 1)}
    pairs = [
        (
            np.array([g2p.LETTERS.index(letter) for letter in word]),
            np.array([numbers[phone] for phone in entry.phones]),
        )
        for word in words
        for entry in CMUDICT.get(word)
    ]
    probabilities = np.full((len(g2p.LETTERS), BASE * BASE), 0.01)
    probabilities[:, :BASE] = 1.0
    for _ in range(ROUNDS):
        counts = np.zeros_like(probabilities)
        for letters, phones in pairs:
            _add_expected_counts(letters, phones, probabilities, counts)
        probabilities = counts / (counts.sum(axis=1, keepdims=True) + 1e-9)
    probabilities[counts < RAREST_GRAPHONE] = 0

    # Abbreviations such as "aaa" have no alignment, and are left out.
    aligned = [_best_alignment(letters, phones, probabilities) for letters, phones in pairs]
    aligned = [codes[::-1] for codes in aligned if len(codes)]
    used = np.unique(np.concatenate(aligned))
    sentences = [[g2p.START, *(np.searchsorted(used, codes) + 2).tolist(), g2p.END] for codes in aligned]
    trie = estimate(np.concatenate(sentences), len(used) + 2, g2p.START, order, "kneser-ney")
    return ["<s>", "</s>", *map(_graphone, used.tolist())], _flattened(trie)


def _graphone(code: int) -> str:
    letter, run = divmod(code, BASE * BASE)
    return " ".join([g2p.LETTERS[letter], *(PHONES[digit - 1] for digit in divmod(run, BASE) if digit)])


def _flattened(trie: Trie) -> Arrays:
    def quantized(logarithms: list[np.ndarray]) -> np.ndarray:
        steps = np.concatenate([[0], *logarithms]) * -math.log(10) / g2p.COST_STEP
        return steps.round().clip(0, 255).astype(np.uint8)

    size, levels = trie.vocabulary_size, trie.levels
    child_counts = [
        np.bincount(longer.keys // size, minlength=len(level.keys))
        for level, longer in zip(levels, levels[1:], strict=False)
    ]
    return {
        "child_counts": np.concatenate([[size], *child_counts, 0 * levels[-1].keys]).astype(np.uint16),
        "graphones": np.concatenate([[0], *(level.keys % size for level in levels)]).astype(np.uint16),
        "costs": quantized([level.log_probabilities for level in levels]),
        "backoff_costs": quantized([level.backoffs for level in levels]),
    }


@kernel
def _run(phones: np.ndarray, start: int, length: int) -> int:
    code = 0
    for phone in phones[start : start + length]:
        code = code * BASE + phone
    return code


@kernel
def _add_expected_counts(
    letters: np.ndarray, phones: np.ndarray, probabilities: np.ndarray, counts: np.ndarray
) -> None:
    """Forward-backward over the cells (letters read, phones said)."""
    forward = np.zeros((len(letters) + 1, len(phones) + 1))
    backward = np.zeros_like(forward)
    forward[0, 0] = backward[-1, -1] = 1.0
    for i, letter in enumerate(letters):
        for j in range(len(phones) + 1):
            for length in range(min(2, len(phones) - j) + 1):
                forward[i + 1, j + length] += forward[i, j] * probabilities[letter, _run(phones, j, length)]
    if forward[-1, -1] < 1e-200:
        return
    for i in range(len(letters) - 1, -1, -1):
        for j in range(len(phones) + 1):
            for length in range(min(2, len(phones) - j) + 1):
                run = _run(phones, j, length)
                onward = probabilities[letters[i], run] * backward[i + 1, j + length]
                backward[i, j] += onward
                counts[letters[i], run] += forward[i, j] * onward / forward[-1, -1]


@kernel
def _best_alignment(letters: np.ndarray, phones: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """For each letter, ``letter * BASE**2 + run``; empty if there is no alignment."""
    best = np.zeros((len(letters) + 1, len(phones) + 1))
    lengths = np.zeros(best.shape, np.int64)
    best[0, 0] = 1.0
    for i, letter in enumerate(letters):
        for j in range(len(phones) + 1):
            for length in range(min(2, len(phones) - j) + 1):
                probability = best[i, j] * probabilities[letter, _run(phones, j, length)]
                if probability > best[i + 1, j + length] * (1 + 1e-9):  # ties, as in "tt", always go one way
                    best[i + 1, j + length], lengths[i + 1, j + length] = probability, length
    codes = np.empty(len(letters) if best[-1, -1] else 0, np.int64)
    j = len(phones)
    for i in range(len(codes), 0, -1):
        length = lengths[i, j]
        j -= length
        codes[i - 1] = letters[i - 1] * BASE * BASE + _run(phones, j, length)
    return codes


def main() -> None:
    graphones, arrays = train(dictionary_words())
    path = bundled("lexicon", "english-g2p.npz")
    write_archive(path, g2p.KIND, g2p.FORMAT_VERSION, {"graphones": graphones}, arrays, compress=True)
    print(f"{len(graphones)} graphones, {len(arrays['costs']):,} n-grams, {path.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
