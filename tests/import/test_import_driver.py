"""What the import driver does for every format: cuts, shapes, and the errors that users meet."""

import os
import pickle
import random
import zipfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from harness import onnxruntime_outputs
from model_batch import run_models, save_case
from onnx_graphs import parse_model, write_model

X = np.arange(-6, 6, dtype=np.float32).reshape(2, 6)
CHAIN = """(float[N,6] x, float[N,6] z, float[3] spare) => (y) {
    a = Relu(x)  b = Mul(a, w)  c = Neg(b)  y = Add(c, z) }"""
W = np.arange(6, dtype=np.float32)


def refusal(qcc, model, *args):
    bundle = model.parent / "bundle"
    message = qcc("compile", model, "--precision", "f32", "-o", bundle, *args, status=1).stderr
    assert not bundle.exists()
    return message


def assert_has(text, *parts):
    for part in parts:
        assert part in text


@pytest.fixture(params=["onnx", "qir"])
def chain(request, qcc, tmp_path):
    model = write_model(tmp_path, CHAIN, w=W)
    if request.param == "qir":
        qcc("opt", model, "--passes", "fold-constants", "-o", model := tmp_path / "model.qir")
    return model


def test_an_unused_input_stays(qcc, chain):
    assert "spare" in qcc("info", chain).stdout


def test_outputs_cut_drops_what_it_leaves_unused(qcc, chain):
    outputs = qcc.compile_and_run(chain, {"x": X}, "--outputs", "b,a")
    assert outputs.keys() == {"a", "b"}
    np.testing.assert_array_equal(outputs["b"], np.maximum(X, 0) * W)


def test_inputs_cut_infers_the_type(qcc, chain):
    outputs = qcc.compile_and_run(chain, {"a": X, "z": X}, "--inputs", "a")
    np.testing.assert_array_equal(outputs["y"], X - X * W)


def test_a_pinned_symbol_is_pinned_in_all_inputs(qcc, chain):
    listing = qcc("info", chain, "--input-shape", "x=5x6").stdout
    assert listing.count("f32[5, 6]") >= 3


@pytest.mark.parametrize(
    ("args", "parts"),
    [
        (["--outputs", "nope"], ["--outputs", "'nope'"]),
        (["--inputs", "nope"], ["--inputs", "'nope'"]),
        (["--input-shape", "nope=1x6"], ["names no input", "'x', 'z', 'spare'"]),
        (["--input-shape", "1x6"], ["NAME="]),
        (["--input-shape", "x=1x6x1"], ["3 extents", "f32[N, 6]"]),
        (["--input-shape", "x=1x0"], ["positive"]),
        (["--input-shape", "x=1x"], ["positive"]),
        (["--input-shape", "x=1x99999999999999999999"], ["positive"]),
        (["--input-shape", "x=1x6", "--input-shape", "x=2x6"], ["twice"]),
        (["--input-shape", "x=1x7"], ["'b'", "7", "6"]),
        (["--input-shape", "x=NxC"], ["cannot free 'C'", "'b'"]),
    ],
)
def test_bad_options(qcc, chain, args, parts):
    assert_has(refusal(qcc, chain, *args), *parts)


def test_a_letter_frees_a_declared_extent(qcc, tmp_path):
    model = write_model(tmp_path, "(float[1,6] x) => (y) { y = Mul(x, w) }", w=W)
    outputs = qcc.compile_and_run(model, {"x": X}, "--input-shape", "Nx6")
    np.testing.assert_array_equal(outputs["y"], X * W)


def test_the_node_that_holds_an_extent_is_named(qcc, tmp_path):
    graph = "(float[1,2,3] x) => (y) { r = Relu(x)  flat = Reshape(r, s)  y = Neg(flat) }"
    model = write_model(tmp_path, graph, s=np.array([1, 6]))
    assert_has(refusal(qcc, model, "--input-shape", "Nx2x3"), "cannot free 'N'", "reshape 'flat'")


