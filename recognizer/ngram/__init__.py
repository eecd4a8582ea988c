"""Statistical language models: ARPA files, estimation, perplexity, and their word acceptor."""

from recognizer.ngram.estimation import Smoothing
from recognizer.ngram.model import NgramModel, parse_arpa, read_arpa
from recognizer.ngram.perplexity import Perplexity, perplexity
from recognizer.ngram.training import train_ngram

__all__ = ["NgramModel", "Perplexity", "Smoothing", "parse_arpa", "perplexity", "read_arpa", "train_ngram"]
