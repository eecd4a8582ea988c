"""How many callers the service holds at once, its memory over many turns, and what a turn's choice costs.

Each caller sends orders at 8 kHz in real time, in messages of 0.2 s, with a prompt's silence between them.
"""

import argparse
import asyncio
import itertools
import json
import random
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import soxr
from websockets.asyncio.client import connect

from benchmarks.common import print_table
from benchmarks.service import Service, pcm, reply_to, serving
from benchmarks.systems import BARISTA, corpus, in_half, said
from recognizer.audio import read_audio

_MESSAGE, _MESSAGE_SECONDS = 3200, 0.2
_PROMPT_SECONDS = 2


def calls(count: int) -> list[bytes]:
    hiss = np.random.default_rng(0).normal(0, 3e-4, 8000 * _PROMPT_SECONDS)
    orders = in_half(corpus("barista/orders"), "report")[:count]
    return [pcm(np.append(soxr.resample(read_audio(each.audio), 16000, 8000), hiss)) for each in orders]


async def caller(service: Service, data: bytes, start: float, delays: list[float]) -> None:
    """A result's delay runs from when the message that ends its turn was due."""
    async with connect(
        f"ws://{service.http}", compression=None, ping_interval=None, open_timeout=60
    ) as socket:
        for number, at in enumerate(range(0, len(data), _MESSAGE)):
            due = start + number * _MESSAGE_SECONDS
            await asyncio.sleep(due - time.monotonic())
            if "status" in await reply_to(socket, data[at : at + _MESSAGE]):
                delays.append(time.monotonic() - due)


async def held(services: list[Service], count: int, seconds: int) -> list[object]:
    generator, audio, delays = random.Random(0), calls(160), list[float]()
    before, start = sum(each.cpu_seconds() for each in services), time.monotonic() + 1
    await asyncio.gather(
        *(
            caller(
                services[number % len(services)],
                b"".join(generator.choices(audio, k=seconds))[: 16000 * seconds],
                start + generator.uniform(0, 8),
                delays,
            )
            for number in range(count)
        )
    )
    spent = (sum(each.cpu_seconds() for each in services) - before) / (count * seconds)
    return [
        count,
        len(delays),
        *(f"{each:.2f}" for each in np.percentile(delays, [50, 95])),
        f"{1000 * spent:.1f}",
    ]


async def memory(service: Service, turns: int) -> list[list[object]]:
    """Each connection has ten turns of one word, and each turn one of 500 phrase lists."""
    words = [each for each in corpus("commands/dev") if each.text][:200]
    audio, rows = itertools.cycle([(said(each), pcm(read_audio(each.audio))) for each in words]), []
    for first in range(0, turns, 10):
        async with connect(f"ws://{service.http}", compression=None) as socket:
            for turn, (text, data) in zip(range(first, first + 10), audio, strict=False):
                phrases = [text, f"number {turn % 50}"]
                await socket.send(json.dumps({"config": {"sample_rate": 16000, "phrase_list": phrases}}))
                await reply_to(socket, data)
                await reply_to(socket, '{"reset": 1}')
        if first + 10 in (turns // 10, turns // 2, turns):
            rows.append([f"{first + 10:,}", f"{service.process.memory_info().rss / 2**20:.0f}"])
    return rows


async def choices(service: Service) -> list[list[str]]:
    words = sorted({word for each in corpus("librispeech/train") for word in said(each).split()})
    generator, new, again = random.Random(0), [], []
    async with connect(f"ws://{service.http}", compression=None) as socket:
        for _ in range(9):
            values = [" ".join(generator.sample(words, 2)) for _ in range(1000)]
            config = json.dumps({"config": {"slots": {"coffeeDrink": values}}})
            for times in (new, again):
                started = time.perf_counter()
                await socket.send(config)
                await reply_to(socket, bytes(2))
                times.append(time.perf_counter() - started)
    named = {"1,000 new two-word values": new, "the same choice again": again}
    return [[name, f"{1000 * statistics.median(times):.1f}"] for name, times in named.items()]


def main() -> None:
    parts = ["callers", "choices", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="accurate")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--callers", type=int, nargs="+", default=[32])
    parser.add_argument("--instances", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=40, help="of each call")
    parser.add_argument("--turns", type=int, default=10_000)
    options = parser.parse_args()
    with ExitStack() as stack:
        services = [
            stack.enter_context(serving("--grammar", BARISTA, "--model", options.model))
            for _ in range(options.instances)
        ]

        def loads() -> Iterator[list[object]]:
            return (asyncio.run(held(services, count, options.seconds)) for count in options.callers)

        if "callers" in options.only:
            print_table(
                ["callers", "turns", "median delay, s", "95%", "CPU ms for a second of a call"], loads()
            )
        if "choices" in options.only:
            print_table(["choice", "ms to the next reply"], asyncio.run(choices(services[0])))
        if "memory" in options.only:
            print_table(["turns", "resident MB"], asyncio.run(memory(services[0], options.turns)))


if __name__ == "__main__":
    main()
