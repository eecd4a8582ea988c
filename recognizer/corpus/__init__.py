"""Lists of recordings, in the formats that speech corpora come in."""

import json
from pathlib import Path

from recognizer.corpus.recording import Recording
from recognizer.files import PathLike, read_text

__all__ = ["Recording", "read_corpus"]


def read_corpus(path: PathLike) -> list[Recording]:
    rows = [json.loads(line) for line in read_text(path).split("\n") if line.strip()]
    labels = ("text", "speaker", "intent", "slots", "start", "end")
    return [Recording(row["id"], Path(path).parent / row["audio"], *map(row.get, labels)) for row in rows]
