import math
from collections import defaultdict

import pytest

from recognizer.grammar import read_grammar


@pytest.fixture
def load(tmp_path):
    """Write a grammar file, and any others beside it, and read it."""

    def load(text, name="g.gram", others=None, strict=False):
        for file, content in {name: text, **(others or {})}.items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_grammar(tmp_path / name, strict=strict)

    return load


@pytest.fixture(scope="session")
def language():
    """Each sentence of an acceptor up to a length, with the probability of its best path."""

    def language(acceptor, longest):
        leaving = defaultdict(list)
        for source, *arc in zip(
            acceptor.sources, acceptor.targets, acceptor.labels, acceptor.costs, strict=True
        ):
            leaving[source].append(arc)
        best, waiting = {(0, ()): 0.0}, [(0, ())]
        for state, words in waiting:
            for target, label, cost in leaving[state]:
                key = (target, (*words, acceptor.symbols[label]) if label else words)
                if len(key[1]) <= longest and best[state, words] + cost < best.get(key, math.inf) - 1e-6:
                    best[key] = best[state, words] + float(cost)
                    waiting.append(key)
        sentences = defaultdict(float)
        for (state, words), cost in best.items():
            if acceptor.final_costs[state] < math.inf:
                text = " ".join(words)
                sentences[text] = max(sentences[text], math.exp(-cost - acceptor.final_costs[state]))
        return dict(sentences)

    return language
