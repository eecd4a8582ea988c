import math
from datetime import datetime

import pytest

from benchmarks.srgs_conformance import voice_cases
from recognizer.support.errors import InputError

ABNF = "#ABNF 1.0 UTF-8;\nlanguage en-US;\nroot $a;\n"


def xml(rules, attributes="", doctype=""):
    return (
        f'<?xml version="1.0"?>{doctype}\n<grammar xmlns="http://www.w3.org/2001/06/grammar" version="1.0"'
        f' xml:lang="en" root="a" {attributes}>\n{rules}</grammar>'
    )


def test_w3c_cases(shared):
    cases = list(voice_cases(shared / "formats/srgs/w3c/test"))
    wrong = {case.file.name for case in cases if case.accepted != case.expected}
    assert len(cases) > 200
    assert wrong == {"conformance-5.grxml", "lang-ruleref.gram", "lang-ruleref.grxml"}


@pytest.mark.parametrize(
    "text",
    [ABNF + "$a = x <1-3 /.8/>;", xml('<rule id="a"><item repeat="1-3" repeat-prob=".8">x</item></rule>')],
)
def test_repeat_probabilities(load, language, text):
    assert language(load(text).acceptor(), 9) == pytest.approx({"x": 0.2, "x x": 0.16, "x x x": 0.64})


def test_garbage_may_match_nothing(load):
    grammar = load(ABNF + "$a = $GARBAGE help;")
    assert grammar.parse("help") and grammar.parse("i need some help") and not grammar.parse("help me")


def test_assignments_and_script(load):
    rules = """<rule id="a">to <ruleref uri="#city"/><tag>out.to = rules.city; out.trip = "one way"</tag>
        <item repeat="0-1">now <tag>out.at = new Date(); out.trip = "x"</tag></item></rule>
        <rule id="city">
        <one-of><item>boston<tag>out = "BOS";</tag></item><item>new york</item></one-of></rule>"""
    grammar = load(xml(rules, 'tag-format="semantics/1.0"'))
    assert grammar.parse("to new york").slots == {"to": "new york", "trip": "one way"}
    parse = grammar.parse("to boston now")
    assert parse.slots == {"to": "BOS", "trip": "x", "at": parse.value["at"]}
    assert datetime.fromisoformat(parse.value["at"]).year >= 2025
    assert parse.tags[-1] == 'out.at = new Date(); out.trip = "x"'


def test_literal_tags(load):
    grammar = load(
        ABNF + "tag-format <semantics/1.0-literals>;\n$a = well $b; $b = oh yeah {yes} | nope {!{no}!};"
    )
    assert grammar.parse("well oh yeah").slots == {"a": "yes"}
    assert grammar.parse("well nope").tags == ("no",)


def test_without_a_tag_format_tags_work_as_in_jsgf(load):
    assert load(ABNF + "$a = a (big | small) {size} {n=1};").parse("a big").slots == {"size": "big", "n": "1"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ABNF + "$a = x <5000>;", r":4: in rule <a>: the repeat count is past the limit"),
        (ABNF + "$a = x <3-2>;", "counts down"),
        (ABNF + "$a = x <0-1 /1.5/>;", "above 1"),
        (ABNF + "$a = /1e3/ x | y;", "weight"),
        (ABNF + "$a = x+;", "unexpected"),
        (ABNF + "$a = x;\nmode voice;", ":5: expected"),
        (ABNF + "$a = $<http://example.invalid/g.gram>;", "nothing is fetched"),
        ("#ABNF 1.0; language en; root $a; $a = x;", "first line"),
        (xml('<rule id="a"><one-of/></rule>'), r":3: in rule <a>: <one-of>"),
        (xml('<rule id="a"><one-of>x<item>y</item></one-of></rule>'), "may not hold text"),
        (xml('<rule id="a"><item repaet="2">y</item></rule>'), "no attribute 'repaet'"),
        (xml('<rule id="a"><ruleref uri="#a" special="NULL"/></rule>'), "one of uri and special"),
        (xml('<rule id="a">x</rule><rule id="b-c">x</rule>'), "name"),
        (xml('<rule id="a">\n<item></rule>'), ":4: not valid XML"),
        (xml('<rule id="a">' + "<item>" * 9000 + "</item>" * 9000 + "</rule>"), "rule <a> is nested"),
    ],
    ids=lambda text: text[-30:],
)
def test_forbidden_forms(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text, strict=True)


def test_nested_repeats_are_refused_by_name(load):
    with pytest.raises(InputError, match=r":4: rule <a> .*limit"):
        load(ABNF + "$a = ((x <1000>) <1000>) <1000>;").acceptor()


@pytest.mark.parametrize(
    "entities",
    ['<!ENTITY d "x"><!ENTITY e "&d;&d;&d;">', '<!ENTITY e SYSTEM "word.txt">', '<!ENTITY % e "x">'],
)
def test_nested_and_external_entities_are_refused(load, entities):
    text = xml('<rule id="a">&e;</rule>', doctype=f"<!DOCTYPE grammar [{entities}]>")
    with pytest.raises(InputError, match="g.gram:1: the entity 'e'"):
        load(text, others={"word.txt": "x"})


def test_plain_entities_and_foreign_encodings_are_read(load):
    text = xml('<rule id="a">&e; 停止</rule>', doctype='<!DOCTYPE grammar [<!ENTITY e "go">]>')
    assert load(text.replace("?>", ' encoding="Shift_JIS"?>').encode("shift_jis")).parse("go 停止")


@pytest.mark.parametrize(
    ("text", "others"),
    [
        ("0 1 go 1\n1 1 on 2\n1 2 <eps>\n2 0.5\n", {}),
        ("5\t1\tgo\tgo\t1\n1\t1\ton\ton\t2\n1\t0.5\n", {}),
        ("0 1 1 1\n1 1 2 2.0\n1 0.5\n", {"g.syms": "<eps> 0\ngo 1\non 2\n"}),
    ],
)
def test_openfst_keeps_its_costs(load, language, text, others):
    grammar = load(text, "g.fst.txt", others)
    assert language(grammar.acceptor(), 2) == pytest.approx({"go": math.exp(-1.5), "go on": math.exp(-3.5)})
    assert grammar.parse("go on on").intent == "sentence"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1 a b\n1\n", ":1: input and output differ"),
        ("0 1 a\n", "no state is final"),
        ("0 1 a\nx 2 b\n1\n", ":2: expected"),
        ("0 1 7\n1\n", "labels are numbers"),
        ("0 0 <eps> -1\n0 1 a\n1\n", ":1: a negative cost on a cycle"),
    ],
)
def test_openfst_faults(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text, "g.fst")
