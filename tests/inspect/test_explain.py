"""qcc explain, and qcc run --tap."""

import json
import shutil

import numpy as np
import onnx
import pytest

from harness import file_name, onnxruntime_outputs, save_inputs, sqnr_db
from inspected import DEMO, DEMO_SAMPLES, HOSTILE_NAMES, demo_images, dense_chain
from onnx_graphs import write_model

RNG = np.random.default_rng(0)
IMAGES = {"x": RNG.standard_normal((24, 4, 6, 6)).astype(np.float32)}
WEIGHTS = {
    "w": RNG.standard_normal((4, 4, 3, 3)).astype(np.float32),
    "k": RNG.uniform(1, 2, 4).astype(np.float32),
}
CONV = "Conv<pads=[1,1,1,1]>"


@pytest.fixture(scope="module")
def demo(qcc, tmp_path_factory):
    return qcc.compile(DEMO, tmp_path_factory.mktemp("demo"), calib=DEMO_SAMPLES)


def test_explain_follows_a_batch_norm_into_its_int8_step(qcc, demo):
    text = qcc("explain", demo, "/block/block.4/BatchNormalization").stdout
    pieces = [
        "BatchNormalization '/block/block.4/BatchNormalization'",
        "folded into the weight and bias of conv '/block/block.3/Conv'",
        "add '/Add' was fused into conv '/block/block.3/Conv', as its residual",
        "INT8 conv",
        "constant i8[32, 3, 3, 32] (32 scales ",
        "'/Relu_output_0' u8[batch, 16, 16, 32] (32 scales ",
    ]
    places = [text.index(piece) for piece in pieces]
    assert places == sorted(places)
    assert qcc("explain", demo, "/block/block.4/BatchNormalization_output_0").stdout == text


def test_every_node_of_the_model_is_explained(qcc, demo):
    for node in onnx.load(DEMO).graph.node:
        told = json.loads(qcc("explain", demo, node.name, "--json").stdout)
        assert (told["op"], told["history"][0]["stage"]) == (node.op_type, "import")
        assert [tensor["name"] for tensor in told["tensors"]] == list(node.output)
        assert all(node.name in step["sources"] for step in told["steps"])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            f"c = {CONV}(x, w) n = BatchNormalization(c, k, k, k, k) y = Mul(n, c)",
            "not folded into a layer before it: the result of conv 'c' has 2 readers",
        ),
        (
            f"c = {CONV}(x, w) n, m, v = BatchNormalization<training_mode=1>(c, k, k, k, k) "
            "y = Relu(n)",
            "--use-global-stats would fold it",
        ),
        (f"c = {CONV}(x, w) n = Relu(c) y = Mul(n, c)", "not fused: the result of conv 'c' has 2"),
        ("r = Tanh(x) n = Relu(r) y = Mul(n, x)", "it follows tanh 'r', which is no float conv"),
        ("n = Conv(x, x) y = Relu(n)", "not quantized: its weights are not constant"),
        (f"c = {CONV}(x, w) n = Softmax(c) y = Neg(n)", "not quantized: "),
        (f"n = Neg(w) y = {CONV}(x, n)", "constants decide its result"),
        (f"n = Neg(x) y = {CONV}(x, w)", "no output needs it"),
        (f"n = Identity(x) y = {CONV}(n, w)", "needs no operator"),
        (f"c = {CONV}(x, w) n = {CONV}(x, w) y = Mul(c, n)", "merged with an earlier node"),
    ],
)
def test_explain_gives_the_reason(qcc, tmp_path, body, reason):
    model = write_model(tmp_path, f"(float[2,4,6,6] x) => (y) {{ {body} }}", **WEIGHTS)
    bundle = qcc.compile(model, tmp_path / "b", "-O0", calib=IMAGES)
    assert reason in qcc("explain", bundle, "n").stdout


def test_names_stay_text(qcc, tmp_path):
    bundle = qcc.compile(dense_chain(tmp_path, HOSTILE_NAMES)[0], tmp_path / "b")
    for name in HOSTILE_NAMES:
        assert "\x1b" not in qcc("explain", bundle, name).stdout
        assert json.loads(qcc("explain", bundle, name, "--json").stdout)["name"] == name


def test_an_unknown_name_gets_near_ones(qcc, demo, tmp_path):
    for typed, meant in [("gemm", "/head/head.5/Gemm"), ("/stem/stem3/conv", "/stem/stem.3/Conv")]:
        assert f"nearest names are '{meant}'" in qcc("explain", demo, typed, status=1).stderr
    run = ["run", demo, "--input", DEMO_SAMPLES, "-o", tmp_path / "out"]
    assert "'/head/head.5/Gemm'" in qcc(*run, "--tap", "gemm", status=1).stderr
    assert not (tmp_path / "out").exists()
    assert "needs NODE" in qcc("explain", demo, status=2).stderr
    assert "one NODE" in qcc("explain", demo, "a", "b", status=2).stderr
    assert "not a bundle" in qcc("explain", DEMO, "/Add", status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version":1', '"format_version":9', "format version 9"),
        ('"nodes":', "", "line 1"),
        ('"tensor_count":', '"tensor_count":1', "does not match the bundle"),
        ('"tensor":', '"tensor":99', "does not match the bundle"),
        ('"transpose":[0,', '"transpose":[7,', "does not match the bundle"),
    ],
)
def test_a_damaged_explanation_is_refused(qcc, demo, tmp_path, old, new, message):
    path = shutil.copytree(demo, tmp_path / "b") / "explain.json"
    path.write_text(path.read_text().replace(old, new))
    run = ["run", path.parent, "--input", DEMO_SAMPLES, "--max-samples", 1, "-o", tmp_path / "out"]
    assert message in qcc(*run, "--tap", "/Relu", status=1).stderr
    assert not (tmp_path / "out").exists()


