"""Summarize the silence that Whisper expects after speech, so that short audio need not be padded to 30 s."""

from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2

from recipes.networks.store import Store, from_pcm, recipe_parser
from recognizer.frontend.mel import WINDOW, MelAnalyser, mel_filter_bank
from recognizer.frontend.whisper import FRAME, WhisperStates, load_encoder
from recognizer.frontend.whisper_encoder import HEAD_WIDTH, HEADS, LAYERS, Padding, log_mel
from recognizer.frontend.whisper_weights import weights_path

FULL_FRAMES = 1500
CLUSTERS = 48
EVERY = 4


def summarize(recordings: list[np.ndarray], analyser: MelAnalyser) -> Padding:
    """Cluster each head's keys of the silent frames, and average the values with them."""
    encoder = load_encoder(weights_path())
    silent = []
    for samples in recordings:
        states = encoder.states(log_mel(np.pad(samples, (0, FULL_FRAMES * FRAME - len(samples))), analyser))
        after = slice(len(samples) // FRAME + 10, None, EVERY)
        silent.append([encoder.heads(layer, states[layer])[1:, :, after] for layer in range(LAYERS)])
    frames = np.concatenate(silent, axis=3)
    means = np.zeros((2, LAYERS, HEADS, CLUSTERS, HEAD_WIDTH), np.float32)
    counts = np.zeros((LAYERS, HEADS, CLUSTERS), np.float32)
    for layer, head in np.ndindex(LAYERS, HEADS):
        _, clusters = kmeans2(frames[layer, 0, head], CLUSTERS, 15, minit="++", missing="raise", seed=0)
        for cluster in range(CLUSTERS):
            members = frames[layer, :, head][:, clusters == cluster]
            means[:, layer, head, cluster] = members.mean(axis=1)
            counts[layer, head, cluster] = members.shape[1] * EVERY / len(recordings)
    return Padding(means[0], means[1], np.log(counts))


def encoder_arrays(work: Path) -> dict[str, np.ndarray]:
    return dict(np.load(work / "padding.npz"))


def main() -> None:
    work = recipe_parser(__doc__).parse_args().work
    filter_bank = mel_filter_bank(80, WINDOW)
    recordings = [
        from_pcm(pcm[: 400 * FRAME])
        for name, every in (("an4", 100), ("librispeech", 700))
        for pcm in list(Store(work / f"{name}.audio.bin").values())[::every]
    ]
    padding = summarize(recordings, MelAnalyser(filter_bank))
    np.savez(work / "padding.npz", allow_pickle=False, **WhisperStates.pack(filter_bank, padding))


if __name__ == "__main__":
    main()
