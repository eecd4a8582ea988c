"""Finding and reading the weights of Whisper-tiny's encoder, which are not bundled."""

import os
from pathlib import Path

import numpy as np

from recognizer.support.errors import InputError

REPOSITORY = "openai/whisper-tiny"
REVISION = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
FOLDER_VARIABLE = "RECOGNIZER_WHISPER"
WIDTH = 384
_FILE = "model.safetensors"
_PROBE_SECONDS = 3
_PREFIX = "model.encoder."


class NoWeights(InputError):
    """They are not on this machine, and cannot be fetched."""


def weights_path() -> Path:
    """The user's folder if one is named, else the hub's cache, which is filled on first use."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder).expanduser() / _FILE
        if not path.is_file():
            raise InputError(f"{FOLDER_VARIABLE} must name a folder with {_FILE} of {REPOSITORY}", folder)
        return path
    from huggingface_hub import get_session, hf_hub_download, hf_hub_url, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, _FILE, revision=REVISION)
    if isinstance(cached, str):
        return Path(cached)
    try:
        # The download would try again and again for a minute or more, where this fails at once.
        reply = get_session().head(
            hf_hub_url(REPOSITORY, _FILE, revision=REVISION), timeout=_PROBE_SECONDS, follow_redirects=False
        )
        if reply.is_error:
            reply.raise_for_status()
        return Path(hf_hub_download(REPOSITORY, _FILE, revision=REVISION))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise NoWeights(
            f"the accurate model needs {REPOSITORY} (151 MB), which is not cached and could not be "
            f"downloaded ({type(error).__name__}). Go online once, or copy its {_FILE} into a folder and "
            f"set {FOLDER_VARIABLE} to that folder, or use the compact model"
        ) from error


def read_weights(path: Path) -> dict[str, np.ndarray]:
    """The encoder's tensors in float32, under their names in `transformers`."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            names = [name for name in file.keys() if name.startswith(_PREFIX)]  # noqa: SIM118 (not a dict)
            weights = {name.removeprefix(_PREFIX): file.get_tensor(name).astype(np.float32) for name in names}
    except (SafetensorError, OSError) as error:
        raise InputError(f"damaged weights ({error}); delete the file and fetch it again", path) from error
    if "conv1.bias" not in weights or len(weights["conv1.bias"]) != WIDTH:
        raise InputError(f"not the weights of {REPOSITORY}", path)
    return weights
