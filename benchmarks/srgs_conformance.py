"""The share of the W3C SRGS test set's voice cases that get the expected accept or reject.

python -m benchmarks.srgs_conformance [FOLDER]
"""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from recipes.places import CORPORA
from recognizer.grammar import read_grammar
from recognizer.grammar.readers.source import decode_declared
from recognizer.grammar.spoken import spoken_words
from recognizer.support.errors import InputError

_META = re.compile(r"""["']((?:in|out)\.\d+)["']\s+(?:is\s+|content\s*=\s*)("[^"]*"|'[^']*')""")


class Case(NamedTuple):
    file: Path
    sentence: str
    expected: bool
    accepted: bool
    refusal: str


def voice_cases(folder: Path) -> Iterator[Case]:
    for file in sorted([*folder.glob("*.gram"), *folder.glob("*.grxml")]):
        content = file.read_bytes()
        text = decode_declared(content, "latin-1" if b"8859-1" in content[:80] else None, file)
        if re.search(r"""mode\s*=?\s*["']?dtmf["';]""", text):
            continue
        metas = {name: html.unescape(value[1:-1]) for name, value in _META.findall(text)}
        try:
            grammar, refusal = read_grammar(file, strict=True), ""
        except InputError as error:
            grammar, refusal = None, error.cause
        for name, sentence in metas.items():
            if name.startswith("in.") and (expected := metas.get(f"out.{name[3:]}")):
                accepted = grammar is not None and any(
                    map(grammar.accepts, (sentence.split(), spoken_words(sentence)))
                )
                yield Case(file, sentence, expected != "REJECT", accepted, refusal)


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else CORPORA.parent / "formats/srgs/w3c/test"
    cases = list(voice_cases(folder))
    wrong = [case for case in cases if case.accepted != case.expected]
    for case in wrong:
        verdict = "accepted" if case.accepted else "rejected"
        print(f"{case.file.name}: {case.sentence!r} {verdict} {case.refusal}")
    print(f"{len(cases) - len(wrong)} of {len(cases)} as expected ({1 - len(wrong) / len(cases):.1%})")


if __name__ == "__main__":
    main()
