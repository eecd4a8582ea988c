"""Store Whisper's tokens, so that its weights are the only download."""

import unicodedata

import numpy as np
from transformers import WhisperTokenizer
from transformers.convert_slow_tokenizer import bytes_to_unicode
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from recognizer.frontend.whisper.tokens import FORMAT_VERSION, KIND
from recognizer.frontend.whisper.weights import WHISPERS
from recognizer.support.archive import write_archive
from recognizer.support.files import bundled


def is_wordlike(token: bytes) -> bool:
    """Letters, perhaps after a blank; or some bytes of a letter."""
    text = token.decode(errors="ignore").removeprefix(" ")
    is_part = len(text.encode()) < len(token.removeprefix(b" "))
    if is_part and b"\xe2" in token:  # which starts dashes, quotes and musical notes
        return False
    kinds = {unicodedata.category(sign)[0] for sign in text.replace("'", "")}
    return kinds <= {"L", "M"} and not token.startswith(b" '") and b"''" not in token


def main() -> None:
    tokenizer = WhisperTokenizer.from_pretrained(WHISPERS["base"].repository)
    number = tokenizer.convert_tokens_to_ids
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    names = tokenizer.convert_ids_to_tokens(list(range(number("<|endoftext|>"))))
    tokens = [bytes(map(byte_of.__getitem__, name)) for name in names]
    first_of: dict[bytes | str, int] = {}
    folded = (
        token.decode().lower() if token.decode(errors="ignore").encode() == token else token
        for token in tokens
    )
    header = {
        "special": {
            name: number(f"<|{name}|>")
            for name in (
                "endoftext",
                "startoftranscript",
                "startofprev",
                "transcribe",
                "nocaptions",
                "notimestamps",
            )
        },
        "languages": {code: number(f"<|{code}|>") for code in LANGUAGES if code != "yue"},
    }
    arrays = {
        "bytes": np.frombuffer(b"".join(tokens), np.uint8),
        "lengths": np.array(list(map(len, tokens)), np.uint8),
        "wordlike": np.array(list(map(is_wordlike, tokens))),
        "uncased": np.array([first_of.setdefault(text, at) for at, text in enumerate(folded)], np.uint16),
    }
    write_archive(
        bundled("lexicon", "whisper-tokens.npz"), KIND, FORMAT_VERSION, header, arrays, compress=True
    )


if __name__ == "__main__":
    main()
