"""``recognizer score``"""

import dataclasses
import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recognizer.cli.options import Format, OutputFormat, note

if TYPE_CHECKING:
    from recognizer.corpus import Pair

app = typer.Typer()


NoNormalize = Annotated[
    bool, typer.Option("--no-normalize", help="Let letter case, punctuation and Unicode form count.")
]
Show = Annotated[
    int, typer.Option("--show", min=0, max=20, help="How many of the worst utterances to print.")
]


@app.command()
def score(
    reference: Annotated[
        Path, typer.Argument(help="trn, stm, Kaldi text, plain lines, a manifest or a data folder.")
    ],
    hypotheses: Annotated[
        Path, typer.Argument(help="The same, or ctm, Sphinx hypotheses, or JSON from `decode`.")
    ],
    compare: Annotated[
        Path | None, typer.Option(help="A second system's hypotheses: test whether the two really differ.")
    ] = None,
    sclite: Annotated[
        bool, typer.Option("--sclite", help="NIST's costs and { a / b / @ } alternatives.")
    ] = False,
    no_normalize: NoNormalize = False,
    ids: Annotated[
        bool | None,
        typer.Option("--ids/--no-ids", help="Whether plain lines start with an id. Default: by their look."),
    ] = None,
    utt2spk: Annotated[Path | None, typer.Option(help="Lines of `id speaker`, for rates by speaker.")] = None,
    show: Show = 5,
    output_format: OutputFormat = Format.text,
) -> None:
    """Count the errors in a file of hypotheses."""
    from recognizer.corpus import read_pairs
    from recognizer.evaluation import scoring, terminal

    scores, sclite = [], sclite or reference.suffix.lower() == ".stm"
    for path in [hypotheses, compare] if compare else [hypotheses]:
        pairs, by_id = read_pairs(reference, path, ids)
        if not by_id and ids is None:
            note(f"note: {path}: no ids found, so lines are paired in order (--ids says that there are some)")
        scores.append(
            scoring.score(_with_speakers(pairs, utt2spk, sclite), normalize=not no_normalize, sclite=sclite)
        )
        if missing := scores[-1].missing:
            listed = terminal.printable(", ".join(missing[:20])) + (", ..." if len(missing) > 20 else "")
            note(f"warning: {path}: no hypothesis for {len(missing):,}, counted as deletions: {listed}")
    comparison = scoring.compare(*scores) if compare else None
    if output_format == Format.json:
        figures = scores[0].to_json()
        if comparison:
            figures["comparison"] = dataclasses.asdict(comparison) | {"second": scores[1].to_json()}
        print(json.dumps(figures))
    elif comparison:
        print(terminal.comparison_text((str(hypotheses), str(compare)), (scores[0], scores[1]), comparison))
    else:
        print(terminal.score_text(scores[0], show))


def _with_speakers(pairs: list["Pair"], utt2spk: Path | None, sclite: bool) -> list["Pair"]:
    from recognizer.corpus.layouts import read_kaldi_table

    if utt2spk:
        speakers = {name: entry.text for name, entry in read_kaldi_table(utt2spk).items()}
        return [pair._replace(speaker=speakers.get(pair.id, "(unknown)")) for pair in pairs]
    if sclite and all(re.search("[-_]", pair.id) for pair in pairs):  # sclite's `speaker-utterance` ids
        return [pair._replace(speaker=pair.speaker or re.split("[-_]", pair.id)[0]) for pair in pairs]
    return pairs
