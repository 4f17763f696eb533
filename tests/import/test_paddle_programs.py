"""Programs that Paddle 3 cannot write: operators that it has dropped, against their definitions in
Paddle 1.8, and broken graphs."""

import json
import struct

import numpy as np
import pytest
from wire import field, number

from model_batch import MODES, run_models, save_case

X = np.random.default_rng(0).standard_normal((2, 3, 4, 5), np.float32)
FLOAT32, INT64, DENSE = 5, 3, 7


def attribute(name, value):
    if isinstance(value, bool):
        content = number(10, value)
    elif isinstance(value, int):
        content = number(3, value)
    elif isinstance(value, float):
        content = bytes([4 * 8 + 5]) + struct.pack("<f", value)
    elif isinstance(value, str):
        content = field(5, value.encode())
    else:
        content = b"".join(number(6, item) for item in value)
    return field(4, field(1, name.encode()) + content)


def operator(op, inputs, outputs, **attrs):
    """`inputs` and `outputs` map slots to variables."""
    slots = [
        field(side, field(1, slot.encode()) + field(2, variable.encode()))
        for side, names in [(1, inputs), (2, outputs)]
        for slot, variable in names.items()
    ]
    attributes = [attribute(*item) for item in attrs.items()]
    return field(4, b"".join([*slots, field(3, op.encode()), *attributes]))


def fed_variable(name, array):
    elem = number(1, FLOAT32 if array.dtype == np.float32 else INT64)
    tensor = elem + b"".join(number(2, extent) for extent in array.shape)
    kind = number(1, DENSE) + field(3, field(1, tensor))
    return field(3, field(1, name.encode()) + field(2, kind) + number(4, True))


def save_program(folder, feed, operators, outputs):
    variables = [fed_variable(*item) for item in feed.items()]
    fetches = [operator("fetch", {"X": name}, {}, col=i) for i, name in enumerate(outputs)]
    block = b"".join([number(1, 0), number(2, -1), *variables, *operators, *fetches])
    return save_case(folder, field(1, block), list(feed.values()))


def paddings():
    widths = [(0, 0), (1, 2), (3, 0), (0, 0)]
    for mode in ("constant", "reflect", "edge"):
        fill = {"constant_values": 1.5} if mode == "constant" else {}
        attrs = {"paddings": [1, 2, 3, 0], "mode": mode, "pad_value": 1.5}
        last = np.pad(X, widths, mode, **fill)
        first = np.pad(X, [(0, 0), *widths[:3]], mode, **fill)
        yield "pad2d", {"X": X}, attrs | {"data_format": "NHWC"}, {"Out": last}
        yield "pad2d", {"X": X}, attrs | {"data_format": "NCHW"}, {"Out": first}
    amounts = {"X": X, "Paddings": np.array([1, 0, 0, 2])}
    yield "pad2d", amounts, {"paddings": [0, 0, 0, 0]}, "must be known before a run"


def shapes():
    ids, thin = np.array([[[2], [0]], [[3], [1]]]), X[:1, :, :1]
    yield "fill_zeros_like", {"X": X}, {}, {"Out": np.zeros_like(X)}
    yield "fill_zeros_like", {"X": ids}, {}, {"Out": np.zeros_like(ids)}
    for axis, rows in [(0, 1), (2, 6), (4, 120)]:
        yield "flatten", {"X": X}, {"axis": axis}, {"Out": X.reshape(rows, -1)}
    yield "squeeze", {"X": thin}, {"axes": []}, {"Out": thin[0, :, 0]}
    yield "squeeze", {"X": thin}, {"axes": [-2]}, {"Out": thin[:, :, 0]}
    yield "unsqueeze", {"X": X}, {"axes": [1, 1, -1]}, {"Out": X[:, None, None, ..., None]}
    attrs = {"depth": 4, "dtype": FLOAT32, "allow_out_of_range": False}
    yield "one_hot", {"X": ids}, attrs, {"Out": np.eye(4, dtype=np.float32)[ids[..., 0]]}


