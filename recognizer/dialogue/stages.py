"""A grammar's automaton at one stage of its compilation, with labels that people can read."""

from collections.abc import Iterable

from recognizer.compiler.compiler import Compiler, read_lexicons
from recognizer.compiler.job import PAUSE, Sound
from recognizer.compiler.vocabulary import Vocabulary
from recognizer.grammar import Grammar
from recognizer.lexicon import Lexicon
from recognizer.model import Model, load_model
from recognizer.support.files import PathLike


class _OneSoundForAll(Vocabulary):
    """G has no phones, so it can be drawn even for words that nothing can pronounce."""

    def sounds(self, word: str, acronyms: bool = True) -> list[Sound]:
        return [((PAUSE + 1,), 0.0)]


def labelled_stage(
    grammar: Grammar,
    stage: str = "G",
    model: PathLike | Model | None = None,
    lexicons: Iterable[PathLike] = (),
) -> tuple[list[tuple[int, int, str, float]], list[float]]:
    """G, LG, PLG or CPLG as (source, target, label, cost) arcs, and each state's final cost."""
    loaded = load_model(model or "accurate")  # its units alone are needed, and those need no download
    loaded = loaded.speaking(grammar.language)
    compiler = Compiler(loaded, read_lexicons(lexicons, loaded), grammar=grammar)
    if stage == "G":
        compiler.vocabulary = _OneSoundForAll(compiler.vocabulary.inventory, Lexicon(), None)
    arcs, final_costs = compiler.labelled_stage(grammar.acceptor(), stage)
    return arcs, final_costs.tolist()
