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
