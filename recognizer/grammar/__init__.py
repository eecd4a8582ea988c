"""Grammars: every format is read into one rule tree, which gives both G and the meaning of a sentence."""

from recognizer.grammar.grammar import Grammar
from recognizer.grammar.meaning import Parse
from recognizer.grammar.readers.formats import read_grammar
from recognizer.grammar.readers.lists import read_values
from recognizer.grammar.readers.phrases import phrase_grammar
from recognizer.grammar.values import SlotValue, slot_values, values_acceptor

__all__ = [
    "Grammar",
    "Parse",
    "SlotValue",
    "phrase_grammar",
    "read_grammar",
    "read_values",
    "slot_values",
    "values_acceptor",
]
