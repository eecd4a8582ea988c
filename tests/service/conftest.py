import asyncio
import io
import threading
from contextlib import contextmanager

import pytest
import soundfile

from recognizer import Recognizer
from recognizer.service.server import Address, Server

MENU = """#JSGF V1.0;
grammar menu;
public <answer> = yes {answer=yes} | no {answer=no};
public <order> = [can i get] a large <drink> {drink};
<drink> = mocha | espresso;
"""
FAULTY = """#ABNF 1.0;
tag-format <semantics/1.0>;
root $answer;
$answer = yes {out = missing.thing};
"""


@pytest.fixture(scope="session")
def grammars(coffee, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    (folder / "menu.gram").write_text(MENU)
    (folder / "faulty.abnf").write_text(FAULTY)
    return [
        ("coffee", coffee),
        ("menu", Recognizer(folder / "menu.gram", model="compact")),
        ("faulty", Recognizer(folder / "faulty.abnf", model="compact")),
        ("digits", Recognizer("digits", model="compact")),
        ("keys", Recognizer("builtin:dtmf/digits")),
    ]


@pytest.fixture(scope="session")
def start_service(grammars):
    """Serves HTTP from a thread, and gives its host and port. No task of it may fail unseen."""

    @contextmanager
    def started(**options):
        ready, state, faults = threading.Event(), {}, []

        async def main():
            state["loop"], state["stop"] = asyncio.get_running_loop(), asyncio.Event()
            state["loop"].set_exception_handler(lambda loop, context: faults.append(context))
            try:
                async with Server(grammars, **options).listening(Address("http", "127.0.0.1", 0)) as [bound]:
                    state["place"] = f"{bound.host}:{bound.port}"
                    ready.set()
                    await state["stop"].wait()
            finally:
                ready.set()

        (thread := threading.Thread(target=asyncio.run, args=[main()])).start()
        ready.wait()
        try:
            yield state["place"]
        finally:
            state["loop"].call_soon_threadsafe(state["stop"].set)
            thread.join()
        assert not faults

    return started


@pytest.fixture(scope="session")
def service(start_service):
    with start_service() as place:
        yield place


@pytest.fixture(scope="session")
def wav():
    def encoded(samples):
        soundfile.write(file := io.BytesIO(), samples, 16000, format="WAV")
        return file.getvalue()

    return encoded
