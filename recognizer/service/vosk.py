"""Streams over a WebSocket, in vosk-server's protocol."""

import json
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError
from starlette.websockets import WebSocket, WebSocketDisconnect

from recognizer.decoding.recognizer import Recognizer
from recognizer.decoding.result import Word
from recognizer.live.stream import Stream
from recognizer.live.turn import Endpointing, Turn, delayed
from recognizer.model.settings import MAX_NBEST
from recognizer.service.catalog import Catalog, Choice, bad_fields, choice_of
from recognizer.service.limits import Refusal
from recognizer.service.sessions import Session, Sessions
from recognizer.support.errors import InputError

_CLOSE_CODES = {"too-large": 1009, "too-long": 1009, "failed": 1011, "stopping": 1012, "busy": 1013}
_POLICY_VIOLATION = 1008
Reply = dict[str, Any]


class Options(BaseModel):
    """The keys of `config` beside those of a `Choice`. The defaults are vosk-server's."""

    sample_rate: Annotated[float, Field(allow_inf_nan=False)] = 8000
    encoding: Literal["s16le", "mulaw", "alaw"] = "s16le"
    words: bool = True
    max_alternatives: Annotated[int, Field(ge=0, le=MAX_NBEST)] = 0
    pause: float = Endpointing.pause
    patience: float = Endpointing.patience
    no_input: float | None = None


_KEYS = [*Options.model_fields, *Choice.model_fields]


class _Call:
    """One connection's state. Times count from its first audio."""

    def __init__(self, catalog: Catalog, sessions: Sessions) -> None:
        self._catalog, self._sessions = catalog, sessions
        self._options, self._endpointing = Options(), Endpointing()
        self._chosen: dict[str, Any] = {}
        self._recognizer: Recognizer | None = None
        self._stream: Stream | None = None
        self._origin, self._turns = 0.0, list[Turn]()
        self.in_turn = False

    async def configure(self, config: Any) -> None:
        if not isinstance(config, dict):
            raise Refusal("bad-request", "config must be an object")
        for key in config.keys() - _KEYS:  # other servers' keys are passed over, but not a misspelt one
            for meant in get_close_matches(key[:40].lower(), _KEYS, 1, 0.8):
                raise Refusal("bad-request", f"config has no key {key!r:.40}; there is {meant!r}")
        try:
            options = Options.model_validate(self._options.model_dump() | config)
            self._endpointing = Endpointing(options.pause, options.patience, no_input=options.no_input)
        except ValidationError as error:
            raise bad_fields(error.errors()) from None
        except InputError as error:
            raise Refusal("bad-request", error.cause) from None
        if config.keys() & {"grammar", "phrase_list"}:  # rules and slots were those of the last grammar
            kept = ["language", *["grammar"] * ("grammar" not in config)]
            self._chosen = {key: value for key, value in self._chosen.items() if key in kept}
        self._chosen |= {key: value for key, value in config.items() if key in Choice.model_fields}
        recognizer = await self._catalog.recognizer(choice_of(self._chosen))
        if options.max_alternatives:
            recognizer = recognizer.with_settings(nbest=options.max_alternatives)
        before, self._options, self._recognizer = self._options, options, recognizer
        if stream := self._stream:
            same_audio = (options.sample_rate, options.encoding) == (before.sample_rate, before.encoding)
            if same_audio and recognizer.model.front_end.same_as(stream.recognizer.model.front_end):
                stream.recognizer, stream.endpointing = recognizer, self._endpointing
            else:
                await self._sessions.step(self._finish)

    async def answer(self, audio: bytes | None) -> Reply:
        """Without audio, the turn is ended."""
        if self._recognizer is None:
            await self.configure({})
        if audio is None:
            await self._sessions.step(self._finish)
            return await self._sessions.step(self._final)  # reading `heard` may run the decoder
        width = 2 if self._options.encoding == "s16le" else 1
        self._sessions.check_length(len(audio) / width / max(self._options.sample_rate, 1))
        return await self._sessions.step(partial(self._hear, audio))

    def _hear(self, audio: bytes) -> Reply:
        assert self._recognizer
        options = self._options
        stream = self._stream = self._stream or Stream(
            self._recognizer, options.sample_rate, endpointing=self._endpointing, encoding=options.encoding
        )
        self._keep(stream.push(audio))
        self.in_turn = stream.in_turn
        if self._turns:
            return self._final()
        return {"partial": stream.partial() if self.in_turn else "", "speaking": self.in_turn}

    def _finish(self) -> None:
        if stream := self._stream:
            self._keep(stream.finish())
            self._stream, self._origin, self.in_turn = None, self._origin + stream.seconds, False

    def _keep(self, turns: list[Turn]) -> None:
        for turn in turns:
            start, end = turn.start + self._origin, turn.end + self._origin
            self._turns.append(replace(turn, start=start, end=end, result=delayed(turn.result, self._origin)))
            if turn.result.error:
                self._sessions.report(f"error: {turn.result.error}")

    def _final(self) -> Reply:
        """A message that completes several turns still gets one reply, which lists them."""
        assert self._recognizer
        turns, self._turns = self._turns, []
        matches = [turn for turn in turns if turn.result.status == "match"]
        reply = _json((matches or turns)[-1]) if turns else self._recognizer.refusal().to_json()
        text = reply["text"] = " ".join(turn.result.text for turn in matches)
        words = self._words([word for turn in matches for word in turn.result.words])
        if self._options.max_alternatives:
            others = matches[0].result.nbest[1:] if len(matches) == 1 else []
            reply["alternatives"] = [
                {"confidence": reply["confidence"] if matches else 0.0, "text": text, **words},
                *(
                    {"confidence": round(each.confidence, 4), "text": each.text, **self._words(each.words)}
                    for each in others
                ),
            ]
        if len(turns) > 1:
            reply["turns"] = list(map(_json, turns))
        return reply | words | {"speaking": self.in_turn}

    def _words(self, words: list[Word]) -> Reply:
        listed = [
            {("conf" if key == "confidence" else key): value for key, value in word.to_json().items()}
            for word in words
        ]
        return {"result": listed} if listed and self._options.words else {}


