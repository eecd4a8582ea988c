"""Both address dialogues on the full directory, with synthetic speech.

python -m benchmarks.addresses [--split dev|test] [--count N] [--model M]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.common import WIDE, peak_megabytes, print_table, timed
from examples.addresses.__main__ import FOLDER, directory_in
from examples.addresses.dialogue import Directed, MixedInitiative
from examples.addresses.directory import Address, Directory
from examples.addresses.speech import answers, request, synthesize
from recognizer.audio import SAMPLE_RATE, read_audio

SEEDS = {"dev": 1, "test": 2}
STYLES = ("directed", "mixed")


def draw_addresses(directory: Directory, split: str, count: int) -> list[Address]:
    """Each entry is as likely as any other, so large cities come up often."""
    generator = np.random.default_rng(SEEDS[split])
    drawn = []
    for _ in range(count):
        entry = int(generator.integers(len(directory.codes)))
        place = directory.places[np.searchsorted(directory.starts, entry, "right") - 1]
        number = generator.integers(1, 10 ** generator.integers(2, 5))
        drawn.append(Address(str(number), directory.street(int(directory.codes[entry])), place))
    return drawn


def script(address: Address, style: str) -> list[str]:
    return answers(address) if style == "directed" else [request(address)]


def listener(
    directory: Directory, style: str, **options: object
) -> Callable[[list[np.ndarray]], Address | None]:
    if style == "mixed":
        mixed = MixedInitiative(directory, **options)
        return lambda turns: mixed.hear(turns[0])
    directed = Directed(directory, **options)
    return lambda turns: directed.run(lambda _, waiting=iter(turns): next(waiting))  # noqa: B008


def measure(
    directory: Directory, addresses: list[Address], style: str, arguments: argparse.Namespace
) -> None:
    options = {"model": arguments.model, "reject": not arguments.no_reject} | (WIDE if arguments.wide else {})
    hear, start_up = timed(lambda: listener(directory, style, **options))
    right = rejected = 0
    times, lengths = [], []
    for address in addresses:
        turns = [read_audio(synthesize(text, arguments.folder)) for text in script(address, style)]
        heard, seconds = timed(lambda turns=turns: hear(turns))
        times.append(seconds)
        lengths.append(sum(map(len, turns)) / SAMPLE_RATE)
        right += heard == address
        rejected += heard is None
        if heard != address and arguments.errors:
            print(f"  {address}  ->  {heard}", file=sys.stderr)
    ratios = np.divide(times, lengths)
    cells = [
        style,
        f"{right} of {len(addresses)} ({right / len(addresses):.1%})",
        rejected,
        f"{sum(times) / sum(lengths):.2f}",
        f"{np.median(ratios):.2f} / {ratios.max():.2f}",
        f"{start_up:.1f} s",
        f"{peak_megabytes():.0f} MB",
    ]
    print("| " + " | ".join(map(str, cells)) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=SEEDS, default="test")
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--no-reject", action="store_true")
    parser.add_argument("--wide", action="store_true", help="use very wide beams")
    parser.add_argument("--errors", action="store_true", help="list the wrong answers")
    parser.add_argument("--step", choices=("prepare", *STYLES), help="run one step, in this process")
    arguments = parser.parse_args()
    if arguments.step is None:
        columns = ["style", "wholly right", "rejected", "CPU s per s", "median / worst", "start-up", "memory"]
        print_table(columns, [])
        # Each step has its own process and an empty graph cache, so that its costs are its own.
        for step in ("prepare", *STYLES):
            with tempfile.TemporaryDirectory() as cache:
                command = [sys.executable, "-m", "benchmarks.addresses", *sys.argv[1:], "--step", step]
                subprocess.run(command, env=os.environ | {"RECOGNIZER_CACHE": cache}, check=True)
        return
    directory = directory_in(arguments.folder)
    addresses = draw_addresses(directory, arguments.split, arguments.count)
    if arguments.step == "prepare":
        for text in (text for address in addresses for style in STYLES for text in script(address, style)):
            synthesize(text, arguments.folder)
    else:
        measure(directory, addresses, arguments.step, arguments)


if __name__ == "__main__":
    main()
