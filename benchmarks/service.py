"""A running service, and clients for each of its protocols."""

import asyncio
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import psutil


class Service(NamedTuple):
    process: psutil.Process
    http: str
    """Its host and port."""
    wyoming: int

    def cpu_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in (self.process, *self.process.children()))


@contextmanager
def serving(*options: object) -> Iterator[Service]:
    addresses = ["--uri", "tcp://127.0.0.1:0", "--uri", "http://127.0.0.1:0"]
    command = [sys.executable, "-m", "recognizer", "serve", *addresses, *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            ports = (
                int(found[1]) for line in server.stderr if (found := re.match(r"listening.*:(\d+)", line))
            )
            wyoming, http = next(ports), next(ports)
            yield Service(psutil.Process(server.pid), f"127.0.0.1:{http}", wyoming)
        finally:
            server.terminate()


def pcm(samples: np.ndarray) -> bytes:
    return (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


async def reply_to(socket: Any, message: bytes | str) -> dict[str, Any]:
    await socket.send(message)
    reply: dict[str, Any] = json.loads(await socket.recv())
    return reply


def over_a_socket(service: Service, sounds: list[np.ndarray]) -> list[str]:
    """One connection for each, in messages of 0.2 s, as Asterisk sends them."""
    from websockets.asyncio.client import connect

    async def call(data: bytes) -> str:
        async with connect(f"ws://{service.http}", compression=None) as socket:
            await socket.send('{"config": {"sample_rate": 16000}}')
            messages = [*(data[at : at + 6400] for at in range(0, len(data), 6400)), '{"eof": 1}']
            return " ".join(filter(None, [(await reply_to(socket, each)).get("text") for each in messages]))

    return [asyncio.run(call(pcm(samples))) for samples in sounds]


def over_wyoming(service: Service, sounds: list[np.ndarray]) -> list[str]:
    """In chunks of 1,024 samples, as satellites send them."""
    from wyoming.audio import AudioChunk, AudioStop
    from wyoming.client import AsyncTcpClient

    async def call(data: bytes) -> str:
        async with AsyncTcpClient("127.0.0.1", service.wyoming) as client:
            for at in range(0, len(data), 2048):
                await client.write_event(AudioChunk(16000, 2, 1, data[at : at + 2048]).event())
            await client.write_event(AudioStop().event())
            event = await client.read_event()
            return str(event and event.data["text"])

    return [asyncio.run(call(pcm(samples))) for samples in sounds]


def over_http(service: Service, sounds: list[np.ndarray]) -> list[str]:
    import openai

    from recognizer.audio.writer import wav_bytes

    create = openai.OpenAI(base_url=f"http://{service.http}/v1", api_key="none").audio.transcriptions.create
    return [create(file=("order.wav", wav_bytes(samples)), model="whisper-1").text for samples in sounds]
