"""Semantic tags, by W3C SISR 1.0 and the older dialects."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from recognizer import Recognizer, Stream
from recognizer.dialogue import check_grammar
from recognizer.grammar import Grammar, read_grammar, scripts
from recognizer.support.errors import InputError


def abnf(rules, tag_format="semantics/1.0"):
    declared = f"tag-format <{tag_format}>;" if tag_format else ""
    return f"#ABNF 1.0;\nlanguage en; root $a; {declared}\n{rules}"


UNITS = "$t = twenty {out = 20}; $u = five {out = 5} | two {out = 2};"


@pytest.mark.parametrize(
    ("rules", "sentence", "value", "slots"),
    [
        ("$a = $t {out = rules.t} [$u {out += rules.u}];" + UNITS, "twenty five", 25, {"a": "25"}),
        ("$a = {out = ''} ($u {out += rules.latest()}) <1->;" + UNITS, "five two", "52", {"a": "52"}),
        (
            "$a = $b dozen {out.n = rules.b.n * 12}; $b = two {out.n = 2};",
            "two dozen",
            {"n": 24},
            {"n": "24"},
        ),
        (
            "$a = big {!{out.cup = {size: 'L', hot: true}; out.extras = ['x']}!};",
            "big",
            {"cup": {"size": "L", "hot": True}, "extras": ["x"]},
            {"cup.size": "L", "cup.hot": "true", "extras.0": "x"},
        ),
        (
            "$a = to $b {out = [meta.b.text, meta.latest().text, meta.current().text].join()};"
            " $b = New York {out = 1};",
            "to new york",
            "New York,New York,to New York",
            None,
        ),
        ("$a = $t $u;" + UNITS, "twenty two", 2, {"a": "2"}),
        ("$a = open $b; $b = the door;", "open the door", "the door", {}),
        ("$a = [$t] $u {out.t = rules.t; out.u = rules.u};" + UNITS, "five", {"u": 5}, {"u": "5"}),
        (
            "$a = x {var n = 1} y {out = n + 1} $b {out += rules.b}; $b = z {out = typeof n};",
            "x y z",
            "2undefined",
            None,
        ),
        (
            "{var base = 7;}; {!{function twice(n) { return 2 * n; }}!};\n$a = x {out = twice(base)};",
            "x",
            14,
            None,
        ),
        ("$a = x {1 + 1};", "x", {}, {}),
        (
            "$a = $b $c; $b = big {out.size = 'L'}; $c = tea {out.kind = 'T'};",
            "big tea",
            {"kind": "T"},
            {"size": "L", "kind": "T"},
        ),
        (
            "$a = $t $u {$.sum = $t + $$; $.said = $t$.text};" + UNITS.replace("out", "$"),
            "twenty five",
            {"sum": 25, "said": "twenty"},
            None,
        ),
        ("$a = x {out = 0 / 0};", "x", None, {}),
    ],
    ids=lambda value: str(value)[:25],
)
def test_values(load, rules, sentence, value, slots):
    grammar = load(abnf(rules))
    for copy in (grammar, Grammar.from_json(json.loads(json.dumps(grammar.to_json())))):
        parse = copy.parse(sentence)
        assert parse.value == value
        assert slots is None or parse.slots == slots


@pytest.mark.parametrize("tag_format", ["swi-semantics/1.0", None])
def test_nuance_keys(load, tag_format):
    rules = "$a = ($d {V = V ? V + d.V : d.V}) <1-> {SWI_meaning = V}; $d = one {V = '1';} | two {V = '2';};"
    assert load(abnf(rules, tag_format)).parse("one two").slots == {"V": "12", "SWI_meaning": "12"}


def test_each_file_has_its_own_header_tags(load):
    other = abnf("{var unit = 'kg'};\npublic $a = five {out = 5 + unit};")
    grammar = load(
        abnf("{var unit = 'm'};\n$a = $<b.gram#a> {out = rules.a + unit};"), others={"b.gram": other}
    )
    assert grammar.parse("five").value == "5kgm"


def test_bundled_numbers_reach_a_script_as_numbers_and_digits_as_text(load):
    text = (
        "import <numbers.*>; import <digits.*>; public <a> = <number> pin <digits>"
        " {out.n = rules.number + 1; out.pin = rules.digits};"
    )
    assert load(text).parse("twenty five pin four two").value == {"n": 26, "pin": "42"}


def test_nothing_passes_between_sentences_or_threads(load):
    grammar = load(
        abnf("{var count = 0};\n$a = x {globalThis.seen = (globalThis.seen || 0) + 1; out = ++count + seen};")
    )
    with ThreadPoolExecutor(4) as threads:
        assert {parse.value for parse in threads.map(grammar.parse, ["x"] * 40)} == {2}


def test_words_and_values_are_data(load):
    hostile = "\"'); throw 1; //\\ ${x}"
    grammar = load(abnf("$a = $b {out.b = rules.b; out.said = meta.b.text}; $b = x;")).with_values(
        "b", {"it's": hostile}
    )
    assert grammar.parse("it's").value == {"b": hostile, "said": "it's"}


def test_scripts_have_no_way_out(load):
    names = "[typeof std, typeof os, typeof require, typeof fetch, typeof process].join()"
    assert set(load(abnf(f"$a = x {{out = {names}}};")).parse("x").value.split(",")) == {"undefined"}


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("for (;;) try { for (;;); } catch (e) { }", "limit of 0.2 s"),
        ("var all = []; for (;;) all.push('x'.repeat(1e6) + all.length)", "limit of"),
        ("(function f() { f() })()", "stack"),
        ("throw new Error('no')", "Error: no"),
        ("out = rules.nothing.n", "TypeError"),
        ("out = = 1", "SyntaxError"),
        ("out.self = out", "circular"),
    ],
)
def test_a_failing_tag_is_an_error_with_its_rule_and_line(load, code, cause, monkeypatch, tmp_path):
    monkeypatch.setattr(scripts, "SECONDS", 0.2)
    grammar = load(abnf(f"$a = $b;\n$b = x {{out.stale = 1}}\n{{!{{ {code} }}!}};"))
    with pytest.raises(InputError, match=f"g.gram:5: a tag in rule <b> failed: .*{cause}"):
        grammar.parse("x")
    assert {(finding.severity, finding.line) for finding in check_grammar(tmp_path / "g.gram")} == {
        ("error", 5)
    }


def test_a_tag_that_is_not_run_leaves_no_value(load, tmp_path):
    parse = load(abnf("$a = x {out.n = 1} [y {<n add(1)>}];", "other/1.0")).parse("x y")
    assert (parse.value, parse.slots) == (None, {})
    assert [finding.kind for finding in check_grammar(tmp_path / "g.gram")] == ["tag"]


def test_the_tags_in_a_graph_of_format_1_are_run():
    def stored(*actions):
        return {
            "version": 1,
            "active": ["a"],
            "values": {},
            "rules": [["a", ["tagged", "x", list(actions)], True, None, 1]],
        }

    script = stored(
        ["fixed", "n", "2"], ["text", "", "out.n = 2"], ["text", "", "out.n *= 12"], ["inherit", "", ""]
    )
    assert Grammar.from_json(script).parse("x").slots == {"n": "24"}
    assert Grammar.from_json(stored(["result", "", "yes"], ["text", "", "yes"])).parse("x").slots == {
        "a": "yes"
    }


@pytest.mark.parametrize(
    ("kind", "sentence", "value"),
    [
        ("boolean", "of course not", False),
        ("digits", "oh one double five", "0155"),
        ("digits?length=3", "one two three", "123"),
        ("digits?length=3", "one two", None),
        ("digits?minlength=2;maxlength=3", "one two three four", None),
        ("digits?minlength=2", "one two three four", "1234"),
        ("number", "minus three point five", "-3.5"),
        ("number", "a hundred and five", "105"),
        ("currency", "twenty five dollars and ten cents", "USD25.10"),
        ("currency", "twelve", "12.00"),
        ("date", "may third", "????0503"),
        ("date", "the third of may nineteen eighty four", "19840503"),
        ("date", "march fifteenth eighty four", "??840315"),
        ("time", "seven thirty p m", "0730p"),
        ("time", "midnight", "1200a"),
        ("time", "quarter to nine", "0845?"),
        ("time", "nineteen fifteen", "1915h"),
        ("phone", "eight hundred five five five one two one two extension nine", "8005551212x9"),
    ],
)
def test_voicexml_builtins(load, kind, sentence, value):
    for grammar in (
        load(abnf(f"$a = $<builtin:grammar/{kind}> {{out = rules.latest()}};")),
        read_grammar(f"builtin:{kind}"),
    ):
        parse = grammar.parse(sentence)
        assert (parse and parse.value) == value


@pytest.mark.parametrize("kind", ["dtmf/digits", "colour", "digits?length=3;maxlength=2", "digits?size=3"])
def test_unknown_builtins_are_named(load, kind):
    with pytest.raises(InputError, match="g.gram:3: in rule <a>: builtin:"):
        load(abnf(f"$a = $<builtin:{kind}>;"))


@pytest.mark.parametrize(
    "code", ["Array(4e9).join('')", "var a = []; a[4e9] = 1; a.sort()", "/(a+)+$/.test('a'.repeat(50) + 'b')"]
)
def test_a_runaway_within_the_engines_own_functions_costs_only_its_sentence(load, code):
    grammar = load(abnf(f"$a = x {{!{{ {code} }}!}}\n | y {{out = 2}};"))
    with ThreadPoolExecutor(1) as thread:
        runaway = thread.submit(grammar.parse, "x")
        assert grammar.parse("y").value == 2
        with pytest.raises(
            InputError, match=f"g.gram:3: a tag in rule <a> failed: .*limit of.*{re.escape(code[:9])}"
        ):
            runaway.result(60)
    assert grammar.parse("y").value == 2


def test_an_utterance_waits_for_one_runaway_only(load, say, monkeypatch):
    grammar = load(abnf("$a = (yes | yet | less | guess | mess) {for (;;);};"))
    asked, ask = [], scripts.Engine.ask
    monkeypatch.setattr(scripts.Engine, "ask", lambda *arguments: asked.append(1) or ask(*arguments))
    with pytest.raises(scripts.Runaway):
        Recognizer(grammar, model="compact", nbest=5, reject=False).decode(say("yes"))
    assert len(asked) == 1


def test_a_stream_goes_on_after_a_tag_fails(load, say):
    recognizer = Recognizer(load(abnf("$a = open window {throw 'stuck'} | a large latte;")), model="compact")
    failed, fine = (turn.result for turn in Stream(recognizer).turns([say("open-window", 1.5, "latte")]))
    assert (failed.status, failed.reason, fine.text) == ("no_match", "tag_failed", "a large latte")
    assert "stuck, in {throw 'stuck'}" in failed.to_json()["error"]
