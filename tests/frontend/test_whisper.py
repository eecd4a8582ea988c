import json
import os

import numpy as np
import pytest
from safetensors.numpy import save_file

from recognizer import Recognizer
from recognizer.frontend.mel import MelAnalyser
from recognizer.frontend.registry import named_front_end
from recognizer.frontend.whisper import load_encoder
from recognizer.frontend.whisper_encoder import Padding, log_mel
from recognizer.frontend.whisper_weights import FOLDER_VARIABLE, read_weights, weights_path
from recognizer.support.archive import section
from recognizer.support.errors import InputError
from recognizer.support.files import bundled


@pytest.fixture(scope="module")
def analyser(weights_file):
    return MelAnalyser(named_front_end("whisper").arrays["filter_bank"])


@pytest.fixture(scope="module")
def full_states(speech, analyser):
    return load_encoder(weights_path()).states(log_mel(np.pad(speech, (0, 480_000 - len(speech))), analyser))


def test_the_padding_summary_stands_in_for_30_seconds(speech, analyser, full_states):
    padding = Padding(**section(named_front_end("whisper").arrays, "padding"))
    mel, count = log_mel(np.pad(speech, (0, 2560)), analyser), len(speech) // 320
    expected = full_states[-1][:count]
    with_summary, without = (
        np.square(load_encoder(weights_path()).states(mel, choice)[-1][:count] - expected).mean()
        for choice in (padding, None)
    )
    assert with_summary < without / 3


def test_a_named_folder_is_used(monkeypatch, tmp_path, weights_file):
    (tmp_path / "model.safetensors").symlink_to(weights_path())
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    assert weights_path() == tmp_path / "model.safetensors"


def test_wrong_folders_and_files_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(InputError, match="must name a folder with model.safetensors"):
        weights_path()
    (tmp_path / "model.safetensors").write_text("half a download")
    with pytest.raises(InputError, match="damaged weights"):
        read_weights(weights_path())
    save_file({"model.encoder.conv1.bias": np.zeros(512, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="not the weights of openai/whisper-tiny"):
        read_weights(weights_path())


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
