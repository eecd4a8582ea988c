"""``recognizer grammar check | parse | test | sample | draw``."""

import json
import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recognizer.cli import options
from recognizer.cli.options import Format, OutputFormat
from recognizer.cli.outputs import Outputs
from recognizer.support.errors import InputError

if TYPE_CHECKING:
    from recognizer.grammar import Grammar

app = typer.Typer()


class Stage(StrEnum):
    G = "G"
    LG = "LG"
    PLG = "PLG"
    CPLG = "CPLG"


File = Annotated[
    Path,
    typer.Argument(
        metavar="GRAMMAR", help="JSGF, SRGS, an OpenFst acceptor, a .txt file of phrases, or a bundled name."
    ),
]


def _open(
    path: Path, slots: list[str] | None, rules: list[str] | None, language: str | None, strict: bool = False
) -> "Grammar":
    files = options.slot_files(slots)

    from recognizer.grammar import read_grammar
    from recognizer.grammar.readers.slots import filled

    grammar = filled(read_grammar(path, strict=strict, language=language), files)
    return grammar.with_active(rules) if rules else grammar


@app.command("list")
def list_bundled(language: options.Language = None) -> None:
    """List the bundled grammars, which can be named wherever a grammar's file can, and their public rules."""
    from recognizer.grammar import read_grammar
    from recognizer.grammar.readers.bundled import bundled_grammars

    for name, path in bundled_grammars(language).items():
        print(f"{name:<16}{', '.join(read_grammar(path).active)}")
    print(f"{'home-assistant':<16}Home Assistant's sentences; needs the [serve] extra")


@app.command()
def check(
    grammar: File,
    model: options.Model = None,
    lexicons: options.Lexicons = None,
    slots: options.Slots = None,
    rules: options.Rules = None,
    language: options.Language = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on warnings too.")] = False,
    output: OutputFormat = Format.text,
) -> None:
    """Report errors, unused rules, guessed pronunciations, double meanings and phrases that sound alike.

    Given a folder, it checks each grammar in it.
    """
    files = options.slot_files(slots)

    from recognizer.dialogue import check_grammar

    failed = False
    for file in _grammars_in(grammar):
        findings = check_grammar(
            file, model=model, lexicons=lexicons or (), slots=files, rules=rules, language=language
        )
        for finding in findings:
            print(json.dumps(finding._asdict(), ensure_ascii=False) if output is Format.json else finding)
        errors = [finding for finding in findings if finding.severity == "error"]
        counts = {"error": len(errors), "warning": len(findings) - len(errors)}
        options.note(f"{file}: " + ", ".join(f"{n} {kind}{'s' * (n != 1)}" for kind, n in counts.items()))
        failed |= bool(errors or (strict and findings))
    if failed:
        raise typer.Exit(1)


def _grammars_in(path: Path) -> list[Path]:
    from recognizer.grammar.readers.bundled import bundled_grammars
    from recognizer.grammar.readers.formats import grammar_files

    files = grammar_files(path) if os.path.isdir(path) else [path]  # noqa: PTH112 (Path raises for some names)
    if not files and str(path) not in bundled_grammars():
        raise InputError("no grammar is in this folder", path)
    return files or [path]


@app.command()
def parse(
    grammar: File,
    sentence: Annotated[list[str], typer.Argument(metavar="SENTENCE", help="The words, as typed.")],
    slots: options.Slots = None,
    rules: options.Rules = None,
    language: options.Language = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Refuse any departure from the specification.")
    ] = False,
    output: OutputFormat = Format.text,
) -> None:
    """Give a typed sentence's intent and slots. Exit with 1 if the grammar rejects it."""
    opened, text = _open(grammar, slots, rules, language, strict), " ".join(sentence)
    found = opened.parse(text)
    from recognizer.grammar.meaning import parse_json

    if output is Format.json:
        print(json.dumps(parse_json(found), ensure_ascii=False))
    elif found:
        print(f"intent: {found.intent}")
        for name, value in found.slots.items():
            print(f"  {name} = {value}")
        if found.value is not None:
            print(f"  value: {json.dumps(found.value, ensure_ascii=False)}")
        for tag in found.tags:
            print(f"  tag: {' '.join(tag.split())}")
    if not found:
        options.note(f"no match: {opened.explain_rejection(text)}")
        raise typer.Exit(1)


@app.command("test")
def check_set(
    grammar: File,
    test_set: Annotated[
        Path, typer.Argument(metavar="SET", help="A table or manifest with a `text` column.")
    ],
    slots: options.Slots = None,
    rules: options.Rules = None,
    language: options.Language = None,
    output: OutputFormat = Format.text,
) -> None:
    """Check sentences against their intents and slots, with no audio. Exit with 1 if any row fails.

    A row whose intent or status is no_match must be refused.
    """
    opened = _open(grammar, slots, rules, language)

    from recognizer.corpus.sentences import read_sentences
    from recognizer.evaluation.sentences import check_sentence
    from recognizer.evaluation.terminal import printable

    sentences, failed = read_sentences(test_set), 0
    for sentence in sentences:
        if not (found := check_sentence(opened, sentence).differences):
            continue
        failed += 1
        if output is Format.json:
            record = {"line": sentence.line, "id": sentence.id, "text": sentence.text, "differences": found}
            print(json.dumps(record, ensure_ascii=False))
        else:
            heading = f"{test_set}:{sentence.line or sentence.id}: {sentence.text}"
            print("\n  ".join(map(printable, [heading, *found])))
    options.note(f"{len(sentences) - failed:,} passed, {failed:,} failed")
    if failed:
        raise typer.Exit(1)


@app.command()
def sample(
    grammar: File,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, max=1_000_000, help="Sentences to draw.")
    ] = 10,
    seed: Annotated[int | None, typer.Option("--seed", help="Draw the same sentences each time.")] = None,
    slots: options.Slots = None,
    rules: options.Rules = None,
    language: options.Language = None,
) -> None:
    """Draw sentences by the grammar's weights."""
    print("\n".join(_open(grammar, slots, rules, language).sample(count, seed)))


@app.command()
def draw(
    context: typer.Context,
    grammar: File,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .png, .svg, .pdf or .dot file. Default: print dot."),
    ] = None,
    stage: Annotated[
        Stage, typer.Option("--stage", case_sensitive=False, help="Words, phones, variants, or units.")
    ] = Stage.G,
    model: options.Model = None,
    lexicons: options.Lexicons = None,
    slots: options.Slots = None,
    rules: options.Rules = None,
    language: options.Language = None,
) -> None:
    """Make a picture of G or of a later stage."""
    outputs = Outputs(context, "output")
    opened = _open(grammar, slots, rules, language)
    outputs.spare_imports(opened)

    from recognizer.dialogue.stages import labelled_stage
    from recognizer.plots.fst import dot_text, draw_fst

    arcs, final_costs = labelled_stage(opened, stage, model, lexicons or ())
    if output is None:
        print(dot_text(arcs, final_costs), end="")
    else:
        draw_fst(arcs, final_costs, output, f"{grammar.name}: {stage}")
        options.note(f"{output}: {len(final_costs):,} states, {len(arcs):,} arcs")