def test_unnamed_extents_get_symbols_of_their_own(qcc, tmp_path):
    model = parse_model("(float[?,?,?] x) => (y) { y = Relu(x) }")
    for extent in model.graph.input[0].type.tensor_type.shape.dim:
        extent.dim_param = "?"
    onnx.save(model, tmp_path / "m.onnx")
    assert "f32[batch, x_1, x_2]" in qcc("info", tmp_path / "m.onnx").stdout


def test_an_input_without_a_shape_asks_for_one(qcc, tmp_path):
    model = write_model(tmp_path, "(float[] x) => (y) { y = Relu(x) }")
    assert "--input-shape x=" in refusal(qcc, model)
    outputs = qcc.compile_and_run(model, {"x": X}, "--input-shape", "x=Nx6")
    np.testing.assert_array_equal(outputs["y"], np.maximum(X, 0))


UNSUPPORTED = """(float[N,6] x, bool go) => (y) {
    a = Relu(x)  b = acme.Frob(a)  c = Det(b)  d = Pad<mode="odd">(a, p)  e = Neg<twice=1>(a)
    f = If(go) <then_branch = t () => (u) { u = Neg(a) }, else_branch = e () => (u) { u = Abs(a) }>
    y = Sum(c, d, e, f) }"""


def test_all_unsupported_operators_are_named_with_a_cut_that_works(qcc, tmp_path):
    model = write_model(tmp_path, UNSUPPORTED, p=np.array([0, 0, 0, 0]))
    message = refusal(qcc, model)
    assert_has(message, "acme.Frob, Det, Pad, Neg, If", "'odd'", "'twice'", "--outputs a\n")
    assert "Sum" not in message
    outputs = qcc.compile_and_run(model, {"x": X}, "--outputs", "a")
    np.testing.assert_array_equal(outputs["a"], np.maximum(X, 0))


def test_an_unsupported_graph_can_be_listed_and_drawn(qcc, tmp_path):
    model = write_model(tmp_path, UNSUPPORTED, p=np.array([0, 0, 0, 0]))
    assert "acme.Frob" in qcc("info", model).stdout
    qcc("opt", model, "--passes", "prune", "-o", tmp_path / "graph.dot")
    assert_has((tmp_path / "graph.dot").read_text(), "acme.Frob", "Sum")


def test_an_unsupported_front_end_can_be_cut_off(qcc, tmp_path):
    model = write_model(tmp_path, "(string[1] s) => (y) { a = acme.Decode(s)  y = Neg(a) }")
    assert_has(refusal(qcc, model), "string", "--inputs a")
    outputs = qcc.compile_and_run(model, {"a": X}, "--inputs", "a", "--input-shape", "a=2x6")
    np.testing.assert_array_equal(outputs["y"], -X)


def test_what_no_output_needs_may_be_broken(qcc, tmp_path):
    graph = "(float[2,6] x) => (y) { a = Det(x)  b = Neg(missing)  c = Neg(c)  y = Neg(x) }"
    np.testing.assert_array_equal(
        qcc.compile_and_run(write_model(tmp_path, graph), {"x": X})["y"], -X
    )


@pytest.mark.parametrize(
    ("body", "parts"),
    [
        ("a = Add(x, b)  b = Neg(a)  y = Neg(b)", ["cycle", "'a'", "'b'"]),
        ("y = Add(x, ghost)", ["Add 'y'", "'ghost'", "nothing produces"]),
        ("a = Neg(x)", ["'y'", "nothing produces"]),
        ("y = Neg(x)  y = Abs(x)", ["'y'", "already"]),
        ("y = MatMul(x, x)", ["'y'", "f32[2, 6]"]),
        ("y = Softmax<axis=2>(x)", ["Softmax 'y'", "axis 2"]),
        ('y = Softmax<axis="last">(x)', ["'axis'", "integer"]),
        ("y = Add(x)", ["operand 1"]),
        ("s = Cast<to=7>(x)  y = Reshape(x, s)", ["Reshape 'y'", "known before a run"]),
    ],
)
def test_malformed_graphs(qcc, tmp_path, body, parts):
    model = write_model(tmp_path, f"(float[2,6] x) => (y) {{ {body} }}")
    assert_has(refusal(qcc, model), str(model), *parts)


