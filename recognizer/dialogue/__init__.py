"""Tools for whole dialogues: checking a grammar against a model, and decoding in two passes."""

from recognizer.dialogue.check import check_grammar

__all__ = ["check_grammar"]
