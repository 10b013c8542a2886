"""The one feature extractor: a vector for each square of a picture, from a pretrained vision transformer."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from station.photos import Pixels
from station.pretrained.weights import load_weights

Singles = NDArray[np.float32]

PATCH = 14
"""The side of a token's square, in pixels."""
LAYERS = (9,)
"""The last layers know what kind of thing they see, but less of which one, and of where on it they are."""
WIDTH = 384
"""The number of features that a layer gives a token."""

_HEADS, _TRAINED_GRID = 6, 37
_MEAN, _SPREAD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
_LEVELS = 63
"""Seven bits, as processors without VNNI overflow on eight."""
_CONTRIB = "com.microsoft"


class Backbone:
    """Safe to share between threads. `layers` count from 1 to 12, and their outputs stand side by side."""

    def __init__(self, folder: Path | None, *, threads: int = 1, layers: tuple[int, ...] = LAYERS) -> None:
        weights = load_weights(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(_graph(weights, layers), options, ["CPUExecutionProvider"])
        self._places = weights["embeddings.position_embeddings"][0, 1:].reshape(_TRAINED_GRID, _TRAINED_GRID, -1)
        self._places_for = lru_cache(16)(self._resized_places)

    def tokens(self, pixels: Pixels) -> Singles:
        """(rows, columns, features) for an RGB picture whose sides are multiples of `PATCH`."""
        rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
        patches = pixels.reshape(rows, PATCH, columns, 3 * PATCH).swapaxes(1, 2).reshape(1, rows * columns, -1)
        scaled = (patches - np.tile(_MEAN, PATCH**2)) / np.tile(_SPREAD, PATCH**2)
        outputs = self._session.run(None, {"patches": scaled, "places": self._places_for(rows, columns)})
        return np.concatenate([output[0, 1:] for output in outputs], axis=1).reshape(rows, columns, -1)

    def _resized_places(self, rows: int, columns: int) -> Singles:
        # In parts, as OpenCV takes at most 128 channels.
        parts = np.split(self._places, WIDTH // 128, axis=2)
        resized = [cv2.resize(part, (columns, rows), interpolation=cv2.INTER_CUBIC) for part in parts]
        return np.concatenate(resized, axis=2, dtype=np.float32).reshape(1, -1, WIDTH)


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, kind: str, *inputs: str | NDArray[Any], outputs: int = 1, **attributes: Any) -> list[str]:
        names = [f"node{len(self.nodes)}.{index}" for index in range(outputs)]
        given = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, given, names, **attributes))
        return names

    def linear(self, source: str, weight: Singles, bias: Singles) -> list[str]:
        step = np.abs(weight).max(axis=1) / _LEVELS
        whole = np.rint(weight / step[:, None]).astype(np.int8).T
        return self.node("DynamicQuantizeMatMul", source, whole, step, "", bias, domain=_CONTRIB)

    def normed(self, source: str, weights: dict[str, Singles], name: str) -> list[str]:
        return self.node("LayerNormalization", source, weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon=1e-6)

    def _constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _graph(weights: dict[str, Singles], layers: tuple[int, ...]) -> bytes:
    """The hub has no ONNX file of this network, and building one takes a tenth of a second."""
    graph, outputs = _Builder(), []
    kernel, bias = (weights[f"embeddings.patch_embeddings.projection.{part}"] for part in ("weight", "bias"))
    [state] = graph.node(
        "Add", *graph.linear("patches", kernel.transpose(0, 2, 3, 1).reshape(WIDTH, -1), bias), "places"
    )
    summary = weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][:, :1]
    [state] = graph.node("Concat", summary, state, axis=1)
    for layer in range(max(layers)):
        prefix = f"encoder.layer.{layer}."
        state = _block(graph, state, {key.removeprefix(prefix): array for key, array in weights.items()})
        if layer + 1 in layers:
            outputs += graph.normed(state, weights, "layernorm")
    inputs, results = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, width]) for name, width in ends]
        for ends in ([("patches", 3 * PATCH**2), ("places", WIDTH)], [(name, WIDTH) for name in outputs])
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dinov2", inputs, results, graph.constants),
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(_CONTRIB, 1)],
        ir_version=9,
    )
    return bytes(model.SerializeToString())


def _block(graph: _Builder, state: str, own: dict[str, Singles]) -> str:
    def added(source: str, layer: str, scale: str) -> str:
        gain = own[f"{scale}.lambda1"]
        change = graph.linear(source, own[f"{layer}.weight"] * gain[:, None], own[f"{layer}.bias"] * gain)
        return graph.node("Add", state, *change)[0]

    weight, bias = (
        np.concatenate([own[f"attention.attention.{role}.{part}"] for role in ("query", "key", "value")])
        for part in ("weight", "bias")
    )
    [normed] = graph.normed(state, own, "norm1")
    roles = graph.node("Split", *graph.linear(normed, weight, bias), outputs=3, axis=2, num_outputs=3)
    [attended] = graph.node("MultiHeadAttention", *roles, domain=_CONTRIB, num_heads=_HEADS)
    state = added(attended, "attention.output.dense", "layer_scale1")
    [normed] = graph.normed(state, own, "norm2")
    [wide] = graph.node("FastGelu", *graph.linear(normed, own["mlp.fc1.weight"], own["mlp.fc1.bias"]), domain=_CONTRIB)
    return added(wide, "mlp.fc2", "layer_scale2")
