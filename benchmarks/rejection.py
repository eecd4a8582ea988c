"""Right and wrong matches under default settings: near misses, single words, and other sounds."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from benchmarks.common import print_table
from benchmarks.interruptions import interrupted, loudest
from benchmarks.systems import (
    BARISTA,
    COMMANDS,
    DIGITS,
    Ours,
    Peer,
    Row,
    corpus,
    heard,
    kitchen,
    open_system,
    said,
    share,
    system_parser,
)
from recipes.networks.noises import tune
from recognizer import Result, Settings
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.evaluation import add_noise
from recognizer.evaluation.near_misses import cut_before
from recognizer.grammar import Grammar, read_grammar
from recognizer.grammar.readers.bundled import bundled_grammars
from recognizer.grammar.tree import Repeat, Rule, choice
from recognizer.ngram import train_ngram

# Each tells one value of a slot from the others.
MENU_WORDS = (
    "small medium large eight twelve sixteen twenty light dark single double triple americano cappuccino"
    " espresso iced latte mocha drip house skim whole soy almond cream brown sweetener"
)


def digit_count(count: int) -> Grammar:
    return Grammar({"code": Rule("code", Repeat(choice(DIGITS), count, count))}, ("code",))


def tunes() -> list[np.ndarray]:
    """Synthetic: melodies of rich notes, and of sine notes."""
    generator, time = np.random.default_rng(7), np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    pitches = 220 * 2 ** (generator.integers(0, 24, (20, 10, 1)) / 12)
    sines = 0.3 * np.sin(2 * np.pi * pitches * time).reshape(len(pitches), -1)
    return [sound.astype("f") for sound in (*sines, *(tune(generator) / 10 for _ in range(20)))]


class Measurements:
    def __init__(self, system: Ours | Peer) -> None:
        self.system = system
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

    def orders(self) -> Iterator[Row]:
        grammar, orders = read_grammar(BARISTA), corpus("barista/orders")
        decode = self.system.open(grammar)
        lacking = {word: self.system.open(grammar.without_word(word)) for word in MENU_WORDS.split()}
        words = [sorted(lacking.keys() & " ".join((order.slots or {}).values()).split()) for order in orders]
        trials = [(order, word) for order, own in zip(orders, words, strict=True) for word in own]
        if isinstance(self.system, Peer):  # it is slow
            trials = random.Random(0).sample(trials, 200)
        for condition, snr in {"clean": None, "6 dB": 6}.items():
            results = [(decode(order, snr), order.slots) for order in orders]
            yield self._right(f"orders right and accepted, {condition}", results)
            yield self._row(
                f"orders wrong and accepted, {condition}",
                ((r, slots not in _meanings(r)) for r, slots in results),
            )
            yield self._accepted(
                f"off the menu and accepted, {condition}",
                (lacking[word](order, snr) for order, word in trials),
            )

    def incomplete(self) -> Iterator[Row]:
        decode, orders = self.system.open(BARISTA), corpus("barista/orders")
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
        decode, orders = self.system.open(BARISTA), corpus("barista/orders")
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
        decode, spoken = self.system.open(phrases=COMMANDS), corpus("commands/dev")
        results = [(decode(each), each.text) for each in spoken if each.text]
        yield self._right("commands right and accepted", results)
        yield self._row("commands wrong and accepted", ((r, text not in _meanings(r)) for r, text in results))
        others = [each for each in spoken if not each.text and not each.id.startswith("silence")]
        yield self._accepted("other words accepted as commands", map(decode, others))
        decode = self.system.open(phrases=DIGITS)
        yield self._right(
            "FSDD digits right and accepted", ((decode(each), each.text) for each in corpus("fsdd/test"))
        )
        decode = self.system.open(phrases=["computer", "jarvis"])
        yield self._right(
            "wake phrases right and accepted", ((decode(each), each.text) for each in corpus("wake/dev"))
        )

    def digit_strings(self) -> Iterator[Row]:
        """One speaker's digits in a row, with up to 0.2 s between them."""
        generator, by_speaker = random.Random(0), defaultdict(list)
        for each in corpus("fsdd/test"):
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
            yield self._accepted(f"{name} accepted as yes, no, stop or go", map(decode, corpus(*sets)))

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
    return best.text, best.slots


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
        "incomplete",
        "harmless",
        "words",
        "digit_strings",
        "other_sounds",
        "unrelated",
        "dictation",
    ]
    options = system_parser(__doc__, parts).parse_args()
    measurements = Measurements(open_system(options.system))
    print_table(
        ["what", options.system], (row for part in options.only for row in getattr(measurements, part)())
    )
    if options.plot:
        plot(measurements, options.system, options.plot)


if __name__ == "__main__":
    main()
