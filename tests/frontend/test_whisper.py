import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from recipes.networks.padding import padded_mel
from recognizer import Recognizer
from recognizer.frontend.mel import MelAnalyser
from recognizer.frontend.registry import named_front_end
from recognizer.frontend.whisper.encoder import LEAD, Encoder, Padding, load_encoder, log_mel
from recognizer.frontend.whisper.weights import FOLDER_VARIABLE, WHISPERS, whisper_named_in
from recognizer.support.archive import section
from recognizer.support.files import bundled


def test_the_padding_summary_stands_in_for_30_seconds(speech, weights_file):
    arrays = named_front_end("whisper").arrays
    encoder, analyser = load_encoder(whisper_named_in(arrays)), MelAnalyser(arrays["filter_bank"])

    def last_layer(mel, padding=None):
        return encoder.states(mel, [encoder.layers], padding)[0][: len(speech) // 320]

    mel, expected = (
        log_mel(analyser.power(np.pad(speech, (0, 2560)), LEAD)),
        last_layer(padded_mel(speech, analyser)),
    )
    with_summary, without = (
        np.square(last_layer(mel, choice) - expected).mean()
        for choice in (Padding(**section(arrays, "padding")), None)
    )
    assert with_summary < without / 3


def test_the_cached_graph_survives_races_damage_and_a_cache_that_cannot_be_written(
    weights_file, tmp_path, monkeypatch
):
    mel = np.random.default_rng(0).normal(size=(40, 80))

    def states(_=None):
        return Encoder(WHISPERS["tiny"]).states(mel, [4])[0]

    monkeypatch.setenv("RECOGNIZER_CACHE", str(tmp_path))
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(states, range(2))
    [file] = (tmp_path / "whisper").glob("*/weights")
    content = bytearray(file.read_bytes())
    content[5_000_000:5_001_000] = bytes(1000)
    file.write_bytes(content)
    after_damage = states()
    monkeypatch.setenv("RECOGNIZER_CACHE", str(file))
    for other in (second, after_damage, states()):
        np.testing.assert_array_equal(other, first)


def test_onnxruntime_leaves_no_identifier_for_its_telemetry(weights_file, tmp_path):
    script = "import sys, recognizer; recognizer.Recognizer('yes_no', model='accurate').decode(sys.argv[1])"
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))
    }
    environment |= {"HOME": str(tmp_path), FOLDER_VARIABLE: str(weights_file.parent)}
    subprocess.run(
        [sys.executable, "-c", script, bundled("data", "samples", "yes.flac")], env=environment, check=True
    )
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def offline(tmp_path, run_cli):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), FOLDER_VARIABLE: ""}
    sample = bundled("data", "samples", "yes.flac")
    return lambda *options: run_cli("decode", *options, "--format", "json", sample, env=environment)


def test_without_the_weights_the_default_is_compact_and_says_so(offline):
    run = offline("--grammar", "yes_no")
    assert (json.loads(run.stdout)["model"], json.loads(run.stdout)["text"]) == ("compact", "yes")
    (note,) = run.stderr.splitlines()
    assert "using the compact model" in note


def test_a_named_model_never_falls_back(offline):
    run = offline("--grammar", "yes_no", "--model", "accurate")
    assert run.returncode == 1 and '"match"' not in run.stdout
    assert f"set {FOLDER_VARIABLE} to that folder" in run.stderr and "Traceback" not in run.stderr


def test_with_the_weights_the_default_is_accurate(weights_file):
    assert Recognizer("yes_no").decode(bundled("data", "samples", "yes.flac")).model == "accurate"


def test_a_graph_brings_its_own_model(each_model, tmp_path):
    Recognizer("yes_no", model=each_model).save_graph(tmp_path / "g.graph")
    assert Recognizer(graph=tmp_path / "g.graph").model is each_model
