"""``recognizer pronounce``: the ways in which words can be said."""

import json
from pathlib import Path
from typing import Annotated

import typer

from recognizer.cli import options
from recognizer.cli.options import Format, OutputFormat
from recognizer.support.errors import InputError

app = typer.Typer()


@app.command()
def pronounce(
    text: Annotated[list[str], typer.Argument(metavar="WORDS...", help="A word or a phrase.")],
    lexicons: options.Lexicons = None,
    model: Annotated[str | None, typer.Option("--model", help="Use this model's words and rules.")] = None,
    language: options.Language = None,
    rules: Annotated[
        Path | None, typer.Option("--rules", help="Try this file of phonological rules.")
    ] = None,
    no_rules: Annotated[bool, typer.Option("--no-rules", help="Only the dictionary's plain phones.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="Variants to list.")] = 40,
    output_format: OutputFormat = Format.text,
) -> None:
    """List a phrase's pronunciations under the phonological rules, each with its cost in nats."""
    from recognizer.compiler.guard import require_pynini

    require_pynini()
    from recognizer.compiler.compiler import model_vocabulary, read_lexicons
    from recognizer.compiler.variants import phrase_variants
    from recognizer.grammar.spoken import spoken_words
    from recognizer.lexicon import RuleSet, parse_rules
    from recognizer.lexicon.ipa import is_ipa, label_of, shown
    from recognizer.model import load_model
    from recognizer.support.files import read_text

    loaded = load_model(model or "accurate").speaking(language)  # its phones need no download
    vocabulary = model_vocabulary(loaded, read_lexicons(lexicons or (), loaded))
    words = spoken_words(" ".join(text))
    if not words:
        raise InputError(f"{' '.join(text)!r} has no words to say")
    sounds = [vocabulary.pronunciations(word) for word in words]
    if not all(sounds):
        raise InputError(f"{words[sounds.index([])]!r} is enrolled by voice, and has no phones")
    rule_set = vocabulary.inventory.rule_set
    if rules:
        rule_set = parse_rules(read_text(rules), rules)
        if is_ipa(vocabulary.inventory.phones[1]):
            rule_set = RuleSet().with_rules_of(rule_set, label_of)
    if no_rules or not (loaded.optional_rules or rules):
        rule_set = RuleSet(plain=rule_set.plain)
    variants = [
        sound._replace(phones=tuple(map(shown, sound.phones)))
        for sound in phrase_variants(words, sounds, vocabulary.lexicon, rule_set, limit + 1)
    ]
    guessed = list(vocabulary.guessed)

    if output_format == Format.json:
        listed = [
            {"phones": " ".join(sound.phones), "cost": round(sound.cost, 3)} for sound in variants[:limit]
        ]
        typer.echo(json.dumps({"words": words, "guessed": guessed, "variants": listed}, ensure_ascii=False))
    else:
        for sound in variants[:limit]:
            typer.echo(f"{sound.cost:.2f}  {' '.join(sound.phones)}")
    for message in loaded.language_notes:
        options.note(f"note: {message}")
    if guessed:
        options.note(f"note: guessed the pronunciation of {', '.join(guessed)}")
    if len(variants) > limit:
        options.note(f"note: these are the {limit} likeliest; --limit lists more")
