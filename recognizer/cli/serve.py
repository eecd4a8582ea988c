"""``serve``."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import typer

from recognizer.cli import options
from recognizer.support.errors import InputError

app = typer.Typer()

TOKEN_VARIABLE = "HOME_ASSISTANT_TOKEN"


@app.command()
def serve(
    grammar: options.Grammar = None,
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
        str, typer.Option(help="Where to listen. tcp://0.0.0.0:10300 lets in other machines.")
    ] = "tcp://127.0.0.1:10300",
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
    """Serve speech to text, and wake phrases, over the Wyoming protocol for Home Assistant."""
    host, port = _address(uri)
    token = _token(token_file) if home_assistant else ""
    try:
        from recognizer.grammar.readers.sentence_templates import BUNDLED, WAKE_WORDS, read_templates
        from recognizer.grammar.readers.template_files import template_files
        from recognizer.live.home_api import websocket_url
        from recognizer.live.home_assistant import Home
        from recognizer.live.server import Server
    except ModuleNotFoundError as error:
        raise InputError("serve needs an extra: in the project's folder, pip install '.[serve]'") from error
    from recognizer.compiler.compiler import read_lexicons
    from recognizer.grammar import Grammar, read_grammar
    from recognizer.language import ENGLISH
    from recognizer.model import load_model

    has_words = grammar or lm or graph
    if sentences and has_words and str(grammar) != BUNDLED:
        raise typer.BadParameter("it adds to --grammar home-assistant", param_hint="--sentences")
    has_templates = sentences or (home_assistant and not has_words)
    codes: list[str | None] = [*dict.fromkeys(language)] if language else [None]
    search: dict[str, Any] = {"beam": beam, "max_active": max_active, "threshold": threshold}
    coming = {"name": (), "area": (), "floor": ()} if home_assistant and has_templates else None
    recognizers = []
    for code in codes if has_templates or has_words or not wake else ():
        tree: Grammar | None
        if has_templates:
            tree = read_templates(template_files(sentences) if sentences else (), True, code)
        else:
            tree = read_grammar(grammar, language=code) if grammar else None
        tree = tree and tree.with_lead_ins(WAKE_WORDS, ENGLISH.code).with_lead_ins(wake or ())
        recognizers.append(
            options.open_recognizer(
                tree, lm, graph, lexicon, slot, rule, model, settings, no_reject, coming, code, **search
            )
        )
    if recognizers:
        phrases = options.wake_phrases(wake, recognizers[0].model, recognizers[0].graph.lexicon)
    else:
        loaded = load_model(model).speaking(codes[0])
        phrases = options.wake_phrases(wake, loaded, read_lexicons(lexicon or (), loaded))
    if fallback == "heard" and not all(each.model.has_decoder for each in recognizers):
        raise InputError("--fallback heard needs a model with a decoder for the language, such as accurate")
    server = Server(recognizers, report=options.note, wake=phrases or None, falls_back=fallback == "heard")
    home = (
        Home(home_assistant, token, recognizers, server.use, options.note)
        if home_assistant and recognizers
        else None
    )
    client = urlsplit(websocket_url(home_assistant)).hostname if home_assistant else None
    server.run(host, port, home.follow if home else None, client)


def _address(uri: str) -> tuple[str, int]:
    try:
        parts = urlsplit(uri)
        if parts.scheme == "tcp" and parts.hostname and parts.port is not None:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise typer.BadParameter(f"expected tcp://HOST:PORT, got {uri!r}", param_hint="--uri")


def _token(file: Path | None) -> str:
    """Never an option's value, which other users of the machine could read."""
    from recognizer.support.files import MEGABYTE, read_text

    if token := (read_text(file, MEGABYTE) if file else os.environ.get(TOKEN_VARIABLE, "")).strip():
        return token
    raise InputError(f"--home-assistant needs a long-lived access token, in {TOKEN_VARIABLE} or --token-file")
