"""Built graphs, kept on disk under a hash of everything that went into them."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from recognizer.compiler.guard import guarded_build
from recognizer.compiler.job import Built, Job, Stage, Transducer
from recognizer.support.archive import read_archive, write_archive
from recognizer.support.errors import InputError
from recognizer.support.files import cache_folder

MAX_BYTES = 1 << 30
_KIND, _VERSION = "cached graph", 1


def cached_build(job: Job) -> Built:
    """A cache that is damaged or cannot be written only costs time."""
    folder = cache_folder() / "graphs"
    path = folder / f"{hashlib.sha256(_compiler_digest() + job.digest()).hexdigest()[:40]}.npz"
    with suppress(InputError):
        header, arrays = read_archive(path, _KIND, _VERSION)
        with suppress(OSError):
            path.touch()
        return Built(Transducer(**arrays), [Stage(*stage) for stage in header["stages"]])
    built = guarded_build(job)
    with suppress(InputError, OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_archive(path, _KIND, _VERSION, {"stages": built.stages}, built.graph._asdict())
        _evict(folder)
    return built


@cache
def _compiler_digest() -> bytes:
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), *sorted((here.parent / "lexicon").glob("*.py"))]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()


def _evict(folder: Path) -> None:
    total = 0
    for status, path in sorted(((p.stat(), p) for p in folder.glob("*.npz")), key=lambda e: -e[0].st_mtime):
        total += status.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
