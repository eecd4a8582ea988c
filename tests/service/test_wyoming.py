import asyncio
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import soxr
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.error import Error
from wyoming.event import Event, async_read_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong

from recognizer import InputError
from recognizer.service.limits import Limits
from recognizer.service.server import Address, Server
from recognizer.support.files import bundled

LATTE = "a large latte"
ANY_PORT = Address("tcp", "127.0.0.1", 0)


@pytest.fixture
def serving(coffee, say, pcm):
    """Run a scenario against a server on a free port, which must then still serve, with no stray error."""

    def run(scenario, **limits):
        async def main():
            faults = []
            asyncio.get_running_loop().set_exception_handler(lambda loop, context: faults.append(context))
            server = Server([("coffee", coffee)], Limits(**limits))
            async with server.listening(ANY_PORT) as [(_, _, port)], asyncio.timeout(120):
                outcome = await scenario(port)
                await asyncio.sleep(0.05)
                assert (await transcribe(port, pcm(say("latte")))).data["text"] == LATTE
            assert not faults
            return outcome

        return asyncio.run(main())

    return run


async def send(client, data, rate=16000, width=2, channels=1):
    await client.write_event(Transcribe(language="en").event())
    await client.write_event(AudioStart(rate, width, channels).event())
    size = 1024 * width * channels
    for at in range(0, len(data), size):
        await client.write_event(AudioChunk(rate, width, channels, data[at : at + size]).event())
        await asyncio.sleep(0)


async def answer(client):
    await client.write_event(AudioStop().event())
    return await client.read_event()


async def transcribe(port, data, **format):
    async with AsyncTcpClient("127.0.0.1", port) as client:
        await send(client, data, **format)
        return await answer(client)


def test_one_connection_describes_and_transcribes_again_and_again(serving, say, pcm):
    async def scenario(port):
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await client.write_event(Describe().event())
            (program,) = Info.from_event(await client.read_event()).asr
            assert program.installed and program.models[0].languages == ["en"]
            await client.write_event(Event("some-future-event"))
            await client.write_event(Ping("hello").event())
            assert Pong.from_event(await client.read_event()).text == "hello"
            events = []
            for data in (pcm(say("latte")), pcm(say("weather")), b""):
                await send(client, data)
                events.append(await answer(client))
            return events

    events = serving(scenario)
    assert [Transcript.from_event(event).text for event in events] == [LATTE, "", ""]
    assert events[0].data["slots"] == {"size": "large", "drink": "latte"}


def test_several_clients_at_once_in_several_formats(serving, say, pcm):
    order, latte = say("coffee"), say("latte")
    stereo = np.repeat(soxr.resample(order, 16000, 48000), 2)

    async def scenario(port):
        return await asyncio.gather(
            transcribe(port, pcm(latte)),
            transcribe(port, pcm(stereo), rate=48000, channels=2),
            transcribe(port, pcm(say("weather"))),
            transcribe(port, (latte * 2**30).astype("<i4").tobytes(), width=4),
        )

    expected = [LATTE, "can i get a small cappuccino with oat milk", "", LATTE]
    assert [event.data["text"] for event in serving(scenario)] == expected


def test_a_client_that_leaves_in_mid_utterance_frees_its_place(serving, say, pcm):
    async def scenario(port):
        async with AsyncTcpClient("127.0.0.1", port) as client:
            await send(client, pcm(say("coffee"))[:30000])
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b'{"type": "audio-chunk", "payload_length": 2048}\nabc')
        writer.close()
        await asyncio.sleep(0.2)

    serving(scenario, clients=1)


def test_a_client_that_never_stops_is_cut_off_while_others_are_served(serving, say, pcm):
    async def scenario(port):
        client = AsyncTcpClient("127.0.0.1", port)
        await client.connect()

        async def flood():
            with pytest.raises(ConnectionError):
                while True:
                    await client.write_event(AudioChunk(16000, 2, 1, bytes(8000)).event())
                    await asyncio.sleep(0)

        return await asyncio.gather(flood(), client.read_event(), transcribe(port, pcm(say("latte"))))

    _, refusal, other = serving(scenario)
    assert Error.from_event(refusal).code == "too-long" and other.data["text"] == LATTE


def test_idle_and_surplus_clients_are_refused(coffee):
    async def main():
        async with Server([("coffee", coffee)], Limits(clients=1, idle_seconds=0.5)).listening(ANY_PORT) as [
            address
        ]:
            async with AsyncTcpClient(*address[1:]) as idle, AsyncTcpClient(*address[1:]) as surplus:
                codes = [Error.from_event(await client.read_event()).code for client in (idle, surplus)]
            with pytest.raises(InputError, match="cannot listen.*in use"):
                async with Server([("coffee", coffee)]).listening(address):
                    pass
        return codes

    assert asyncio.run(main()) == ["timeout", "busy"]


