"""``decode`` and ``compile``, run as users run them."""

import json

from recognizer.files import bundled

SAMPLES, COFFEE = bundled("data", "samples"), bundled("grammars", "coffee.gram")


def test_a_bad_recording_is_reported_and_the_others_are_decoded(run_cli, tmp_path):
    (text := tmp_path / "notes.wav").write_text("not audio")
    files = [SAMPLES / "latte.flac", text, SAMPLES / "weather.flac"]
    run = run_cli("decode", "--grammar", COFFEE, "--format", "json", *files)
    lines = [json.loads(line) for line in run.stdout.splitlines()]
    assert [(line["audio"], line["status"]) for line in lines] == list(
        zip(map(str, files), ["match", "error", "no_match"], strict=True)
    )
    assert lines[0]["slots"] == {"size": "large", "drink": "latte"}
    assert run.returncode == 1
    assert "notes.wav" in run.stderr
    assert "Traceback" not in run.stderr
    backwards = run_cli("decode", "--grammar", COFFEE, "--format", "json", "--jobs", 2, *files[::-1])
    assert backwards.stdout.splitlines()[::-1] == run.stdout.splitlines()


def test_compile_prints_its_stages_and_its_graph_decodes(run_cli, tmp_path):
    run = run_cli("compile", "--grammar", COFFEE, "-o", graph := tmp_path / "coffee.graph")
    assert [line.split()[0] for line in run.stdout.splitlines()] == ["G", "LG", "PLG", "CPLG", "graph"]
    run = run_cli(
        "decode", "--graph", graph, "--format", "trn", "--lattices", tmp_path, SAMPLES / "latte.flac"
    )
    assert (run.returncode, run.stdout) == (0, "a large latte (latte)\n")
    assert " latte " in (tmp_path / "latte.txt").read_text()


def test_wrong_usage_and_bad_input_have_their_exit_codes(run_cli, tmp_path):
    assert run_cli("decode", SAMPLES / "yes.flac").returncode == 2
    (grammar := tmp_path / "words.txt").write_text("yes\n")
    assert run_cli("compile", "--grammar", grammar, "-o", grammar).returncode == 2
    assert grammar.read_text() == "yes\n"
    (lexicon := tmp_path / "extra.dict").write_text("no N OW\nyes Y QQ S\n")
    run = run_cli("decode", "--grammar", grammar, "--lexicon", lexicon, SAMPLES / "yes.flac")
    assert run.returncode == 1
    (line,) = run.stderr.lower().splitlines()
    assert "extra.dict:2" in line
    assert "yes" in line
    assert "qq" in line
