"""What other engines read loads with a warning. Other dialects' syntax is never taken for words."""

import pickle

import pytest

from recognizer.dialogue import check_grammar
from recognizer.grammar import limits, read_grammar
from recognizer.support.errors import InputError

XMLNS = 'xmlns="http://www.w3.org/2001/06/grammar"'
XML = f'<grammar {XMLNS} version="1.0" xml:lang="en" root="a"><rule id="a">open it</rule></grammar>'


@pytest.mark.parametrize(
    "text",
    [
        XML.replace(XMLNS, ""),
        XML.replace('version="1.0"', ""),
        XML.replace('xml:lang="en"', ""),
        XML.replace("root=", 'scope="public" root='),
        XML.replace("open", "<one-of><token>open</token><item>shut</item></one-of>"),
        XML.replace('"a"', '"a-b"'),
        XML.replace("it</rule>", '<ruleref uri="b"/></rule><rule id="b">it</rule>'),
        XML.replace("</rule>", '</rule><meta name="a" content="b"/>'),
        '\n<?xml version="1.0"?>' + XML,
        '#ABNF 1.0;\nlanguage en; root $a; tag-format "semantics/1.0"; $a = open it;',
        "#ABNF 1.0 UTF-8; language en; root $a; $a = open it;",
        "#JSGF V1.0 en;\ngrammar g; public <a> = open it;",
        "#JSGF V1.0;\ngrammar g;\n# don't; {\n\n# more\npublic <a> = open it;\n# last",
    ],
)
def test_a_departure_loads_with_a_warning_unless_strict(load, text, tmp_path):
    assert load(text).parse("open it")
    assert {(finding.severity, finding.kind) for finding in check_grammar(tmp_path / "g.gram")} == {
        ("warning", "departure")
    }
    with pytest.raises(InputError):
        load(text, strict=True)


def test_a_misspelt_attribute_is_still_an_error(load):
    with pytest.raises(InputError, match="no attribute 'repeats'"):
        load(XML.replace("open", '<item repeats="0-1">open</item>'))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("g.gram", "public <a> = set (0..10);", "a range"),
        ("g.gram", "public <a> = set nine:9;", "a substitution"),
        ("g.gram", "public <a> = (a | b):c;", "a substitution"),
        ("g.gram", "public <a> = set $things;", "a list or a rule"),
        ("g.grxml", XML.replace("open", "(open | shut)"), "a template"),
        ("g.txt", "turn on the light[s]", "a template"),
        ("g.txt", "turn on {name}", "a template"),
        ("g.txt", "set it to 0..10", "a range"),
    ],
)
def test_another_dialect_is_named(load, name, text, cause):
    with pytest.raises(InputError, match=f"{name}:1: .*looks like {cause}"):
        load(text, name)


def test_words_that_only_resemble_those_stay_words(load):
    assert load("public <a> = at 7:30 for $5;").parse("at 7:30 for $5")
    assert load("Note: call Ann (work)!\nlarge latte /1e-15/\n", "g.txt").parse("large latte")


def test_brackets_nest_up_to_the_limit(load):
    grammar = load("public <a> = x " + "[y | z " * limits.NESTING + "]" * limits.NESTING + ";")
    assert pickle.loads(pickle.dumps(grammar)).parse("x z z y") and len(grammar.acceptor().labels)


def test_a_list_past_the_limit_is_refused_before_it_is_read(load, monkeypatch):
    monkeypatch.setattr("recognizer.grammar.readers.phrases.spoken_words", None)
    with pytest.raises(InputError, match="limit of 1,000,000"):
        load("a\n" * (limits.VALUES + 1), "g.txt")


def test_a_bundled_name_yields_to_a_file(tmp_path, monkeypatch, run_cli):
    monkeypatch.chdir(tmp_path)
    assert read_grammar("yes_no").parse("yes")
    assert "yes_no" in run_cli("grammar", "list").stdout
    (tmp_path / "yes_no").write_text("public <a> = maybe;")
    assert not read_grammar("yes_no").parse("yes")


