"""A grammar's file as the editor has it: text with plain line ends, and the way back to its own bytes."""

import codecs
import hashlib
import re
from collections import Counter
from pathlib import Path

from recognizer.grammar import limits
from recognizer.grammar.readers.bundled import bundled_grammars
from recognizer.grammar.readers.source import codec_of
from recognizer.service.limits import Refusal
from recognizer.support.errors import InputError
from recognizer.support.files import atomic_write, only_writer, read_bytes, read_text

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_DECLARED = re.compile(
    r"""\s*(?:#\s*(?:JSGF|ABNF)\s+[\w.]+\s+|<\?xml[^>]*encoding\s*=\s*["'])([\w.:-]+)""", re.I
)
_LINE_END = re.compile(r"(\r\n|\r|\n)")
_NOTATIONS = {".grxml": "xml", ".xml": "xml", ".abnf": "abnf", ".yaml": "yaml", ".yml": "yaml", ".txt": "txt"}
_EXAMPLES = Path(__file__).with_name("examples")


def _declared_codec(start: str) -> str:
    declared = _DECLARED.match(start)
    try:
        return codecs.lookup(codec_of(declared[1])).name if declared else "utf-8"
    except LookupError:  # such as a locale in its place
        return "utf-8"


class SourceFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.notation = _NOTATIONS.get(path.suffix.lower(), "gram")

    def _content(self) -> bytes | None:
        return read_bytes(self.path, limits.GRAMMAR_BYTES) if self.path.exists() else None

    def version(self) -> str:
        """It changes with the file. It is empty while there is none."""
        return _version(self._content())

    def read(self, language: str | None = None) -> tuple[str, str]:
        """The text and its version. A missing file has an example, or the bundled grammar of its name."""
        if (content := self._content()) is None:
            namesake = bundled_grammars(language).get(self.path.stem) if self.notation == "gram" else None
            return read_text(namesake or _EXAMPLES / f"window.{self.notation}"), ""
        return _LINE_END.sub("\n", self._decoded(content)), _version(content)

    def _decoded(self, content: bytes) -> str:
        mark = next(filter(content.startswith, _MARKS), b"")
        codec = _MARKS.get(mark) or _declared_codec(content[:200].decode("latin-1"))
        try:
            return content.removeprefix(mark).decode(codec)
        except (UnicodeError, LookupError):
            raise InputError(f"not {codec.upper()} text; save the file as UTF-8", self.path) from None

    def encoded(self, text: str, like: bytes = b"") -> bytes:
        """In the encoding of the bytes `like`, if they have a byte-order mark, or else as it declares."""
        mark = next(filter(like.startswith, _MARKS), b"")
        codec = _MARKS.get(mark) or _declared_codec(text[:200])
        try:
            return mark + text.encode(codec)
        except (UnicodeError, LookupError) as error:
            line = text.count("\n", 0, getattr(error, "start", 0)) + 1
            cause = f"{codec.upper()} cannot hold this line; declare UTF-8 in the header"
            raise InputError(cause, self.path, line) from None

    def save(self, text: str, version: str) -> str:
        """Only over the `version` that was edited. Returns the new one."""
        with only_writer(self.path, wait=True):
            if _version(before := self._content()) != version:
                raise Refusal("changed", f"{self.path.name} has changed on disk, so nothing was saved")
            content = self.encoded(_with_line_ends(text, self._decoded(before or b"")), before or b"")
            with atomic_write(self.path) as file:
                file.write(content)
        return _version(content)


def _version(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()


def _with_line_ends(text: str, before: str) -> str:
    """A line that was there keeps its end, and a new one gets the commonest."""
    parts, ends = _LINE_END.split(before), dict[str, list[str]]()
    for line, end in reversed(list(zip(parts[::2], parts[1::2], strict=False))):
        ends.setdefault(line, []).append(end)
    [(usual, _)] = Counter(parts[1::2] or ["\n"]).most_common(1)
    *lines, last = text.split("\n")
    return "".join(line + (ends.get(line) or [usual]).pop() for line in lines) + last


def appended(path: Path, line: str) -> bytes:
    """The file's bytes and one more line, in its own encoding and line ends."""
    before = read_bytes(path) if path.exists() else b""
    codec = _MARKS.get(next(filter(before.startswith, _MARKS), b""), "utf-8")
    text = before.decode(codec, "replace")
    end = found[0] if (found := _LINE_END.search(text)) else "\n"
    return before + (end * (text.lstrip("\ufeff")[-1:] not in "\r\n") + line + end).encode(codec)
