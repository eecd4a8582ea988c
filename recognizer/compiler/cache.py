"""Built graphs, kept in the user's cache."""

from functools import cache
from pathlib import Path

from recognizer.compiler.guard import guarded_build
from recognizer.compiler.job import Built, Job, Stage, Transducer
from recognizer.support.cache import Entry, cached, source_digest

keeps_graphs = True


def cached_build(job: Job) -> Built:
    if not keeps_graphs:
        return guarded_build(job)

    def build() -> Entry:
        built = guarded_build(job)
        return {"stages": built.stages}, built.graph._asdict()

    header, arrays = cached("graphs", _compiler_digest() + job.digest(), build)
    return Built(Transducer(**arrays), [Stage(*stage) for stage in header["stages"]])


@cache
def _compiler_digest() -> bytes:
    here = Path(__file__).parent
    return source_digest([*sorted(here.glob("*.py")), *sorted((here.parent / "lexicon").glob("*.py"))])
