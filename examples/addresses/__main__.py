"""python -m examples.addresses [AUDIO]...

One recording is a whole request; three are the state, the city, and the number and street.
With none, a synthetic caller tries both styles.
"""

import sys
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path

from examples.addresses.dialogue import Directed, MixedInitiative
from examples.addresses.directory import Address, Directory, load_directory
from examples.addresses.generate import EXAMPLE, generate_directory
from examples.addresses.speech import answers, request, synthesize
from recognizer.support.errors import InputError

FOLDER = user_cache_path("recognizer-addresses")


def directory_in(folder: Path) -> Directory:
    path = folder / "generated-streets.directory"
    if not path.exists():
        print(f"generating streets into {path}", file=sys.stderr)
        generate_directory().save(path)
    return load_directory(path)


def main(
    audio: Annotated[list[Path] | None, typer.Argument(help="None, one or three recordings.")] = None,
    model: str = "compact",
    folder: Annotated[Path, typer.Option(help="Where the directory and synthetic speech are kept.")] = FOLDER,
) -> None:
    if audio and len(audio) not in (1, 3):
        raise typer.BadParameter("give one recording or three")
    directory = directory_in(folder)
    print(f"{len(directory.codes):,} generated streets in {len(directory.places):,} real cities")
    wanted = Address("32", f"{EXAMPLE[0]} Street", EXAMPLE[1])
    script = iter(audio or [*answers(wanted), request(wanted)])

    def ask(question: str) -> Path:
        answer = next(script)
        print(f"system: {question}\ncaller: {answer}{'' if audio else ' (synthetic speech)'}")
        return answer if isinstance(answer, Path) else synthesize(answer, folder)

    if not audio or len(audio) == 3:
        print(f"heard:  {Directed(directory, model=model).run(ask) or 'no match'}\n")
    if not audio or len(audio) == 1:
        print(f"heard:  {MixedInitiative(directory, model=model).hear(ask('Where to?')) or 'no match'}")


if __name__ == "__main__":
    try:
        typer.run(main)
    except InputError as error:
        sys.exit(f"error: {error}")
