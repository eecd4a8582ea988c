"""``workbench``."""

from pathlib import Path
from typing import Annotated

import typer

from recognizer.cli import options
from recognizer.support.errors import InputError

app = typer.Typer()


@app.command()
def workbench(
    grammar: Annotated[Path, typer.Argument(help="Its file. One that is missing starts from an example.")],
    slots: options.Slots = None,
    lexicons: options.Lexicons = None,
    model: options.Model = None,
    language: options.Language = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 10400, or any that is free.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Edit a grammar in the browser, try it by keyboard and by voice, and keep tests for it."""
    files = options.slot_files(slots)
    try:
        from recognizer.workbench.launch import run_workbench
    except ModuleNotFoundError as error:
        raise InputError(
            "workbench needs an extra: in the project's folder, pip install '.[serve]'"
        ) from error
    from recognizer.workbench.project import Project

    project = Project(grammar, files, lexicons or [], model, language)
    run_workbench(project, port, not no_browser, lambda address: print(address, flush=True))
