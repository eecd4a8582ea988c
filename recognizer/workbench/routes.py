"""What the page asks of the server."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response, UploadFile, WebSocket
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Json

from recognizer.audio.writer import wav_bytes
from recognizer.grammar.meaning import parse_json
from recognizer.grammar.review import Finding
from recognizer.live.stream import Stream
from recognizer.service.catalog import Catalog
from recognizer.service.sessions import Sessions
from recognizer.service.transcriptions import uploaded_samples
from recognizer.service.vosk import serve_socket
from recognizer.support.errors import InputError
from recognizer.workbench.diagram import diagram
from recognizer.workbench.project import Project
from recognizer.workbench.suite import Labels

_SAMPLES, _RULES_LISTED = 8, 500
Reply = dict[str, Any]


class Request(BaseModel):
    """The editor's `text`, and what else a request needs."""

    text: str = ""
    rules: list[str] = []
    version: str = ""
    sentence: str = ""
    word: str = ""
    phones: str = ""
    line: int = 0
    key: str = ""


def editing_routes(project: Project) -> APIRouter:
    router, source = APIRouter(), project.source

    def described(finding: Finding) -> Reply:
        is_here = finding.path in (None, str(source.path))
        place = None if is_here else project.shortened(str(finding.path))
        return finding._asdict() | {"path": place, "message": project.shortened(finding.message)}

    @router.get("/file")
    def read() -> Reply:
        text, version = source.read(project.language)
        return {
            "path": str(source.path),
            "name": source.path.name,
            "notation": source.notation,
            "text": text,
            "version": version,
        }

    @router.get("/version")
    def version() -> Reply:
        return {"version": source.version()}

    @router.post("/save")
    def save(request: Request) -> Reply:
        return {"version": source.save(request.text, request.version)}

    @router.post("/check")
    def check(request: Request) -> Reply:
        rules = None
        with suppress(InputError):
            grammar = project.grammar(request.text)
            own = [
                name
                for name, rule in grammar.rules.items()
                if rule.path == grammar.path or name in grammar.active
            ]
            rules = sorted(own, key=lambda name: name not in grammar.active)[:_RULES_LISTED]
        return {"findings": list(map(described, project.findings(request.text))), "rules": rules}

    @router.post("/parse")
    def parse(request: Request) -> Reply:
        grammar = project.grammar(request.text, request.rules)
        found = grammar.parse(request.sentence)
        return parse_json(found) | {"why": None if found else grammar.explain_rejection(request.sentence)}

    @router.post("/sample")
    def sample(request: Request) -> Reply:
        return {
            "sentences": list(dict.fromkeys(project.grammar(request.text, request.rules).sample(_SAMPLES)))
        }

    @router.post("/diagram")
    def draw(request: Request) -> Reply:
        grammar = project.grammar(request.text, request.rules)
        return {"rule": grammar.active[0], "svg": diagram(grammar, grammar.active[0])}

    @router.post("/pronounce")
    def pronounce(request: Request) -> Reply:
        return project.pronunciations(request.text, request.word)

    @router.post("/lexicon")
    def add_pronunciation(request: Request) -> Reply:
        return {"file": project.add_pronunciation(request.text, request.word, request.phones).name}

    return router


def hearing_routes(project: Project, catalog: Catalog, sessions: Sessions) -> APIRouter:
    router = APIRouter()

    @router.post("/listen")
    def listen(request: Request) -> Reply:
        """The socket's next client is heard with this text. For a word's take, any grammar finds its end."""
        recognizer = project.any_word() if request.word else project.recognizer(request.text, request.rules)
        Stream(recognizer).push(bytes(16000))
        catalog.served = {("draft", recognizer.language): recognizer}
        return {}

    @router.websocket("/socket")
    async def stream(socket: WebSocket) -> None:
        await serve_socket(socket, catalog, sessions)

    @router.post("/decode")
    def decode(file: UploadFile, request: Annotated[Json[Request], Form()]) -> Reply:
        samples = uploaded_samples(file.file, sessions)
        recognizer = project.recognizer(request.text, request.rules)
        result = recognizer.decode(samples)
        return result.to_json() | {
            "words": [word.to_json() for word in result.words or result.best_words],
            "threshold": recognizer.settings.threshold,
            "audio": base64.b64encode(wav_bytes(samples)).decode(),
        }

    @router.post("/enrol")
    def enrol(file: UploadFile, request: Annotated[Json[Request], Form()]) -> Reply:
        model, warnings = project.enrol(request.word, uploaded_samples(file.file, sessions))
        return {"file": model.name, "warnings": warnings}

    return router


def suite_routes(project: Project, sessions: Sessions) -> APIRouter:
    router, suite = APIRouter(), project.suite

    @router.get("/tests")
    def listed() -> Reply:
        threshold = project.model.settings.threshold
        return {
            "file": suite.path.name,
            "rows": suite.listed(),
            "command": project.command(),
            "setup": project.setup(),
            "threshold": threshold,
        }

    @router.post("/keep")
    def keep(request: Annotated[Json[Labels], Form()], file: UploadFile | None = None) -> Reply:
        suite.keep(request, uploaded_samples(file.file, sessions) if file else None)
        return {}

    @router.post("/remove")
    def remove(request: Request) -> Reply:
        suite.remove(request.line, request.key)
        return {}

    @router.post("/run")
    def run(request: Request) -> Response:
        grammar = project.grammar(request.text)

        def lines() -> Iterator[str]:
            try:
                for outcome in suite.outcomes(grammar, lambda: project.recognizer(request.text)):
                    yield (
                        json.dumps(outcome | {"notes": list(map(project.shortened, outcome["notes"]))}) + "\n"
                    )
            except InputError as error:
                yield json.dumps({"error": project.shortened(str(error))}) + "\n"

        return StreamingResponse(lines(), media_type="application/jsonl")

    return router
