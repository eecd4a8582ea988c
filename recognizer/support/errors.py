"""The one exception that stands for a fault in what the user gave us."""

from os import PathLike


class InputError(ValueError):
    """Bad input. Its text is one line: ``file:line: cause``."""

    def __init__(self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None) -> None:
        super().__init__(cause, path, line)
        self.cause = cause
        self.path = path
        self.line = line

    def __str__(self) -> str:
        if self.path is None:
            return self.cause if self.line is None else f"line {self.line}: {self.cause}"
        place = self.path if self.line is None else f"{self.path}:{self.line}"
        return f"{place}: {self.cause}"
