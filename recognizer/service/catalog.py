"""The grammars that are served, and the recognizer for a client's choice among them."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any

from cachetools import LRUCache
from pydantic import BaseModel, BeforeValidator, ValidationError

from recognizer.decoding.recognizer import Recognizer
from recognizer.language import closest_code
from recognizer.service.compiling import Compilers
from recognizer.service.limits import Limits, Refusal
from recognizer.support.errors import InputError

# Choices are kept until they have so many arcs together. Each also counts for what it holds beside them.
_KEPT_ARCS, _ARCS_OF_A_CHOICE = 2_000_000, 5000

Names = Annotated[
    list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given or [])
]
_Plain = str | int | float
# Never a string, which the Python API would take for a file's name.
_Values = (
    list[str | int | tuple[str, _Plain] | tuple[str, _Plain, float] | dict[str, _Plain]] | dict[str, _Plain]
)


class Choice(BaseModel):
    grammar: Names = []
    """A voice grammar, a keypad grammar, or one of each. By default the first of each that is served."""
    language: str | None = None
    rules: Names = []
    slots: Annotated[dict[str, _Values], BeforeValidator(lambda given: given or {})] = {}
    phrase_list: Names = []


def bad_fields(errors: Iterable[Any]) -> Refusal:
    """For pydantic's list of errors."""
    first = next(iter(errors))
    field = next((part for part in first["loc"] if part != "body"), "the request")
    advice = 'give an object of lists, such as {"name": ["Ada", ["Bob", "555"]]}'
    return Refusal("bad-request", f"{field!s:.40}: {advice if field == 'slots' else first['msg']}")


def choice_of(fields: dict[str, Any]) -> Choice:
    try:
        return Choice.model_validate(fields)
    except ValidationError as error:
        raise bad_fields(error.errors()) from None


class Catalog:
    def __init__(self, limits: Limits) -> None:
        self._limits, self._compilers = limits, Compilers()
        self.served: dict[tuple[str, str], Recognizer] = {}
        """By name and language."""
        self._chosen: LRUCache = LRUCache(
            _KEPT_ARCS, lambda kept: min(_ARCS_OF_A_CHOICE + len(kept.decoder.space.arcs), _KEPT_ARCS // 2)
        )
        self._compiling: dict[tuple, asyncio.Task[Recognizer]] = {}

    def use(self, name: str, recognizer: Recognizer) -> None:
        """In place of the one that has this name and language, from the next choice on."""
        self.served = self.served | {(name, recognizer.language): recognizer}

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.served))

    def languages(self, name: str | None = None) -> list[str]:
        return list(dict.fromkeys(code for each, code in self.served if name in (None, each)))

    async def recognizer(self, choice: Choice) -> Recognizer:
        base, keypad = self._grammars(choice)
        if choice.rules or choice.slots or choice.phrase_list:
            base = await self._changed(base, choice)
        return base.with_keypad(keypad.keypad) if keypad else base

    async def warm_up(self) -> None:
        """Start a compiler, so that the first client's list does not wait for one."""
        for recognizer in [each for each in self.served.values() if each.model.spoken_language][:1]:
            with suppress(InputError, Refusal):  # such as without pynini; a client that needs it is told
                await self._compilers.graph(recognizer, {}, [], ["xylarant 1"])  # a guessed word and a number

    def close(self) -> None:
        self._compilers.close()

    def _grammars(self, choice: Choice) -> tuple[Recognizer, Recognizer | None]:
        """The one that rules and slots are for, and a keypad's beside it."""
        if not self.served:
            raise Refusal("no-grammar", "this service only detects wake phrases")
        for name in choice.grammar:
            if name not in self.names:
                raise Refusal("no-grammar", f"no grammar {name!r:.60}; there is {', '.join(self.names)}")
        listed = {key: each for key, each in self.served.items() if key[0] in (choice.grammar or self.names)}
        keypads = [each for each in listed.values() if each.graph.mode == "dtmf"]
        voices = {key: each for key, each in listed.items() if each.graph.mode == "voice"}
        named = {name for name, _ in voices}
        if choice.grammar and (len(named) > 1 or len({*choice.grammar} - named) > 1):
            raise Refusal("bad-request", "choose one grammar for the voice, and one for the keypad")
        if not voices:
            return keypads[0], None
        codes = list(dict.fromkeys(code for _, code in voices))
        code = closest_code(choice.language, codes) if choice.language else codes[0]
        if code is None:
            raise Refusal("no-language", f"this service has {', '.join(codes)}, not {choice.language!r:.40}")
        return next(each for key, each in voices.items() if key[1] == code), next(iter(keypads), None)

    async def _changed(self, base: Recognizer, choice: Choice) -> Recognizer:
        text, limits = choice.model_dump_json(include={"rules", "slots", "phrase_list"}), self._limits
        count = len(choice.phrase_list) + sum(map(len, choice.slots.values()))
        if count > limits.list_values or len(text) > limits.list_characters:
            raise Refusal(
                "too-large",
                f"lists may have {limits.list_values:,} values and {limits.list_characters:,} characters",
            )
        if choice.phrase_list and (choice.rules or choice.slots):
            raise Refusal("bad-request", "a phrase list has no rules or slots")
        if (key := (base, text)) in self._chosen:
            kept: Recognizer = self._chosen[key]
            return kept
        if key not in self._compiling:
            self._compiling[key] = asyncio.create_task(self._compile(key, base, choice))
        return await asyncio.shield(self._compiling[key])  # others may be waiting for it too

    async def _compile(self, key: tuple, base: Recognizer, choice: Choice) -> Recognizer:
        try:
            graph = await self._compilers.graph(base, choice.slots, choice.rules, choice.phrase_list)
            changed = self._chosen[key] = await asyncio.to_thread(base.with_graph, graph)
            return changed
        except InputError as error:
            raise Refusal("bad-request", error.cause) from None
        finally:
            del self._compiling[key]
