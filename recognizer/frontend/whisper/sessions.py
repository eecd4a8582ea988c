"""Whisper's graphs, built on first use and kept in the user's cache, as onnxruntime's sessions."""

import os
from pathlib import Path
from typing import Any, Literal

import numpy as np

from recognizer.frontend.whisper.weights import Whisper, read_weights, weights_path
from recognizer.support.cache import Entry, cached, source_digest


def open_graph(whisper: Whisper, part: Literal["encoder", "memory", "decoder"]) -> Any:
    path = weights_path(whisper)

    def build() -> Entry:
        from recognizer.frontend.whisper import graphs

        encoder = read_weights(path, "encoder")
        if part == "encoder":
            graph = graphs.encoder_graph(encoder)
        elif part == "memory":
            norm = encoder["layer_norm.weight"], encoder["layer_norm.bias"]
            graph = graphs.memory_graph(read_weights(path, "decoder"), norm)
        else:
            graph = graphs.decoder_graph(read_weights(path, "decoder"))
        return {}, {"graph": np.frombuffer(graph, np.uint8)}

    sources = source_digest([Path(__file__), Path(__file__).with_name("graphs.py")])
    return open_session(
        cached("whisper", sources + f"{whisper.sha256} {part}".encode(), build)[1]["graph"].tobytes()
    )


def open_session(graph: bytes) -> Any:
    # onnxruntime reports to Microsoft, and stores an identifier, unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows, and for a program that imported it first
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # more only spin on products this small; --jobs uses more cores
    options.enable_mem_pattern = False  # it would keep a plan for every length of input
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