def compare_all_taps(qcc, model, bundle, inputs, folder):
    """The SQNR against ONNX Runtime of each tensor that the bundle claims to hold."""
    nodes = json.loads((bundle / "explain.json").read_text())["nodes"]
    held = [t["name"] for node in nodes for t in node["tensors"] if t["place"]]
    exposed = onnx.load(model)
    known = {port.name for port in exposed.graph.output}
    exposed.graph.output.extend(
        onnx.helper.make_empty_tensor_value_info(name) for name in held if name not in known
    )
    onnx.save(exposed, folder / "exposed.onnx")
    expected = onnxruntime_outputs(folder / "exposed.onnx", inputs)
    actual = qcc.run(bundle, inputs, *(f"--tap={name}" for name in held))
    assert actual.keys() == expected.keys()
    figures = {}
    for name, array in expected.items():
        assert (actual[name].shape, actual[name].dtype) == (array.shape or (1,), array.dtype), name
        # ONNX Runtime's sigmoid is accurate only in absolute terms.
        same = np.allclose(actual[name].ravel(), array.ravel(), rtol=0, atol=1e-6)
        figures[name] = np.inf if same else sqnr_db(array, actual[name])
    return figures


def test_taps_of_an_int8_bundle_are_the_models_tensors(qcc, demo, tmp_path):
    inputs = demo_images(5)
    figures = compare_all_taps(qcc, DEMO, demo, inputs, tmp_path)
    assert len(figures) == 10 and min(figures.values()) > 25
    tapped = qcc.run(demo, inputs, "--tap", "/Relu", "--batch", 2)
    assert np.array_equal(tapped["logits"], qcc.run(demo, inputs)["logits"])
    assert (
        len(np.unique(tapped["_Relu_output_0"][:, 0])) <= 256 < tapped["_Relu_output_0"][:, 0].size
    )


@pytest.mark.parametrize("name", ["fastestdet", "ppocr_cls", "ultraface_rfb_320", "yunet_n_320"])
def test_taps_of_real_models_in_float(qcc, shared, tmp_path, name):
    model = shared / "corpus" / "onnx" / f"{name}.onnx"
    port = onnx.load(model).graph.input[0]
    declared = [d.dim_value for d in port.type.tensor_type.shape.dim]
    shape = declared if min(declared) > 0 else [2, 3, 48, 192]
    inputs = {port.name: RNG.random(shape, np.float32)}
    figures = compare_all_taps(qcc, model, qcc.compile(model, tmp_path / "b"), inputs, tmp_path)
    assert len(figures) > 50 and min(figures.values()) > 70


@pytest.mark.long
def test_taps_of_a_transformer_with_free_axes(qcc, exported, tmp_path):
    model = exported("minilm")
    ids = RNG.integers(1000, 9000, (2, 7))
    arrays = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    inputs = {port.name: arrays[port.name] for port in onnx.load(model).graph.input}
    figures = compare_all_taps(qcc, model, qcc.compile(model, tmp_path / "b"), inputs, tmp_path)
    assert len(figures) > 50 and min(figures.values()) > 70


def test_a_fused_node_is_saved_under_the_name_of_what_it_became(qcc, demo, tmp_path):
    data, out = save_inputs(tmp_path / "in", demo_images(1)), tmp_path / "out"
    warning = qcc("run", demo, "--input", data, "-o", out, "--tap", "/stem/stem.0/Conv").stderr
    became = "/stem/stem.2/Relu_output_0"
    assert "is fused" in warning and became in warning
    assert {path.stem for path in out.glob("*.npy")} == {"logits", file_name(became)}


def test_a_tap_behind_a_byte_input_holds_real_values(qcc, tmp_path):
    graph = "(float[N,6,6,3] x) => (y) { t = Transpose<perm=[0,3,1,2]>(x) y = Conv(t, w) }"
    model = write_model(tmp_path, graph, w=WEIGHTS["w"][:, :3])
    bundle = qcc.compile(model, tmp_path / "b", "--input-type", "u8", "--std", "0.5")
    pixels = RNG.integers(0, 256, (2, 6, 6, 3), np.uint8)
    tapped = qcc.run(bundle, {"x": pixels}, "--tap", "t")["t"]
    assert tapped == pytest.approx(pixels.transpose(0, 3, 1, 2) / 255 / 0.5, abs=1e-5)


def test_a_tensor_that_is_never_computed_is_refused(qcc, tmp_path):
    model = write_model(tmp_path, "(float[2,4,6,6] x) => (y) { n = Neg(x) y = Relu(x) }")
    run = ["run", qcc.compile(model, tmp_path / "b"), "--input", "random", "-o", tmp_path / "out"]
    assert "does not compute the result of 'n'" in qcc(*run, "--tap", "n", status=1).stderr
