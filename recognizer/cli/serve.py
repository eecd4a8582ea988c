"""``serve``."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import urlsplit

import typer

from recognizer.cli import options
from recognizer.support.errors import InputError

if TYPE_CHECKING:
    from recognizer import Recognizer
    from recognizer.grammar import Grammar

app = typer.Typer()

TOKEN_VARIABLE = "HOME_ASSISTANT_TOKEN"
WYOMING = "tcp://127.0.0.1:10300"


@app.command()
def serve(
    grammar: Annotated[
        list[Path] | None,
        typer.Option(help="A grammar to serve under its file's stem. Repeatable; the first is the default."),
    ] = None,
    lm: options.Lm = None,
    graph: options.Graph = None,
    lexicon: options.Lexicons = None,
    slot: options.Slots = None,
    rule: options.Rules = None,
    model: options.Model = None,
    settings: options.SettingsFile = None,
    beam: options.Beam = None,
    max_active: options.MaxActive = None,
    threshold: options.Threshold = None,
    no_reject: options.NoReject = False,
    uri: Annotated[
        list[str] | None,
        typer.Option(
            help="tcp://HOST:PORT for Wyoming, or http://HOST:PORT. The host 0.0.0.0 lets in other machines. "
            f"Repeatable. Default: {WYOMING}."
        ),
    ] = None,
    key_file: Annotated[
        Path | None, typer.Option(help="Holds the key that http clients must give. Needed beyond loopback.")
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name that http clients know this machine by. Repeatable."),
    ] = None,
    language: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CODE", help="Such as de or pt-BR. Default: the grammar's own, or en. Repeatable."
        ),
    ] = None,
    home_assistant: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Use Home Assistant's sentences, with the names of this home."),
    ] = None,
    token_file: Annotated[
        Path | None, typer.Option(help=f"Its access token. Default: ${TOKEN_VARIABLE}.")
    ] = None,
    sentences: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Add the sentence templates in this folder.")
    ] = None,
    wake: options.Wake = None,
    fallback: Annotated[
        Literal["none", "heard"],
        typer.Option(help="With heard, a refusal gives the free transcript, for a conversation agent."),
    ] = "none",
) -> None:
    """Serve Home Assistant over Wyoming, and clients of vosk-server or OpenAI's endpoint over HTTP."""
    places = list(map(_address, uri or [WYOMING]))
    schemes = {scheme for scheme, _, _ in places}
    if key_file and "http" not in schemes:
        raise typer.BadParameter("Wyoming has no keys; it is for --uri http://...", param_hint="--key-file")
    token = _token(token_file) if home_assistant else ""
    try:
        from recognizer.grammar.readers.sentence_templates import BUNDLED, WAKE_WORDS, read_templates
        from recognizer.grammar.readers.template_files import template_files
        from recognizer.service.access import Access
        from recognizer.service.home_api import websocket_url
        from recognizer.service.home_assistant import Home
        from recognizer.service.server import Address, Server, listen_on
    except ModuleNotFoundError as error:
        raise InputError("serve needs an extra: in the project's folder, pip install '.[serve]'") from error
    from recognizer.compiler.compiler import read_lexicons
    from recognizer.decoding.recognizer import given_grammars
    from recognizer.language import ENGLISH
    from recognizer.model import load_model

    addresses = [Address(*place) for place in places]
    access = Access(_key(key_file), frozenset(_host_name(name) for name in allow_host or ()))
    for address in addresses:
        listen_on(address, access).close()  # before the wait for the grammars
    sources = list(grammar or ())
    if sentences and (sources or lm or graph) and Path(BUNDLED) not in sources:
        raise typer.BadParameter("it adds to --grammar home-assistant", param_hint="--sentences")
    if (sentences or home_assistant) and not (sources or lm or graph):
        sources = [Path(BUNDLED)]
    if not (sources or lm or graph or wake):
        raise typer.BadParameter("give a --grammar, --lm or --graph")
    codes: list[str | None] = [*dict.fromkeys(language)] if language else [None]
    search: dict[str, Any] = {"beam": beam, "max_active": max_active, "threshold": threshold}

    def grammars_of(source: Path, code: str | None) -> list["Grammar"]:
        voice: Grammar | None
        if sentences and source == Path(BUNDLED):
            voice, keypad = read_templates(template_files(sentences), True, code), None
        else:
            voice, keypad = given_grammars(source, code)
        if voice and "tcp" in schemes:  # satellites leave the wake word in the audio
            voice = voice.with_lead_ins(WAKE_WORDS, ENGLISH.code).with_lead_ins(wake or ())
        return [each for each in (voice, keypad) if each]

    def opened(code: str | None) -> Iterator[tuple[str, "Recognizer"]]:
        """Each --slot and --rule is for the grammars that have that rule, or else for the last."""
        read = [(_name(source), grammars_of(source, code), None, None) for source in sources]
        listed = [*read, *((source.stem, list["Grammar"](), lm, graph) for source in [lm or graph] if source)]
        for number, (name, trees, own_lm, own_graph) in enumerate(listed):
            others = [each[0] for _, each, _, _ in read] if number == len(listed) - 1 else None
            slots, rules = (_options_for(given, trees, others) for given in (slot, rule))
            coming = {"name": (), "area": (), "floor": ()} if home_assistant and name == BUNDLED else None
            given = lexicon, slots, rules, model, settings, no_reject, coming, code
            yield name, options.open_recognizer(trees, own_lm, own_graph, *given, **search)

    served = [each for code in codes for each in opened(code)]
    voices = [(name, each) for name, each in served if each.graph.mode == "voice"]
    if voices:
        phrases = options.wake_phrases(wake, voices[0][1].model, voices[0][1].graph.lexicon)
    elif wake:
        loaded = load_model(model).speaking(codes[0])
        phrases = options.wake_phrases(wake, loaded, read_lexicons(lexicon or (), loaded))
    else:
        phrases = ()
    if fallback == "heard" and not all(each.model.has_decoder for _, each in voices):
        raise InputError("--fallback heard needs a model with a decoder for the language, such as accurate")
    server = Server(served, None, options.note, phrases or None, fallback == "heard", access)
    if not (home_assistant and voices):
        server.run(addresses)
        return
    default = voices[0][0]
    followed = [each for name, each in voices if name == default]
    home = Home(home_assistant, token, followed, partial(server.catalog.use, default), options.note)
    server.run(addresses, home.follow, urlsplit(websocket_url(home_assistant)).hostname)


