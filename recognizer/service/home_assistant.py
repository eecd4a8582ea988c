"""Keeping a recognizer in step with a home's names and sentences."""

import asyncio
import dataclasses
import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress

from websockets.exceptions import WebSocketException

from recognizer.decoding.recognizer import Recognizer
from recognizer.grammar import Grammar
from recognizer.grammar.readers.entities import ENTITIES
from recognizer.grammar.readers.sentence_templates import lone_sentence
from recognizer.grammar.readers.slots import filled, rules_of_list
from recognizer.grammar.spoken import spoken_words
from recognizer.grammar.tree import Node, Rule, choice, words_in
from recognizer.graph.acceptor import DICTATION
from recognizer.service.home_api import ANSWERS, TRIGGERS, BadToken, Names, Refused, logged_in, websocket_url
from recognizer.support.errors import InputError
from recognizer.support.files import cache_folder, read_text, write_text

# In seconds. Some changes, such as exposing an entity that has no unique id, send no event.
POLL, SETTLE, FIRST_RETRY, LAST_RETRY = 60.0, 0.5, 2.0, 60.0
_ODD_REPLY = ValueError, LookupError, TypeError, AttributeError
_LISTS, _SENTENCES = (ENTITIES, "area", "floor"), (TRIGGERS, ANSWERS)


class Home:
    """Gives `use` each language's recognizer with the home's names, each time that they change."""

    def __init__(
        self,
        url: str,
        token: str,
        recognizers: Sequence[Recognizer],
        use: Callable[[Recognizer], object],
        report: Callable[[str], object],
    ) -> None:
        self._url, self._token = websocket_url(url), token
        self._recognizers, self._use, self._report = recognizers, use, report
        self._file = cache_folder() / "homes" / f"{hashlib.sha256(self._url.encode()).hexdigest()[:16]}.json"
        self._names: Names = {}
        with suppress(InputError, ValueError):  # the last names serve until Home Assistant answers
            self._take(json.loads(read_text(self._file)))

    async def follow(self) -> None:
        """For ever, unless the token is refused."""
        wait, complaint = FIRST_RETRY, None
        while True:
            try:
                async with logged_in(self._url, self._token) as session:
                    while True:
                        if names := await session.names():
                            await asyncio.to_thread(self._take, names)
                        wait, complaint = FIRST_RETRY, None
                        with suppress(TimeoutError):
                            async with asyncio.timeout(POLL if names else FIRST_RETRY):
                                while not session.changed:
                                    await session.receive()
                        await asyncio.sleep(SETTLE)  # changes come in bursts, and states follow the registry
            except BadToken as error:
                self._report(f"error: no names from Home Assistant: {error}. Make a new one, and start again")
                return
            except (OSError, WebSocketException, Refused, *_ODD_REPLY) as error:
                cause = str(error) if isinstance(error, Refused | InputError) else type(error).__name__
                if cause != complaint:
                    self._report(f"warning: no names from Home Assistant ({cause}); keeping the last ones")
                complaint = cause
            await asyncio.sleep(wait)
            wait = min(2 * wait, LAST_RETRY)

    def _take(self, names: Names) -> None:
        if names == self._names:
            return
        self._recognizers = [self._with_names(each, names) for each in self._recognizers]
        for recognizer in self._recognizers:
            self._use(recognizer)
        self._names = names
        with suppress(InputError, OSError):
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_text(self._file, json.dumps(names))

    def _with_names(self, recognizer: Recognizer, names: Names) -> Recognizer:
        if (grammar := recognizer.graph.grammar) is None:
            return recognizer
        sayable: Names = {kind: [] for kind in _LISTS}
        left_out = []
        for kind in _LISTS:
            for each in names[kind]:
                words = spoken_words(name := each[0] if kind == ENTITIES else each)
                if words and recognizer.can_say(words):
                    sayable[kind].append(each)
                else:
                    left_out.append(name)
        slots = {kind: listed for kind, listed in sayable.items() if rules_of_list(grammar, kind)}
        if all(names.get(kind, []) == self._names.get(kind, []) for kind in _SENTENCES):
            recognizer = recognizer.with_slots(slots)
        else:
            recognizer = recognizer.with_grammar(
                self._with_sentences(recognizer, filled(grammar, slots), names)
            )
        self._report("names: {} of things, {} of areas, {} of floors".format(*map(len, sayable.values())))
        if left_out:
            self._report(
                f"warning: cannot pronounce {left_out[:10]} in {recognizer.language}; give each an alias"
            )
        return recognizer

    def _with_sentences(self, recognizer: Recognizer, grammar: Grammar, names: Names) -> Grammar:
        rules = {}
        for kind in _SENTENCES:
            if bodies := [
                body for text in names.get(kind, ()) if (body := self._sentence(recognizer, kind, text))
            ]:
                rules[kind] = Rule(kind, choice(bodies), True)
        active = (*(name for name in grammar.active if name not in _SENTENCES), *rules)
        return dataclasses.replace(grammar, rules={**grammar.rules, **rules}, active=active)

    def _sentence(self, recognizer: Recognizer, kind: str, template: str) -> Node | None:
        try:
            body, wildcards = lone_sentence(template, recognizer.language, recognizer.model.has_decoder)
            if not recognizer.can_say(set(words_in(body)) - {DICTATION}):
                raise InputError("a word of it cannot be pronounced")
        except InputError as error:
            self._report(f"warning: left out the {kind} {template!r}: {error.cause}")
            return None
        if wildcards:
            self._report(
                f"warning: of the {kind} {template!r}, left out what needs the wildcard {wildcards[0]}"
            )
        return body
