"""Whisper's graphs, built on first use and kept in the user's cache, as onnxruntime's sessions."""

import os
from functools import cache
from pathlib import Path
from typing import Any, Literal

from recognizer.frontend.whisper.weights import Whisper, read_weights, weights_path
from recognizer.support.cache import cached_files, source_digest

_GRAPH, _WEIGHTS = "graph.onnx", "weights"


def open_graph(whisper: Whisper, part: Literal["encoder", "memory", "decoder"]) -> Any:
    """The cached graph is optimized already, and onnxruntime maps its weights in place of copying them."""
    path, onnxruntime = weights_path(whisper), _onnxruntime()
    levels = onnxruntime.GraphOptimizationLevel

    def save(folder: Path) -> None:
        options = _options(levels.ORT_ENABLE_EXTENDED)  # a higher level would suit only this CPU
        options.optimized_model_filepath = str(folder / _GRAPH)
        options.add_session_config_entry("session.optimized_model_external_initializers_file_name", _WEIGHTS)
        open_session(_built(path, part), options)

    sources = source_digest([Path(__file__), Path(__file__).with_name("graphs.py")])
    key = sources + f"{whisper.sha256} {part} {onnxruntime.__version__}".encode()
    try:
        return open_session(cached_files("whisper", key, save) / _GRAPH, _options(levels.ORT_DISABLE_ALL))
    except Exception:  # a cache that is full or read-only; onnxruntime's errors have no narrower base
        return open_session(_built(path, part), _options(levels.ORT_ENABLE_EXTENDED))


def open_session(graph: bytes | Path, options: Any = None) -> Any:
    return _onnxruntime().InferenceSession(graph, options or _options(), providers=["CPUExecutionProvider"])


def _built(weights: Path, part: str) -> bytes:
    from recognizer.frontend.whisper import graphs

    if part == "decoder":
        return graphs.decoder_graph(read_weights(weights, "decoder"))
    encoder = read_weights(weights, "encoder")
    if part == "encoder":
        return graphs.encoder_graph(encoder)
    norm = encoder["layer_norm.weight"], encoder["layer_norm.bias"]
    return graphs.memory_graph(read_weights(weights, "decoder"), norm)


def _options(optimization: Any = None) -> Any:
    options = _onnxruntime().SessionOptions()
    options.intra_op_num_threads = 1  # more only spin on products this small; --jobs uses more cores
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    if optimization is not None:
        options.graph_optimization_level = optimization
    return options


@cache
def _onnxruntime() -> Any:
    # onnxruntime reports to Microsoft, and stores an identifier, unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows, and for a program that imported it first
    return onnxruntime
