"""CPU time for each feature through each interface that users call, in ms for a second of audio."""

import argparse
import os
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

import numpy as np

from benchmarks import made_up_home
from benchmarks.common import print_table, timed
from benchmarks.process import run_recognizer
from benchmarks.rejection import by_language
from benchmarks.service import over_a_socket, over_http, over_wyoming, serving
from benchmarks.slots import random_phrases
from benchmarks.streaming import chunks, streamed
from benchmarks.systems import BARISTA, COMMANDS, corpus, in_half, said, write_an4_bigram
from benchmarks.wake import hiss
from examples.addresses.__main__ import FOLDER
from examples.addresses.speech import synthesize
from recognizer import Recognizer, Stream
from recognizer.alignment import Finder
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.audio.writer import wav_bytes
from recognizer.corpus import Recording
from recognizer.grammar import phrase_grammar, read_grammar
from recognizer.grammar.readers.slots import filled
from recognizer.support.files import bundled

MODELS = ("accurate", "compact")
# The seconds of audio for one figure. `compact` hears them several times, to stand out from its start-up.
_SECONDS, _ROUNDS = 90, {"accurate": 1, "compact": 4}
_STARTS = 7
Sounds = list[np.ndarray]
Work = tuple[Callable[[np.ndarray], object], Sounds]


def some_of(recordings: Sequence[Recording]) -> list[Recording]:
    order = np.random.default_rng(0).permutation(len(recordings))
    seconds = accumulate(len(read_audio(recordings[at].audio)) / SAMPLE_RATE for at in order)
    return [recordings[at] for at in order[: next(n for n, s in enumerate(seconds, 1) if s >= _SECONDS)]]


@cache
def sounds_of(name: str) -> Sounds:
    return [read_audio(each.audio) for each in some_of(in_half(corpus(name), "report"))]


