"""The bundled grammars: English ones in grammars/, and those of another language in a folder of its code."""

from pathlib import Path

from recognizer.language import ENGLISH, base_of
from recognizer.support.errors import InputError
from recognizer.support.files import bundled


def bundled_grammars(language: str | None = None) -> dict[str, Path]:
    base = base_of(language or ENGLISH.code)
    files = bundled("grammars").glob("*.gram" if base == ENGLISH.code else "??/*.gram")
    return {path.stem: path for path in sorted(files) if base in (ENGLISH.code, path.parent.name)}


def bundled_grammar(name: str, language: str | None) -> Path | None:
    """None if no language has one of this name."""
    found = bundled_grammars(language).get(name)
    if found is None and name in bundled_grammars():
        others = sorted(path.parent.name for path in bundled("grammars").glob(f"??/{name}.gram"))
        raise InputError(
            f"{name} is not bundled in the language {language!r}, but in {', '.join(['en', *others])}"
        )
    return found
