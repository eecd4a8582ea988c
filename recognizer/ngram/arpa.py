"""Reads and writes ARPA files."""

import bz2
import gzip
import io
import itertools
import math
import os
import re
import zlib
from array import array
from collections.abc import Iterator

import numpy as np

from recognizer.ngram.declarations import Declarations, declaration_lines
from recognizer.ngram.tables import END, MARKERS, MAX_ORDER, START, NgramTables
from recognizer.ngram.trie import LOG_ZERO, Entries, build_trie
from recognizer.support.errors import InputError
from recognizer.support.files import MEGABYTE, PathLike, atomic_write, read_bytes

MAX_BYTES = 512 * MEGABYTE

_BLANKS = " \t"
_FIELD = re.compile(r"[^ \t]+")
_COUNT = re.compile(r"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})", re.IGNORECASE)
_SECTION = re.compile(r"\\(\d{1,9})-grams\s*:|\\end\\", re.IGNORECASE)
_NUMBER = re.compile(r"-\d*\.\d+")
_ROUNDING = 0.001  # some toolkits write a probability a hair above 1
_BLOCK = 1 << 16


def parse_tables(text: str, path: PathLike | None = None) -> NgramTables:
    reader = _Reader(text)
    try:
        return reader.model()
    except InputError as error:
        raise InputError(error.cause, path, reader.line_number) from None


def write_arpa(model: NgramTables, path: PathLike) -> None:
    name = os.fspath(path).lower()
    blocks = (block.encode() for block in _blocks(model))
    with atomic_write(path) as file:
        if name.endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped:
                zipped.writelines(blocks)
        elif name.endswith(".bz2"):
            with bz2.BZ2File(file, "wb") as packed:
                for block in blocks:
                    packed.write(block)
        else:
            file.writelines(blocks)


def _blocks(model: NgramTables) -> Iterator[str]:
    yield "".join(declaration_lines(model))
    yield "\\data\\\n" + "".join(f"ngram {order}={count}\n" for order, count in enumerate(model.counts, 1))
    words = np.array(model.words, object)
    for order, level in enumerate(model.trie.levels, 1):
        yield f"\n\\{order}-grams:\n"
        columns = (level.log_probabilities, model.trie.grams(order), level.backoffs)
        for first in range(0, len(level.keys), _BLOCK):
            scores, grams, backoffs = (column[first : first + _BLOCK] for column in columns)
            tails = [f"\t{weight:.6f}\n" if order < model.order else "\n" for weight in backoffs.tolist()]
            rows = zip(scores.tolist(), words[grams].tolist(), tails, strict=True)
            yield "".join(f"{score:.6f}\t{' '.join(gram)}{tail}" for score, gram, tail in rows)
    yield "\n\\end\\\n"


def read_uncompressed(path: PathLike) -> bytes:
    content = read_bytes(path, MAX_BYTES)
    if content.startswith((b"Trie Language Model", b"mmap lm ")) or b"Darpa Trigram LM" in content[:32]:
        raise InputError("a binary language model; convert it to ARPA text with the tool that made it", path)
    if not content.startswith((b"\x1f\x8b", b"BZh")):
        return content
    packed, unpacked = io.BytesIO(content), io.BytesIO()
    try:
        with bz2.BZ2File(packed) if content.startswith(b"BZh") else gzip.GzipFile(fileobj=packed) as file:
            while block := file.read(MEGABYTE):
                if unpacked.tell() + len(block) > MAX_BYTES:
                    raise InputError(f"unpacks to more than the limit of {MAX_BYTES // MEGABYTE} MB", path)
                unpacked.write(block)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the compressed file is truncated or damaged ({error})", path) from error
    return unpacked.getvalue()


