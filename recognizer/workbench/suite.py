"""The test set beside a grammar: an ordinary manifest, and a folder of its recordings."""

import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from recognizer.audio.writer import wav_bytes
from recognizer.corpus.rows import json_rows, recordings_from_rows
from recognizer.corpus.sentences import Sentence, sentences_of
from recognizer.decoding.recognizer import Recognizer
from recognizer.evaluation.runner import Job, answer_for
from recognizer.evaluation.sentences import check_sentence
from recognizer.grammar import Grammar
from recognizer.support.errors import InputError
from recognizer.support.files import atomic_write, only_writer, read_text, write_text
from recognizer.workbench.source import appended


class Labels(BaseModel):
    sentence: str
    intent: str | None = None
    slots: dict[str, str] = {}
    rules: list[str] = []
    is_outside: bool = False


class Suite:
    def __init__(self, grammar: Path, writable: Callable[[Path], Path]) -> None:
        self.path, self._writable = grammar.with_suffix(".tests.jsonl"), writable
        self._audio = grammar.with_suffix(".tests")

    def _rows(self) -> list[tuple[Any, Sentence]]:
        rows = list(json_rows(read_text(self.path), self.path)) if self.path.exists() else []
        return list(zip(rows, sentences_of(rows, self.path), strict=True))

    def listed(self) -> list[dict[str, Any]]:
        return [
            {
                "line": row.line,
                "key": json.dumps(row.fields),
                "sentence": sentence.text,
                "intent": sentence.intent,
                "slots": sentence.slots or {},
                "rules": sentence.rules,
                "is_outside": sentence.is_outside or (row.fields.get("text") == "" and not sentence.intent),
                "is_recorded": bool(row.fields.get("audio")),
            }
            for row, sentence in self._rows()
        ]

    def keep(self, labels: Labels, samples: np.ndarray | None) -> None:
        text = " ".join(labels.sentence.split())
        if not text and not (labels.is_outside and samples is not None):
            raise InputError("type what was said")
        meaning = {"intent": labels.intent, "slots": labels.slots} if labels.intent or labels.slots else {}
        row: dict[str, object] = {"text": text}
        row |= {"status": "no_match"} if labels.is_outside else meaning
        row |= {"rules": labels.rules} if labels.rules else {}
        with only_writer(self._writable(self.path), wait=True):
            self._rows()  # a damaged file is not added to
            if samples is None:
                row |= {"typed": True}
            else:
                names = (self._audio / f"{number:04}.wav" for number in itertools.count(1))
                audio = next(name for name in names if not name.exists())
                with atomic_write(self._writable(audio)) as file:
                    file.write(wav_bytes(samples))
                row = {"audio": audio.relative_to(self.path.parent).as_posix()} | row
            content = appended(self.path, json.dumps(row, ensure_ascii=False))
            with atomic_write(self.path) as file:
                file.write(content)

    def remove(self, line: int, key: str) -> None:
        """Its recording stays on disk."""
        with only_writer(self._writable(self.path), wait=True):
            lines = read_text(self.path).split("\n")
            found = [json.dumps(row.fields) for row in json_rows("".join(lines[line - 1 : line]), self.path)]
            if found != [key]:
                raise InputError("it has changed on disk, so nothing was removed", self.path)
            write_text(self.path, "\n".join(lines[: line - 1] + lines[line:]))

    def outcomes(self, grammar: Grammar, compiled: Callable[[], Recognizer]) -> Iterator[dict[str, Any]]:
        """For each row: whether its best reading `is_right`, that reading's `score`, and what is amiss."""
        job = None
        for row, sentence in self._rows():
            if not row.fields.get("audio"):
                check = check_sentence(grammar, sentence)
                is_right, score = (
                    check.is_accepted and not check.differences,
                    float(check.is_accepted) or None,
                )
                yield {
                    "line": row.line,
                    "is_right": is_right,
                    "score": score,
                    "notes": check.differences,
                    "failed": check.has_failed,
                }
                continue
            job = job or Job(compiled())
            [recording] = recordings_from_rows([row], self.path, [self.path.parent])
            answer = answer_for(job, recording)
            best = [f"best path: {text}" for text, _ in answer.nbest[:1] if not answer.best_is_right]
            notes = [answer.error, *best, answer.unsayable, answer.heard and f"heard: {answer.heard}"]
            yield {
                "line": row.line,
                "is_right": answer.best_is_right,
                "score": answer.match_score if answer.words else None,
                "notes": list(filter(None, notes)),
                "failed": bool(answer.error),
            }