DIGITS = "<digit> = one {=1} | two {=2};"


@pytest.mark.parametrize(
    ("tag", "value"), [("join()", "12"), ("Sum( )", "3"), ("pad(4)", "0012"), ("$2/$1", "2/1"), ("$1", "$1")]
)
def test_a_slot_may_be_set_to_a_formula(load, tag, value):
    assert load(f"public <a> = (<digit> <digit>) {{n={tag}}}; {DIGITS}").parse("one two").slots == {
        "n": value
    }


def test_a_formula_over_words_with_no_values_is_an_error(load):
    with pytest.raises(InputError, match="needs values"):
        load("public <a> = (one two) {n=join()};").parse("one two")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("<digit>{8}", "JSGF has no counts"),
        ("(<digit> | oh) {2-4}", "JSGF has no counts"),
        ("very{1,3} good", "JSGF has no counts"),
        ("<digit> {n=concat()}", "none of sum"),
        ("go {out = {a: 1}}", "escape a brace"),
        ("go {out = {a: 1}; out.b = 2;}", "escape a brace"),
    ],
)
def test_a_tag_that_cannot_mean_what_it_seems_to_is_refused(load, rule, message):
    with pytest.raises(InputError, match=f"g.gram:2: .*{message}"):
        load(f"{DIGITS}\npublic <a> = {rule};")
    assert load("public <a> = one {1};").parse("one").tags == ("1",)


def test_slots_that_are_filled_in_turn_give_their_pairs(load, tmp_path):
    grammar = load("public <a> = ((open | close) {action} (door | window) {thing} [and])+;")
    assert grammar.parse("open door and close window").value == [
        {"action": "open", "thing": "door"},
        {"action": "close", "thing": "window"},
    ]
    assert grammar.parse("open door").value is None
    assert [finding.kind for finding in check_grammar(tmp_path / "g.gram")] == ["repeated"]
    assert load(f"public <a> = (<digit> {{code}})+ go {{x}}; {DIGITS}").parse("one two go").value is None


def test_a_tag_in_a_one_of_goes_with_the_item_before_it(load, tmp_path):
    items = "<one-of><item>tea</item><tag>out=1</tag><item>milk</item><tag>out=2</tag></one-of>"
    grammar = load(XML.replace("open it", items), "g.grxml")
    assert [grammar.parse(word).value for word in ("tea", "milk")] == [1, 2]
    assert [finding.kind for finding in check_grammar(tmp_path / "g.grxml")] == ["departure"] * 2


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("sentences.ini", "[GetTime]\nwhat time is it\n", "Rhasspy"),
        ("sentences.txt", "# mine\r\n[GetTime]\r\nwhat time is it\r\n", "Rhasspy"),
        ("g.txt", 'root ::= "on" | "off"\n', "GBNF"),
        ("g.gbnf", "# empty so far\n", "GBNF"),
        ("coffee.yml", "context:\n  expressions:\n    order:\n      - a $size:size\n", "Rhino"),
        ("coffee.rhn", "\0\1", "Rhino"),
    ],
)
def test_another_recognizers_format_is_named(load, name, text, format):
    with pytest.raises(InputError, match=format):
        load(text, name)


@pytest.mark.parametrize("name", ["g.json", "g.txt"])
def test_a_vosk_phrase_list_is_read(load, name):
    grammar = load('[\n "go left", "stop",\n "[unk]"]', name)
    assert set(grammar.sample(30, 0)) == {"go left", "stop"}


def test_check_takes_a_folder(run_cli, tmp_path):
    (tmp_path / "more").mkdir()
    for name, text in {
        "a.gram": "public <a> = yes;",
        "more/b.gram": "public <b> = <c>;",
        "notes.md": "<",
    }.items():
        (tmp_path / name).write_text(text)
    run = run_cli("grammar", "check", tmp_path)
    assert run.returncode == 1 and "b.gram:1: error" in run.stdout
    assert [line.rpartition("/")[2][:16] for line in run.stderr.splitlines()] == [
        "a.gram: 0 errors",
        "b.gram: 1 error,",
    ]