@cache
def home_commands() -> tuple[list[str], Sounds]:
    """Synthetic speech, with a quarter of a second of faint noise at each end."""
    grammar = filled(read_grammar("home-assistant"), made_up_home.slots())
    texts = [grammar.parse(each).text for each in grammar.sample(80, seed=5) if "<" not in each][:40]
    sounds = [np.pad(read_audio(synthesize(f"{text}.", FOLDER)), SAMPLE_RATE // 4) for text in texts]
    return texts, [sound + hiss(len(sound) / SAMPLE_RATE) for sound in sounds]


def home(model: str) -> Recognizer:
    return Recognizer("home-assistant", slots=made_up_home.slots(), model=model)


def per_second(seconds: float, sounds: Sounds) -> float:
    return round(1000 * seconds * SAMPLE_RATE / sum(map(len, sounds)), 1)


def each_of(work: Callable[[np.ndarray], object], sounds: Sounds) -> float:
    work(sounds[0][: 10 * SAMPLE_RATE])
    return per_second(timed(lambda: list(map(work, sounds)))[1], sounds)


def tasks(model: str, folder: Path) -> Iterator[tuple[str, Recognizer, Sounds]]:
    barista, orders = Recognizer(BARISTA, model=model), sounds_of("barista/orders")
    yield "one of ten words", Recognizer(phrase_grammar(COMMANDS), model=model), sounds_of("commands/dev")
    yield "an order", barista, orders
    drinks = sorted({each.slots["coffeeDrink"] for each in corpus("barista/orders")})
    yield (
        "an order, among 10,000 drinks",
        barista.with_slots({"coffeeDrink": drinks + random_phrases(10_000)}),
        orders,
    )
    yield "other talk", barista, sounds_of("librispeech/dev")
    yield "a home command", home(model), home_commands()[1]
    bigram = write_an4_bigram(folder / "bigram.lm")
    yield "AN4 under a bigram", Recognizer(lm=bigram, model=model), sounds_of("an4/dev")
    german = by_language(corpus("languages/dev"))["de"]
    listed = Recognizer(phrase_grammar([str(each.text) for each in german]), model=model, language="de")
    yield "a listed German sentence", listed, [read_audio(each.audio) for each in some_of(german)]


def through_interfaces(recognizer: Recognizer, sounds: Sounds, folder: Path) -> Iterator[float]:
    """The command's start-up is taken off, and the service's clients are not counted."""
    recognizer.save_graph(graph := folder / "task.graph")
    recognizer.warm_up()
    yield each_of(recognizer.decode, sounds)
    files = [folder / f"{number}.wav" for number in range(len(sounds))]
    for file, samples in zip(files, sounds, strict=True):
        file.write_bytes(wav_bytes(samples))
    command = partial(run_recognizer, "decode", "--graph", graph, "--format", "json")
    start_up = min(command(files[0]).cpu_seconds for _ in range(2))
    yield per_second(command(*files).cpu_seconds - start_up, sounds[1:])
    yield each_of(partial(streamed, recognizer), sounds)
    with serving("--graph", graph) as service:
        for client in (over_wyoming, over_a_socket, over_http):
            client(service, sounds[:1])
            before = service.cpu_seconds()
            client(service, sounds)
            yield per_second(service.cpu_seconds() - before, sounds)


def interfaces(folder: Path) -> None:
    rows = (
        [f"`{model}`", name, *through_interfaces(recognizer, sounds * _ROUNDS[model], folder)]
        for model in MODELS
        for name, recognizer, sounds in tasks(model, folder)
    )
    print_table(["model", "task", "Python", "command", "stream", "Wyoming", "socket", "HTTP"], rows)


def features(folder: Path) -> None:
    """Those that not every interface has."""
    prose = some_of(in_half(corpus("librispeech/dev"), "report"))
    orders, talk = sounds_of("barista/orders"), [np.concatenate([read_audio(each.audio) for each in prose])]

    def cases(model: str) -> Iterator[tuple[str, float]]:
        barista = Recognizer(BARISTA, model=model)
        keyed = Recognizer([BARISTA, "builtin:dtmf/digits"], model=model)

        def woken(samples: np.ndarray) -> object:
            return list(Stream(barista, wake="jarvis").turns(chunks(samples)))

        yield "orders, 10-best", each_of(barista.with_settings(nbest=10).decode, orders)
        yield "orders, beside a keypad", each_of(keyed.decode, orders)
        yield "a stream of silence", each_of(partial(streamed, barista), [hiss(300)])
        yield "waiting for a wake phrase, in silence", each_of(woken, [hiss(300)])
        yield "the same, in talk", each_of(woken, talk)
        yield "`spot` in that talk", each_of(lambda each: Finder(each, model=model).spot("large latte"), talk)
        text = " ".join(map(said, prose))
        yield "`align` of that talk", each_of(lambda each: Finder(each, model=model).align(text), talk)

    rows = ([row[0][0], *(figure for _, figure in row)] for row in zip(*map(cases, MODELS), strict=True))
    print_table(["work", *(f"`{model}`" for model in MODELS)], rows)


def side_by_side(*works: Work) -> list[object]:
    """Two take turns, so that a busy spell of the machine slows both. Gives their times, and the ratio."""
    seconds: Counter[int] = Counter()
    for work, sounds in works:
        work(sounds[0])
    for at in range(max(len(sounds) for _, sounds in works)):
        for number, (work, sounds) in enumerate(works):
            seconds[number] += sum(timed(partial(work, each))[1] for each in sounds[at : at + 1])
    first, second = (per_second(seconds[number], sounds) for number, (_, sounds) in enumerate(works))
    return [first, second, f"{first / second:.2f}"]


def ratios(folder: Path) -> None:
    from benchmarks.peers.whisper import FasterWhisper

    orders, (texts, commands) = sounds_of("barista/orders"), home_commands()
    talk = np.array_split(np.concatenate(sounds_of("librispeech/dev")), 3)

    def pairs(model: str) -> Iterator[tuple[str, Work, Work]]:
        barista, short = (Recognizer(each, model=model) for each in (BARISTA, phrase_grammar(texts)))
        files = barista.decode, orders
        assert barista.graph.grammar
        yield (
            "faster-whisper, against this model, on orders",
            (FasterWhisper(barista.graph.grammar).transcript, orders),
            files,
        )
        yield (
            f"all of Home Assistant's sentences, against a list of {len(texts)}",
            (home(model).decode, commands),
            (short.decode, commands),
        )
        yield "a stream of other talk, against orders from files", (partial(streamed, barista), talk), files
        if barista.model.has_decoder:
            reading = lambda each: [turn.result.heard for turn in streamed(barista, each)]  # noqa: E731
            yield "the same, where `heard` is read", (reading, talk), files

    rows = ([f"`{model}`", name, *side_by_side(*works)] for model in MODELS for name, *works in pairs(model))
    print_table(["model", "A, against B", "A", "B", "A / B"], rows)


def starts(folder: Path) -> None:
    """A first run has no compiled kernels, graphs or networks, but has the download."""
    sample, rows, before = bundled("data", "samples", "coffee.flac"), [], dict(os.environ)
    for model in MODELS:
        os.environ.update(RECOGNIZER_CACHE=str(folder / model), NUMBA_CACHE_DIR=str(folder / model / "numba"))
        first, *later = (
            run_recognizer("decode", "--grammar", "coffee", "--model", model, sample)
            for _ in range(1 + _STARTS)
        )
        seconds = statistics.median(each.cpu_seconds for each in later)
        rows.append(
            [f"`{model}`", f"{first.cpu_seconds:.1f}", f"{seconds:.2f}", f"{later[-1].megabytes:.0f}"]
        )
    os.environ.clear()
    os.environ.update(before)
    print_table(["`decode --grammar coffee`", "first run, CPU s", "a later one", "its peak MB"], rows)


def main() -> None:
    parts = {each.__name__: each for each in (interfaces, features, ratios, starts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
