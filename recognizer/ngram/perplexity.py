"""How well a model predicts a text."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from recognizer.ngram.sentences import Sentence, Tokenizer, sentence_words
from recognizer.ngram.tables import END, START, UNKNOWN, NgramTables, class_name
from recognizer.ngram.trie import MISSING
from recognizer.support.errors import InputError
from recognizer.support.text import fold


@dataclass(frozen=True)
class Perplexity:
    """`log_probability` is in base 10, and covers the sentence ends and the words that the model knows."""

    sentences: int
    words: int
    unknown_words: int
    log_probability: float

    @property
    def perplexity(self) -> float:
        exponent = -self.log_probability / (self.words - self.unknown_words + self.sentences)
        return 10**exponent if exponent < 300 else math.inf

    @property
    def unknown_rate(self) -> float:
        return self.unknown_words / self.words


def perplexity(model: NgramTables, sentences: Iterable[Sentence]) -> Perplexity:
    """Units and class members count as the words they hold, so that models with and without them compare."""
    numbers = {word: number for number, word in enumerate(model.words)}
    folded = {fold(f"[{name}]" if (name := class_name(w)) else w): n for w, n in numbers.items()}
    tokenizer = Tokenizer(model.compounds, model.classes)
    padding = [MISSING] * (model.order - 1) + [numbers[START]]
    stream, scored = array("i"), array("q")
    sentence_count = word_count = unknown_count = 0
    member_cost = 0.0
    for sentence in sentences:
        if not (words := sentence_words(sentence, numbers)):
            continue
        stream.extend(padding)
        for token in tokenizer.tokens(words):
            number = numbers.get(token.name, folded.get(fold(token.name)))
            if number is None or model.words[number] == UNKNOWN:
                unknown_count += token.word_count
            else:
                scored.append(len(stream))
                member_cost += token.cost
            stream.append(numbers.get(UNKNOWN, MISSING) if number is None else number)
            word_count += token.word_count
        scored.append(len(stream))
        stream.append(numbers[END])
        sentence_count += 1
    if not sentence_count:
        raise InputError("there are no words to measure")
    grams = np.array(stream)[np.array(scored)[:, None] + np.arange(1 - model.order, 1)]
    total = float(model.trie.log_probabilities(grams).sum()) - member_cost / math.log(10)
    return Perplexity(sentence_count, word_count, unknown_count, total)
