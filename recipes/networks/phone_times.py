"""Model-made phone times for the stored corpora, by forced alignment with the bundled accurate model."""

import json
from collections.abc import Iterator

import numpy as np

from recipes.corpora import TRANSCRIBED, training_recordings
from recipes.networks.labels import Word
from recipes.networks.store import Store, recipe_parser
from recognizer import InputError, load_model
from recognizer.compiler.job import Inventory
from recognizer.compiler.vocabulary import Vocabulary
from recognizer.corpus import Recording
from recognizer.lexicon import english_lexicon
from recognizer.model import FIRST_SPEECH_UNIT, Model
from recognizer.model.costs import background_costs
from recognizer.search.trace import trace_path
from recognizer.support.files import write_text
from recognizer.training.examples import Example, transcript_space, transcript_words
from recognizer.training.segments import PAUSE, Aligned, align_with_templates

# A recording whose frames cost this much more than the background, on average, was misread.
_MISREAD_EXCESS = 2.5
# Allophones that the aligner does not tell from their phones reliably enough to learn from.
_MERGED = {"ux": "uw"} | {f"{stop}cl": stop for stop in "ptkbdg"}


def _words(path: Aligned, phones: tuple[str, ...]) -> Iterator[Word]:
    word: Word = []
    for context, start, end in zip(path.contexts, np.append(0, path.ends), path.ends, strict=False):
        if context != PAUSE:
            _, phone, right = np.unravel_index(context, (len(phones),) * 3)
            word.append((_MERGED.get(phones[phone], phones[phone]), int(start), int(end)))
            if right == 0:
                yield word
                word = []


def align(
    model: Model, vocabulary: Vocabulary, recording: Recording, frames: np.ndarray
) -> list[Word] | None:
    words = transcript_words(recording, english_lexicon())
    try:
        example = Example(recording, words, frames, transcript_space(vocabulary, words), (0, len(frames)))
    except InputError:  # a word that cannot be pronounced
        return None
    [path] = align_with_templates([example], [frames], model.templates, model.contexts, model.settings)
    if path is None:
        return None
    units = np.where(path.contexts == PAUSE, 1, model.contexts.ravel()[path.contexts])
    costs = trace_path(frames, model.templates, units, path.ends, band=np.inf).costs
    excess = np.maximum(costs - background_costs(model.templates, frames), 0)
    spoken = np.repeat(path.contexts != PAUSE, np.diff(path.ends, prepend=0))
    if not spoken.any() or excess.sum() > _MISREAD_EXCESS * spoken.sum():
        return None
    return list(_words(path, model.phones))


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("names", nargs="*", default=TRANSCRIBED)
    options = parser.parse_args()
    model = load_model("accurate")
    untied = FIRST_SPEECH_UNIT + np.arange(model.contexts.size, dtype=np.int32).reshape(model.contexts.shape)
    vocabulary = Vocabulary(
        Inventory(model.phones, untied, model.rules, True, False), english_lexicon(), True
    )
    for name in options.names:
        path = options.work / f"{name}.phones.json"
        if path.exists():
            continue
        states, aligned = Store(options.work / f"{name}.states.bin"), {}
        for recording in training_recordings(options.corpora, name):
            frames = model.front_end.project(states[recording.id].astype(np.float32))
            if words := align(model, vocabulary, recording, frames):
                aligned[recording.id] = words
        write_text(path, json.dumps(aligned))
        print(name, len(aligned), "of", len(states), "aligned", flush=True)


if __name__ == "__main__":
    main()
