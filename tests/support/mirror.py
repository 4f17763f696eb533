"""Models that return their inputs, so that a test sees exactly what qcc fed them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
from onnx import TensorProto, helper

Shape = Sequence[int | str]


def save_model(
    path: Path,
    nodes: Sequence[onnx.NodeProto],
    inputs: Mapping[str, Shape],
    outputs: Sequence[str],
    types: Mapping[str, int] | None = None,
    constants: Sequence[TensorProto] = (),
) -> Path:
    """Inputs are float unless `types` says otherwise."""
    declared = [
        helper.make_tensor_value_info(name, (types or {}).get(name, TensorProto.FLOAT), shape)
        for name, shape in inputs.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "test", declared, results, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def mirror_model(
    folder: Path, inputs: Mapping[str, Shape], types: Mapping[str, int] | None = None
) -> Path:
    """Input NAME comes back as output NAME_out."""
    nodes = [helper.make_node("Identity", [name], [f"{name}_out"]) for name in inputs]
    return save_model(folder / "mirror.onnx", nodes, inputs, [n.output[0] for n in nodes], types)
