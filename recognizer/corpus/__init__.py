"""Lists of recordings and transcripts, in the formats that speech corpora come in."""

from recognizer.corpus.reader import corpus_files, read_corpus
from recognizer.corpus.recording import Recording
from recognizer.corpus.text import normalized_words
from recognizer.corpus.transcripts import Pair, read_pairs

__all__ = ["Pair", "Recording", "corpus_files", "normalized_words", "read_corpus", "read_pairs"]
