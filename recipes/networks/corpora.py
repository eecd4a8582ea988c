"""Decode the training and development corpora once."""

from recipes.networks.store import finish_store, recipe_parser, to_pcm
from recognizer.audio import read_audio
from recognizer.corpus import read_corpus

MANIFESTS = {
    "an4": "an4/train.jsonl",
    "an4_dev": "an4/dev.jsonl",
    "librispeech_dev": "librispeech/dev.jsonl",
    "noise": "noise/train.jsonl",
    "librispeech": "librispeech/train.jsonl",
}


def main() -> None:
    options = recipe_parser(__doc__).parse_args()
    for name, manifest in MANIFESTS.items():
        recordings = read_corpus(options.corpora / manifest)
        audio = ((recording.id, to_pcm(read_audio(recording.audio))) for recording in recordings)
        print(name, len(finish_store(options.work / f"{name}.audio.bin", audio)), flush=True)


if __name__ == "__main__":
    main()
