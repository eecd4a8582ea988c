"""The one rule for what a command may write over."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from recognizer.grammar import Grammar


class Outputs:
    """Refuses, before the work starts, an output that is a folder, an input, or a model with enrolled words.

    `names` are the command's parameters that name outputs. Whatever file another one names is an input.
    """

    def __init__(self, context: typer.Context, *names: str) -> None:
        values = context.params
        self._inputs = list(_file_names(value for name, value in values.items() if name not in names))
        self._existing: dict[tuple[int, int], Path] = {}
        self.add(Path(values[name]) for name in names if values[name])

    def add(self, outputs: Iterable[Path]) -> None:
        from recognizer.support.files import refuse_if_enrolled

        for output in outputs:
            if os.path.isdir(output):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
                raise typer.BadParameter(f"the output {output} is a folder")
            if identity := _identity(output):
                self._existing[identity] = output
        self.spare(self._inputs)
        for output in self._existing.values():
            refuse_if_enrolled(output)

    def spare(self, inputs: Iterable[str | Path | None]) -> None:
        """Inputs that only other inputs name, such as a manifest's recordings."""
        for name in inputs if self._existing else ():
            if name and (identity := _identity(name)) in self._existing:
                raise typer.BadParameter(f"the output {self._existing[identity]} is also an input")

    def spare_imports(self, grammar: "Grammar | None") -> None:
        self.spare({rule.path for rule in grammar.rules.values()} if grammar else ())


def _file_names(values: Iterable[object]) -> Iterator[str | Path]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _file_names(value)
        elif isinstance(value, str | Path):
            file = str(value).partition("=")[2]  # as in --slot RULE=FILE, or RULE=FILE:COLUMNS
            yield from (value, file, *(file[:at] for at, sign in enumerate(file) if sign == ":"))


def _identity(name: str | Path) -> tuple[int, int] | None:
    """The same for all names and links of one regular file."""
    with suppress(OSError, ValueError):
        if Path(name).is_file():
            status = Path(name).stat()
            return status.st_dev, status.st_ino
    return None
