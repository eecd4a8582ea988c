"""Whisper's layers as ONNX graphs with 8-bit products, for any size of Whisper."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from recognizer.frontend.whisper.weights import HEAD_WIDTH

_OPSET, _IR_VERSION, _ONNXRUNTIME = 20, 9, "com.microsoft"
_MORE = "more_keys", "more_values", "log_counts"
Linear = tuple[np.ndarray, np.ndarray]
"""A weight (outputs, inputs) and a bias."""


def rounded(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`weight` (outputs, inputs) in 8 bits, and a scale for each output.

    An x86 CPU without VNNI adds neighbouring products in 16 bits, which saturate. So no two neighbours may
    sum to more than 128. That wastes less than the usual 7 bits, and gives the same sums on every CPU.
    """
    largest = np.maximum(np.abs(weight).max(axis=1), np.abs(weight[:, 1:] + weight[:, :-1]).max(axis=1))
    scale = np.maximum(largest, 1e-12) / 127
    return np.rint(weight / scale[:, None]).astype(np.int8), scale.astype(np.float32)


class Builder:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def node(self, operator: str, *inputs: str | np.ndarray, name: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        name = name or f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, array: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)

    def standardized(self, rows: str, width: int, name: str = "") -> str:
        """Layer normalization without its gain and shift, which are folded into the next product."""
        return self.node("LayerNormalization", rows, np.ones(width, np.float32), name=name)

    def products(self, rows: str, *layers: Linear) -> list[str]:
        """Each layer of the same rows, which are rounded once, each on a scale of its own.

        A few of Whisper's channels are far larger than the rest, and have small weights to match. Moving
        half of that difference into the weights halves the error (as in SmoothQuant, Xiao and others, 2023).
        """
        balance = np.square(np.vstack([weight for weight, _ in layers])).mean(axis=0) ** 0.25 + 1e-6
        rows = self.node("Mul", rows, balance)
        peaks = self.node("ReduceMax", self.node("Abs", rows), np.array([-1]))
        peaks = self.node("Max", peaks, np.array(1e-20, np.float32))
        step, zero = np.array(1 / 127, np.float32), np.array(128, np.uint8)
        whole = self.node("QuantizeLinear", self.node("Div", rows, peaks), step, zero)
        results = []
        for weight, bias in layers:
            octets, scale = rounded(weight / balance)
            sums = self.node("MatMulIntegerToFloat", whole, octets.T, step, scale, zero, domain=_ONNXRUNTIME)
            results.append(self.node("Add", self.node("Mul", sums, peaks), bias))
        return results

    def exact_products(self, rows: str, *layers: Linear) -> list[str]:
        return [self.node("Add", self.node("MatMul", rows, weight.T), bias) for weight, bias in layers]

    def serialized(self, inputs: Mapping[str, int], outputs: Sequence[str]) -> bytes:
        """`inputs` gives each one's number of axes."""
        graph = helper.make_graph(
            self._nodes,
            "whisper",
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * n)
                for name, n in inputs.items()
            ],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_ONNXRUNTIME, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString()
        )


class _Layer:
    def __init__(self, graph: Builder, weights: Mapping[str, np.ndarray], index: int) -> None:
        self._graph, self._weights, self._index = graph, weights, index

    def _linear(self, name: str, after: str = "") -> Linear:
        weight = self._weights[f"layers.{self._index}.{name}.weight"]
        bias = self._weights.get(f"layers.{self._index}.{name}.bias", np.zeros(len(weight), np.float32))
        if after:
            gain, shift = self._linear(after)
            return weight * gain, weight @ shift + bias
        return weight, bias

    def _queries(self, kind: str) -> Linear:
        weight, bias = self._linear(f"{kind}.q_proj", f"{kind}_layer_norm")
        return weight * HEAD_WIDTH**-0.5, bias * HEAD_WIDTH**-0.5

    def _by_head(self, rows: str, name: str = "") -> str:
        split = self._graph.node("Reshape", rows, np.array([0, -1, HEAD_WIDTH]))
        return self._graph.node("Transpose", split, perm=(1, 0, 2), name=name)

    def _mixed(self, queries: str, keys: str, values: str, log_counts: str) -> str:
        graph = self._graph
        scores = graph.node("MatMul", self._by_head(queries), graph.node("Transpose", keys, perm=(0, 2, 1)))
        shares = graph.node("Softmax", graph.node("Add", scores, log_counts))
        mixed = graph.node("Transpose", graph.node("MatMul", shares, values), perm=(1, 0, 2))
        return graph.node("Reshape", mixed, np.array([0, -1]))

    def attention(self, state: str) -> str:
        """Over the rows of `state`, and then over more keys and values that are given."""
        graph, index = self._graph, self._index
        # Rounding in the first layer's attention would cause more error than all the rest.
        products = graph.products if index else graph.exact_products
        stored = (self._linear(f"self_attn.{x}_proj", "self_attn_layer_norm") for x in "kv")
        queries, *own = products(state, self._queries("self_attn"), *stored)
        keys, values = (
            graph.node("Concat", self._by_head(rows, f"{name}{index}"), f"more_{name}{index}", axis=1)
            for name, rows in zip(("keys", "values"), own, strict=True)
        )
        mixed = self._mixed(queries, keys, values, f"log_counts{index}")
        return products(mixed, self._linear("self_attn.out_proj"))[0]

    def memory(self, states: str, norm: Linear) -> None:
        """What the layer attends to in the encoder's `states`, which `norm` is to scale and shift."""
        layers = (self._linear(f"encoder_attn.{x}_proj") for x in "kv")
        products = self._graph.products(
            states, *((weight * norm[0], weight @ norm[1] + bias) for weight, bias in layers)
        )
        for name, rows in zip(("keys", "values"), products, strict=True):
            self._by_head(rows, f"{name}{self._index}")

    def attention_to_speech(self, state: str) -> str:
        [queries] = self._graph.products(state, self._queries("encoder_attn"))
        mixed = self._mixed(
            queries, *(f"speech_{name}{self._index}" for name in ("keys", "values", "log_counts"))
        )
        return self._graph.products(mixed, self._linear("encoder_attn.out_proj"))[0]

    def feed_forward(self, state: str) -> str:
        [hidden] = self._graph.products(state, self._linear("fc1", "final_layer_norm"))
        return self._graph.products(self._graph.node("Gelu", hidden), self._linear("fc2"))[0]


