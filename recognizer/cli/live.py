"""``listen``."""

import io
import json
import os
import stat
import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from recognizer.cli import options
from recognizer.cli.options import Format, OutputFormat

if TYPE_CHECKING:
    from recognizer.live import Stream, Turn

app = typer.Typer()


@app.command()
def listen(
    source: Annotated[
        str | None, typer.Argument(metavar="[-]", help="Read stdin, which is the default if it is piped.")
    ] = None,
    grammar: options.Grammar = None,
    lm: options.Lm = None,
    graph: options.Graph = None,
    lexicon: options.Lexicons = None,
    slot: options.Slots = None,
    rule: options.Rules = None,
    model: options.Model = None,
    language: options.Language = None,
    settings: options.SettingsFile = None,
    nbest: options.Nbest = None,
    beam: options.Beam = None,
    max_active: options.MaxActive = None,
    threshold: options.Threshold = None,
    no_reject: options.NoReject = False,
    format: OutputFormat = Format.text,
    partial: Annotated[bool, typer.Option("--partial", help="Also give the words so far.")] = False,
    device: Annotated[str | None, typer.Option(help="A microphone's number, or part of its name.")] = None,
    rate: Annotated[
        int | None,
        typer.Option(min=1, help="Sample rate. Default: 16000; 8000 for G.711; or the microphone's."),
    ] = None,
    channels: Annotated[int, typer.Option(min=1, help="Channels in the audio.")] = 1,
    encoding: Annotated[
        Literal["s16le", "mulaw", "alaw"], typer.Option(help="Of stdin. The last two are at 8000 by default.")
    ] = "s16le",
    pause: Annotated[
        float | None, typer.Option(min=0.3, max=600, help="Seconds of silence that end a sentence.")
    ] = None,
    patience: Annotated[
        float | None, typer.Option(min=0.3, max=600, help="Seconds of silence that end half a sentence.")
    ] = None,
    no_input: Annotated[
        float | None,
        typer.Option(min=0.3, max=600, help="Report no input after so many seconds without speech."),
    ] = None,
    wake: options.Wake = None,
) -> None:
    """Recognise a microphone, or raw samples on stdin, turn by turn."""
    if source not in (None, "-"):
        raise typer.BadParameter("listen reads a microphone or stdin; `decode --segment` reads files")
    if source and device:
        raise typer.BadParameter("give either - or a device", param_hint="--device")
    search: dict[str, Any] = {"nbest": nbest, "beam": beam, "max_active": max_active, "threshold": threshold}
    recognizer = options.open_recognizer(
        grammar, lm, graph, lexicon, slot, rule, model, settings, no_reject, language=language, **search
    )

    from recognizer.live import Endpointing, Stream
    from recognizer.live.sources import open_microphone, read_pipe

    phrases = options.wake_phrases(wake, recognizer.model, recognizer.graph.lexicon)
    if source or (device is None and _is_piped()):
        audio = read_pipe(cast(io.BufferedReader, sys.stdin.buffer), rate, channels, encoding)
    else:
        audio = open_microphone(device, rate, channels, lambda message: options.note(f"warning: {message}"))
        options.note("listening; Ctrl-C stops")
    waits = {
        name: value
        for name, value in {"pause": pause, "patience": patience, "no_input": no_input}.items()
        if value
    }
    stream = Stream(
        recognizer, audio.sample_rate, audio.channels, Endpointing(**waits), phrases, audio.encoding
    )
    shown = ""
    try:
        for chunk in audio.chunks:
            _print_turns(stream.push(chunk), format)
            if partial:
                shown = _print_partial(stream, shown, format)
    except KeyboardInterrupt:  # the usual way to stop
        return
    _print_turns(stream.finish(), format)


def _is_piped() -> bool:
    """A terminal and /dev/null, which services get, are both character devices."""
    return sys.stdin is not None and not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)


def _print_turns(turns: "list[Turn]", format: Format) -> None:
    for turn in turns:
        if turn.result.error:
            options.note(f"error: {turn.result.error}")
        text = turn.result.text if turn.result.status == "match" else "(no match)"
        print(json.dumps(turn.to_json(), ensure_ascii=False) if format is Format.json else text, flush=True)
        if format is Format.text:
            options.note_heard(turn.result)


def _print_partial(stream: "Stream", shown: str, format: Format) -> str:
    text = stream.partial()
    if text and text != shown:
        if format is Format.json:
            print(json.dumps({"status": "partial", "text": text}, ensure_ascii=False), flush=True)
        else:
            options.note(f"... {text}")
    return text
