"""espeak-ng's library, which the `languages` extra brings: its voices, and text as IPA."""

import ctypes
import itertools
import os
import threading
from functools import cache

from recognizer.support.errors import InputError

_NO_AUDIO, _DO_NOT_EXIT, _UTF8, _IPA = 2, 0x8000, 1, 2
BETWEEN_PHONES = "_"
_LOCK = threading.RLock()  # the library has one voice at a time
_in_use: list[bytes] = []


class LanguageError(InputError):
    """No word of a language can be pronounced, so leaving one word out would not help."""


class _Voice(ctypes.Structure):
    """The start of ``espeak_VOICE``. `languages` is pairs of a priority byte and a name."""

    _fields_ = (("name", ctypes.c_char_p), ("languages", ctypes.c_void_p), ("identifier", ctypes.c_char_p))


@cache
def _library() -> ctypes.CDLL:
    import espeakng_loader

    library, folder = ctypes.CDLL(espeakng_loader.get_library_path()), espeakng_loader.get_data_path()
    library.espeak_ListVoices.restype = ctypes.POINTER(ctypes.POINTER(_Voice))
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    library.espeak_Initialize(_NO_AUDIO, 0, os.fsencode(folder), _DO_NOT_EXIT)
    if not library.espeak_ListVoices(None)[0]:
        raise LanguageError("espeak-ng cannot open its data; it needs a path of under 160 characters", folder)
    return library


@cache
def _voices() -> dict[str, bytes]:
    """For each language code, the voice that suits it best."""
    listed, found = _library().espeak_ListVoices(None), []
    for voice in itertools.takewhile(bool, map(listed.__getitem__, itertools.count())):
        at = voice.contents.languages
        while priority := ctypes.c_ubyte.from_address(at).value:
            code = ctypes.string_at(at + 1)
            found.append((priority, voice.contents.identifier, code.decode().lower()))
            at += len(code) + 2
    return {code: identifier for _, identifier, code in sorted(found, reverse=True)}


def voice_for(code: str) -> bytes:
    """That of the code, or else of its language without the region."""
    with _LOCK:
        try:
            voices, parts = _voices(), code.lower().split("-")
        except ImportError:
            cause = f"words in the language {code!r} need an extra"
            raise LanguageError(f"{cause}: in the project's folder, pip install '.[languages]'") from None
    for length in range(len(parts), 0, -1):
        if voice := voices.get("-".join(parts[:length])):
            return voice
    known = " ".join(sorted(each for each in voices if "-" not in each))
    raise LanguageError(f"no pronunciations are known for the language {code!r}; they are for {known}")


def in_ipa(text: str, voice: bytes) -> str:
    """Blanks part the words. A stretch that is read as another language starts with a mark such as (en)."""
    clauses, encoded = [], text.replace("\0", " ").encode(errors="replace")
    rest = ctypes.c_char_p(encoded)
    with _LOCK:
        library = _library()
        if _in_use != [voice]:  # each change leaks a little memory
            library.espeak_SetVoiceByName(voice)
        while rest.value is not None:
            mode = _IPA | ord(BETWEEN_PHONES) << 8
            clauses.append(library.espeak_TextToPhonemes(ctypes.byref(rest), _UTF8, mode) or b"")
        spoken = b" ".join(clauses).decode(errors="ignore")
        _in_use[:] = [] if "(" in spoken else [voice]
    return spoken
