"""Home Assistant's sentences for a home of 200 things: hassil, compiling, and synthetic commands."""

import os
import random
import sys
import tempfile
from collections.abc import Iterator

import numpy as np

from benchmarks import made_up_home
from benchmarks.common import print_table, timed
from benchmarks.systems import Row, corpus, share, system_parser
from examples.addresses.__main__ import FOLDER
from examples.addresses.speech import synthesize
from recognizer import Recognizer, Result, load_model
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.grammar import read_grammar
from recognizer.grammar.readers.slots import filled
from recognizer.graph.acceptor import DICTATION

SENTENCES, COMMANDS = 2000, 300
_FREE_WORDS = ["bananas", "washing powder", "pasta", "dinner is ready", "yellow submarine", "green tea"]


class Measurements:
    def __init__(self, model: str, errors: bool) -> None:
        self.model, self.errors = load_model(model), errors
        self.grammar = filled(read_grammar("home-assistant"), made_up_home.slots())
        self.present, self.absent = made_up_home.entities()
        self.matcher = made_up_home.Matcher(self.present)

    def _noted(self, good: bool, *details: object) -> bool:
        if self.errors and not good:
            print(" ", *details, sep=" | ", file=sys.stderr)
        return good

    def _sample(self, count: int, seed: int) -> list[str]:
        generator = random.Random(seed)
        sentences = self.grammar.sample(count, seed=seed)
        return [sentence.replace(DICTATION, generator.choice(_FREE_WORDS)) for sentence in sentences]

    def sentences(self) -> Iterator[Row]:
        agreed = []
        for sentence in self._sample(SENTENCES, seed=1):
            ours = self.grammar.parse(sentence)
            theirs = self.matcher.meaning(ours.text)
            agreed.append(
                self._noted(theirs == (ours.intent, ours.slots), ours.text, ours.intent, ours.slots, theirs)
            )
        yield "sampled sentences that hassil gives our intent and slots", share(agreed)

    def compiling(self) -> Iterator[Row]:
        slots = made_up_home.slots()
        recognizer, seconds = timed(lambda: Recognizer("home-assistant", slots=slots, model=self.model))
        yield "reading and compiling, empty cache", f"{seconds:.1f} s"
        slots["name"][0] = ("Reading Light", "light")
        yield "taking in one renamed device", f"{timed(lambda: recognizer.with_slots(slots))[1]:.2f} s"

    def commands(self) -> Iterator[Row]:
        """A command is right if hassil makes of our transcript what it makes of the sentence."""
        recognizer, generator = Recognizer(self.grammar, model=self.model), random.Random(0)
        times, lengths = [], []

        def decode(text: str, before: np.ndarray | None = None) -> Result:
            samples = read_audio(synthesize(f"{text}.", FOLDER))
            if before is not None:
                samples = np.concatenate([before * (np.abs(samples).max() / np.abs(before).max()), samples])
            result, seconds = timed(lambda: recognizer.decode(samples))
            times.append(seconds)
            lengths.append(len(samples) / SAMPLE_RATE)
            return result

        sampled = list(map(self.grammar.parse, self._sample(10 * COMMANDS, seed=2)))
        parses, free = ([each for each in sampled if bool(each.free_words) == has] for has in (False, True))
        for name, some in {"": parses[:COMMANDS], " with free words": free[: COMMANDS // 3]}.items():
            right, wrong = [], []
            for parse in some:
                result = decode(parse.text)
                same = self.matcher.meaning(result.text) == self.matcher.meaning(parse.text)
                best = result.nbest and result.nbest[0].text
                right.append(self._noted(same, parse.text, best, result.match_score))
                wrong.append(result.status == "match" and not same)
            yield f"synthetic commands{name}, right and accepted", share(right)
            yield "wrong and accepted", share(wrong)
        # A satellite's recording may start within the wake word's first word.
        lead_ins = [" ".join(words) for words in self.grammar.lead_ins]
        recorded = [read_audio(each.audio) for each in corpus("wake/dev") if each.text == "jarvis"]
        for name, count, heard in (
            (
                "a stock wake word",
                COMMANDS,
                lambda at, text: decode(f"{lead_ins[at % len(lead_ins)]}, {text}"),
            ),
            ('a real speaker\'s "jarvis"', len(recorded), lambda at, text: decode(text, recorded[at])),
        ):
            results = [(heard(at, parse.text), parse) for at, parse in enumerate(parses[:count])]
            same = [self.matcher.meaning(r.text) == self.matcher.meaning(parse.text) for r, parse in results]
            yield f"after {name}, right and accepted", share(same)
            taken = [
                r.status == "match" and not self._noted(good, p.text, r.text)
                for (r, p), good in zip(results, same, strict=True)
            ]
            yield "wrong and accepted", share(taken)
        domains, accepted = {each.name: each.domain for each in self.present}, []
        for parse in [each for each in parses if "name" in each.slots][:COMMANDS]:
            name = parse.slots["name"]
            other = generator.choice([each.name for each in self.absent if each.domain == domains[name]])
            result = decode(text := parse.text.replace(name, other))
            accepted.append(not self._noted(result.status != "match", text, result.text, result.match_score))
        yield "with a device that the home lacks, accepted", share(accepted)
        yield "CPU", f"{1000 * np.sum(times) / np.sum(lengths):.1f} ms a second"


def main() -> None:
    parser = system_parser(__doc__, ["compiling", "sentences", "commands"])
    parser.add_argument("--errors", action="store_true", help="list what went wrong")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["RECOGNIZER_CACHE"]:
        measurements = Measurements(options.system, options.errors)
        rows = (row for part in options.only for row in getattr(measurements, part)())
        print_table(["what", options.system], rows)


if __name__ == "__main__":
    main()
