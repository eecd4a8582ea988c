"""Inputs for the comparisons with PyTorch. Run with the [train] extra, it writes their outputs anew."""

import json
from pathlib import Path

import numpy as np

from recognizer.audio import read_audio
from recognizer.frontend.level import Leveller
from recognizer.frontend.mel import MelAnalyser, mel_filter_bank
from recognizer.frontend.whisper_encoder import PEAK_DECADES
from recognizer.support.files import bundled

OUTPUTS = Path(__file__).with_name("pytorch_outputs.npz")
SPEECH = read_audio(bundled("data", "samples", "latte.flac"))
CLIPS = [SPEECH[:9920], SPEECH[9000:9500], SPEECH[5000:20_000]]
STATES = np.random.default_rng(0).normal(1, 2, (30, 768)).astype(np.float32)


def seeded_weights(shapes):
    generator = np.random.default_rng(0)
    return {
        name: (generator.normal(size=shape) / shape[-1] ** 0.5).astype("f") for name, shape in shapes.items()
    }


def at_whispers_level():
    samples = np.pad(SPEECH[3200:16_000], 640)
    return samples * np.sqrt(
        10**PEAK_DECADES / MelAnalyser(mel_filter_bank(80, 400)).power(samples, lead=200).max()
    )


def main():
    import torch
    import transformers
    from transformers.models.whisper.modeling_whisper import WhisperEncoder

    from recipes.networks.network import DIMENSION, Network, filter_bank, pack_clips
    from recipes.networks.projection import Projection
    from recognizer.frontend.whisper_weights import read_weights, weights_path

    torch.set_grad_enabled(False)
    networks, described = {"compact": Network(), "projection": Projection(torch.tensor(STATES))}, {}
    for name, network in networks.items():
        shapes = {key: list(tensor.shape) for key, tensor in network.state_dict().items()}
        network.load_state_dict({key: torch.tensor(array) for key, array in seeded_weights(shapes).items()})
        described[name] = {"shapes": shapes, "ahead": [block.ahead for block in network.blocks]}
    features, steps, frames = pack_clips(
        [Leveller(48)(MelAnalyser(filter_bank()).power(clip)) for clip in CLIPS]
    )
    compact = networks["compact"].head(networks["compact"](features, steps)).view(-1, DIMENSION)[frames]

    mel = transformers.WhisperFeatureExtractor()(
        at_whispers_level(), sampling_rate=16000, padding=False
    ).input_features
    mel, weights = torch.tensor(np.asarray(mel), dtype=torch.float32), read_weights(weights_path())
    shape = {"d_model": 384, "encoder_layers": 4, "encoder_attention_heads": 6, "encoder_ffn_dim": 1536}
    encoder = WhisperEncoder(
        transformers.WhisperConfig(max_source_positions=mel.shape[2] // 2, **shape)
    ).eval()
    weights["embed_positions.weight"] = weights["embed_positions.weight"][: mel.shape[2] // 2]
    encoder.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    outputs = {
        "compact": torch.nn.functional.normalize(compact),
        "projection": networks["projection"](torch.tensor(STATES), torch.ones(len(STATES), 1)),
        "mel": mel[0].T,
        "encoder": encoder(mel).last_hidden_state[0],
    }
    np.savez_compressed(
        OUTPUTS, networks=json.dumps(described), **{name: rows.half() for name, rows in outputs.items()}
    )


if __name__ == "__main__":
    main()
