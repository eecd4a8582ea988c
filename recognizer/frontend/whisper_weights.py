"""Finding and reading the weights of Whisper-tiny's encoder, which are not bundled."""

import os
from pathlib import Path

import numpy as np

from recognizer.errors import InputError

REPOSITORY = "openai/whisper-tiny"
REVISION = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
FOLDER_VARIABLE = "RECOGNIZER_WHISPER"
WIDTH = 384
_FILE = "model.safetensors"
_PREFIX = "model.encoder."


def _missing_extra(error: ImportError) -> InputError:
    return InputError(
        f"the accurate model needs the package {error.name}: install the extra with "
        "`pip install '.[accurate]'` in the project's folder, or use the compact model"
    )


def weights_path() -> Path:
    """The user's folder if one is named, else the hub's cache, which is filled on first use."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        path = Path(folder).expanduser() / _FILE
        if not path.is_file():
            raise InputError(f"{FOLDER_VARIABLE} must name a folder with {_FILE} of {REPOSITORY}", folder)
        return path
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    except ImportError as error:
        raise _missing_extra(error) from error
    cached = try_to_load_from_cache(REPOSITORY, _FILE, revision=REVISION)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, _FILE, revision=REVISION))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        raise InputError(
            f"the accurate model needs {REPOSITORY} (151 MB), which is not cached and could not be "
            f"downloaded ({type(error).__name__}). Go online once, or copy its {_FILE} into a folder and "
            f"set {FOLDER_VARIABLE} to that folder, or use the compact model"
        ) from error


def read_weights(path: Path) -> dict[str, np.ndarray]:
    """The encoder's tensors in float32, under their names in `transformers`."""
    try:
        from safetensors import SafetensorError, safe_open
    except ImportError as error:
        raise _missing_extra(error) from error
    try:
        with safe_open(path, "numpy") as file:
            names = [name for name in file.keys() if name.startswith(_PREFIX)]  # noqa: SIM118 (not a dict)
            weights = {name.removeprefix(_PREFIX): file.get_tensor(name).astype(np.float32) for name in names}
    except (SafetensorError, OSError) as error:
        raise InputError(f"damaged weights ({error}); delete the file and fetch it again", path) from error
    if "conv1.bias" not in weights or len(weights["conv1.bias"]) != WIDTH:
        raise InputError(f"not the weights of {REPOSITORY}", path)
    return weights
