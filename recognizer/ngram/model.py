"""An n-gram language model: its tables, with the ways to read, write and compile them."""

from recognizer.graph.acceptor import Acceptor
from recognizer.ngram.arpa import parse_tables, read_uncompressed, write_arpa
from recognizer.ngram.backoff import backoff_acceptor
from recognizer.ngram.tables import NgramTables
from recognizer.support.files import PathLike, decode_text


class NgramModel(NgramTables):
    def acceptor(self) -> Acceptor:
        """G, with a state for each history. A class is a call whose symbol is its key in `classes`."""
        return backoff_acceptor(self)

    def write(self, path: PathLike) -> None:
        """Standard ARPA, compressed if the name ends in .gz or .bz2."""
        write_arpa(self, path)


def read_arpa(path: PathLike) -> NgramModel:
    """A model of any order, plain or compressed with gzip or bzip2."""
    return parse_arpa(decode_text(read_uncompressed(path), path), path)


def parse_arpa(text: str, path: PathLike | None = None) -> NgramModel:
    return NgramModel(**vars(parse_tables(text, path)))
