import json
import xml.etree.ElementTree as ET

import pytest

from recognizer import load_model
from recognizer.dialogue import check_grammar
from recognizer.dialogue.stages import labelled_stage
from recognizer.grammar import phrase_grammar
from recognizer.plots.fst import dot_text, draw_fst
from recognizer.support.errors import InputError

FAULTY = """#JSGF V1.0;
public <call> = call (zorblat
    | quenx | 停) {who} | call <nowhere>;
public <pick> = pick (flour | flower | banana) {thing};
public <other> = pick banana;
<spare> = a (b;
"""


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture
def check(tmp_path, model):
    def check(text, **options):
        (tmp_path / "g.gram").write_text(text, encoding="utf-8")
        return check_grammar(tmp_path / "g.gram", model=model, **options)

    return check


def test_everything_is_reported_at_once(check):
    assert sorted((finding.line, finding.kind) for finding in check(FAULTY)) == [
        (2, "guessed"),
        (3, "guessed"),
        (3, "invalid"),
        (3, "unspeakable"),
        (4, "alike"),
        (5, "ambiguous"),
        (6, "invalid"),
        (6, "unused"),
    ]


@pytest.mark.parametrize(
    ("rules", "pairs"),
    [
        ("public <a> = ice cream | i scream | banana;", ['"ice cream" and "i scream"']),
        ("public <a> = (sum | some | banana) {x};", ['"sum" and "some"']),
        ("public <a> = (sum | some) tea {x};", []),
        (
            "public <a> = go right <n>; public <b> = go write <n>; <n> = (up | down)+;",
            ['"right" and "write"'],
        ),
        ("public <a> = open the door | make some coffee | stop;", []),
    ],
)
def test_phrases_that_sound_alike_and_matter(check, rules, pairs):
    assert [finding.message.partition(" sound")[0] for finding in check(rules)] == pairs


def test_slot_files_are_checked(check, tmp_path):
    (tmp_path / "names.txt").write_text(
        "\n".join(["jon smith", "john smith", "zorblat", *map(str, range(0, 4000, 97))])
    )
    findings = check(
        "public <a> = call <name> {who}; <name> = <VOID>;", slots={"name": tmp_path / "names.txt"}
    )
    assert any('"jon" and "john"' in finding.message for finding in findings)
    assert any("zorblat" in finding.message and finding.path.endswith("names.txt") for finding in findings)


def test_check_command(run_cli, tmp_path):
    (tmp_path / "g.gram").write_text("public <a> = go <b>;\n<c> = zorblat;")
    done = run_cli("grammar", "check", tmp_path / "g.gram", "--format", "json")
    assert done.returncode == 1
    assert [json.loads(line)["severity"] for line in done.stdout.splitlines()] == ["error", "warning"]


def test_stages(model):
    def labels(words, stage):
        return {label for _, _, label, _ in labelled_stage(phrase_grammar([words]), stage, model)[0]}

    assert labels("go 停", "G") == {"go", "停"}
    assert labels("go", "LG") == {"sil", "g", "ow", "go"}


@pytest.mark.filterwarnings("error")
def test_words_stay_text_in_pictures(tmp_path):
    arcs = [(0, 1, '$a$ <b> "c"', 0.5), (1, 1, "again", 0.0), (1, 2, "", 0.0), (2, 0, "back", 0.0)]
    draw_fst(arcs, [float("inf"), float("inf"), 0.0], tmp_path / "g.svg")
    assert ET.parse(tmp_path / "g.svg").getroot().tag.endswith("svg")
    assert '0 -> 1 [label="$a$ <b> \\"c\\"/0.50"];' in dot_text(arcs, [0.0] * 3)
    with pytest.raises(InputError, match="limit"):
        draw_fst([(n, n + 1, "a", 0.0) for n in range(5000)], [0.0] * 5001, tmp_path / "large.png")
