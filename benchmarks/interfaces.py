"""CPU time through each interface that users call, and for each feature, on small and large inputs."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import made_up_home
from benchmarks.common import print_table, timed
from benchmarks.process import run_recognizer
from benchmarks.service import over_a_socket, over_http, over_wyoming, serving
from benchmarks.streaming import streamed
from benchmarks.systems import BARISTA, COMMANDS, corpus, in_half
from recognizer import Recognizer
from recognizer.alignment import Finder
from recognizer.audio import SAMPLE_RATE, read_audio
from recognizer.audio.writer import wav_bytes
from recognizer.grammar import phrase_grammar
from recognizer.support.files import bundled

MODELS = ("accurate", "compact")
Sounds = list[np.ndarray]


def sounds_of(name: str, count: int) -> Sounds:
    recordings = in_half(corpus(name), "report")
    return [read_audio(each.audio) for each in recordings[:: max(len(recordings) // count, 1)][:count]]


def per_second(seconds: float, sounds: Sounds) -> str:
    return f"{1000 * seconds * SAMPLE_RATE / sum(map(len, sounds)):.1f}"


def each_of(work: Callable[[np.ndarray], object], sounds: Sounds) -> str:
    work(sounds[0])
    return per_second(timed(lambda: list(map(work, sounds)))[1], sounds)


def through_interfaces(model: str, grammar: Path, sounds: Sounds, folder: Path) -> Iterator[str]:
    """The command's start-up is taken off, and the service's clients are not counted."""
    recognizer, options = Recognizer(grammar, model=model), ("--grammar", grammar, "--model", model)
    yield each_of(recognizer.decode, sounds)
    files = [folder / f"{number}.wav" for number in range(len(sounds))]
    for file, samples in zip(files, sounds, strict=True):
        file.write_bytes(wav_bytes(samples))
    one, every = (run_recognizer("decode", *options, *each).cpu_seconds for each in (files[:1], files))
    yield per_second(every - one, sounds[1:])
    yield each_of(partial(streamed, recognizer), sounds)
    with serving(*options) as service:
        for client in (over_wyoming, over_a_socket, over_http):
            client(service, sounds[:2])
            before = service.cpu_seconds()
            client(service, sounds)
            yield per_second(service.cpu_seconds() - before, sounds)


def interfaces(folder: Path) -> None:
    (commands := folder / "commands.txt").write_text("\n".join(COMMANDS))
    inputs = {
        "one word": (commands, sounds_of("commands/dev", 200)),
        "an order": (BARISTA, sounds_of("barista/orders", 40)),
    }
    rows = (
        [f"`{model}`", name, *through_interfaces(model, *given, folder)]
        for model in MODELS
        for name, given in inputs.items()
    )
    print_table(["model", "input", "Python", "command", "stream", "Wyoming", "socket", "HTTP"], rows)


def features(folder: Path) -> None:
    orders, talk = sounds_of("barista/orders", 40), [np.concatenate(sounds_of("librispeech/dev", 25))]
    lamp = [read_audio(bundled("data", "samples", "reading-lamp.flac"))] * 20
    slots = made_up_home.slots()
    slots = {**slots, "name": [*slots["name"], ("reading lamp", "light")]}

    def cases(model: str) -> Iterator[tuple[str, str]]:
        barista = Recognizer(BARISTA, model=model)
        barista.warm_up()
        yield "orders from files", each_of(barista.decode, orders)
        yield "the same, 10-best", each_of(barista.with_settings(nbest=10).decode, orders)
        yield "the same, refused by `yes_no`", each_of(Recognizer("yes_no", model=model).decode, orders)
        yield (
            "the same, beside a keypad",
            each_of(Recognizer([BARISTA, "builtin:dtmf/digits"], model=model).decode, orders),
        )
        short = Recognizer(phrase_grammar(["turn on the reading lamp", *COMMANDS]), model=model)
        yield "a home command, among 11 phrases", each_of(short.decode, lamp)
        home = Recognizer("home-assistant", slots=slots, model=model)
        yield "the same, among all of Home Assistant's", each_of(home.decode, lamp)
        yield (
            "a stream of other people's talk",
            per_second(timed(partial(streamed, barista, talk[0]))[1], talk),
        )
        silence = [np.random.default_rng(0).normal(0, 1e-3, 60 * SAMPLE_RATE).astype("f")]
        yield "a stream of silence", each_of(partial(streamed, barista), silence)
        yield (
            "`spot` in that talk",
            per_second(timed(lambda: Finder(talk[0], model=model).spot("large latte"))[1], talk),
        )

    columns = zip(*map(cases, MODELS), strict=True)
    print_table(
        ["work", *(f"`{model}`" for model in MODELS)], ([row[0][0], *(c for _, c in row)] for row in columns)
    )


def peer(folder: Path) -> None:
    from benchmarks.peers.whisper import FasterWhisper

    orders, ours = sounds_of("barista/orders", 40), Recognizer(BARISTA)
    assert ours.graph.grammar
    systems = {"`accurate`": ours.decode, "faster-whisper": FasterWhisper(ours.graph.grammar).transcript}
    print_table(
        ["on the orders", "CPU ms a second"],
        ([name, each_of(work, orders)] for name, work in systems.items()),
    )


def starts(folder: Path) -> None:
    """A first run has no compiled kernels, graphs or networks, but has the download."""
    sample, rows = bundled("data", "samples", "coffee.flac"), []
    for model in MODELS:
        before = dict(os.environ)
        os.environ.update(RECOGNIZER_CACHE=str(folder / model), NUMBA_CACHE_DIR=str(folder / model / "numba"))
        first, *later = (
            run_recognizer("decode", "--grammar", "coffee", "--model", model, sample) for _ in range(6)
        )
        os.environ.clear()
        os.environ.update(before)
        wall = statistics.median(each.wall_seconds for each in later)
        rows.append([f"`{model}`", f"{first.wall_seconds:.1f}", f"{wall:.2f}", f"{later[-1].megabytes:.0f}"])
    print_table(["`decode --grammar coffee`", "first run, s", "a later one, s", "its peak MB"], rows)


def main() -> None:
    parts = {each.__name__: each for each in (interfaces, features, peer, starts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
