"""What a client may ask of the service, and the error that it gets otherwise."""

from dataclasses import dataclass

from recognizer.support.files import MEGABYTE

# For each code of a refusal, its status in HTTP. Any other is a bad request.
_STATUS = {
    "no-key": 401,
    "other-site": 403,
    "no-grammar": 404,
    "timeout": 408,
    "changed": 409,
    "too-large": 413,
    "too-long": 413,
    "bad-tag": 422,
    "failed": 500,
    "busy": 503,
    "stopping": 503,
}


@dataclass(frozen=True)
class Limits:
    clients: int = 256
    upload_bytes: int = 25 * MEGABYTE
    message_bytes: int = 4 * MEGABYTE
    audio_seconds: float = 60.0
    """Of an upload, a Wyoming utterance, or one message on the socket."""
    list_values: int = 20_000
    list_characters: int = 500_000
    """Over all the slot values and phrases of one choice."""
    idle_seconds: float = 300.0
    grace_seconds: float = 25.0
    """How long open turns may take once the service is told to stop."""


class Refusal(Exception):
    """Ends one request or connection."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code, self.status = code, _STATUS.get(code, 400)
