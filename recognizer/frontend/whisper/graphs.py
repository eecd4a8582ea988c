"""Whisper's layers as ONNX graphs with 8-bit products, for any size of Whisper."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

HEAD_WIDTH = 64  # in every size
_OPSET, _IR_VERSION, _ONNXRUNTIME = 20, 9, "com.microsoft"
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

    def attention(self, state: str) -> str:
        """Over the rows of `state`, and over the keys and values that stand in for padding."""
        graph, index = self._graph, self._index
        # Rounding in the first layer's attention would cause more error than all the rest.
        products = graph.products if index else graph.exact_products
        query, key, value = (self._linear(f"self_attn.{x}_proj", "self_attn_layer_norm") for x in "qkv")
        query = query[0] * HEAD_WIDTH**-0.5, query[1] * HEAD_WIDTH**-0.5
        queries, keys, values = (
            graph.node(
                "Transpose",
                graph.node("Reshape", rows, np.array([0, -1, HEAD_WIDTH])),
                perm=(1, 0, 2),
                name=name,
            )
            for rows, name in zip(
                products(state, query, key, value), ("", f"keys{index}", f"values{index}"), strict=True
            )
        )
        keys = graph.node("Concat", keys, f"padding_keys{index}", axis=1)
        values = graph.node("Concat", values, f"padding_values{index}", axis=1)
        scores = graph.node("MatMul", queries, graph.node("Transpose", keys, perm=(0, 2, 1)))
        shares = graph.node("Softmax", graph.node("Add", scores, f"log_counts{index}"))
        mixed = graph.node("Transpose", graph.node("MatMul", shares, values), perm=(1, 0, 2))
        joined = graph.node("Reshape", mixed, np.array([0, -1]))
        return products(joined, self._linear("self_attn.out_proj"))[0]

    def feed_forward(self, state: str) -> str:
        [hidden] = self._graph.products(state, self._linear("fc1", "final_layer_norm"))
        return self._graph.products(self._graph.node("Gelu", hidden), self._linear("fc2"))[0]


def encoder_graph(weights: Mapping[str, np.ndarray]) -> bytes:
    """From "mel" (1, bands, frames) to "state1" and so on: each layer's output, standardized.

    Layer i also takes "padding_keys{i}" and "padding_values{i}" (heads, count, head width), and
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
    for index in range(sum(name.endswith("fc1.bias") for name in weights)):
        parts = _Layer(graph, weights, index)
        rows = graph.node("Add", rows, parts.attention(state))
        rows = graph.node("Add", rows, parts.feed_forward(graph.standardized(rows, width)))
        state = graph.standardized(rows, width, f"state{index + 1}")
        inputs |= {f"{name}{index}": 3 for name in ("padding_keys", "padding_values", "log_counts")}
        outputs += [state, f"keys{index}", f"values{index}"]
    return graph.serialized(inputs, outputs)
