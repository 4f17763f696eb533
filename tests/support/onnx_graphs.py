"""Small ONNX models for tests, written in ONNX's own text syntax."""

from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray


def parse_model(graph: str, opset: int = 19, **weights: NDArray[Any]) -> onnx.ModelProto:
    """`graph` is as in "(float[N,3] x) => (y) { y = Relu(x) }"; `weights` become initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> test {graph}')
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def write_model(folder: Path, graph: str, opset: int = 19, **weights: NDArray[Any]) -> Path:
    path = folder / "model.onnx"
    path.write_bytes(parse_model(graph, opset, **weights).SerializeToString())
    return path
