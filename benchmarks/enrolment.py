"""Enrolled words: alone, against words that were not enrolled, inside English sentences, and the warnings.

Each speaker is tested with their own takes. Arabic has takes 1 to 3 to enroll and two later ones to test;
FSDD (English digits at 8 kHz, under made-up names) has takes 0 to 2 and 3 to 4. Both are dev data.
"""

import argparse
import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import print_table
from benchmarks.systems import share
from recipes.enrolled_trials import enrolled_trials
from recipes.places import CORPORA
from recognizer import Recognizer
from recognizer.alignment import Finder
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.confidence.judge import judge
from recognizer.corpus import normalized_words, read_corpus
from recognizer.grammar import phrase_grammar
from recognizer.model import Model, load_model
from recognizer.training.enrolment import Take, enroll
from recognizer.training.pieces import timed

RIVAL_NAMES = ["alice", "bob", "carol", "david", "emma", "frank", "grace", "henry", "irene", "karen", "maria"]


class Said(NamedTuple):
    takes: list[np.ndarray]
    tests: list[np.ndarray]


Speaker = dict[str, Said]


def read_speakers(corpora: Path) -> dict[str, list[Speaker]]:
    arabic: dict[str | None, Speaker] = {}
    for part, name in enumerate(("enroll", "test")):
        for r in read_corpus(corpora / f"arabic/{name}.jsonl"):
            arabic.setdefault(r.speaker, {}).setdefault(str(r.text), Said([], []))[part].append(
                read_audio(r.audio)
            )
    digits: dict[str | None, Speaker] = {}
    for r in read_corpus(corpora / "fsdd/test.jsonl"):
        said = digits.setdefault(r.speaker, {}).setdefault(f"my_{r.text}", Said([], []))
        said[int(r.id[-1]) > 2].append(read_audio(r.audio))
    return {"arabic": list(arabic.values()), "fsdd": list(digits.values())}


def taught(model: Model, speaker: Speaker, takes: slice) -> Model:
    return enroll(
        model, [Take(word, take) for word, said in speaker.items() for take in said.takes[takes]]
    ).model


def only(model: Model, words: list[str]) -> Model:
    return dataclasses.replace(model, enrolled=tuple(word for word in model.enrolled if word.text in words))


def isolated_row(speakers: list[Speaker], models: list[Model]) -> list[str]:
    """For rejection, every other word is enrolled; then the halves change places."""
    right, accepted, false, scores, other_scores = [], [], [], [], []
    for speaker, model in zip(speakers, models, strict=True):
        words = sorted(speaker)
        whole = Recognizer(phrase_grammar(words), model=model, reject=False)
        halves = [
            Recognizer(phrase_grammar(half), model=only(model, half)) for half in (words[::2], words[1::2])
        ]
        for index, word in enumerate(words):
            for frames in map(whole.frames, speaker[word].tests):
                own, other = (
                    halves[index % 2].decode_frames(frames),
                    halves[1 - index % 2].decode_frames(frames),
                )
                right.append(whole.decode_frames(frames).text == word)
                accepted.append(own.text == word)
                false.append(other.status == "match")
                scores.append(own.match_score if own.nbest and own.nbest[0].text == word else -1)
                other_scores.append(other.match_score)
    at_five = np.array(scores) > np.quantile(other_scores, 0.95, method="higher")
    return [str(len(right)), *(f"{np.mean(outcomes):.1%}" for outcomes in (right, accepted, false, at_five))]


def typed_row(speakers: list[Speaker], models: list[Model]) -> list[str]:
    """FSDD: every other digit is enrolled and the rest are typed; then the halves change places."""
    right: dict[bool, list[bool]] = {True: [], False: []}
    for speaker, model in zip(speakers, models, strict=True):
        for half in (sorted(speaker)[::2], sorted(speaker)[1::2]):
            names = {word: word if word in half else word.removeprefix("my_") for word in speaker}
            recognizer = Recognizer(phrase_grammar(names.values()), model=only(model, half), reject=False)
            for word, said in speaker.items():
                right[word in half] += [recognizer.decode(test).text == names[word] for test in said.tests]
    return [f"{np.mean(outcomes):.1%}" for outcomes in right.values()]


def carriers(corpora: Path, model: Model) -> list[tuple[str, np.ndarray, str, np.ndarray]]:
    """Real English speech cut in two at a word boundary: the words and samples before it, and after."""
    found = []
    for recording in read_corpus(corpora / "librispeech/dev.jsonl")[::6]:
        samples = read_audio(recording.audio)
        words = Finder(samples, model=model).align(str(recording.text))[:6]
        if len(words) == 6 and all(word.found for word in words):
            cut, end = (round(SAMPLE_RATE * (word.end or 0)) for word in (words[2], words[5]))
            before, after = (" ".join(word.text.lower() for word in part) for part in (words[:3], words[3:]))
            found.append((before, samples[:cut], after, samples[cut:end]))
    return found


def without_silence(samples: np.ndarray) -> np.ndarray:
    """By loudness alone, so that the benchmark does not lean on the trimming that it tests."""
    blocks = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    levels = np.diff(blocks).std(1)
    loud = np.flatnonzero(
        levels > max(levels.max() / 30, min(2 * np.percentile(levels, 10), levels.max() / 10))
    )
    return blocks[loud[0] : loud[-1] + 1].ravel()


