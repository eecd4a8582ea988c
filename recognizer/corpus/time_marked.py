"""NIST's time-marked files: stm references, and ctm words shared out among their segments as sclite does."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from recognizer.corpus.lines import content_lines
from recognizer.corpus.recording import Recording, locate_stem, seconds
from recognizer.support.errors import InputError
from recognizer.support.files import read_text
from recognizer.support.text import fold

_IGNORED = "ignore_time_segment_in_scoring"
_ALTERNATION = {"<alt_begin>": "{", "<alt>": "/", "<alt_end>": "}"}
_CHANNELS = {"a": 0, "1": 0, "b": 1, "2": 1}


class Segment(NamedTuple):
    id: str
    file: str
    channel: str
    speaker: str
    start: float
    end: float
    text: str

    @property
    def track(self) -> tuple[str, str]:
        """Without case, as in sclite, to which channels A and 1 are different."""
        return fold(self.file), fold(self.channel)

    @property
    def ignored(self) -> bool:
        return _IGNORED in fold(self.text)


def _time(field: str, path: Path, line: int) -> float:
    return seconds(field, path, line) or 0.0


def read_stm(path: Path) -> list[Segment]:
    segments, uses = [], defaultdict[str, int](int)
    for number, line in content_lines(read_text(path)):
        if len(fields := line.split()) < 5:
            raise InputError("expected `file channel speaker start end [<labels>] words`", path, number)
        file, channel, speaker, start, end, *words = fields
        has_labels = words and re.fullmatch(r"<.*>", words[0])
        times = _time(start, path, number), _time(end, path, number)
        if times[1] < times[0]:
            raise InputError("the segment ends before it starts", path, number)
        uses[name := f"{file}-{channel}-{times[0]:.2f}"] += 1
        name += f"#{uses[name]}" if uses[name] > 1 else ""
        segments.append(Segment(name, file, channel, speaker, *times, " ".join(words[bool(has_labels) :])))
    return segments


def _first_alternatives(text: str) -> str:
    changed = 1
    while changed:  # from the innermost braces outwards
        text, changed = re.subn(r"\{([^/{}]*)[^{}]*\}", r" \1 ", text)
    return " ".join(word for word in text.split() if word != "@")


def stm_recordings(path: Path) -> list[Recording]:
    """Of a reference's alternatives, the first is kept. A channel is picked out only where a file has two."""
    segments, here = read_stm(path), path.absolute().parent
    folders = [
        here,
        *(root / name for root in (here, here.parent) for name in ("audio", "wav", "sph")),
        Path.cwd(),
    ]
    channels = defaultdict(set)
    for segment in segments:
        channels[segment.file].add(_CHANNELS.get(fold(segment.channel), 0))
    files = {name: locate_stem(name, folders) for name in channels}
    return [
        Recording(
            each.id,
            files[each.file],
            _first_alternatives(each.text),
            each.speaker,
            start=each.start,
            end=each.end,
            channel=_CHANNELS.get(fold(each.channel)) if channels[each.file] != {0} else None,
            alternatives=each.text if "{" in each.text else None,
        )
        for each in segments
        if not each.ignored and each.end > each.start
    ]


def _ctm_items(path: Path) -> Iterator[tuple[int, Segment]]:
    """Each word, or whole set of alternatives, as a segment."""
    group: list[str] = []
    start = end = None
    for number, line in content_lines(read_text(path)):
        if len(fields := line.split()) < 5:
            raise InputError("expected `file channel start duration word [confidence]`", path, number)
        file, channel, begin, duration, word = fields[:5]
        group.append(_ALTERNATION.get(fold(word), word))
        if fold(word) not in _ALTERNATION and begin != "*":
            # Of alternatives, sclite goes by the latest word.
            first = _time(begin, path, number)
            last = first + _time(duration, path, number)
            if start is None or end is None or first + last > start + end:
                start, end = first, last
        if group.count("{") == group.count("}"):
            yield number, Segment("", file, channel, "", start or 0.0, end or 0.0, " ".join(group))
            group, start, end = [], None, None
    if group:
        raise InputError("an <ALT_BEGIN> is never closed", path)


def hypotheses_by_segment(segments: list[Segment], path: Path) -> Iterator[tuple[Segment, str | None]]:
    """A word goes to the first segment that ends after its middle, or else to the last one.

    The text is None for the segments of a file that has no words at all.
    """
    tracks, words = defaultdict(list), defaultdict(list)
    for segment in segments:
        tracks[segment.track].append(segment)
    files, strays = {file for file, _ in tracks}, []
    for number, item in _ctm_items(path):
        if item.track[0] not in files:
            raise InputError(f"the file {item.file!r} is not in the reference", path, number)
        if item.track not in tracks:
            strays.append((number, item))
        words[item.track].append(item)
    for number, item in strays[:1]:
        known = " and ".join(own[0].channel for track, own in tracks.items() if track[0] == item.track[0])
        raise InputError(
            f"the reference has channel {known} of {item.file!r}, and no {item.channel}", path, number
        )
    for track, own in tracks.items():
        own.sort(key=lambda segment: segment.start)
        waiting = sorted(words[track], key=lambda word: word.start)[::-1]
        for segment in own:
            taken = []
            while waiting and (segment is own[-1] or (waiting[-1].start + waiting[-1].end) / 2 < segment.end):
                taken.append(waiting.pop().text)
            if not segment.ignored:
                yield segment, " ".join(taken) if words[track] else None
