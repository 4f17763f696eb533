"""Exported models pass ONNX's checker, and run on the INT8 kernels of two other runtimes."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from nets import Net, branching_cnn, encoder, exact_session_options, read_report, small_cnn
from onnx import numpy_helper

from bench import samples
from harness import onnxruntime_outputs, save_inputs, sqnr_db

INT8_PRODUCTS = {"QLinearConv", "QGemm", "QLinearMatMul", "MatMulIntegerToFloat"}
FLOAT_PRODUCTS = {"Conv", "FusedConv", "Gemm", "FusedGemm", "MatMul", "FusedMatMul", "MatMulNBits"}


def export(qcc, model, folder, calib, *options):
    """Returns the checked file, and what qcc said."""
    path = folder / "exported.onnx"
    data = ("--calib", save_inputs(folder / "calib", calib)) if calib else ()
    done = qcc("export", model, *data, "-o", path, *options)
    onnx.checker.check_model(path, full_check=True)
    return path, done


def open_in_onnxruntime(path):
    """Returns the session, and the operators of the graph that it executes."""
    options = exact_session_options()
    options.optimized_model_filepath = str(path.with_suffix(".executed.onnx"))
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    nodes = onnx.load(options.optimized_model_filepath).graph.node
    return session, Counter(node.op_type for node in nodes)


def run_in_onnxruntime(path, feed):
    session, operators = open_in_onnxruntime(path)
    return session.run(None, feed)[0], operators


def run_in_openvino(path, feed):
    """Returns the first output, and the precision of each product that was executed."""
    from bench.engines.openvino_run import openvino

    model = openvino.Core().read_model(path)
    model.reshape({name: list(array.shape) for name, array in feed.items()})
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    steps = [op.get_rt_info() for op in compiled.get_runtime_model().get_ordered_ops()]
    products = ("Convolution", "FullyConnected")
    precisions = [
        s["runtimePrecision"].astype(str) for s in steps if s["layerType"].astype(str) in products
    ]
    return compiled(feed)[0], precisions


def with_7_bit_weights(path):
    model, copy = onnx.load(path), path.with_suffix(".narrow.onnx")
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.INT8:
            tensor.raw_data = numpy_helper.to_array(tensor).clip(-64, 63).tobytes()
    onnx.save(model, copy)
    return copy


def check_in_openvino(path, feed, layers, expected, least, most=np.inf):
    actual, precisions = run_in_openvino(path, feed)
    assert len(precisions) == layers and set(precisions) <= {"u8", "i8"}, precisions
    flags = Path("/proc/cpuinfo").read_text()
    if "avx2" not in flags or "vnni" in flags:
        assert least < sqnr_db(expected, actual) < most
        return
    # Here its sums saturate on 8-bit weights, and no option stops that.
    narrow = with_7_bit_weights(path)
    (reference, _), (actual, _) = run_in_onnxruntime(narrow, feed), run_in_openvino(narrow, feed)
    assert sqnr_db(reference, actual) > least


def stated_db(done):
    """The export's SQNR, and the bundle's."""
    return map(
        float, re.search(r"SQNR +([\d.]+) dB .*a bundle has ([\d.]+) dB", done.stdout).groups()
    )


def cnn_feed(net, count):
    return {"x": net.normal(count, 3, 12, 12)}


def encoder_feed(net, count):
    return {"x": net.normal(count, 9, 32), "mask": -abs(net.normal(count, 1, 1, 9))}


# With the numbers of products in all, and of those that have weights.
NETWORKS = [
    (small_cnn, cnn_feed, 4, 4),
    (branching_cnn, cnn_feed, 6, 6),
    (encoder, encoder_feed, 8, 6),
]


@pytest.mark.parametrize("build, make_feed, products, layers", NETWORKS)
def test_int8_kernels_run_it(qcc, tmp_path, build, make_feed, products, layers):
    model, net = build(tmp_path)
    path, done = export(qcc, model, tmp_path, make_feed(net, 96))
    feed = make_feed(net, 64)
    expected, (stated, _) = onnxruntime_outputs(model, feed)["y"], stated_db(done)
    actual, operators = run_in_onnxruntime(path, feed)
    assert sum(operators[op] for op in INT8_PRODUCTS) == products, operators
    assert not FLOAT_PRODUCTS & set(operators)
    assert stated > 25 and sqnr_db(expected, actual) == pytest.approx(stated, abs=2)
    check_in_openvino(path, feed, layers, expected, stated - 2, stated + 2)


@pytest.mark.parametrize("build, make_feed, products, layers", NETWORKS)
def test_symmetric_is_what_tensorrt_asks_for(qcc, tmp_path, build, make_feed, products, layers):
    model, net = build(tmp_path)
    path, done = export(qcc, model, tmp_path, make_feed(net, 96), "--symmetric")
    graph = onnx.load(path).graph
    constants = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
    conversions = [n for n in graph.node if n.op_type in ("QuantizeLinear", "DequantizeLinear")]
    assert sum(node.input[0] in constants for node in conversions) == layers
    for node in conversions:
        scale, zero_point = (constants[name] for name in node.input[1:])
        assert zero_point.dtype == np.int8 and not zero_point.any() and (scale > 0).all()
        assert scale.ndim == (node.input[0] in constants)
    feed = make_feed(net, 64)
    expected, (stated, _) = onnxruntime_outputs(model, feed)["y"], stated_db(done)
    actual, _ = run_in_onnxruntime(path, feed)
    assert stated > 25 and sqnr_db(expected, actual) == pytest.approx(stated, abs=2)
    check_in_openvino(path, feed, layers, expected, stated - 2, stated + 2)


@pytest.mark.parametrize("clamp", [("Relu",), ("Clip", 0, 6), ("HardSwish",)])
def test_channel_scales_hide_in_the_weights(qcc, tmp_path, clamp):
    """One scale for the inner tensor would leave nothing of its small channels."""
    net, spread = Net(), np.float32(np.logspace(-3, 0.5, 16))
    x = net.op(
        "Conv", net.input("x", "batch", 3, 12, 12), net.filters(16, 3) * spread[:, None, None, None]
    )
    x = net.op(clamp[0], x, *clamp[1:])
    model = net.save(
        tmp_path, net.op("Conv", x, net.filters(8, 16) / spread[:, None, None], name="y")
    )
    path, _ = export(qcc, model, tmp_path, cnn_feed(net, 32))
    feed = cnn_feed(net, 8)
    actual, operators = run_in_onnxruntime(path, feed)
    assert operators["QLinearConv"] == 2
    assert sqnr_db(onnxruntime_outputs(model, feed)["y"], actual) > 30


def test_a_bias_survives_weights_of_nothing(qcc, tmp_path):
    net = Net()
    weight = net.filters(4, 3) * np.float32([1, 0, 1e-12, 1])[:, None, None, None]
    model = net.save(
        tmp_path,
        net.op("Conv", net.input("x", "n", 3, 12, 12), weight, [0, 1.3, -2.1, 1], name="y"),
    )
    feed = cnn_feed(net, 16)
    actual, _ = run_in_onnxruntime(export(qcc, model, tmp_path, feed)[0], feed)
    assert np.allclose(actual[:, 1:3], np.reshape([1.3, -2.1], (2, 1, 1)), atol=0.05)


def test_an_export_comes_back_with_its_scales(qcc, tmp_path):
    model, net = small_cnn(tmp_path)
    feed = cnn_feed(net, 16)
    path, _ = export(qcc, model, tmp_path, feed)
    expected, _ = run_in_onnxruntime(path, feed)
    qcc("compile", path, "-o", tmp_path / "bundle")
    assert read_report(tmp_path / "bundle")["int8_mac_share"] == 1
    assert sqnr_db(expected, qcc.run(tmp_path / "bundle", feed)["y"]) > 45
    given = path.rename(tmp_path / "given.onnx")
    again, operators = run_in_onnxruntime(export(qcc, given, tmp_path, None)[0], feed)
    assert operators["QLinearConv"] == 3 and sqnr_db(expected, again) > 45
    done = qcc("export", given, "--symmetric", "-o", tmp_path / "refused.onnx", status=1)
    assert "zero points" in done.stderr and not (tmp_path / "refused.onnx").exists()


def test_qccs_own_scheme_is_written_exactly_with_a_warning(qcc, tmp_path):
    model, net = branching_cnn(tmp_path)
    feed = cnn_feed(net, 16)
    bundle = qcc.compile(model, tmp_path / "bundle", "--dump-dir", tmp_path / "stages", calib=feed)
    [last] = (tmp_path / "stages").glob("*-fuse-qdq.qir")
    assert "a scale for each channel" in qcc("opt", last, "-o", tmp_path / "own.onnx").stderr
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    [actual] = onnxruntime.InferenceSession(tmp_path / "own.onnx", options).run(None, feed)
    assert sqnr_db(qcc.run(bundle, feed)["y"], actual) > 45


def test_a_missed_target_writes_nothing_and_threads_change_nothing(qcc, tmp_path):
    model, net = small_cnn(tmp_path)
    feed = cnn_feed(net, 16)
    files = [export(qcc, model, tmp_path, feed, "--threads", n)[0].read_bytes() for n in (1, 3)]
    assert files[0] == files[1]
    gated = ("--calib", tmp_path / "calib", "--min-sqnr", 500, "-o", tmp_path / "gated.onnx")
    assert "nothing was written" in qcc("export", model, *gated, status=3).stderr
    assert not (tmp_path / "gated.onnx").exists()
    assert "samples" in qcc("export", model, "-o", tmp_path / "gated.onnx", status=2).stderr


@pytest.mark.long
@pytest.mark.parametrize("options", [(), ("--symmetric",)])
def test_resnet18(qcc, exported, shared, tmp_path, options):
    calib, unseen = (
        samples.photos(sorted(shared.glob(f"corpus/imagenet/{part}/*.jpg"))[::step])
        for part, step in (("calib", 3), ("eval", 25))
    )
    path, _ = export(qcc, exported("resnet18"), tmp_path, calib, *options)
    expected = onnxruntime_outputs(exported("resnet18"), unseen)["logits"]
    actual, operators = run_in_onnxruntime(path, unseen)
    assert options or (operators["QLinearConv"], operators["QGemm"]) == (20, 1)
    assert sqnr_db(expected, actual) > 28
    check_in_openvino(path, unseen, 21, expected, 28)