def _name(source: Path) -> str:
    return source.as_posix() if str(source).startswith("builtin:") else source.stem


def _has(grammar: "Grammar", option: str) -> bool:
    from recognizer.grammar.readers.slots import filled

    try:
        filled(grammar, {option.partition("=")[0]: ()})
    except InputError:
        return False
    return True


def _options_for(
    given: list[str] | None, own: list["Grammar"], everyone: list["Grammar"] | None
) -> list[str] | None:
    """Those that name a rule of its `own`; and if it is told of `everyone`, those that name nobody's."""
    return [
        option
        for option in given or ()
        if any(_has(each, option) for each in own[:1])
        or (everyone is not None and not any(_has(each, option) for each in everyone))
    ] or None


def _address(uri: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(uri)
        if parts.scheme in ("tcp", "http", "ws") and parts.hostname and parts.port is not None:
            return "tcp" if parts.scheme == "tcp" else "http", parts.hostname, parts.port
    except ValueError:
        pass
    raise typer.BadParameter(f"expected tcp://HOST:PORT or http://HOST:PORT, got {uri!r}", param_hint="--uri")


def _host_name(given: str) -> str:
    with suppress(ValueError):
        if name := urlsplit(given if "//" in given else f"//{given}").hostname:
            return name
    raise typer.BadParameter(f"expected a host's name, got {given!r}", param_hint="--allow-host")


def _secret(file: Path) -> str:
    """Never an option's value, which other users of the machine could read."""
    from recognizer.support.files import MEGABYTE, read_text

    return read_text(file, MEGABYTE).strip()


def _key(file: Path | None) -> str | None:
    key = _secret(file) if file else None
    if key is not None and not (key and key.isascii() and key.isprintable()):
        raise InputError("a key file holds one line of ASCII, such as from `openssl rand -hex 16`", file)
    return key


def _token(file: Path | None) -> str:
    if token := _secret(file) if file else os.environ.get(TOKEN_VARIABLE, "").strip():
        return token
    raise InputError(f"--home-assistant needs a long-lived access token, in {TOKEN_VARIABLE} or --token-file")
