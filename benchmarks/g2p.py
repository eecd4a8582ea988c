"""Accuracy and speed of guessed pronunciations on held-out CMUdict words: python -m benchmarks.g2p"""

import argparse
import zlib

from rapidfuzz.distance import Levenshtein

from benchmarks.common import print_table, timed
from recipes.g2p import ORDER, dictionary_words, train
from recognizer.lexicon.english import CMUDICT
from recognizer.lexicon.g2p import Guesser, english_guesser


def part_of(word: str) -> str:
    """A word and its plural and possessive fall in one part, so that none gives another away."""
    return {0: "test", 1: "dev"}.get(zlib.crc32(word.rstrip("'s").encode()) % 20, "train")


def plain(phones: tuple[str, ...]) -> tuple[str, ...]:
    return tuple("ah" if phone == "ax" else phone for phone in phones)


def measure(guesser: Guesser, words: list[str]) -> list[str]:
    guesser.guess("warm")
    guesses, seconds = timed(lambda: [guesser.guess(word) for word in words])
    wrong = wrong_schwa = missed = edits = length = 0
    for word, guessed in zip(words, guesses, strict=True):
        listed = [entry.phones for entry in CMUDICT.get(word)]
        truths = [plain(phones) for phones in listed]
        first = guessed[0].phones if guessed else ()
        distance, nearest = min((Levenshtein.distance(plain(first), truth), truth) for truth in truths)
        wrong += distance > 0
        wrong_schwa += first not in listed
        missed += not any(plain(guess.phones) in truths for guess in guessed)
        edits += distance
        length += len(nearest)
    shares = [f"{count / len(words):.1%}" for count in (wrong, wrong_schwa, missed)]
    return [f"{len(words):,}", *shares, f"{edits / length:.1%}", f"{seconds / len(words) * 1000:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--order", type=int, default=ORDER)
    parser.add_argument("--part", choices=["dev", "test"], default="test", help="choose settings on dev")
    options = parser.parse_args()
    words = dictionary_words()
    model, seconds = timed(lambda: train([word for word in words if part_of(word) == "train"], options.order))
    row = measure(Guesser(*model), [word for word in words if part_of(word) == options.part])
    header = [
        "words",
        "first guess wrong",
        "with ax apart from ah",
        "both wrong",
        "phone errors",
        "ms a word",
    ]
    print_table(header, [row])
    print(f"training: {seconds:.0f} s; loading the bundled model: {timed(english_guesser)[1]:.2f} s")


if __name__ == "__main__":
    main()
