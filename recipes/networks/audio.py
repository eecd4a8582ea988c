"""Decode the training corpora once."""

from recipes.corpora import MANIFESTS, training_recordings
from recipes.networks.store import finish_store, recipe_parser, to_pcm
from recognizer.audio import read_audio


def main() -> None:
    options = recipe_parser(__doc__).parse_args()
    for name in MANIFESTS:
        recordings = training_recordings(options.corpora, name)
        audio = ((recording.id, to_pcm(read_audio(recording.audio))) for recording in recordings)
        store = finish_store(options.work / f"{name}.audio.bin", audio)
        print(name, len(store), "recordings,", round(len(store.rows) / 16000 / 3600, 2), "hours", flush=True)


if __name__ == "__main__":
    main()
