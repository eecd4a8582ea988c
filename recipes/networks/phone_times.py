"""Model-made phone times for the stored corpora, by forced alignment with PocketSphinx's English model."""

import json
from collections.abc import Iterator

import numpy as np
from pocketsphinx import Decoder

from recipes.networks.corpora import MANIFESTS
from recipes.networks.labels import Word
from recipes.networks.store import Store, recipe_parser
from recognizer.corpus import read_corpus
from recognizer.files import write_text

_LETTER_A = "a(2)"


def align(decoder: Decoder, words: list[str], pcm: np.ndarray) -> Iterator[Word]:
    """One pass picks pronunciations and pauses, and a second one times the phones."""

    def decode() -> None:
        decoder.start_utt()
        decoder.process_raw(pcm.tobytes(), full_utt=True)
        decoder.end_utt()

    decoder.set_align_text(" ".join(words))
    decode()
    decoder.set_alignment()
    decode()
    for word in decoder.get_alignment():
        phones = [(phone.name.lower(), phone.start, phone.start + phone.duration) for phone in word]
        if not word.name.startswith(("<", "[", "(")):
            yield phones


def main() -> None:
    options = recipe_parser(__doc__).parse_args()
    decoder = Decoder(lm=None, bestpath=False, topn=2, loglevel="FATAL")
    for name, manifest in MANIFESTS.items():
        path = options.work / f"{name}.phones.json"
        if name == "noise" or path.exists():
            continue
        audio, aligned = Store(options.work / f"{name}.audio.bin"), {}
        for recording in read_corpus(options.corpora / manifest):
            words = (recording.text or "").lower().split()
            if name.startswith("an4"):
                words = [_LETTER_A if word == "a" else word for word in words]
            try:
                aligned[recording.id] = list(align(decoder, words, audio[recording.id]))
            except RuntimeError:  # a word outside the dictionary, or no path: the recording stays unlabelled
                continue
        write_text(path, json.dumps(aligned))
        print(name, len(aligned), "of", len(audio), "aligned", flush=True)


if __name__ == "__main__":
    main()