def test_a_deep_graph_in_reverse_order(qcc, tmp_path):
    model = parse_model("(float[2,6] t0) => (y) { y = Identity(t100000) }")
    for i in reversed(range(100_000)):
        model.graph.node.append(helper.make_node("Identity", [f"t{i}"], [f"t{i + 1}"]))
    onnx.save(model, tmp_path / "deep.onnx")
    np.testing.assert_array_equal(qcc.compile_and_run(tmp_path / "deep.onnx", {"t0": X})["y"], X)


def test_subgraphs_nest_only_so_deep(qcc, tmp_path):
    body = "y = Neg(x)"
    for _ in range(20):
        body = f"y = If(c) <then_branch = t () => (y) {{ {body} }}>"
    model = write_model(tmp_path, f"(float[2] x) => (y) {{ {body} }}", c=np.array(True))
    assert "nested" in refusal(qcc, model)


@pytest.mark.parametrize("opset", [6, 99])
def test_opsets_out_of_range(qcc, tmp_path, opset):
    model = write_model(tmp_path, "(float[2] x) => (y) { y = Add(x, x) }", opset)
    assert_has(refusal(qcc, model), f"opset {opset}", "version_converter")


WHOLE = parse_model(CHAIN, w=W).SerializeToString()


@pytest.mark.parametrize(
    ("name", "content", "parts"),
    [
        ("m.onnx", b"", ["empty"]),
        ("m.onnx", WHOLE[: len(WHOLE) // 2], ["truncated", "again"]),
        ("m.onnx", WHOLE[:2], ["truncated", "again"]),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\n", ["LFS", "git lfs pull"]),
        ("m.onnx", b"<!DOCTYPE html>", ["web page"]),
        ("m.onnx", b"hello there", ["not a model", "ONNX"]),
        ("m.pth", pickle.dumps({}, protocol=2), ["PyTorch", "torch.onnx.export"]),
        ("m.pdparams", pickle.dumps({}, protocol=4), ["Paddle", "paddle.jit.save"]),
        ("m.tflite", b"\x1c\0\0\0TFL3" + bytes(32), ["TensorFlow Lite", "tf2onnx"]),
        ("saved_model.pb", b"\x08\x01\x12\x00", ["SavedModel", "freeze"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_files_that_are_no_model(qcc, tmp_path, name, content, parts):
    (tmp_path / name).write_bytes(content)
    assert_has(refusal(qcc, tmp_path / name), str(tmp_path / name), *parts)


def test_other_things_that_are_no_model(qcc, tmp_path):
    assert "No such file" in refusal(qcc, tmp_path / "absent.onnx")
    with zipfile.ZipFile(tmp_path / "m.pt", "w") as archive:
        archive.writestr("m/data.pkl", b"")
    assert_has(refusal(qcc, tmp_path / "m.pt"), "PyTorch checkpoint", "torch.onnx.export")
    os.mkfifo(tmp_path / "pipe")
    assert "pipe" in refusal(qcc, tmp_path / "pipe")
    (tmp_path / "saved").mkdir()
    assert "folder" in refusal(qcc, tmp_path / "saved")
    (tmp_path / "saved" / "saved_model.pb").write_bytes(b"\x08\x01\x12\x00")
    assert_has(refusal(qcc, tmp_path / "saved"), "SavedModel", "freeze")


def external_model(folder, **fields):
    model = parse_model("(float[2,6] x) => (y) { y = Mul(x, w) }")
    weight = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=[6])
    weight.data_location = TensorProto.EXTERNAL
    for key, value in fields.items():
        weight.external_data.add(key=key, value=str(value))
    (folder / "model").mkdir()
    for place in [folder, folder / "model"]:
        (place / "w.bin").write_bytes(b"odd" + W.tobytes())
    (folder / "model" / "link.bin").symlink_to(folder / "w.bin")
    (folder / "model" / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "model" / "m.onnx"


def test_external_data(qcc, tmp_path):
    model = external_model(tmp_path, location="w.bin", offset=3)
    np.testing.assert_array_equal(qcc.compile_and_run(model, {"x": X})["y"], X * W)


@pytest.mark.parametrize(
    ("fields", "part"),
    [
        ({"location": "../w.bin"}, "outside"),
        ({"location": "link.bin"}, "outside"),
        ({"location": "absent.bin"}, "absent.bin"),
        ({"location": "w.bin", "offset": 4}, "truncated"),
        ({"location": "w.bin", "length": 2**60}, "truncated"),
        ({"location": "w.bin", "length": 20}, "needs 24"),
        ({"location": "w.bin", "offset": -1}, "damaged"),
    ],
)
def test_bad_external_data(qcc, tmp_path, fields, part):
    assert part in refusal(qcc, external_model(tmp_path, **fields))


def test_external_data_by_absolute_path(qcc, tmp_path):
    assert "outside" in refusal(qcc, external_model(tmp_path, location=tmp_path / "w.bin"))


@pytest.mark.parametrize("raw", [False, True])
def test_constants_of_other_widths(tmp_path, raw):
    reals = [0.0, 1.5, -(2.0**-20), 448.0, np.inf]
    cases = [(kind, reals) for kind in ["FLOAT16", "BFLOAT16", "DOUBLE"]]
    cases += [("INT16", [-300, 7]), ("UINT16", [65535, 7]), ("UINT32", [2**31, 7])]
    paths = []
    for name, values in cases:
        kind = getattr(TensorProto, name)
        array = np.array(values).astype(helper.tensor_dtype_to_np_dtype(kind))
        data = array.tobytes() if raw else array
        model = parse_model("() => (y) { y = Cast<to=1>(w) }")
        model.graph.initializer.append(helper.make_tensor("w", kind, array.shape, data, raw))
        paths.append(save_case(tmp_path / name, model.SerializeToString(), []))
    for (name, values), outcome in zip(cases, run_models("imported", paths), strict=True):
        np.testing.assert_array_equal(outcome[0], np.array(values, np.float32), name)


def test_a_half_precision_model_runs_in_f32(qcc, tmp_path):
    graph = "(float16[2,6] x) => (float16[2,6] y) { y = Mul(x, w) }"
    model = write_model(tmp_path, graph, w=W.astype(np.float16))
    assert "f16" in qcc("info", model).stderr
    np.testing.assert_array_equal(qcc.compile_and_run(model, {"x": X})["y"], X * W)


def test_a_size_that_depends_on_the_data(qcc, tmp_path):
    graph = "(float[2,6] x) => (y) { i = NonZero(x)  s = Shape(i)  y = ConstantOfShape(s) }"
    model = write_model(tmp_path, graph)
    expected = onnxruntime_outputs(model, {"x": X})["y"]
    np.testing.assert_array_equal(qcc.compile_and_run(model, {"x": X})["y"], expected)


def test_damaged_files_never_crash(tmp_path):
    graph = """(float[N,4,6,6] x) => (y) {
        a = ConvTranspose<strides=[2,2], pads=[1,0,0,1], group=2>(x, w)
        b = MaxPool<kernel_shape=[2,3], ceil_mode=1, strides=[2,2]>(a)  c = Slice(b, s, e, s)
        d = Transpose<perm=[0,2,1,3]>(c)  f = Einsum<equation="abcd,abcd->ac">(d, d)
        g, h = Split<axis=1, num_outputs=2>(f)  y = Reshape(g, e) }"""
    weights = {"w": np.ones((4, 2, 1, 1), np.float32), "s": np.array([1]), "e": np.array([-1])}
    sound = parse_model(graph, 19, **weights).SerializeToString()
    r = random.Random(0)
    paths = [save_case(tmp_path / "sound", sound, [np.ones((1, 4, 6, 6), np.float32)])]
    for i in range(400):
        damaged = bytearray(sound)
        damaged[r.randrange(len(sound))] = r.choice([0, 1, 2, 3, 127, 255, r.randrange(256)])
        paths.append(save_case(tmp_path / str(i), bytes(damaged), []))
    first, *others = run_models("imported", paths)
    assert not isinstance(first, str), first
    assert all(outcome for outcome in others)
