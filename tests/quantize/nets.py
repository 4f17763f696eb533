"""Small ONNX models with seeded weights, for the tests of quantization."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from harness import sqnr_db


class Net:
    """Each method that adds a node returns the name of its result."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.constants, self.inputs = [], [], []

    def normal(self, *shape):
        return self.rng.standard_normal(shape).astype(np.float32)

    def input(self, name, *shape, elem=onnx.TensorProto.FLOAT):
        self.inputs.append(helper.make_tensor_value_info(name, elem, shape))
        return name

    def const(self, value, dtype=np.float32):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def ints(self, *values):
        return self.const(values, np.int64)

    def op(self, kind, *operands, name=None, results=1, **attributes):
        """Operands that are not names become constants."""
        name = name or f"{kind}{len(self.nodes)}"
        names = [x if isinstance(x, str) else self.const(x) for x in operands]
        outputs = [name, *(f"{name}.{i}" for i in range(1, results))]
        self.nodes.append(helper.make_node(kind, names, outputs, name, **attributes))
        return name

    def filters(self, outputs, inputs, size=3):
        return self.normal(outputs, inputs, size, size) / np.float32(np.sqrt(inputs) * size)

    def conv(self, x, inputs, outputs, size=3, group=1, **attributes):
        weight, bias = self.filters(outputs, inputs // group, size), self.normal(outputs) / 4
        attributes.setdefault("pads", [size // 2] * 4)
        return self.op("Conv", x, weight, bias, group=group, **attributes)

    def dense(self, x, inputs, outputs, name=None):
        product = self.op("MatMul", x, self.normal(inputs, outputs) / np.sqrt(inputs))
        return self.op("Add", product, self.normal(outputs) / 4, name=name)

    def relu(self, x):
        return self.op("Relu", x)

    def norm_operands(self, channels):
        """Scale, bias, mean and variance."""
        scale, variance = self.rng.uniform(0.5, 2, (2, channels))
        return scale, self.normal(channels) / 4, self.normal(channels), variance

    def attention(self, x, width, heads, mask):
        """Self-attention as exporters spell it; `mask` is added to the scores."""

        def split(order):
            shaped = self.op("Reshape", self.dense(x, width, width), self.ints(0, 0, heads, -1))
            return self.op("Transpose", shaped, perm=order)

        scores = self.op("MatMul", split([0, 2, 1, 3]), split([0, 2, 3, 1]))
        scores = self.op("Add", self.op("Div", scores, np.sqrt(width / heads)), mask)
        mixed = self.op("MatMul", self.op("Softmax", scores, axis=-1), split([0, 2, 1, 3]))
        joined = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        return self.op("Reshape", joined, self.ints(0, 0, width))

    def save(self, folder: Path, *outputs: str, **options: Any) -> Path:
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "net", self.inputs, results, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        onnx.save(model, folder / "net.onnx", **options)
        return folder / "net.onnx"


def small_cnn(folder: Path) -> tuple[Path, Net]:
    """Takes x[batch, 3, 12, 12] through a residual block, a pool and a classifier to y."""
    net = Net()
    x = net.relu(net.conv(net.input("x", "batch", 3, 12, 12), 3, 16, name="stem"))
    x = net.relu(net.op("Add", net.conv(net.relu(net.conv(x, 16, 96)), 96, 16), x))
    x = net.op("Flatten", net.op("MaxPool", x, kernel_shape=[4, 4], strides=[4, 4]))
    return net.save(folder, net.dense(x, 144, 10, name="y")), net


def branching_cnn(folder: Path) -> tuple[Path, Net]:
    """Takes the same x through a gate, a concat, pools and several activations to y."""
    net = Net()
    x = net.op("Clip", net.conv(net.input("x", "batch", 3, 12, 12), 3, 16), 0, 6)
    x = net.op("LeakyRelu", net.conv(x, 16, 16, group=16), alpha=0.1)
    gate = net.op("Sigmoid", net.conv(net.op("GlobalAveragePool", x), 16, 16, size=1))
    x = net.op("Concat", net.op("Mul", x, gate), net.relu(net.conv(x, 16, 8, size=1)), axis=1)
    x = net.op("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = net.op("Flatten", net.op("HardSwish", net.conv(x, 24, 8, strides=[2, 2])))
    y = net.op("Gemm", x, net.normal(10, 72) / 8, net.normal(10), transB=1, name="y")
    return net.save(folder, y), net


def encoder(folder: Path) -> tuple[Path, Net]:
    """Takes x[batch, length, 32] and mask[batch, 1, 1, length] through one block to y."""
    net = Net()
    x, mask = net.input("x", "batch", "length", 32), net.input("mask", "batch", 1, 1, "length")
    x = net.op("Add", x, net.dense(net.attention(x, 32, 4, mask), 32, 32))
    x = net.op("LayerNormalization", x, *net.norm_operands(32)[:2])
    return net.save(folder, net.dense(net.relu(net.dense(x, 32, 64)), 64, 32, name="y")), net


def exact_session_options() -> onnxruntime.SessionOptions:
    """Without VNNI, ONNX Runtime's INT8 sums saturate unless it is told to take care."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    return options


def read_report(bundle: Path) -> dict[str, Any]:
    return json.loads((bundle / "report.json").read_text())


def worst_sqnr_db(expected, actual, axis: int | None) -> float:
    """Of the whole, or of the worst slice along `axis`."""
    if axis is None:
        return sqnr_db(expected, actual)
    pairs = zip(np.moveaxis(expected, axis, 0), np.moveaxis(actual, axis, 0), strict=True)
    return min(sqnr_db(*pair) for pair in pairs)
