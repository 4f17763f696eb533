"""Models for the tests of pictures, explanations and the report."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness import ROOT

DEMO = ROOT / "tools" / "demo" / "digits.onnx"
DEMO_SAMPLES = ROOT / "tools" / "demo" / "calib.npz"

HOSTILE_NAMES = [
    '</script><script>document.title = "run"</script>',
    "<img src=x onerror=document.title='run'><!--",
    '"]; a -> b [label=<&amp; \\N\\',
    "__proto__",
    "größe\n层\x1b[31m\uffff",
    "long/" * 4000,
]


def demo_images(count):
    with np.load(DEMO_SAMPLES) as arrays:
        return {"image": arrays[arrays.files[0]][:count]}


def dense_chain(folder: Path, names, spoiled=None):
    """A model of one MatMul for each name, with samples for it.

    The layer at `spoiled` is fed pairs of nearly equal channels and magnifies their difference,
    which no scale can keep in 8 bits.
    """
    rng = np.random.default_rng(0)
    width, closeness = 32, 0.02
    weights = [np.linalg.qr(rng.standard_normal((width, width)))[0] for _ in names]
    if spoiled is not None:
        before, own = weights[spoiled - 1], weights[spoiled]
        before[:, 1::2] = before[:, ::2] + closeness * before[:, 1::2]
        own[::2], own[1::2] = own[::2] - own[1::2] / closeness, own[1::2] / closeness
    tensors = ["x", *(f"t{i}" for i in range(1, len(names))), "y"]
    graph = helper.make_graph(
        [
            helper.make_node("MatMul", [tensors[i], f"w{i}"], [tensors[i + 1]], name)
            for i, name in enumerate(names)
        ],
        "chain",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", width])],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(w.astype(np.float32), f"w{i}") for i, w in enumerate(weights)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / "chain.onnx")
    return folder / "chain.onnx", {"x": rng.standard_normal((256, width)).astype(np.float32)}
