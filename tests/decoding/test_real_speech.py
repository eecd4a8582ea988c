"""The bundled models on a slice of each real corpus. The benchmarks have the full figures."""

from recognizer import Recognizer
from recognizer.corpus import read_corpus
from recognizer.evaluation import evaluate
from recognizer.grammar import phrase_grammar


def test_orders_are_understood_and_other_sounds_rejected(shared, each_model):
    corpora = shared / "corpora"
    recognizer = Recognizer(corpora / "barista/barista.gram", model=each_model)
    assert evaluate(recognizer, read_corpus(corpora / "barista/orders.jsonl")[:25]).orders_right >= 0.9
    others = (
        read_corpus(corpora / "librispeech/dev.jsonl")[:10] + read_corpus(corpora / "noise/test.jsonl")[::8]
    )
    for listener in (
        recognizer,
        Recognizer(phrase_grammar(["yes", "no", "stop", "go"]), model=recognizer.model),
    ):
        assert sum(listener.decode(other.audio).status == "match" for other in others) <= 1