def _split_lines(text: str) -> Iterator[list[str]]:
    """A block at a time, since a list of all the lines would take several times the text's memory."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK) + 1 or len(text)
        yield text[start:end].removesuffix("\n").split("\n")
        start = end


class _Reader:
    def __init__(self, text: str) -> None:
        self.line_number: int | None = None
        self._numbered = enumerate(itertools.chain.from_iterable(_split_lines(text)), 1)
        self._lines = self._content_lines()
        self._line = ""
        self._numbers: dict[str, int] = {}
        self._words: list[str] = []

    def model(self) -> NgramTables:
        declarations = self._preamble()
        counts = self._counts()
        entries = [self._section(order, count) for order, count in enumerate(counts, 1)]
        if not self._line:
            raise InputError("truncated: \\end\\ is missing")
        if self._line.lower() != "\\end\\":
            raise InputError(f"expected \\end\\ after the {len(counts)}-grams, found {self._line[:40]!r}")
        self.line_number = None
        for marker in (START, END):
            if marker not in self._words:
                raise InputError(f"the model lacks the sentence marker {marker}")
        trie = build_trie(entries, len(self._words))
        return NgramTables(self._words, trie, declarations.compounds, declarations.classes(self._words))

    def _content_lines(self) -> Iterator[str]:
        for self.line_number, line in self._numbered:  # noqa: B020
            if content := line.strip(_BLANKS):
                yield content

    def _preamble(self) -> Declarations:
        declarations = Declarations()
        for line in self._lines:
            if line.lower() == "\\data\\":
                return declarations
            declarations.read(line)
        self.line_number = None
        raise InputError("not an ARPA language model: there is no \\data\\ line")

    def _counts(self) -> list[int]:
        counts: list[int] = []
        while match := _COUNT.fullmatch(line := next(self._lines, "")):
            if int(match[1]) != len(counts) + 1:
                raise InputError(f"expected the count of the {len(counts) + 1}-grams")
            if len(counts) == MAX_ORDER:
                raise InputError(f"the order is above the limit of {MAX_ORDER}")
            counts.append(int(match[2]))
        if not counts:
            raise InputError("expected a count such as 'ngram 1=20' after \\data\\")
        self._line = line
        return counts

    def _section(self, order: int, count: int) -> Entries:
        """Reads up to the next heading, which it leaves in `_line`."""
        words, scores, backoffs = array("i"), array("d"), array("d")
        heading = _SECTION.fullmatch(self._line)
        if heading and heading[1] and int(heading[1]) == order:
            self._line = ""
            for line in self._lines:
                if line[0] == "\\":
                    self._line = line
                    break
                fields = line.split() if line.isascii() else _FIELD.findall(line)
                if not order < len(fields) < order + 3:
                    cause = f"a {order}-gram has a probability, {order} word(s) and at most a back-off weight"
                    raise InputError(f"{cause}, but the line has {len(fields)} field(s)")
                try:
                    words.extend([self._numbers[word] for word in fields[1 : order + 1]])
                except KeyError:
                    words.extend([self._add_word(word, order) for word in fields[1 : order + 1]])
                scores.append(_logarithm(fields[0], _ROUNDING, "log probability"))
                backoffs.append(_logarithm(fields[-1], 100, "back-off weight") if fields[order + 1 :] else 0)
        elif self._line and (count or not heading):
            cause = "truncated: " if heading and not heading[1] else ""
            raise InputError(f"{cause}expected \\{order}-grams:, found {self._line[:40]!r}")
        if len(scores) < count:
            raise InputError(f"truncated: {len(scores)} of the {count} {order}-grams that the header counts")
        grams = np.array(words, np.int32).reshape(-1, order)
        return Entries(grams, np.clip(scores, LOG_ZERO, 0), np.maximum(backoffs, LOG_ZERO))

    def _add_word(self, spelling: str, order: int) -> int:
        if spelling not in self._numbers:
            if order > 1 and _NUMBER.fullmatch(spelling):
                raise InputError(f"this {order}-gram is short of a word")
            word = spelling.lower() if spelling.lower() in MARKERS else spelling
            if word not in self._numbers:
                self._numbers[word] = len(self._words)
                self._words.append(word)
            self._numbers[spelling] = self._numbers[word]
        return self._numbers[spelling]


def _logarithm(field: str, highest: float, meaning: str) -> float:
    try:
        value = float(field)
    except ValueError:
        value = math.nan
    if not value <= highest:
        raise InputError(f"{field[:40]!r} is not a {meaning}")
    return value
