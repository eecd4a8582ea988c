"""Saving a figure."""

import warnings
from pathlib import Path

from matplotlib.figure import Figure

from recognizer.support.errors import InputError
from recognizer.support.files import PathLike, atomic_write

FORMATS = ("png", "svg", "pdf")


def save_figure(figure: Figure, path: PathLike) -> None:
    """In the format that the file's extension names."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise InputError(f"a picture's name must end in .{', .'.join(FORMATS)}", path)
    with atomic_write(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # it is drawn as a box
        figure.savefig(file, format=kind, dpi=110)
