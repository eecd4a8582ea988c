import doctest
import json
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from recognizer.cli.main import app
from recognizer.dtw.method import Method
from recognizer.support.files import bundled

ROOT = Path(__file__).parents[2]


def song(name):
    return bundled("data", "samples", "birdsong", f"{name}.csv")


def run(*arguments):
    return CliRunner().invoke(app, ["dtw", *map(str, arguments)])


def answer(*arguments):
    return [json.loads(line) for line in run(*arguments, "--format", "json").stdout.splitlines()]


@pytest.mark.parametrize("page", ["birdsong.md", "dtw.md"])
def test_the_manual_shows_what_the_library_does(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, tried = doctest.testfile(str(ROOT / "docs" / page), module_relative=False)
    assert tried and not failed


def test_templates_are_listed_nearest_first():
    found = answer(song("heard"), song("rise"), song("arch"), song("fall"))
    assert [(Path(line["b"]).stem, line["distance"]) for line in found] == [
        ("arch", 1),
        ("fall", 3),
        ("rise", 9),
    ]


def test_a_cost_matrix(tmp_path):
    (tmp_path / "costs.csv").write_text("0,1,5\n5,inf,1\n")
    assert answer("--costs", tmp_path / "costs.csv")[0]["path"] == [[0, 0], [0, 1], [1, 2]]


def test_the_picture_shows_the_path_and_the_drops(tmp_path):
    arguments = song("arch"), song("interrupted"), "--drop-b", 1.5, "--band", 2, "--plot", tmp_path / "a.png"
    assert answer(*arguments)[0]["dropped_b"] == [2, 3]
    pixels = imread(tmp_path / "a.png")[..., :3]
    assert (np.abs(pixels - np.array([0xE8, 0x26, 0x2D]) / 255).max(2) < 0.01).sum() > 500


def test_options_that_would_be_ignored_are_wrong_usage():
    result = run(song("arch"), song("fall"), "--fast", "--band", 3)
    assert result.exit_code == 2
    assert "--band does not apply" in result.output


def test_only_very_long_series_are_approximated():
    assert Method().kind(20_000, 20_000) == "exact"
    assert Method().kind(200_000, 200_000) == "fast"
    assert Method(band=100).kind(200_000, 200_000) == "exact"


def test_a_band_with_no_path_is_one_line(run_cli):
    result = run_cli("dtw", song("heard"), song("arch"), "--band", 0)
    assert result.returncode == 1
    assert "admits no path" in result.stderr
    assert result.stderr.count("\n") == 1
