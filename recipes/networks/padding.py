"""Summarize the silence that Whisper expects after speech, so that short audio need not be padded to 30 s.

It also measures the means and spreads by which the projection standardizes the encoder's states.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2

from recipes.networks.store import Store, from_pcm, recipe_parser
from recognizer.frontend.mel import WINDOW, MelAnalyser, mel_filter_bank
from recognizer.frontend.whisper.decoder import load_decoder
from recognizer.frontend.whisper.encoder import LEAD, Padding, load_encoder, log_mel
from recognizer.frontend.whisper.front_end import FRAME, WhisperStates
from recognizer.frontend.whisper.weights import WHISPERS
from recognizer.support.archive import nest

BANDS = 80
FULL_FRAMES = 1500
CLUSTERS = 48
EVERY = 4


def padded_mel(samples: np.ndarray, analyser: MelAnalyser) -> np.ndarray:
    """The 30 s that Whisper was trained on."""
    return log_mel(analyser.power(np.pad(samples, (0, FULL_FRAMES * FRAME - len(samples))), LEAD))


def summarize(
    keys_and_values: Callable[[np.ndarray], np.ndarray], recordings: list[np.ndarray], analyser: MelAnalyser
) -> Padding:
    """Cluster each head's keys of the silent frames, and average the values with them."""
    silent = [
        keys_and_values(padded_mel(samples, analyser))[..., len(samples) // FRAME + 10 :: EVERY, :].copy()
        for samples in recordings
    ]
    frames = np.concatenate(silent, axis=3)
    _, layers, heads, _, width = frames.shape
    means = np.zeros((2, layers, heads, CLUSTERS, width), np.float32)
    counts = np.zeros((layers, heads, CLUSTERS), np.float32)
    for layer, head in np.ndindex(layers, heads):
        _, clusters = kmeans2(frames[0, layer, head], CLUSTERS, 15, minit="++", missing="raise", seed=0)
        for cluster in range(CLUSTERS):
            members = frames[:, layer, head][:, clusters == cluster]
            means[:, layer, head, cluster] = members.mean(axis=1)
            counts[layer, head, cluster] = members.shape[1] * EVERY / len(recordings)
    return Padding(means[0], means[1], np.log(counts))


def encoder_arrays(work: Path) -> dict[str, np.ndarray]:
    return dict(np.load(work / "padding.npz"))


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("--whisper", choices=WHISPERS, default="base")
    parser.add_argument(
        "--layers", type=int, nargs="+", default=[4, 6], help="that the network reads, up to the last"
    )
    options = parser.parse_args()
    work, whisper, filter_bank = options.work, WHISPERS[options.whisper], mel_filter_bank(BANDS, WINDOW)
    recordings = [
        from_pcm(pcm[: 400 * FRAME])
        for name, every in (("an4", 150), ("librispeech", 700), ("voices", 200), ("languages", 600))
        for pcm in list(Store(work / f"{name}.audio.bin").values())[::every]
    ]
    encoder, decoder, analyser = load_encoder(whisper), load_decoder(whisper), MelAnalyser(filter_bank)

    def as_decoded(mel: np.ndarray) -> np.ndarray:
        return decoder.keys_and_values(encoder.states(mel, [encoder.layers])[0])

    padding = summarize(encoder.keys_and_values, recordings, analyser)
    arrays = WhisperStates.pack(whisper, options.layers, filter_bank, padding)
    arrays |= nest("decoder_padding", summarize(as_decoded, recordings, analyser)._asdict())
    states = np.vstack([rows for samples in recordings for rows in WhisperStates(arrays)(samples)])
    arrays |= {"network/centre": states.mean(axis=0), "network/gain": 1 / states.std(axis=0)}
    np.savez(work / "padding.npz", allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
