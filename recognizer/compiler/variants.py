"""Lists the ways to say a phrase, by passing its pronunciations through P."""

from collections.abc import Iterator, Sequence

import pynini

from recognizer.compiler.phonology import WORD_BOUNDARY, phonology_fst
from recognizer.lexicon import Lexicon, Pronunciation, RuleSet
from recognizer.support.text import fold


def phrase_variants(
    words: Sequence[str], sounds: Sequence[list[Pronunciation]], lexicon: Lexicon, rules: RuleSet, count: int
) -> list[Pronunciation]:
    """The `count` cheapest surface strings, with `WORD_BOUNDARY` between words. `sounds` has each word's."""
    spans = list(_spans(words, sounds, lexicon))
    names = {phone for _, _, sound in spans for phone in sound.phones}
    names |= rules.written_phones() | {WORD_BOUNDARY}
    symbols = ["", *sorted(names)]
    labels = {name: number for number, name in enumerate(symbols) if name}

    phrase = pynini.Fst()
    phrase.add_states(len(words) + 1)
    phrase.set_start(0)
    phrase.set_final(len(words))
    for first, last, sound in spans:
        state = first
        for phone in sound.phones:
            source, state = state, phrase.add_state()
            phrase.add_arc(source, pynini.Arc(labels[phone], labels[phone], 0, state))
        phrase.add_arc(state, pynini.Arc(labels[WORD_BOUNDARY], labels[WORD_BOUNDARY], sound.cost, last))

    phonology = phonology_fst(rules, labels, transparent=[labels[WORD_BOUNDARY]], barriers=[])
    surface = pynini.compose(phonology, phrase).project("input").rmepsilon()
    paths = pynini.shortestpath(surface, nshortest=count, unique=True).paths()
    variants = []
    while not paths.done():
        phones = tuple(symbols[label] for label in paths.ilabels() if label)
        variants.append(Pronunciation(phones[:-1], float(paths.weight())))
        paths.next()
    return sorted(variants, key=lambda variant: (round(variant.cost, 2), variant.phones))


def _spans(
    words: Sequence[str], sounds: Sequence[list[Pronunciation]], lexicon: Lexicon
) -> Iterator[tuple[int, int, Pronunciation]]:
    folded = tuple(map(fold, words))
    lengths = {len(run) for run in lexicon.reductions}
    for first, own in enumerate(sounds):
        for sound in own:
            yield first, first + 1, sound
        for last in (first + length for length in lengths if first + length <= len(words)):
            for sound in lexicon.reductions.get(folded[first:last], ()):
                yield first, last, sound
