import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from recognizer.archive import section
from recognizer.errors import InputError
from recognizer.frontend import bundled_front_end
from recognizer.frontend.mel import MelAnalyser
from recognizer.frontend.whisper import load_encoder
from recognizer.frontend.whisper_encoder import PEAK_DECADES, Padding, log_mel
from recognizer.frontend.whisper_weights import FOLDER_VARIABLE, read_weights, weights_path


@pytest.fixture(scope="module")
def analyser():
    return MelAnalyser(bundled_front_end("whisper").arrays()["filter_bank"])


@pytest.fixture(scope="module")
def full_states(speech, analyser):
    return load_encoder(weights_path()).states(log_mel(np.pad(speech, (0, 480_000 - len(speech))), analyser))


def test_the_encoder_equals_transformers(speech, analyser):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from transformers.models.whisper.modeling_whisper import WhisperEncoder

    samples = np.pad(speech, 640)
    samples *= np.sqrt(10**PEAK_DECADES / analyser.power(samples, lead=200).max())
    mel = log_mel(samples, analyser)
    features = transformers.WhisperFeatureExtractor()(
        samples, sampling_rate=16000, padding=False
    ).input_features
    np.testing.assert_allclose(mel, np.asarray(features[0]).T, atol=1e-3)

    weights, count = read_weights(weights_path()), len(mel) // 2
    shape = {"d_model": 384, "encoder_layers": 4, "encoder_attention_heads": 6, "encoder_ffn_dim": 1536}
    peer = WhisperEncoder(transformers.WhisperConfig(max_source_positions=count, **shape)).eval()
    cut = weights | {"embed_positions.weight": weights["embed_positions.weight"][:count]}
    peer.load_state_dict({name: torch.tensor(array) for name, array in cut.items()})
    with torch.no_grad():
        expected = peer(torch.tensor(np.asarray(features), dtype=torch.float32)).last_hidden_state[0]
    last = load_encoder(weights_path()).states(mel)[-1]
    np.testing.assert_allclose(
        last * weights["layer_norm.weight"] + weights["layer_norm.bias"], expected, atol=0.01
    )


def test_the_padding_summary_stands_in_for_30_seconds(speech, analyser, full_states):
    padding = Padding(**section(bundled_front_end("whisper").arrays(), "padding"))
    mel, count = log_mel(np.pad(speech, (0, 2560)), analyser), len(speech) // 320
    expected = full_states[-1][:count]
    with_summary, without = (
        np.square(load_encoder(weights_path()).states(mel, choice)[-1][:count] - expected).mean()
        for choice in (padding, None)
    )
    assert with_summary < without / 3


def test_a_named_folder_is_used(monkeypatch, tmp_path):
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


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delenv(FOLDER_VARIABLE, raising=False)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r"huggingface_hub.*\[accurate\]"):
        weights_path()


def test_offline_with_no_cache_says_what_to_do(tmp_path):
    script = "from recognizer.frontend.whisper_weights import weights_path; weights_path()"
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), FOLDER_VARIABLE: ""}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "InputError" in run.stderr.splitlines()[-1]
    assert f"set {FOLDER_VARIABLE} to that folder" in run.stderr.splitlines()[-1]