def chunk_line(rate="16000", width="2", channels="1"):
    data = f'{{"rate": {rate}, "width": {width}, "channels": {channels}}}'
    return f'{{"type": "audio-chunk", "data": {data}, "payload_length": 4}}\nabcd'.encode()


def test_malformed_events_get_an_error(serving):
    cases = {
        b"GET / HTTP/1.1\r\n\r\n": "bad-event",
        b"\xff\xfe\x00\n": "bad-event",
        b"[1, 2]\n": "bad-event",
        b'{"data": {}}\n': "bad-event",
        b'{"type": 3}\n': "bad-event",
        b'{"type": "ping", "data": []}\n': "bad-event",
        b'{"type": "ping", "data_length": "4"}\n': "bad-event",
        b'{"type": "ping", "payload_length": 1.5}\nab': "bad-event",
        b"[" * 50_000 + b"\n": "bad-event",
        b"x" * 200_000: "bad-event",
        b'{"type": "audio-chunk", "payload_length": 99999999999}\n': "too-large",
        b'{"type": "audio-chunk"}\n': "bad-audio",
        chunk_line(rate="0"): "bad-audio",
        chunk_line(rate='"fast"'): "bad-audio",
        chunk_line(width="3"): "bad-audio",
        chunk_line(width="9"): "bad-audio",
        chunk_line(channels="0"): "bad-audio",
        chunk_line() + chunk_line(rate="8000"): "bad-audio",
    }

    async def scenario(port):
        codes = []
        for data in cases:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(data)
            codes.append(Error.from_event(await async_read_event(reader)).code)
            assert await reader.read() == b""
            writer.close()
        return codes

    assert serving(scenario) == list(cases.values())


def test_the_command_serves_and_stops_cleanly(coffee, say, pcm):
    arguments = ["serve", "--grammar", bundled("grammars", "coffee.gram"), "--uri", "tcp://127.0.0.1:0"]
    process = subprocess.Popen(
        [sys.executable, "-m", "recognizer", *arguments], stderr=subprocess.PIPE, text=True
    )

    async def main(port):
        async with AsyncTcpClient("127.0.0.1", port) as lingering:
            event = await transcribe(port, pcm(say("latte")))
            process.send_signal(signal.SIGTERM)
            assert await lingering.read_event() is None
            return event

    try:
        port = next(found for line in process.stderr if (found := re.match(r"listening on .*:(\d+)", line)))[
            1
        ]
        assert asyncio.run(main(int(port))).data["text"] == LATTE
        assert process.wait(60) == 0 and process.stderr.read() == ""
    finally:
        process.kill()


@pytest.mark.parametrize("uri", ["10300", "tcp://127.0.0.1", "tcp://:10300", "tcp://127.0.0.1:99999"])
def test_a_wrong_uri_is_wrong_usage(run_cli, uri):
    done = run_cli("serve", "--grammar", "x.gram", "--uri", uri)
    assert done.returncode == 2 and "tcp://HOST:PORT" in done.stderr


def test_a_runaway_tag_is_its_clients_error_alone_and_does_not_hold_up_sigterm(tmp_path, say, pcm):
    (grammar := tmp_path / "g.gram").write_text(
        "public <a> = a large latte | open window {out = Array(4e9).join('')};"
    )
    arguments = ["serve", "--grammar", grammar, "--model", "compact", "--uri", "tcp://127.0.0.1:0"]
    process = subprocess.Popen(
        [sys.executable, "-m", "recognizer", *arguments], stderr=subprocess.PIPE, text=True
    )

    async def main(port):
        failed, fine = await asyncio.gather(
            *(transcribe(port, pcm(say(name))) for name in ("open-window", "latte"))
        )
        assert (failed.data["code"], fine.data["text"]) == ("bad-tag", LATTE)
        assert "Array(4e9)" in failed.data["text"]
        running = asyncio.create_task(transcribe(port, pcm(say("open-window"))))
        await asyncio.sleep(0.5)
        process.send_signal(signal.SIGTERM)
        await running

    try:
        port = next(found for line in process.stderr if (found := re.match(r"listening on .*:(\d+)", line)))[
            1
        ]
        asyncio.run(asyncio.wait_for(main(int(port)), 120))
        assert process.wait(60) == 0
    finally:
        process.kill()
