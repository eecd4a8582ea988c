"""Finding, checking and reading Whisper's weights, which are not bundled."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recognizer.support.archive import pack_text, unpack_text
from recognizer.support.cache import file_sha256
from recognizer.support.errors import InputError
from recognizer.support.files import only_writer

FOLDER_VARIABLE = "RECOGNIZER_WHISPER"
HEAD_WIDTH = 64  # in every size
_FILE = "model.safetensors"


class NoWeights(InputError):
    """They are not on this machine, and cannot be fetched."""


class Whisper(NamedTuple):
    """One size's weights, as the Hugging Face hub has them."""

    name: str
    revision: str
    sha256: str
    size: int
    """In bytes."""
    heads: int

    @property
    def repository(self) -> str:
        return f"openai/{self.name}"

    def pack(self) -> dict[str, np.ndarray]:
        return {"whisper/name": pack_text(self.name), "whisper/sha256": pack_text(self.sha256)}


WHISPERS = {
    "tiny": Whisper(
        "whisper-tiny",
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
        151_061_672,
        6,
    ),
    "base": Whisper(
        "whisper-base",
        "e37978b90ca9030d5170a5c07aadb050351a65bb",
        "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
        290_403_936,
        8,
    ),
    "small": Whisper(
        "whisper-small",
        "973afd24965f72e36ca33b3055d56a652f456b4d",
        "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
        966_995_080,
        12,
    ),
}


def whisper_named_in(arrays: Mapping[str, np.ndarray]) -> Whisper:
    """The weights that a front end was trained on. Models before format 3 name none, and were on tiny."""
    if "whisper/sha256" not in arrays:
        return WHISPERS["tiny"]
    for whisper in WHISPERS.values():
        if whisper.sha256 == unpack_text(arrays["whisper/sha256"]):
            return whisper
    raise InputError(
        f"this model needs weights of {unpack_text(arrays['whisper/name'])} that are unknown here"
    )


def weights_path(whisper: Whisper) -> Path:
    """A file with the right hash: in the user's folder if one is named, else in the hub's cache."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return _from_folder(whisper, Path(folder).expanduser()) if folder else _from_hub(whisper)


def read_weights(path: Path, part: str) -> dict[str, np.ndarray]:
    """The tensors of the "encoder" or the "decoder", under their names in `transformers`."""
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:
        prefix, names = f"model.{part}.", file.keys()
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names if name.startswith(prefix)}


def _holds(path: Path, whisper: Whisper) -> bool:
    try:
        return path.stat().st_size == whisper.size and file_sha256(path) == whisper.sha256
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


def _from_folder(whisper: Whisper, folder: Path) -> Path:
    own_place = folder / whisper.name / _FILE
    source = f"https://huggingface.co/{whisper.repository}/resolve/{whisper.revision}/{_FILE}"
    path = next((each for each in (own_place, folder / _FILE) if each.is_file()), None)
    if path and _holds(path, whisper):
        return path
    present = [
        other.name
        for other in WHISPERS.values()
        if any(
            each.is_file() and _holds(each, other) for each in (folder / _FILE, folder / other.name / _FILE)
        )
    ]
    if present and path != own_place:
        raise NoWeights(
            f"{FOLDER_VARIABLE} names a folder with the weights of {' and '.join(present)}, but "
            f"{whisper.name} ({whisper.size / 1e6:.0f} MB) is needed. Save {source} as {own_place}"
        )
    if path is None:
        raise InputError(f"{FOLDER_VARIABLE} must name a folder with {_FILE} of {whisper.repository}", folder)
    raise InputError(f"damaged, or not the weights of {whisper.repository}; replace it with {source}", path)


def _from_hub(whisper: Whisper) -> Path:
    def cached_file() -> Path | None:
        """By the cache's documented layout, since the hub's client is slow to import."""
        found = _blobs(whisper).with_name("snapshots") / whisper.revision / _FILE
        return found if found.is_file() and _holds(found, whisper) else None

    if path := cached_file():
        return path
    with only_writer(_blobs(whisper), wait=True):  # another process may have fetched it by then
        path = cached_file() or _downloaded(whisper)
    if not _holds(path, whisper):
        raise NoWeights(f"the download of {whisper.repository} came damaged; try again")
    return path


def _blobs(whisper: Whisper) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--openai--{whisper.name}", "blobs")


def _downloaded(whisper: Whisper) -> Path:
    from huggingface_hub import constants, get_session, hf_hub_download, hf_hub_url

    place = whisper.repository, _FILE
    try:
        # The download would try again and again for a minute or more, where this fails at once.
        reply = get_session().head(
            hf_hub_url(*place, revision=whisper.revision),
            timeout=constants.HF_HUB_ETAG_TIMEOUT,
            follow_redirects=False,
        )
        if reply.is_error:
            reply.raise_for_status()
        _remove_partial_downloads(whisper)  # those of a process that was killed
        return Path(hf_hub_download(*place, revision=whisper.revision, token=False, force_download=True))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise NoWeights(
            f"{whisper.repository} ({whisper.size / 1e6:.0f} MB) is needed, which is not cached whole "
            f"and could not be downloaded ({type(error).__name__}). Go online once, or copy its {_FILE} into "
            f"a folder and set {FOLDER_VARIABLE} to that folder. The compact model needs no download"
        ) from error
    finally:
        _remove_partial_downloads(whisper)


def _remove_partial_downloads(whisper: Whisper) -> None:
    for partial in _blobs(whisper).glob(f"{whisper.sha256}*.incomplete"):
        partial.unlink(missing_ok=True)