def batch_norms():
    scale, bias, mean, variance = np.abs(X[0, :, :, 0].T)
    feed = {"X": X, "Scale": scale, "Bias": bias, "Mean": mean, "Variance": variance}
    rows = X.transpose(0, 2, 3, 1)
    own = rows.mean((0, 1, 2)), rows.var((0, 1, 2))
    for is_test, (centre, spread) in [(True, (mean, variance)), (False, own)]:
        y = (rows - centre) / np.sqrt(spread + 0.25) * scale + bias
        attrs = {"is_test": is_test, "epsilon": 0.25, "momentum": 0.9, "data_layout": "NCHW"}
        yield "sync_batch_norm", feed, attrs, {"Y": y.transpose(0, 3, 1, 2)}


def suppressions():
    """The first two boxes overlap, and class 0 is the background."""
    boxes = np.float32([[0, 0, 4, 4], [0, 0, 4, 3], [5, 5, 6, 6]])
    scores = np.float32([[[1, 1, 1], [0.6, 0.9, 0.7]], [[1, 1, 1], [0.8, 0.5, 0.1]]])
    found = np.float32([[1, 0.9, *boxes[1]], [1, 0.7, *boxes[2]], [1, 0.8, *boxes[0]]])
    attrs = {"score_threshold": 0.2, "nms_threshold": 0.5, "nms_top_k": -1, "keep_top_k": -1}
    feed = {"BBoxes": np.stack([boxes, boxes]), "Scores": scores}
    yield "multiclass_nms2", feed, attrs, {"Out": found, "Index": np.int32([[1], [2], [3]])}


@pytest.mark.parametrize("family", [paddings, shapes, batch_norms, suppressions])
def test_operators_that_paddle_has_dropped(tmp_path, family):
    for k, (op, feed, attrs, expected) in enumerate(family()):
        outputs = ["Out"] if isinstance(expected, str) else list(expected)
        node = operator(op, {slot: slot for slot in feed}, {s: s for s in outputs}, **attrs)
        model = save_program(tmp_path / str(k), feed, [node], outputs)
        for mode in MODES:
            (got,) = run_models(mode, [model])
            if isinstance(expected, str):
                assert expected in got
                continue
            assert not isinstance(got, str), got
            for actual, want in zip(got, expected.values(), strict=True):
                np.testing.assert_allclose(actual, want, 1e-5, 1e-6, f"{op} {attrs}", strict=True)


@pytest.mark.parametrize("read", ["ghost", "b"], ids=["dangling", "cycle"])
def test_a_variable_that_is_read_too_early_is_named(tmp_path, read):
    operators = [
        operator("elementwise_add", {"X": "x", "Y": read}, {"Out": "a"}),
        operator("relu", {"X": "a"}, {"Out": "b"}),
    ]
    (said,) = run_models("imported", [save_program(tmp_path / "m", {"x": X}, operators, ["b"])])
    assert "elementwise_add 'a'" in said and f"'{read}@unset' is read before anything" in said


@pytest.mark.parametrize("read", [9, 2], ids=["dangling", "cycle"])
def test_a_pir_value_that_is_read_too_early_is_named(tmp_path, read):
    ops = [
        {"#": "1.relu", "I": [{"%": read}], "O": [{"%": 1}]},
        {"#": "1.tanh", "I": [{"%": 1}], "O": [{"%": 2}]},
        {"#": "1.fetch", "I": [{"%": 2}], "A": [{"N": "name", "AT": {"D": "y"}}]},
    ]
    graph = {"base_code": {"version": 1}, "program": {"regions": [{"blocks": [{"ops": ops}]}]}}
    (said,) = run_models("imported", [save_case(tmp_path / "m", json.dumps(graph).encode(), [])])
    assert f"relu 'relu_1' reads the tensor '%{read}', which nothing produces" in said
