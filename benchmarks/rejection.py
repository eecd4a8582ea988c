"""Right and wrong matches under default settings: near misses, single words, and other sounds."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks.common import print_table
from benchmarks.conditions import CONDITIONS, across_a_room, after_a_wake_word, with_its_start_lost
from benchmarks.interruptions import interrupted, loudest
from benchmarks.systems import (
    BARISTA,
    COMMANDS,
    DIGITS,
    Ours,
    Peer,
    Row,
    corpus,
    digit_strings,
    heard,
    in_half,
    kitchen,
    open_system,
    said,
    share,
    system_parser,
)
from recipes.corpora import held_out_recordings
from recipes.networks.noises import tune
from recipes.places import CORPORA
from recognizer import Result, Settings
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.corpus import Recording
from recognizer.evaluation import add_noise
from recognizer.evaluation.near_misses import cut_before
from recognizer.grammar import Grammar, read_grammar
from recognizer.grammar.readers.bundled import bundled_grammars
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import Repeat, Rule, choice
from recognizer.ngram import train_ngram
from recognizer.support.text import fold

# Each tells one value of a slot from the others.
MENU_WORDS = (
    "small medium large eight twelve sixteen twenty light dark single double triple americano cappuccino"
    " espresso iced latte mocha drip house skim whole soy almond cream brown sweetener"
)


def digit_count(count: int) -> Grammar:
    return Grammar({"code": Rule("code", Repeat(choice(DIGITS), count, count))}, ("code",))


def by_language(recordings: Iterable[Recording]) -> dict[str, list[Recording]]:
    found = defaultdict(list)
    for each in recordings:
        found[str(each.language)].append(each)
    return dict(sorted(found.items()))


def with_a_word_swapped(texts: Sequence[str]) -> list[str]:
    """Each with its longest word swapped for that of the next sentence which has another."""
    longest = [max(text.split(), key=len) for text in texts]
    others = [
        next(word for word in longest[at:] + longest if fold(word) != fold(own))
        for at, own in enumerate(longest)
    ]
    return [
        " ".join(other if word == own else word for word in text.split())
        for text, own, other in zip(texts, longest, others, strict=True)
    ]


def tunes() -> list[np.ndarray]:
    """Synthetic: melodies of rich notes, and of sine notes."""
    generator, time = np.random.default_rng(7), np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    pitches = 220 * 2 ** (generator.integers(0, 24, (20, 10, 1)) / 12)
    sines = 0.3 * np.sin(2 * np.pi * pitches * time).reshape(len(pitches), -1)
    return [sound.astype("f") for sound in (*sines, *(tune(generator) / 10 for _ in range(20)))]


class Measurements:
    def __init__(self, system: Ours | Peer, half: str) -> None:
        self.system, self.half = system, half
        self.scores: dict[str, list[float]] = {}
        """Under each row's name, the match scores of the trials that would count; -1 for the others."""
        self.confidences: dict[str, list[tuple[float, bool]]] = defaultdict(list)

    def _row(self, name: str, trials: Iterable[tuple[Result, bool]]) -> Row:
        """Each trial says whether it counts if it is accepted."""
        outcomes = [
            (result.status == "match" and counts, result.match_score if counts else -1)
            for result, counts in trials
        ]
        self.scores[name] = [score for _, score in outcomes]
        return name, share([accepted for accepted, _ in outcomes])

    def _right(self, name: str, trials: Iterable[tuple[Result, object]]) -> Row:
        """Each trial has the slots or the text that it should give."""
        checked = [(result, wanted in _meanings(result)) for result, wanted in trials]
        self.confidences["utterances"] += [
            (r.confidence, right) for r, right in checked if r.text and not r.slots
        ]
        return self._row(name, checked)

    def _accepted(self, name: str, results: Iterable[Result]) -> Row:
        return self._row(name, ((result, True) for result in results))

    def _dev(self, *names: str) -> list[Recording]:
        return in_half(corpus(*names), self.half)

    def _outcomes(self, what: str, where: str, trials: Sequence[tuple[Result, object]]) -> Iterator[Row]:
        yield self._right(f"{what} right and accepted{where}", trials)
        yield self._row(
            f"{what} wrong and accepted{where}", ((r, wanted not in _meanings(r)) for r, wanted in trials)
        )

    def orders(self) -> Iterator[Row]:
        grammar, orders = read_grammar(BARISTA), self._dev("barista/orders")
        decode = self.system.open(grammar)
        lacking = {word: self.system.open(grammar.without_word(word)) for word in MENU_WORDS.split()}
        words = [sorted(lacking.keys() & " ".join((order.slots or {}).values()).split()) for order in orders]
        trials = [(order, word) for order, own in zip(orders, words, strict=True) for word in own]
        if isinstance(self.system, Peer):  # it is slow
            trials = random.Random(0).sample(trials, 200)
        for name, condition in {"clean": None, "6 dB": 6, "across a room": across_a_room}.items():
            yield from self._outcomes(
                "orders", f", {name}", [(decode(order, condition), order.slots) for order in orders]
            )
            yield self._accepted(
                f"off the menu and accepted, {name}",
                (lacking[word](order, condition) for order, word in trials),
            )

    def spoiled(self) -> Iterator[Row]:
        decode, orders = self.system.open(BARISTA), self._dev("barista/orders")
        conditions = {
            "clipped": CONDITIONS["clipped"],
            "after the end of a wake word": after_a_wake_word,
            "first 150 ms lost": with_its_start_lost,
        }
        for name, condition in conditions.items():
            yield from self._outcomes(
                "orders", f", {name}", [(decode(order, condition), order.slots) for order in orders]
            )

    def listed(self) -> Iterator[Row]:
        """Common Voice has no dev set, so its speakers are those that the decision is fitted on."""
        strings = digit_strings()
        learners = [each for each in self._dev("accented/dev") if each not in strings]
        for name, recordings in {
            "learners'": learners,
            "Common Voice": held_out_recordings(CORPORA, "voices"),
        }.items():
            yield from self.listed_sentences(f"{name} listed sentences", {"en": recordings})

    def languages(self) -> Iterator[Row]:
        recordings = by_language(self._dev("languages/dev"))
        yield from self.listed_sentences("listed sentences in seven languages", recordings)

    def listed_sentences(self, name: str, recordings: Mapping[str, Sequence[Recording]]) -> Iterator[Row]:
        """`recordings` are under their languages."""
        right, near = [], []
        for language, own in recordings.items():
            texts = [" ".join(spoken_words(each.text or "")) for each in own]
            listed, swapped = (
                self.system.open(phrases=each, language=language)
                for each in (texts, with_a_word_swapped(texts))
            )
            for each, text in zip(own, texts, strict=True):
                right.append((listed(each), fold(text)))
                near.append(swapped(each))
        yield self._right(f"{name} right and accepted", right)
        yield self._accepted(f"{name} accepted with a word swapped", near)

    def spelling(self) -> Iterator[Row]:
        decode = self.system.open("spelling")
        names = [each for each in self._dev("an4/dev", "an4/test") if max(map(len, said(each).split())) == 1]
        trials = [(decode(each, CONDITIONS["over a telephone"]), said(each)) for each in names]
        yield from self._outcomes("spelled names", ", over a telephone", trials)

    def incomplete(self) -> Iterator[Row]:
        decode, orders = self.system.open(BARISTA), self._dev("barista/orders")
        timing = Ours("accurate").open(BARISTA, reject=False)
        sounds, stopped = [heard(order.audio, order.id) for order in orders], []
        for order, samples in zip(orders, sounds, strict=True):
            whole, drink = timing(order), (order.slots or {})["coffeeDrink"].split()[0]
            if drink in whole.text.split():
                stopped.append(decode(cut_before(samples, whole, whole.text.split().index(drink))))
        yield self._accepted("orders stopped before the drink and accepted", stopped)
        yield "those refused as `incomplete`", share([result.reason == "incomplete" for result in stopped])
        pairs = zip(sounds[::2], sounds[1::2], strict=False)
        yield self._accepted(
            "two orders in one file accepted", (decode(np.concatenate(pair)) for pair in pairs)
        )

    def harmless(self) -> Iterator[Row]:
        """A burst is the loudest 0.3 s of a `noise/test` clip, as loud as the speech, between two words."""
        decode, orders = self.system.open(BARISTA), self._dev("barista/orders")
        timing, generator = Ours("accurate").open(BARISTA, reject=False), random.Random(0)
        bursts = [loudest(read_audio(clip.audio)) for clip in corpus("noise/test")]
        talk = np.concatenate([read_audio(each.audio) for each in corpus("librispeech/dev")[::5]])
        interrupted_orders, talked_over = [], []
        for order in orders:
            samples, word = read_audio(order.audio), generator.choice(timing(order).words)
            changed = interrupted(samples, (word.start, word.end), generator.choice(bursts), share=1.0)
            interrupted_orders.append((decode(changed), order.slots))
            talked_over.append((decode(add_noise(samples, talk, 20, order.id)), order.slots))
        yield self._right("orders with a burst of noise, right and accepted", interrupted_orders)
        yield self._right("orders over talk 20 dB below, right and accepted", talked_over)

    def words(self) -> Iterator[Row]:
        decode, spoken = self.system.open(phrases=COMMANDS), self._dev("commands/dev")
        results = [(decode(each), each.text) for each in spoken if each.text]
        yield from self._outcomes("commands", "", results)
        others = [each for each in spoken if not each.text and not each.id.startswith("silence")]
        yield self._accepted("other words accepted as commands", map(decode, others))
        decode = self.system.open(phrases=DIGITS)
        yield self._right(
            "FSDD digits right and accepted", ((decode(each), each.text) for each in self._dev("fsdd/test"))
        )
        decode = self.system.open(phrases=["computer", "jarvis"])
        yield self._right(
            "wake phrases right and accepted", ((decode(each), each.text) for each in self._dev("wake/dev"))
        )

    def digit_strings(self) -> Iterator[Row]:
        """One speaker's digits in a row, with up to 0.2 s between them."""
        generator, by_speaker = random.Random(0), defaultdict(list)
        for each in self._dev("fsdd/test"):
            by_speaker[each.speaker].append(each)
        strings = []
        for takes in [generator.sample(own, 5) for own in by_speaker.values() for _ in range(25)]:
            parts = [
                np.pad(read_audio(take.audio), (0, generator.randrange(SAMPLE_RATE // 5))) for take in takes
            ]
            strings.append((np.concatenate(parts), " ".join(map(said, takes))))
        decode = self.system.open(digit_count(5))
        yield self._right(
            "five FSDD digits right and accepted", ((decode(samples), text) for samples, text in strings)
        )
        for count, name in ((4, "four"), (6, "six")):
            decode = self.system.open(digit_count(count))
            yield self._accepted(
                f"five digits accepted as {name}", (decode(samples) for samples, _ in strings)
            )

    def other_sounds(self) -> Iterator[Row]:
        sounds = {
            "noise": [*corpus("noise/test"), *np.array_split(kitchen(), 50)],
            "prose": corpus("librispeech/dev"),
            "tunes": tunes(),
        }
        names = [name for name in bundled_grammars() if not name.endswith("_parts")]
        accepted = {}
        for name in names:
            decode = self.system.open(name)
            accepted[name] = [decode(each).status == "match" for listed in sounds.values() for each in listed]
        worst = max(names, key=lambda name: sum(accepted[name]))
        yield (
            "noise, prose and tunes accepted, under the worst bundled grammar",
            f"{share(accepted[worst])}, `{worst}`",
        )

    def unrelated(self) -> Iterator[Row]:
        decode = self.system.open(BARISTA)
        yield self._accepted(
            "prose and noise accepted as an order", map(decode, corpus("librispeech/dev", "noise/test"))
        )
        decode = self.system.open(phrases=["yes", "no", "stop", "go"])
        for name, sets in {"digits": ["fsdd/test"], "Arabic words": ["arabic/enroll", "arabic/test"]}.items():
            yield self._accepted(f"{name} accepted as yes, no, stop or go", map(decode, self._dev(*sets)))

    def dictation(self) -> Iterator[Row]:
        """With a unigram, which errs often enough to fill the scale of confidence."""
        for train, dev in (("librispeech/train", "librispeech/dev"), ("an4/train", "an4/dev")):
            decode = self.system.open(lm=train_ngram(map(said, corpus(train)), order=1))
            results = [(said(each).split(), decode(each)) for each in corpus(dev)]
            yield self._accepted(f"{dev} dictation accepted", (result for _, result in results))
            for truth, result in results:
                words = result.text.split()
                wrong = {edit.dest_pos for edit in Levenshtein.editops(truth, words) if edit.tag != "delete"}
                self.confidences["words"] += [
                    (w.confidence, n not in wrong) for n, w in enumerate(result.words)
                ]
                self.confidences["utterances"] += [(result.confidence, words == truth)] * bool(words)
        for kind, outcomes in self.confidences.items():
            stated, right, counts = reliability(outcomes)
            error = np.average(np.abs(stated - right), weights=counts)
            yield f"calibration error of {kind}", f"{100 * error:.1f} points ({len(outcomes):,})"


def _meanings(result: Result) -> tuple[object, ...]:
    best = result.nbest[0] if result.nbest else result
    return fold(best.text), best.slots


def reliability(outcomes: Sequence[tuple[float, bool]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of the confidence scale that was used: mean confidence, share right, and count."""
    confidences, right = np.array(outcomes).T
    bins = np.minimum(confidences * 10, 9).astype(int)
    counts = np.bincount(bins)
    used = counts > 0
    return (
        np.bincount(bins, confidences)[used] / counts[used],
        np.bincount(bins, right)[used] / counts[used],
        counts[used],
    )


def plot(measurements: Measurements, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 4.2), layout="constrained")
    matches, confidence = figure.subplots(1, 2)
    curves = {
        "orders, off the menu": ("orders right and accepted, clean", "off the menu and accepted, clean"),
        "the same at 6 dB": ("orders right and accepted, 6 dB", "off the menu and accepted, 6 dB"),
        "commands, other words": ("commands right and accepted", "other words accepted as commands"),
    }
    thresholds = np.append(Settings.threshold, np.linspace(0.001, 0.999, 999))
    for label, names in curves.items():
        right, wrong = (
            100 * (np.array(measurements.scores[name])[:, None] >= thresholds).mean(0) for name in names
        )
        (line,) = matches.plot(wrong[1:], right[1:], label=label)
        matches.plot(wrong[0], right[0], "o", color=line.get_color())
    matches.set(xlim=(0, 40), ylim=(60, 100.5), title=f"{title}: over the threshold (dots: the default)")
    matches.set(xlabel="wrong matches, %", ylabel="right matches, %")
    confidence.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for kind, listed in measurements.confidences.items():
        stated, right, counts = reliability(listed)
        spread = np.sqrt((right * (1 - right) + 0.25 / counts) / counts)
        confidence.errorbar(stated, right, spread, marker="o", markersize=4, label=f"{len(listed):,} {kind}")
    confidence.set(xlabel="confidence", ylabel="share right, with standard error", ylim=(0, 1.02))
    matches.legend(loc="lower right")
    confidence.legend()
    figure.savefig(path, dpi=100)


def main() -> None:
    parts = [
        "orders",
        "spoiled",
        "listed",
        "languages",
        "spelling",
        "incomplete",
        "harmless",
        "words",
        "digit_strings",
        "other_sounds",
        "unrelated",
        "dictation",
    ]
    options = system_parser(__doc__, parts).parse_args()
    measurements = Measurements(open_system(options.system), options.half)
    print_table(
        ["what", options.system], (row for part in options.only for row in getattr(measurements, part)())
    )
    if options.plot:
        plot(measurements, options.system, options.plot)


if __name__ == "__main__":
    main()
