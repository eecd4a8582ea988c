"""The largest grammars and lists that are read. Anything larger is refused before the work starts."""

from recognizer.support.files import MEGABYTE

GRAMMAR_BYTES = 16 * MEGABYTE
LIST_BYTES = 64 * MEGABYTE
FILES = 1000
NESTING = 100
REPEAT_COUNT = 1000
ARCS = 3_000_000
VALUES = 1_000_000
PHRASE_WORDS = 1000
PARSE_STEPS = 5_000_000
