"""Finding where things are said: forced alignment, ordered steps and spotting."""

from recognizer.alignment.finder import Finder
from recognizer.alignment.formats import Span

__all__ = ["Finder", "Span"]
