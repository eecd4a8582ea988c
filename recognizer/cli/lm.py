"""``recognizer lm``: train and measure n-gram models."""

import json
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recognizer.cli.options import Format, OutputFormat, note
from recognizer.cli.outputs import Outputs
from recognizer.support.errors import InputError

if TYPE_CHECKING:
    from recognizer.graph.acceptor import Acceptor

app = typer.Typer()

Texts = Annotated[
    list[Path], typer.Argument(metavar="TEXT_OR_MANIFEST...", help="A sentence on each line, or a corpus.")
]

_CORPUS_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".fileids", ".ctl", ".scp", ".trans.txt", ".xlsx")
_GRAMMAR_SUFFIXES = (".gram", ".jsgf", ".jsg", ".grxml", ".xml", ".abnf", ".srgs")


class Method(StrEnum):
    KNESER_NEY = "kneser-ney"
    COUNTS = "counts"
    WITTEN_BELL = "witten-bell"


@app.command()
def train(
    context: typer.Context,
    texts: Texts,
    output: Annotated[Path, typer.Option("-o", "--output", help="The ARPA file; .gz compresses it.")],
    order: Annotated[int, typer.Option(min=1, max=20, help="Words in the longest n-gram.")] = 3,
    smoothing: Annotated[Method, typer.Option(help="How orders are interpolated.")] = Method.KNESER_NEY,
    k: Annotated[float | None, typer.Option("--k", min=1e-6, help="K in c/(c+K), for counts.")] = None,
    classes: Annotated[
        list[str] | None,
        typer.Option("--class", metavar="NAME=FILE", help="A list, or a grammar's rule NAME. Repeatable."),
    ] = None,
    compound: Annotated[list[str] | None, typer.Option(help="A unit such as new_york. Repeatable.")] = None,
    compounds: Annotated[Path | None, typer.Option(help="A file with a unit on each line.")] = None,
    vocabulary: Annotated[Path | None, typer.Option(help="A file of words to add to the text's.")] = None,
) -> None:
    """Estimate an interpolated n-gram model and write it as ARPA."""
    from recognizer.corpus import corpus_files
    from recognizer.ngram import train_ngram
    from recognizer.ngram.estimation import DEFAULT_K

    if k is not None and smoothing != Method.COUNTS:
        raise typer.BadParameter("it applies only to --smoothing counts", param_hint="--k")
    class_files = _class_files(classes or [])
    Outputs(context, "output").spare(corpus_files(texts))
    model = train_ngram(
        _sentences(texts),
        order,
        smoothing=smoothing.value,
        k=k or DEFAULT_K,
        vocabulary=_lines(vocabulary),
        compounds=[*(compound or []), *_lines(compounds)],
        classes={name: _members(name, path) for name, path in class_files.items()},
    )
    model.write(output)
    for name, members in model.classes.items():
        if not len(members.labels):
            note(
                f"note: the class [{name}] has no members; fill it with --class here or --slot when decoding"
            )
    note(f"{output}: " + ", ".join(f"{count:,} {n}-grams" for n, count in enumerate(model.counts, 1)))


@app.command()
def perplexity(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="[MODEL] TEXT_OR_MANIFEST...", help="The ARPA model, then what to measure."),
    ],
    lm: Annotated[Path | None, typer.Option("--lm", help="The model, if it is not the first file.")] = None,
    output_format: OutputFormat = Format.text,
) -> None:
    """Measure how well a model predicts a text. Unknown words are counted, and not scored."""
    from recognizer import ngram

    model, *texts = [lm, *files] if lm else files
    if not texts:
        raise typer.BadParameter("give a model and a text")
    result = ngram.perplexity(ngram.read_arpa(model), _sentences(texts))
    if output_format == Format.json:
        rates = {"perplexity": result.perplexity, "unknown_rate": result.unknown_rate}
        typer.echo(json.dumps(rates | vars(result)))
    else:
        typer.echo(
            f"perplexity {result.perplexity:.3f} on {result.sentences:,} sentences, {result.words:,} words, "
            f"of which {result.unknown_words:,} ({result.unknown_rate:.2%}) are unknown"
        )


def _lines(path: Path | None) -> list[str]:
    from recognizer.support.files import read_text

    return [line for line in read_text(path).split("\n") if line.strip()] if path else []


def _sentences(paths: list[Path]) -> Iterator[str]:
    from recognizer.corpus import read_corpus

    for path in paths:
        is_corpus = path.name.lower().endswith(_CORPUS_SUFFIXES) or path.is_dir()
        lines = [] if is_corpus else _lines(path)
        if is_corpus or (lines and lines[0].lstrip().startswith('{"')):
            lines = [recording.text for recording in read_corpus(path) if recording.text]
        if not lines:
            raise InputError("has no text", path)
        yield from lines


def _class_files(classes: list[str]) -> dict[str, Path]:
    files = {}
    for option in classes:
        name, _, file = option.partition("=")
        name = name.strip("<>[]$")
        if not name or not file or name in files:
            raise typer.BadParameter(f"expected NAME=FILE, each name once: {option!r}", param_hint="--class")
        files[name] = Path(file)
    return files


def _members(name: str, path: Path) -> "Acceptor":
    """A list's values; or a grammar's rule of this name, or else its active rules."""
    from recognizer.grammar import read_grammar, read_values, values_acceptor
    from recognizer.grammar.readers.bundled import bundled_grammars

    if path.suffix.lower() not in _GRAMMAR_SUFFIXES and (
        path.exists() or str(path) not in bundled_grammars()
    ):
        return values_acceptor(read_values(path, name))
    grammar = read_grammar(path)
    try:
        grammar = grammar.with_active([name])
    except InputError:
        if len(grammar.active) > 1:
            raise
    return grammar.acceptor()
