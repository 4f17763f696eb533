"""One model for each kind of fault that quantizers are prone to, judged by ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from nets import Net, read_report, worst_sqnr_db
from onnx import TensorProto

from harness import onnxruntime_outputs, sqnr_db

IMAGE = (8, 10, 10)


@dataclass
class Trap:
    outputs: list[str]
    draw: Callable | None = None  # gives the inputs of that many samples; images by default
    slices: int | None = None  # an axis whose every slice must be accurate by itself
    saving: dict = field(default_factory=dict)


TRAPS: list[object] = []


def trap(function):
    TRAPS.append(pytest.param(function, id=function.__name__))
    return function


def image(net):
    return net.input("x", "batch", *IMAGE)


@trap
def infinite_mask(net):
    x, causal = net.input("x", "batch", 6, 16), np.triu(np.full((6, 6), -np.inf), 1)
    y = net.dense(net.attention(x, 16, 2, causal), 16, 8)
    return Trap([y], lambda n: {"x": net.normal(n, 6, 16) / 2})


@trap
def infinity_between_layers(net):
    masked = net.op("Add", net.dense(net.input("x", "batch", 16), 16, 4), [0, -np.inf, 0, 0])
    y = net.dense(net.op("Sigmoid", masked), 4, 8)
    return Trap([y], lambda n: {"x": net.normal(n, 16)})


@trap
def batch_statistics(net):
    x = net.conv(image(net), 8, 8)
    x = net.op("BatchNormalization", x, *net.norm_operands(8), training_mode=1, results=3)
    return Trap([net.conv(net.relu(x), 8, 8)])


@trap
def channels_of_unlike_size(net):
    sizes = np.geomspace(0.003, 3, 16).reshape(16, 1, 1, 1)
    x = net.relu(net.op("Conv", image(net), net.filters(16, 8) * sizes))
    x = net.op("Conv", x, net.filters(16, 1) / sizes, group=16)
    return Trap([net.conv(x, 16, 8, size=1)])


@trap
def small_positive_features_beside_large_signed_ones(net):
    sizes = np.repeat([1e-2, 1e3], 8).astype(np.float32)
    y = net.op("MatMul", net.input("x", "batch", 16), net.normal(16, 8) / sizes[:, None])
    lows = np.repeat([0.1, -1], 8)
    return Trap([y], lambda n: {"x": net.rng.uniform(lows, 1, (n, 16)).astype(np.float32) * sizes})


@trap
def boxes_beside_scores(net):
    x = net.relu(net.conv(image(net), 8, 16))
    boxes = net.op("Mul", net.op("Sigmoid", net.conv(x, 16, 4)), 640)
    return Trap([net.op("Concat", boxes, net.op("Sigmoid", net.conv(x, 16, 3)), axis=1)], slices=1)


@trap
def unlike_operands_of_an_inner_concat(net):
    x, sizes = image(net), np.repeat([1e3, 1e-3], 8).reshape(1, 16, 1, 1)
    parts = [net.op("Conv", x, net.filters(8, 8) * size) for size in (1e3, 1e-3)]
    return Trap([net.op("Conv", net.op("Concat", *parts, axis=1), net.filters(8, 16) / sizes)])


@trap
def dead_activation(net):
    x = image(net)
    dead = net.relu(net.op("Conv", x, net.filters(8, 8), np.full(8, -100), pads=[1] * 4))
    small = net.op("Conv", x, net.filters(8, 8) * 1e-4, pads=[1] * 4)
    joined = net.op("Concat", net.op("Add", small, dead), dead, axis=1)
    return Trap([net.op("Conv", joined, net.filters(8, 16)), net.conv(dead, 8, 4)])


@trap
def shape_arithmetic(net):
    x = net.relu(net.conv(image(net), 8, 8))
    batch = net.op("Slice", net.op("Shape", x), net.ints(0), net.ints(1))
    rows = net.op(
        "Reshape", x, net.op("Concat", net.op("Mul", batch, net.ints(8)), net.ints(-1), axis=0)
    )
    return Trap(
        [net.op("Mul", net.dense(rows, 100, 5), net.op("Cast", batch, to=TensorProto.FLOAT))]
    )


@trap
def weights_in_another_file(net):
    y = net.conv(net.relu(net.conv(image(net), 8, 8)), 8, 8)
    return Trap([y], saving={"save_as_external_data": True, "location": "weights.bin"})


@trap
def gemm_attributes(net):
    x = net.input("x", "batch", 24)
    x = net.op("Gemm", x, net.normal(24, 24), net.normal(24), alpha=0.3, beta=-2.0, transB=1)
    y = net.op("Gemm", net.relu(x), net.normal(24, 24), net.normal(1, 24), alpha=1.7)
    return Trap([y], lambda n: {"x": net.normal(n, 24)})


@trap
def groups(net):
    x = net.conv(net.conv(image(net), 8, 12, group=2), 12, 24, group=12)
    return Trap([net.conv(x, 24, 6, group=3, dilations=[2, 2])])


@trap
def pool_of_negatives(net):
    x = net.op("Conv", image(net), net.filters(8, 8), np.full(8, -6))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4, ceil_mode=1)
    return Trap([net.conv(x, 8, 8, size=1)])


@trap
def names_that_look_like_code(net):
    x = net.conv(image(net), 8, 8, name='*/ "int" \\ %s\n#error é')
    return Trap([net.conv(net.relu(x), 8, 8, name="return /* ??/")])


@trap
def padding_far_from_the_data(net):
    x = net.op("Conv", image(net), net.filters(8, 8), np.linspace(-3, 3, 8))
    x = net.op("Pad", x, net.ints(0, 0, 1, 2, 0, 0, 2, 1), 7.0)
    return Trap([net.conv(net.conv(x, 8, 8, pads=[2] * 4), 8, 8, pads=[2] * 4)])


@trap
def parameters_as_nodes(net):
    x = image(net)
    for _ in range(2):
        net.const(net.filters(8, 8))
        weight = net.op("Constant", value=net.constants.pop())
        bias = net.op("Reshape", net.normal(8), net.ints(1, 8, 1, 1))
        x = net.relu(net.op("Add", net.op("Conv", x, weight), bias))
    return Trap([x])


@trap
def shared_weight(net):
    x, weight = image(net), net.const(net.filters(8, 8))
    normed = net.op("BatchNormalization", net.op("Conv", x, weight), *net.norm_operands(8))
    return Trap([net.op("Conv", x, weight), net.op("Conv", net.relu(normed), weight)])


@trap
def products_of_one_sign(net):
    y = net.op("Conv", image(net), net.rng.uniform(0.9, 1, (8, 8, 3, 3)))
    return Trap([y], lambda n: {"x": net.rng.uniform(0.9, 1, (n, *IMAGE)).astype(np.float32)})


@trap
def nodes_out_of_order(net):
    y = net.conv(net.relu(net.conv(image(net), 8, 8)), 8, 8)
    net.nodes.reverse()
    return Trap([y])


@trap
def filter_of_zeros(net):
    weight = net.filters(8, 8) * np.array([1, 0] * 4).reshape(8, 1, 1, 1)
    x = net.op("Conv", image(net), weight, [0, 2, 0, 0, 0, -1, 0, 0])
    return Trap([net.op("Conv", x, weight, np.arange(1, 9))], slices=1)


@trap
def inner_tensor_without_elements(net):
    x = net.relu(net.conv(image(net), 8, 8))
    nothing = net.conv(net.op("Slice", x, net.ints(0), net.ints(0), net.ints(0)), 8, 8)
    no_channels = net.op("Slice", x, net.ints(3), net.ints(3), net.ints(1))
    x = net.op("Concat", net.op("Concat", x, no_channels, axis=1), nothing, axis=0)
    return Trap([net.conv(x, 8, 8)])


@trap
def channel_shuffle(net):
    x = net.op("Reshape", net.relu(net.conv(image(net), 8, 12)), net.ints(0, 3, 4, 10, 10))
    x = net.op("Reshape", net.op("Transpose", x, perm=[0, 2, 1, 3, 4]), net.ints(0, 12, 10, 10))
    return Trap([net.conv(x, 12, 8)])


@trap
def constant_on_the_left(net):
    x = net.dense(net.input("x", "batch", 6, 16), 16, 16)
    y = net.dense(net.op("MatMul", net.normal(5, 6), x), 16, 4)
    return Trap([y], lambda n: {"x": net.normal(n, 6, 16)})


@trap
def recurrent_layer(net):
    x = net.dense(net.input("x", "batch", 5, 12), 12, 12)
    weights = (net.normal(2, 32, width) / 4 for width in (12, 8))
    x = net.op(
        "LSTM",
        net.op("Transpose", x, perm=[1, 0, 2]),
        *weights,
        hidden_size=8,
        direction="bidirectional",
    )
    y = net.dense(net.op("Transpose", x, perm=[2, 0, 1, 3]), 8, 4)
    return Trap([y], lambda n: {"x": net.normal(n, 5, 12)})


def masked_rows(net):
    """Rows that are 0 / 0 where `keep` is 0, and how to draw such inputs."""
    x, keep = net.input("x", "batch", 6, 16), net.input("keep", "batch", 6, 1)
    rows = net.op("Div", net.op("Mul", net.dense(x, 16, 16), keep), keep)

    def draw(n):
        kept = net.rng.random((n, 6, 1)) < 0.7
        return {"x": net.normal(n, 6, 16), "keep": kept.astype(np.float32)}

    return rows, keep, draw


@trap
def nan_at_masked_positions(net):
    rows, keep, draw = masked_rows(net)
    y = net.dense(net.op("Tanh", net.dense(rows, 16, 16)), 16, 8)
    return Trap([net.op("Where", net.op("Greater", keep, 0.5), y, 0.0)], draw)


def judge(qcc, folder: Path, net: Net, case: Trap):
    """Returns the report. The test inputs are a fresh draw."""
    draw = case.draw or (lambda n: {"x": net.normal(n, *IMAGE)})
    model = net.save(folder, *case.outputs, **case.saving)
    bundle, inputs = qcc.compile(model, folder / "bundle", calib=draw(96)), draw(5)
    actual = qcc.run(bundle, inputs)
    expected = onnxruntime_outputs(model, inputs)
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        assert worst_sqnr_db(values, actual[name], case.slices) >= 30
    return read_report(bundle)


@pytest.mark.parametrize("build", TRAPS)
def test_trap(qcc, tmp_path, build):
    net = Net()
    assert judge(qcc, tmp_path, net, build(net))["int8_mac_share"] == 1


def test_nan_that_the_model_looks_for_is_kept(qcc, tmp_path):
    net = Net()
    rows, _, draw = masked_rows(net)
    y = net.dense(rows, 16, 8)
    report = judge(qcc, tmp_path, net, Trap([net.op("Where", net.op("IsNaN", y), 9.0, y)], draw))
    assert [layer["precision"] for layer in report["layers"]] == ["int8", "f32"]


def test_weights_that_are_inputs_stay_float(qcc, tmp_path):
    net = Net()
    weight = net.op("Reshape", net.op("ReduceMean", image(net), axes=[0]), net.ints(1, 8, 10, 10))
    report = judge(qcc, tmp_path, net, Trap([net.op("Conv", net.conv("x", 8, 8), weight)]))
    assert [layer["reason"] for layer in report["layers"]] == [None, "its weights are not constant"]


def test_sum_that_would_overflow_stays_float(qcc, tmp_path):
    net, length = Net(), 70_000
    y = net.op("MatMul", net.input("x", "batch", length), np.ones((length, 2)))
    case = Trap([y], lambda n: {"x": np.ones((min(n, 8), length), np.float32)})
    assert "overflow" in judge(qcc, tmp_path, net, case)["layers"][0]["reason"]


def test_model_without_products(qcc, tmp_path):
    net = Net()
    report = judge(qcc, tmp_path, net, Trap([net.relu(image(net)), "x"]))
    assert report["layers"] == []
    assert [output["sqnr_db"] for output in report["outputs"]] == [200, 200]


@pytest.mark.parametrize("form", ["batches", "widths"])
def test_forms_of_calibration_data(qcc, tmp_path, form):
    net, calib = Net(), tmp_path / "calib"
    x = net.relu(net.conv(net.input("x", "batch", 8, 10, "width"), 8, 8))
    model = net.save(tmp_path, net.conv(x, 8, 8, name="y"))
    calib.mkdir()
    for i in range(12):
        shape = (2, 3, *IMAGE) if form == "batches" else (1, 8, 10, 20 + i)
        np.save(calib / f"{i:02}.npy", net.normal(*shape))
    inputs = {"x": net.normal(2, 8, 10, 7)}
    actual = qcc.compile_and_run(model, inputs, calib=calib)
    assert sqnr_db(onnxruntime_outputs(model, inputs)["y"], actual["y"]) >= 30