def _json(turn: Turn) -> Reply:
    """An error in it does not name the server's file."""
    return turn.to_json() | ({"error": turn.result.error.cause} if turn.result.error else {})


def _command(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(command := json.loads(text), dict) and command.keys() & {"config", "reset", "eof"}:
            return command
    raise Refusal("bad-request", 'a text message is {"config": {...}}, {"reset": 1} or {"eof": 1}')


async def _converse(socket: WebSocket, call: _Call, session: Session, sessions: Sessions) -> None:
    while True:
        async with sessions.patience():
            message = await socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        command = {} if (text := message.get("text")) is None else _command(text)
        if "config" in command:
            await call.configure(command["config"])
            continue
        session.in_turn = True
        reply = await call.answer(None if command else message["bytes"])
        async with sessions.patience():
            await socket.send_json(reply)
        session.in_turn = call.in_turn
        if "eof" in command:
            return
        if not call.in_turn:
            sessions.check_running()


async def serve_socket(socket: WebSocket, catalog: Catalog, sessions: Sessions) -> None:
    # Asterisk asks for the protocol "ws", and hangs up unless it is named in the answer.
    await socket.accept(next(iter(socket.scope.get("subprotocols", ())), None))
    with suppress(WebSocketDisconnect):
        try:
            with sessions.opened() as session:
                await _converse(socket, _Call(catalog, sessions), session, sessions)
            await socket.close()
        except Refusal as refusal:
            with suppress(Refusal):
                async with sessions.patience():
                    await socket.send_json({"error": str(refusal), "code": refusal.code})
                    await socket.close(_CLOSE_CODES.get(refusal.code, _POLICY_VIOLATION), refusal.code)
