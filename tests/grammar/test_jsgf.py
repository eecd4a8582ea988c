import json
import pickle
import subprocess
import sys

import pytest

from recognizer.grammar import Grammar, phrase_grammar, read_grammar
from recognizer.grammar.readers.formats import read_with_problems
from recognizer.graph.acceptor import GARBAGE
from recognizer.support.errors import InputError
from recognizer.support.files import bundled

HEADER = "#JSGF V1.0;\ngrammar g;\n"


@pytest.mark.parametrize(
    ("rules", "accepted", "rejected"),
    [
        ("public <a> = stop | (one | two)+ meters;", ["stop", "one two meters"], ["one stop"]),
        ("public <a> = go [then <a>];", ["go", "go then go"], ["go then"]),
        ("public <a> = <a> ten | five;", ["five", "five ten ten"], ["ten five"]),
        ("public <a> = <a> and <a> | x;", ["x and x and x"], ["x and"]),
        ("public <a> = very <a> | <a> indeed | good;", ["very very good indeed"], ["very indeed"]),
        ("public <a> = x <b>; <b> = y <a> | z;", ["x z", "x y x z"], ["x y z"]),
        ("public <a> = <b> x; <b> = <a> y | z;", ["z x", "z x y x"], ["z", "z x y"]),
        ("public <a> = a <NULL> b | c <VOID>;", ["a b"], ["c"]),
        ("public <a> = i ((cat* | dog*)+)+;", ["i", "i dog cat"], ["dog"]),
        ("public <a> = /0/ no | /1/ yes;", ["yes"], ["no"]),
        ("public <a> = grammar /* x; */ | public // y;\n | import;", ["grammar", "import"], ["x"]),
        ("public <a> = and/or | <g.b>; <b> = R2-D2;", ["and/or", "R2-D2"], ["and"]),
    ],
)
def test_parser_and_acceptor_agree_with_the_specification(load, language, rules, accepted, rejected):
    grammar = load(HEADER + rules)
    sentences = language(grammar.acceptor(), 5)
    assert all(grammar.parse(sentence) and sentence in sentences for sentence in accepted)
    assert not any(grammar.parse(sentence) or sentence in sentences for sentence in rejected)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <a> = open <a> close | x;", r"g.gram:3: rule <a> .*centre recursion is not finite-state"),
        ("public <a> = x <b> | z;\n<b> = <a> y;", r"g.gram:4: rule <b> .*centre recursion"),
        ("public <a> = (x <a>)* y;", "centre recursion"),
        ("public <a> = go\n <nowhere>;", r"g.gram:4: in rule <a>: <nowhere> is not defined"),
        ("public <a> = x;\n<a> = y;", r":4: rule <a> is already defined on line 3"),
        ("public <a> = x\npublic <b> = y;", r":3: a ; is missing"),
        ("public <a> = (x | y;", r":3: in rule <a>: a \) is missing"),
        ("public <a> = x | | y;", r"unexpected '\|'"),
        ("public <a> = x {tag;", "this { is never closed"),
        ("public <a> = /-1/ x | /2/ y;", "weight"),
        ("public <a> = /0/ x | /0/ y;", "above zero"),
        ("<a> = x;", "no rule is public"),
        ("public <NULL> = x;", "built in"),
        ("import <absent.*>;\npublic <a> = <x>;", r":3: cannot import <absent.\*>"),
        ("public <a> = " + "[x " * 5000 + "]" * 5000 + ";", "rule <a> is nested deeper than the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_faults_are_located(load, rules, message):
    with pytest.raises(InputError, match=message):
        load(HEADER + rules)


def test_all_faults_are_found_at_once(tmp_path):
    (tmp_path / "g.gram").write_text("public <a> = <b> <c> <d>;\n<b> = (x;\n<c> = <e> | y <c> y;\n")
    assert sorted(problem.line for problem in read_with_problems(tmp_path / "g.gram")[1]) == [1, 2, 3, 3]


def test_weights_become_probabilities(load, language):
    grammar = load("public <a> = /2e1/ up | / .5 / down | /3f/ stay;")
    assert language(grammar.acceptor(), 1) == pytest.approx(
        {"up": 20 / 23.5, "down": 0.5 / 23.5, "stay": 3 / 23.5}
    )
    assert grammar.sample(2000, seed=1).count("stay") == pytest.approx(2000 * 3 / 23.5, rel=0.15)


@pytest.mark.parametrize(
    ("rules", "sentence"),
    [
        ("public <a> = /1/ <a> x | /3/ y;", "y x x"),
        ("public <a> = /1/ x <a> | /3/ y;", "x x y"),
        ("public <a> = /1/ <b> | /3/ y; <b> = x <a>;", "x x y"),
        ("public <a> = /1/ <b> | /3/ y; <b> = <a> x;", "y x x"),
    ],
)
def test_recursion_keeps_its_weights(load, language, rules, sentence):
    assert language(load(rules).acceptor(), 3)[sentence] == pytest.approx(0.75 / 16)


def test_words_match_in_any_case_and_come_out_as_spelled(load):
    grammar = load('public <a> = café | 停 | "new york" {city} | Stop;')
    assert grammar.parse("STOP!").words == ("Stop",)
    assert grammar.parse("cafe\u0301") and grammar.parse("停")
    assert grammar.parse(["New", "York"]).slots == {"city": "new york"}


@pytest.mark.parametrize(
    ("rules", "sentence", "slots"),
    [
        ("a b {x}", "a b", {"x": "b"}),
        ("(a b) {x} {y=1}", "a b", {"x": "a b", "y": "1"}),
        ("[a] {x} b", "b", {}),
        ('a {x = "two words"}', "a", {"x": "two words"}),
        ("<NULL> {x=low} a [b {x=high}]", "a b", {"x": "high"}),
        ("((a | b) {x})+", "a b a", {"x": "a b a"}),
        ("(a {x} b) {x}", "a b", {"x": "a b"}),
        ("(a {=1} b) {x}", "a b", {"x": "1 b"}),
        ("a {x=first} | a {x=second}", "a", {"x": "first"}),
        ("/1/ a {x=first} | /2/ a {x=second}", "a", {"x": "second"}),
        ("(<s> b) {x} | a", "a b b", {"x": "a b b"}),
        ("a {out.x = 'y'; out.n = 2}", "a", {"x": "y", "n": "2"}),
    ],
)
def test_tags(load, rules, sentence, slots):
    assert load(f"public <s> = {rules};").parse(sentence).slots == slots


def test_script_is_returned_as_text(load):
    parse = load(r"public <a> = x { if (a) { b() \} };").parse("x")
    assert (parse.slots, parse.tags) == ({}, ("if (a) { b() }",))


def test_public_rules_are_active_whatever_the_grammar_is_called(load):
    grammar = load("grammar y; public <a> = one; public <b> = two;", "x.gram")
    assert [grammar.parse(word).intent for word in ("one", "two")] == ["a", "b"]
    assert grammar.with_active(["<b>"]).parse("one") is None
    with pytest.raises(InputError, match="no rule is named <c>"):
        grammar.with_active(["c"])


def test_imports(load):
    library = {
        "lib/num.gram": "grammar lib.num; public <n> = <x>; <x> = one;",
        "other.gram": "public <n> = two;",
    }
    grammar = load(
        "import <lib.num.*>; public <a> = <n> <num.n> <lib.num.n> <x>; <x> = mine;", others=library
    )
    assert grammar.active == ("a",) and grammar.parse("one one one mine")
    assert load("public <a> = <other.n>;").parse("two")
    with pytest.raises(InputError, match="ambiguous"):
        load("import <lib.num.*>; import <other.*>; public <a> = <n>;")
    with pytest.raises(InputError, match="private"):
        load("import <lib.num.*>; public <a> = <x>;")


def test_files_may_import_each_other(load):
    grammar = load(
        "import <h.b>; public <a> = x [<b>];", others={"h.gram": "import <g.a>; public <b> = y <a>;"}
    )
    assert grammar.parse("x y x")


@pytest.mark.parametrize(
    ("declared", "encoding", "word"),
    [
        ("ISO8859-5", "iso8859_5", "стоп"),
        ("JIS", "iso2022_jp", "停止"),
        ("", "utf-16", "é"),
        ("", "utf-8-sig", "é"),
    ],
)
def test_encodings(load, declared, encoding, word):
    assert load(f"#JSGF V1.0 {declared};\r\npublic <a> = {word};".encode(encoding)).parse(word)


def test_garbage(load):
    grammar = load("public <a> = to [<GARBAGE>] (boston | new york) {city};")
    acceptor = grammar.acceptor()
    assert [acceptor.symbols[label] for label in acceptor.calls] == [GARBAGE]
    assert grammar.parse(["to", GARBAGE, "boston"]).slots == {"city": "boston"}
    assert grammar.parse("to let me see new york").slots == {"city": "new york"}
    assert grammar.parse(["to", GARBAGE]) is None


def test_an_explosion_is_refused_by_name_but_can_be_parsed(load):
    rules = "".join(f"<r{n + 1}> = <r{n}> [<r{n}>];\n" for n in range(60))
    grammar = load(f"<r0> = x;\n{rules}public <a> = <r60>;")
    with pytest.raises(InputError, match=r"g.gram:\d+: rule <r\d+> .*limit"):
        grammar.acceptor()
    assert grammar.parse("x x x")


def test_long_chains_and_sentences_need_no_deep_stack(load):
    grammar = load(
        "".join(f"<r{n}> = w <r{n + 1}>;" for n in range(2000)) + "<r2000> = w; public <a> = <r0>;"
    )
    assert pickle.loads(pickle.dumps(grammar)).parse(["w"] * 2001)
    assert len(grammar.sample(1)[0].split()) == 2001


def test_json_round_trip():
    grammar = read_grammar(bundled("grammars", "home.gram")).with_values("room", [("den", "7")])
    copy = Grammar.from_json(json.loads(json.dumps(grammar.to_json())))
    assert copy == grammar
    assert copy.parse("dim the den lamp to ten").slots == {"room": "7", "device": "lamp", "level": "10"}


def test_importing_the_package_leaves_lark_alone():
    code = "import sys, recognizer.grammar; sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_phrases_do_not_mix(load, language):
    grammar = load("\ufeff# doors\r\nOpen door.\r\n\r\n  close window!\r\nopen door\r\n", "p.txt")
    assert language(grammar.acceptor(), 3) == pytest.approx({"Open door": 0.5, "close window": 0.5})
    assert grammar.parse("open window") is None
    assert phrase_grammar(["Yes, please."]).parse(["yes", "please"]).intent == "phrase"


def test_real_grammars(shared):
    faulty = {"Ideas.gram": "centre recursion", "defective.gram": "goforward", "importtest.gram": "integers"}
    files = sorted((shared / "formats/jsgf").rglob("*.gram"))
    assert len(files) > 30
    for file in files:
        if file.name in faulty:
            with pytest.raises(InputError, match=faulty[file.name]):
                read_grammar(file)
        else:
            grammar = read_grammar(file)
            assert all(grammar.parse(sentence) for sentence in grammar.sample(3, seed=0)), file
