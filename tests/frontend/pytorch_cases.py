"""Inputs for the comparisons with PyTorch. Run with the [train] extra, it writes their outputs anew."""

import json
from pathlib import Path

import numpy as np

from recognizer.audio import read_audio
from recognizer.frontend.level import Leveller
from recognizer.frontend.mel import MelAnalyser, mel_filter_bank
from recognizer.frontend.whisper.encoder import PEAK_DECADES
from recognizer.support.files import bundled

OUTPUTS = Path(__file__).with_name("pytorch_outputs.npz")
SPEECH = read_audio(bundled("data", "samples", "latte.flac"))
CLIPS = [SPEECH[:9920], SPEECH[9000:9500], SPEECH[5000:20_000]]
STATES = np.random.default_rng(0).normal(1, 2, (30, 768)).astype(np.float32)
# The start of an English transcript, and " can i get a small"
TOKENS, SOME_LOGITS = [50258, 50259, 50359, 50363, 393, 741, 483, 257, 1359], 40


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

    from recipes.networks.network import DIMENSION, Network, filter_bank, pack_clips
    from recipes.networks.projection import Projection
    from recognizer.frontend.whisper.weights import WHISPERS

    torch.set_grad_enabled(False)
    networks, described = {"compact": Network(), "projection": Projection(STATES.shape[1], (2, 2, 2))}, {}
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
    mel = torch.tensor(np.asarray(mel), dtype=torch.float32)
    standardized = torch.tensor((STATES - STATES.mean(0)) / STATES.std(0, ddof=1))

    def last_layer(size):
        encoder = transformers.WhisperModel.from_pretrained(WHISPERS[size].repository).encoder.eval()
        count = encoder.config.max_source_positions = mel.shape[2] // 2
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:count])
        return encoder(mel).last_hidden_state[0]

    def logits():
        whisper = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPERS["base"].repository)
        states = (last_layer("base")[None],)
        return whisper.eval()(encoder_outputs=states, decoder_input_ids=torch.tensor([TOKENS])).logits[0]

    outputs = {
        "logits": logits()[:, ::SOME_LOGITS],
        "compact": torch.nn.functional.normalize(compact),
        "projection": networks["projection"](standardized, torch.ones(len(STATES), 1)),
        "mel": mel[0].T,
        "tiny": last_layer("tiny"),
        "base": last_layer("base"),
    }
    np.savez_compressed(
        OUTPUTS, networks=json.dumps(described), **{name: rows.half() for name, rows in outputs.items()}
    )


if __name__ == "__main__":
    main()
