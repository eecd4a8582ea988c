"""``decode`` and ``compile``, run as users run them."""

import json

import pytest

from recognizer.support.files import bundled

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
    run = run_cli(
        "decode", "--model", "compact", "--grammar", grammar, "--lexicon", lexicon, SAMPLES / "yes.flac"
    )
    assert run.returncode == 1
    (line,) = run.stderr.lower().splitlines()
    assert "extra.dict:2" in line
    assert "yes" in line
    assert "qq" in line


def test_an_slf_lattice_has_the_best_path_with_its_times_and_costs(run_cli, tmp_path):
    options = "--format", "json", "--nbest", 3, "--lattices", tmp_path, "--lattice-format", "slf"
    best = json.loads(run_cli("decode", "--grammar", COFFEE, *options, SAMPLES / "coffee.flac").stdout)[
        "nbest"
    ][0]
    rows = [
        dict(field.split("=") for field in line.split())
        for line in (tmp_path / "coffee.slf").read_text().splitlines()
    ]
    header = {name: value for row in rows[:4] for name, value in row.items()}
    times, links = [float(row["t"]) for row in rows if "I" in row], [row for row in rows if "J" in row]
    assert (len(times), len(links)) == (int(header["N"]), int(header["L"]))

    def score(link):
        penalty = float(header["wdpenalty"]) * (link["W"] != "!NULL")
        return float(link["a"]) + float(header["lmscale"]) * float(link["l"]) + penalty

    paths = {0: []}
    for link in sorted(links, key=lambda link: int(link["S"])):
        longer = [*paths[int(link["S"])], link]
        paths[int(link["E"])] = max(
            paths.get(int(link["E"]), longer), longer, key=lambda path: sum(map(score, path))
        )
    path = paths[len(times) - 1]
    words = [(link["W"], times[int(link["E"])]) for link in path if link["W"] != "!NULL"]
    assert words == [(word["word"], word["end"]) for word in best["words"]]
    for field, cost in (("a", "acoustic_cost"), ("l", "graph_cost")):
        assert -sum(float(link[field]) for link in path) == pytest.approx(best[cost], abs=0.02)


def test_a_lattice_is_drawn_as_a_word_graph(run_cli, tmp_path):
    run_cli(
        "decode",
        "--grammar",
        COFFEE,
        "--lattices",
        tmp_path,
        "--lattice-format",
        "dot",
        SAMPLES / "latte.flac",
    )
    assert all(f'"{word} ' in (tmp_path / "latte.dot").read_text() for word in ("a", "large", "latte"))


def test_a_graph_too_large_to_draw_is_refused(run_cli, tmp_path):
    lines = [f"{n // 3} {n // 3 + 1 + n % 7} w{n % 40}" for n in range(1000)]
    (lattice := tmp_path / "lattice.fst").write_text("\n".join([*lines, "334"]))
    run = run_cli("grammar", "draw", lattice, "-o", tmp_path / "lattice.png")
    assert run.returncode == 1 and "limit" in run.stderr and not (tmp_path / "lattice.png").exists()
