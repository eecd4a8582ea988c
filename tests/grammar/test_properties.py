"""Random grammars against Python's regular expressions, and damaged files against the readers."""

import itertools
import random
import re

import pytest

from recognizer.grammar import read_values
from recognizer.grammar.review import sentence_faults
from recognizer.support.errors import InputError

SENTENCES = [words for length in range(5) for words in itertools.product("abc", repeat=length)]


def random_expansion(generator, depth, rules):
    """The same language as ABNF and as a regular expression."""
    kind = generator.randrange(7) if depth else 0
    if kind == 0:
        return generator.choice([*zip("abc", "abc", strict=True), ("$NULL", ""), *rules])
    parts = [random_expansion(generator, depth - 1, rules) for _ in range(generator.randint(2, 3))]
    texts, patterns = zip(*parts, strict=True)
    if kind <= 2:
        return f"({' '.join(texts)})", "".join(patterns)
    if kind <= 4:
        return f"({' | '.join(texts)})", f"(?:{'|'.join(patterns)})"
    if kind == 5:
        return f"({texts[0]} {{slot}})", patterns[0]
    least, most = generator.choice([(0, 1), (0, ""), (1, ""), (2, 2), (1, 3), (2, ""), (0, 0)])
    return f"({texts[0]} <{least}-{most}>)", f"(?:{patterns[0]}){{{least},{most}}}"


@pytest.mark.parametrize("seed", range(40))
def test_random_grammars(load, language, seed):
    generator = random.Random(seed)
    inner = random_expansion(generator, 2, [])
    (main, pattern), (before, left), (after, right) = (
        random_expansion(generator, depth, [("$inner", inner[1])]) for depth in (3, 1, 1)
    )
    if seed % 2:
        main, pattern = f"{main} | {before} $s | $s {after}", f"(?:{left})*{pattern}(?:{right})*"
    grammar = load(f"#ABNF 1.0;\nlanguage en; root $s; $s = {main}; $inner = {inner[0]};")
    expected = {" ".join(words) for words in SENTENCES if re.fullmatch(pattern, "".join(words))}
    assert set(language(grammar.acceptor(), 4)) == expected
    assert {" ".join(words) for words in SENTENCES if grammar.parse(words)} == expected


SEEDS = {
    "g.gram": """#JSGF V1.0 UTF-8 en;\ngrammar g;\nimport <h.*>; /* c */
public <a> = /2/ "x y" {s} | /1/ [<b>]+ (z {=1} <n>) {=sum()};\n<b> = w* {k=v} [<b>] | <VOID>; // end""",
    "a.gram": """#ABNF 1.0 UTF-8;\nlanguage en; root $a; meta 'a' is 'b'; base <./>;
public $a = /2/ "x y"!fr {!{out.a='b'}!} | [$b] <1-2 /.5/> $GARBAGE;\n$b = () $<h.gram#n>;""",
    "x.grxml": """<?xml version="1.0" encoding="UTF-8"?><grammar xmlns="http://www.w3.org/2001/06/grammar"
root="a" version="1.0" xml:lang="en"><rule id="a"><one-of><item weight="2" repeat="1-2">"x y"</item>
<item><token>z</token><tag>t</tag><ruleref uri="h.gram#n"/></item></one-of></rule></grammar>""",
    "f.fst": "0 1 a a 0.5\n1 0 <eps> <eps>\n1 2 b b\n2 1.5\n",
    "p.txt": "open the door.\n# note\nlamp - no. 2\n",
    "v.csv": 'title\nspoken;value;weight\n"a; b";1;2,5\nc;;\n',
}
PIECES = [*"<>()[]{}|;=/*+\"'$#&.-\\,0 \n\t\0%:", "é", "\u2028", "²", "1e999", "nan", "<a>", "$a", "9" * 5000]


def damaged(generator, text):
    for _ in range(generator.randint(1, 3)):
        start, source = generator.randrange(len(text) + 1), generator.randrange(len(text) + 1)
        piece = generator.choice(
            [generator.choice(PIECES), "", text[source : source + generator.randrange(20)]]
        )
        text = text[:start] + piece + text[start + generator.choice([0, 0, 1, 1, 8]) :]
    return text.encode() + generator.choice([b""] * 30 + [b"\xff"])


def read_damaged(load, folder, name, seed):
    """Whether the file was read. If it was not, the error names a file."""
    content = damaged(random.Random(seed), SEEDS[name])
    try:
        if name.endswith(".csv"):
            (folder / name).write_bytes(content)
            read_values(folder / name)
        else:
            grammar = load(content, name, {"h.gram": "public <n> = two {=2};"})
            list(sentence_faults(grammar) if seed % 10 == 0 else grammar.acceptor().symbols)
    except InputError as error:
        assert error.path and "\n" not in str(error), content
        return False
    return True


@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files_end_in_a_grammar_or_a_located_error(load, tmp_path, name):
    assert {read_damaged(load, tmp_path, name, seed) for seed in range(150)} == {True, False}
