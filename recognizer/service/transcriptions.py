"""Whole recordings over HTTP, in the shape of OpenAI's transcription endpoint."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal

import numpy as np
from fastapi import APIRouter, File, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse, PlainTextResponse

from recognizer.audio import SAMPLE_RATE, stream_audio
from recognizer.model.settings import MAX_NBEST
from recognizer.service.catalog import Catalog, choice_of
from recognizer.service.limits import Refusal
from recognizer.service.sessions import Sessions

# A client that was written for OpenAI names one of these, and gets the default grammar.
_OPENAI_MODELS = re.compile(r"whisper(-.*)?|gpt-.*transcribe.*")


def uploaded_samples(upload: BinaryIO, sessions: Sessions) -> np.ndarray:
    """The client's name for the file is never used."""
    blocks, count = [np.zeros(0, np.float32)], 0
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "upload")).open("wb") as file:
            shutil.copyfileobj(upload, file)
        for block in stream_audio(path):
            sessions.check_length((count := count + len(block)) / SAMPLE_RATE)
            blocks.append(block)
    return np.concatenate(blocks)


def _parsed(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise Refusal("bad-request", f"{name}: not JSON") from None


def _names(field: str, texts: list[Any]) -> list[Any]:
    """Each text is a JSON list, or names with commas between them."""
    lists = (
        _parsed(field, text) if text.startswith("[") else filter(None, map(str.strip, text.split(",")))
        for text in map(str, texts)
    )
    return [name for names in lists for name in names]


def transcription_routes(catalog: Catalog, sessions: Sessions) -> APIRouter:
    router = APIRouter(prefix="/v1")

    @router.get("/models", summary="List the grammars")
    async def models() -> dict[str, Any]:
        fixed = {"object": "model", "created": 0, "owned_by": "recognizer"}
        listed = [{"id": name, **fixed, "languages": catalog.languages(name)} for name in catalog.names]
        return {"object": "list", "data": listed}

    @router.post("/audio/transcriptions", summary="Recognise one recording")
    async def transcribe(
        request: Request,
        file: Annotated[UploadFile, File(description="In any format that `decode` reads.")],
        model: Annotated[str, Form(description="A grammar's name; a keypad's may follow a comma.")] = "",
        language: Annotated[str | None, Form(description="Picks among a grammar's languages.")] = None,
        rules: Annotated[list[str] | None, Form(description="The rules to make active.")] = None,
        slots: Annotated[str, Form(description='JSON, such as {"contact": ["Ada", ["Bob", "555"]]}.')] = "{}",
        nbest: Annotated[int | None, Form(ge=1, le=MAX_NBEST)] = None,
        response_format: Annotated[Literal["json", "verbose_json", "text"], Form()] = "json",
        stream: Annotated[bool, Form(description="Only false is taken; the WebSocket streams.")] = False,
    ) -> Response:
        """The reply is the JSON of `decode`. Its `text` is empty where there is no match."""
        form = await request.form()
        if stream or any(name.startswith("slots[") for name in form):
            cause = "to stream, use the WebSocket" if stream else "slots: send them as one text of JSON"
            raise Refusal("bad-request", cause)
        is_default = model not in catalog.names and _OPENAI_MODELS.fullmatch(model)
        chosen = {
            "grammar": [] if is_default else [model] if model in catalog.names else _names("model", [model]),
            "language": language,
            "rules": _names(
                "rules", [*(rules or ()), *form.getlist("rules[]")]
            ),  # as OpenAI's client sends lists
            "slots": _parsed("slots", slots),
        }
        recognizer = await catalog.recognizer(choice_of(chosen))
        recognizer = recognizer.with_settings(nbest=nbest) if nbest else recognizer
        samples = await sessions.whole(lambda: uploaded_samples(file.file, sessions))
        if response_format == "text":
            return PlainTextResponse(await sessions.whole(lambda: recognizer.decode(samples).text) + "\n")
        reply = await sessions.whole(lambda: recognizer.decode(samples).to_json())  # `heard` may be slow too
        return JSONResponse(reply | {"duration": round(len(samples) / SAMPLE_RATE, 3)})

    return router