def spliced_row(speakers: list[Speaker], models: list[Model], sentences: list) -> list[str]:
    """The slot holds typed names and the enrolled words; for false accepts, the half that was not said."""
    right, accepted, false = [], [], []
    for number, (speaker, model) in enumerate(zip(speakers, models, strict=True)):
        own, words = sentences[number :: len(speakers)], sorted(speaker)
        whole, *halves = (
            Recognizer(
                phrase_grammar(f"{a} {name} {b}" for a, _, b, _ in own for name in [*names, *RIVAL_NAMES]),
                model=only(model, names),
            )
            for names in (words, words[1::2], words[::2])
        )
        tests = [(word, test) for word, said in speaker.items() for test in said.tests]
        for index, (word, test) in enumerate(tests):
            before, first, after, last = own[index % len(own)]
            name = without_silence(test)
            name = name * (np.concatenate([first, last]).std() / name.std())
            frames = whole.frames(np.concatenate([first, name, last]))
            result, text = whole.decode_frames(frames), f"{before} {word} {after}"
            right.append(any(best.text == text for best in result.nbest))
            accepted.append(result.text == text)
            false.append(halves[words.index(word) % 2].decode_frames(frames).status == "match")
    return [str(len(right)), *(f"{np.mean(outcomes):.1%}" for outcomes in (right, accepted, false))]


def own_sentences_row(corpora: Path, model: Model) -> list[str]:
    """A word is cut from a speaker's sentence and enrolled, and tested within another of theirs."""
    speech, random = defaultdict(list), np.random.default_rng(0)
    for each in read_corpus(corpora / "librispeech/dev.jsonl") + read_corpus(corpora / "an4/dev.jsonl"):
        speech[each.speaker].append(timed(model, read_audio(each.audio), normalized_words(each.text or "")))
    accepted = defaultdict(list)
    for own in speech.values():
        for first in range(0, len(own), 20):
            for trial in enrolled_trials(model, own[first : first + 20], random, in_sentences=1):
                passes = judge(model, trial.evidence).match_score >= model.settings.threshold
                accepted[trial.kind].append(passes and (trial.is_match or trial.kind == "not enrolled"))
    return [share(accepted["enrolled"]), share(accepted["not enrolled"])]


def warning_rows(model: Model, speakers: list[Speaker]) -> Iterator[list[str]]:
    cases: dict[str, list[bool]] = {}
    for speaker in speakers:
        words = sorted(speaker)
        everything = enroll(model, [Take(w, take) for w in words for take in speaker[w].takes]).warnings
        for word, following in zip(words, [*words[1:], words[0]], strict=True):
            takes, tests = speaker[word]
            mixed = enroll(model, [Take(word, t) for t in (*takes[:2], speaker[following].takes[0])]).warnings
            twice = enroll(
                model, [*(Take(word, t) for t in takes), *(Take("twin", t) for t in tests)]
            ).warnings
            for case, warnings, wanted in (
                ("three good takes: disagree", everything, ("disagree", repr(word))),
                ("one take is another word: disagree", mixed, ("disagree",)),
                ("different words: sound alike", everything, (f"{word!r} sounds like",)),
                ("one word under two names: sound alike", twice, ("sounds like",)),
            ):
                cases.setdefault(case, []).append(any(all(w in text for w in wanted) for text in warnings))
    return ([case, f"{np.mean(warned):.1%}"] for case, warned in cases.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default=CORPORA)
    parser.add_argument("--model", default="accurate")
    parser.add_argument(
        "--parts", nargs="+", default=["isolated", "spliced", "sentences", "typed", "warnings"]
    )
    options = parser.parse_args()
    model, sets = load_model(options.model), read_speakers(options.corpora)
    models = {
        (name, count): [taught(model, speaker, slice(count)) for speaker in speakers]
        for name, speakers in sets.items()
        for count in (1, 3)
    }
    rejection = ["right and accepted", "false accepts", "right and accepted at 5% false accepts"]
    if "isolated" in options.parts:
        rows = ([*key, *isolated_row(sets[key[0]], own)] for key, own in models.items())
        print_table(["words", "takes", "tests", "right, no rejection", *rejection], rows)
    if "spliced" in options.parts:
        sentences = carriers(options.corpora, model)
        rows = ([*key, *spliced_row(sets[key[0]], own, sentences)] for key, own in models.items())
        print_table(["words", "takes", "spliced sentences", "right, no rejection", *rejection[:2]], rows)
    if "sentences" in options.parts:
        print_table(rejection[:2], [own_sentences_row(options.corpora, model)])
    if "typed" in options.parts:
        rows = ([count, *typed_row(sets["fsdd"], models["fsdd", count])] for count in (1, 3))
        print_table(["takes", "enrolled digits right", "typed digits right"], rows)
    if "warnings" in options.parts:
        print_table(["case (arabic): warning", "words warned of"], warning_rows(model, sets["arabic"]))


if __name__ == "__main__":
    main()
