"""How far an error rate can be trusted. Utterances are the units that are resampled.

Utterances with the same counts are drawn together, so the cost does not grow with the test set.
"""

from collections import Counter
from collections.abc import Mapping

import numpy as np

_RESAMPLES = 10_000
_CHUNK = 1_000


def bootstrap_interval(utterances: Mapping[tuple[int, int], int]) -> tuple[float, float]:
    """The 95% percentile interval of the pooled rate, given how often each (errors, words) occurs."""
    kinds = sorted(utterances)
    frequencies = np.array([utterances[kind] for kind in kinds])
    total, random = frequencies.sum(), np.random.default_rng(0)
    draws = (random.multinomial(total, frequencies / total, _CHUNK) for _ in range(_RESAMPLES // _CHUNK))
    errors, words = np.concatenate([draw @ np.array(kinds) for draw in draws]).T
    low, high = np.percentile(errors / np.maximum(words, 1), [2.5, 97.5])
    return float(low), float(high)


def permutation_p_value(differences: Mapping[int, int]) -> float:
    """The two-sided chance of a total difference this large, if each utterance's had a random sign."""
    sizes: Counter[int] = Counter()
    for difference, frequency in differences.items():
        sizes[abs(difference)] += frequency
    random, totals = np.random.default_rng(0), np.zeros(10 * _RESAMPLES, np.int64)
    for size, frequency in sorted(sizes.items()):
        totals += size * (2 * random.binomial(frequency, 0.5, len(totals)) - frequency)
    observed = abs(sum(difference * frequency for difference, frequency in differences.items()))
    return float(np.count_nonzero(np.abs(totals) >= observed) + 1) / (len(totals) + 1)
