"""Timed words and phones, and their JSON, CTM and Praat TextGrid forms."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Span:
    """A phone, a word or a phrase, in seconds. One that was not found has no times."""

    text: str
    start: float | None = None
    end: float | None = None
    score: float | None = None
    """From 0 to 1, on the scale of a result's `match_score`."""
    parts: tuple["Span", ...] = ()
    """A word's phones, or a phrase's words."""

    @property
    def found(self) -> bool:
        return self.start is not None

    def to_json(self, level: str) -> dict[str, Any]:
        """`level` is "phrase", "word" or "phone"."""
        fields: dict[str, Any] = {level: self.text, "start": self.start, "end": self.end}
        if level != "phone":
            below = "word" if level == "phrase" else "phone"
            fields["score"] = None if self.score is None else round(self.score, 4)
            fields[f"{below}s"] = [part.to_json(below) for part in self.parts]
        return fields


def parts_of(spans: Iterable[Span]) -> list[Span]:
    return [part for span in spans for part in span.parts]


def render(kind: str, audio: Path, seconds: float, name: str, spans: list[Span], phones: bool = False) -> str:
    """`name` says what the spans are: "words", or some kind of phrases. Any other `kind` is plain text."""
    words = spans if name == "words" else parts_of(spans)
    if kind == "json":
        listed = [span.to_json("word" if name == "words" else "phrase") for span in spans]
        return json.dumps({"audio": str(audio), name: listed}, ensure_ascii=False) + "\n"
    if kind == "textgrid" and name == "occurrences":  # those of two phrases may overlap
        texts = dict.fromkeys(span.text for span in spans)
        return textgrid({text: [s for s in spans if s.text == text] for text in texts} or {name: []}, seconds)
    if kind == "textgrid":
        return textgrid({name: spans, "words": words, "phones": parts_of(words)}, seconds)
    lines = parts_of(words) if phones else spans
    return ctm(audio.stem, lines) if kind == "ctm" else plain_text(lines)


def _timed(spans: Iterable[Span]) -> list[tuple[float, float, Span]]:
    return [(span.start, span.end, span) for span in spans if span.start is not None and span.end is not None]


def ctm(id: str, spans: Iterable[Span]) -> str:
    """``id channel start duration text [score]``. Blanks within a field become underscores."""
    lines = []
    for start, end, span in _timed(spans):
        fields = [id, "1", f"{start:.2f}", f"{end - start:.2f}", span.text]
        fields += [] if span.score is None else [f"{span.score:.3f}"]
        lines.append(" ".join(re.sub(r"\s+", "_", field) for field in fields) + "\n")
    return "".join(lines)


def plain_text(spans: Iterable[Span]) -> str:
    """``start end score text``, with tabs between."""
    lines = []
    for span in spans:
        numbers = ("-" if value is None else f"{value:.2f}" for value in (span.start, span.end, span.score))
        lines.append("\t".join([*numbers, span.text]) + "\n")
    return "".join(lines)


def textgrid(tiers: Mapping[str, Sequence[Span]], seconds: float) -> str:
    """Praat's long text format. A tier must cover all the time, so gaps become empty intervals."""
    extent = ["xmin = 0", f"xmax = {seconds}"]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *extent, "tiers? <exists>"]
    lines += [f"size = {len(tiers)}", "item []:"]
    for number, (name, spans) in enumerate(tiers.items(), 1):
        intervals, now = [], 0.0
        for start, end, span in _timed(spans):
            intervals += [(now, start, ""), (start, end, span.text)]
            now = end
        intervals = [interval for interval in [*intervals, (now, seconds, "")] if interval[1] > interval[0]]
        fields = ['class = "IntervalTier"', f"name = {_quoted(name)}", *extent]
        fields.append(f"intervals: size = {len(intervals)}")
        for index, (start, end, text) in enumerate(intervals, 1):
            fields += [f"intervals [{index}]:", f"    xmin = {start}", f"    xmax = {end}"]
            fields.append(f"    text = {_quoted(text)}")
        lines += [f"    item [{number}]:", *(f"        {field}" for field in fields)]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
