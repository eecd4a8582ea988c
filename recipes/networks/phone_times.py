"""Model-made phone times: templates are trained on a front end's frames from a flat start, and align them."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from recipes.corpora import ENGLISH, FOREIGN, training_recordings
from recipes.networks.labels import Word
from recipes.networks.store import Store, from_pcm, read_front_end, recipe_parser
from recognizer import InputError
from recognizer.corpus import Recording
from recognizer.frontend.base import FrontEnd
from recognizer.frontend.mel import SAMPLE_RATE
from recognizer.frontend.registry import FRONT_ENDS, named_front_end
from recognizer.frontend.whisper.front_end import FRAME
from recognizer.lexicon.ipa import shown
from recognizer.model import SILENCE, Model
from recognizer.model.costs import background_costs, cost_scale
from recognizer.search.trace import trace_path
from recognizer.support.files import write_text
from recognizer.training.examples import Example, Preparation, make_example
from recognizer.training.fitting import Fitter
from recognizer.training.plan import commonest_language, plan_training
from recognizer.training.recipe import RECIPES
from recognizer.training.segments import PAUSE, Aligned, align_with_templates

# A recording whose speech costs this much more than the background, in units of the contrast, was misread.
_MISREAD_EXCESS = 0.22
# Allophones that the aligner does not tell from their phones reliably enough to learn from.
_MERGED = {"ux": "uw"} | {f"{stop}cl": stop for stop in "ptkbdg"}
_PARTS = {"english": ENGLISH, "foreign": (FOREIGN,)}
_MOST_TO_FIT = 3500  # recordings


def planned(front_end: FrontEnd, recordings: Sequence[Recording]) -> Preparation:
    preparation = plan_training(
        front_end.name, RECIPES[front_end.name], recordings, commonest_language(recordings)
    )
    return dataclasses.replace(preparation, front_end=front_end)


def fit_templates(fitter: Fitter) -> Model:
    fitter.flat_start()
    for _ in range(fitter.recipe.template_rounds):
        fitter.estimate()
        fitter.realign()
    fitter.estimate()
    return fitter.model()


def _words(path: Aligned, phones: Sequence[str], frame_seconds: float) -> Iterator[Word]:
    word: Word = []
    edges = np.rint(np.append(0, path.ends) * frame_seconds * SAMPLE_RATE / FRAME - 0.01).astype(int).tolist()
    for context, start, end in zip(path.contexts, edges, edges[1:], strict=False):
        if context != PAUSE:
            _, phone, right = np.unravel_index(context, (len(phones),) * 3)
            word.append((_MERGED.get(phones[phone], shown(phones[phone])), start, end))
            if right == 0:
                yield word
                word = []


def aligned(preparation: Preparation, examples: Sequence[Example]) -> Iterator[tuple[str, list[Word]]]:
    recipe = dataclasses.replace(RECIPES[preparation.front_end.name], silence_bias=0.0)
    fitter = Fitter(preparation, examples[:: -(-len(examples) // _MOST_TO_FIT)], recipe)
    contrast = cost_scale(fit_templates(fitter)).contrast
    for example in examples:
        frames = fitter.front_end.frames_of(example.features)
        [path] = align_with_templates([example], [frames], fitter.templates, fitter.table, recipe.settings)
        if path is None:
            continue
        units = np.where(path.contexts == PAUSE, SILENCE, fitter.table.ravel()[path.contexts])
        costs = trace_path(frames, fitter.templates, units, path.ends, band=np.inf).costs
        excess = np.maximum(costs - background_costs(fitter.templates, frames), 0).sum()
        spoken = np.diff(path.ends, prepend=0)[path.contexts != PAUSE].sum()
        if excess < _MISREAD_EXCESS * contrast * spoken:
            yield example.recording.id, list(_words(path, fitter.phones, fitter.front_end.frame_seconds))


def _examples(preparation: Preparation, recordings: Sequence[Recording], audio: Store) -> Iterator[Example]:
    for recording in recordings:
        if recording.id in audio:
            with suppress(InputError):  # a word that cannot be pronounced
                yield make_example(preparation, recording, from_pcm(audio[recording.id]))


def main() -> None:
    parser = recipe_parser(__doc__)
    parser.add_argument("front_end", help="mfcc, which needs no weights; a bundled one; or a trained file")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    options = parser.parse_args()
    front_end = (named_front_end if options.front_end in FRONT_ENDS else read_front_end)(options.front_end)
    for part in options.only:
        corpora = {name: training_recordings(options.corpora, name) for name in _PARTS[part]}
        preparation = planned(front_end, [each for own in corpora.values() for each in own])
        examples = {
            name: list(_examples(preparation, recordings, Store(options.work / f"{name}.audio.bin")))
            for name, recordings in corpora.items()
        }
        words = dict(aligned(preparation, [example for own in examples.values() for example in own]))
        for name, own in examples.items():
            kept = {key: words[key] for key in (example.recording.id for example in own) if key in words}
            write_text(options.work / f"{name}.phones.json", json.dumps(kept))
            print(name, len(kept), "of", len(own), "aligned", flush=True)


if __name__ == "__main__":
    main()
