"""Tools for whole dialogues: checking a grammar against a model, and decoding in two passes."""

from recognizer.dialogue.check import check_grammar
from recognizer.dialogue.two_pass import TwoPass

__all__ = ["TwoPass", "check_grammar"]
