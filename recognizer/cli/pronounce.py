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
    from recognizer.compiler.variants import phrase_variants
    from recognizer.grammar.spoken import spoken_words
    from recognizer.lexicon import (
        RuleSet,
        english_lexicon,
        english_rules_text,
        parse_rules,
        read_lexicon,
    )
    from recognizer.lexicon import pronounce as pronounce_token
    from recognizer.support.files import read_text

    lexicon, english, phones = english_lexicon(), True, None
    rule_set = parse_rules(english_rules_text())
    if model:
        from recognizer.compiler.compiler import model_inventory, model_lexicon
        from recognizer.model import load_model

        loaded = load_model(model)
        english, rule_set = loaded.english, parse_rules(loaded.rules)
        lexicon, phones = model_lexicon(loaded), model_inventory(loaded).labels
        no_rules |= not (loaded.optional_rules or rules)
    if rules:
        rule_set = parse_rules(read_text(rules), rules)
    for path in lexicons or []:
        lexicon = lexicon.merged(read_lexicon(path, phones))

    words = spoken_words(" ".join(text))
    if not words:
        raise InputError(f"{' '.join(text)!r} has no words to say")
    unlisted = [word for word in dict.fromkeys(words) if word not in lexicon]
    if unlisted and not english:
        raise InputError(f"no pronunciation for {unlisted[0]!r}; add it with --lexicon")
    guessed = [word for word in unlisted if pronounce_token(word, lexicon).guessed]
    variants = phrase_variants(
        words, lexicon, RuleSet(plain=rule_set.plain) if no_rules else rule_set, limit + 1
    )

    if output_format == Format.json:
        listed = [
            {"phones": " ".join(sound.phones), "cost": round(sound.cost, 3)} for sound in variants[:limit]
        ]
        typer.echo(json.dumps({"words": words, "guessed": guessed, "variants": listed}, ensure_ascii=False))
    else:
        for sound in variants[:limit]:
            typer.echo(f"{sound.cost:.2f}  {' '.join(sound.phones)}")
    if guessed:
        options.note(f"note: guessed the pronunciation of {', '.join(guessed)}")
    if len(variants) > limit:
        options.note(f"note: these are the {limit} likeliest; --limit lists more")
