import json

from recognizer.grammar.review import sentence_faults, unused_rules
from recognizer.support.files import bundled


def test_unused_rules(load):
    grammar = load("public <a> = <b>;\n<b> = x;\n<c> = y <d>;\n<d> = z [<c>];")
    assert [(finding.kind, finding.line) for finding in unused_rules(grammar)] == [
        ("unused", 3),
        ("unused", 4),
    ]


def test_one_shared_name_among_thousands_is_found(load):
    grammar = load(
        "public <a> = play (<song> {song} | <band> {band}) [now]; <song> = <VOID>; <band> = <VOID>;"
    )
    grammar = grammar.with_values("song", [f"s{n} x" for n in range(2000)] + ["bad company"])
    grammar = grammar.with_values("band", [f"b{n} x" for n in range(2000)] + ["Bad Company"])
    (finding,) = sentence_faults(grammar)
    assert (
        "play bad company" in finding.message.lower()
        and "song=" in finding.message
        and "band=" in finding.message
    )


def test_two_derivations_of_one_meaning_are_no_fault(load):
    assert not list(sentence_faults(load("public <a> = [x] [x] y {s} | x y {s};")))
    assert len(list(sentence_faults(load("public <a> = stop; public <b> = [please] stop;")))) == 1
    assert len(list(sentence_faults(load("public <a> = go (<NULL> {s=1} | <NULL> {s=2});")))) == 1


def test_parse_command(run_cli):
    coffee = bundled("grammars", "coffee.gram")
    done = run_cli("grammar", "parse", coffee, "A large latte.", "--format", "json")
    assert json.loads(done.stdout) == {
        "value": None,
        "status": "match",
        "text": "a large latte",
        "intent": "order",
        "slots": {"size": "large", "drink": "latte"},
    }
    rejected = run_cli("grammar", "parse", coffee, "a large pizza")
    assert rejected.returncode == 1 and 'after "a large"' in rejected.stderr and "latte" in rejected.stderr


def test_sample_command(run_cli, tmp_path):
    (tmp_path / "drinks.txt").write_text("chai\n")
    slot = f"drink={tmp_path / 'drinks.txt'}"
    lines = run_cli("grammar", "sample", bundled("grammars", "coffee.gram"), "-n", 7, "--slot", slot).stdout
    assert ["chai" in line for line in lines.splitlines()] == [True] * 7