def encoder_graph(weights: Mapping[str, np.ndarray]) -> bytes:
    """From "mel" (1, bands, frames) to "state1" and so on: each layer's output, standardized.

    Layer i also takes "more_keys{i}" and "more_values{i}" (heads, count, head width), and
    "log_counts{i}" (heads, 1, rows + count), which is added to its attention scores. It gives "keys{i}" and
    "values{i}" of its own rows.
    """
    graph, rows, width = Builder(), "mel", len(weights["conv1.bias"])
    for name, stride in (("conv1", 1), ("conv2", 2)):
        layer = weights[f"{name}.weight"], weights[f"{name}.bias"]
        rows = graph.node("Gelu", graph.node("Conv", rows, *layer, pads=(1, 1), strides=(stride,)))
    rows = graph.node("Transpose", graph.node("Squeeze", rows, np.array([0])))
    count = graph.node("Shape", rows, end=1)
    rows = graph.node(
        "Add", rows, graph.node("Slice", weights["embed_positions.weight"], np.array([0]), count)
    )
    state, inputs, outputs = graph.standardized(rows, width), {"mel": 3}, []
    for index in range(layer_count(weights)):
        parts = _Layer(graph, weights, index)
        rows = graph.node("Add", rows, parts.attention(state))
        rows = graph.node("Add", rows, parts.feed_forward(graph.standardized(rows, width)))
        state = graph.standardized(rows, width, f"state{index + 1}")
        inputs |= {f"{name}{index}": 3 for name in _MORE}
        outputs += [state, f"keys{index}", f"values{index}"]
    return graph.serialized(inputs, outputs)


def memory_graph(weights: Mapping[str, np.ndarray], norm: Linear) -> bytes:
    """From the encoder's last "states" to each decoder layer's "keys{i}" and "values{i}" of the speech."""
    graph, layers = Builder(), range(layer_count(weights))
    for index in layers:
        _Layer(graph, weights, index).memory("states", norm)
    return graph.serialized(
        {"states": 2}, [f"{name}{index}" for name in ("keys", "values") for index in layers]
    )


def decoder_graph(weights: Mapping[str, np.ndarray]) -> bytes:
    """From some "embedded" tokens to the "logits" of those that follow each, from row "first" on.

    Each layer takes the earlier tokens' keys and values, and gives those of these, as the encoder's do; there
    "log_counts{i}" hides later tokens. It also takes the speech's, under names that start with "speech_".
    """
    graph, rows, width = Builder(), "embedded", len(weights["layer_norm.bias"])
    inputs, layers = {"embedded": 2, "first": 1}, range(layer_count(weights))
    for index in layers:
        parts = _Layer(graph, weights, index)
        for part in (parts.attention, parts.attention_to_speech, parts.feed_forward):
            rows = graph.node("Add", rows, part(graph.standardized(rows, width)))
        inputs |= {
            f"{name}{index}": 3 for name in (*_MORE, "speech_keys", "speech_values", "speech_log_counts")
        }
    first = graph.node("Cast", "first", to=TensorProto.INT64)
    state = graph.standardized(graph.node("Slice", rows, first, np.array([1 << 30])), width)
    tokens = weights["embed_tokens.weight"]
    [logits] = graph.products(
        state, (tokens * weights["layer_norm.weight"], tokens @ weights["layer_norm.bias"])
    )
    outputs = [f"{name}{index}" for name in ("keys", "values") for index in layers]
    return graph.serialized(inputs, [graph.node("Identity", logits, name="logits"), *outputs])


def layer_count(weights: Mapping[str, np.ndarray]) -> int:
    return sum(name.endswith("fc1.bias") for name in weights)
