"""Models that ONNX Runtime has quantized keep their scales, and give its results."""

import numpy as np
import onnx
import onnxruntime
import pytest
from nets import Net, branching_cnn, encoder, exact_session_options, read_report, small_cnn
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from bench import samples
from harness import onnxruntime_outputs, sqnr_db
from onnx_graphs import write_model

U8, S8 = QuantType.QUInt8, QuantType.QInt8
QDQ, OPERATORS = QuantFormat.QDQ, QuantFormat.QOperator


class Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds):
        self.feeds = iter(feeds)

    def get_next(self):
        return next(self.feeds, None)


def quantize(model, folder, feed, form=QDQ, activations=U8, weights=S8, channels=True, **extra):
    path = folder / "quantized.onnx"
    quantization.quantize_static(
        model,
        path,
        Reader([feed]),
        form,
        per_channel=channels,
        activation_type=activations,
        weight_type=weights,
        extra_options=extra,
    )
    return path


def source_result(model, feed, fuses=True):
    options = exact_session_options()
    if not fuses:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options).run(None, feed)[0]


def compile_without_data(qcc, model, folder):
    done = qcc("compile", model, "-o", folder / "bundle")
    report = read_report(folder / "bundle")
    assert report["keeps_scales"] and not report["timing_only"]
    return report, done


def check(qcc, model, folder, feed, least_db, fuses=True):
    report, done = compile_without_data(qcc, model, folder)
    assert report["int8_mac_share"] == 1, done.stdout
    [actual] = qcc.run(folder / "bundle", feed).values()
    assert sqnr_db(source_result(model, feed, fuses), actual) >= least_db
    return done


@pytest.mark.parametrize(
    "build, form, activations, channels, extra",
    [
        (small_cnn, QDQ, U8, True, {}),
        (small_cnn, OPERATORS, S8, False, {}),
        (branching_cnn, QDQ, S8, False, {}),
        (branching_cnn, QDQ, S8, True, {"ActivationSymmetric": True, "AddQDQPairToWeight": True}),
        (branching_cnn, QDQ, U8, True, {"UseQDQContribOps": True, "DedicatedQDQPair": True}),
        (branching_cnn, OPERATORS, U8, True, {}),
    ],
)
def test_convolutions(qcc, tmp_path, build, form, activations, channels, extra):
    model, net = build(tmp_path)
    feed = {"x": net.normal(16, 3, 12, 12)}
    model = quantize(model, tmp_path, feed, form, activations, S8, channels, **extra)
    # ONNX Runtime has no kernel for what its care makes of int8 operators.
    fuses = (form, activations) != (OPERATORS, S8)
    done = check(qcc, model, tmp_path, {"x": net.normal(16, 3, 12, 12)}, 40, fuses)
    assert not done.stderr


@pytest.mark.parametrize("form", [QDQ, OPERATORS])
def test_encoder(qcc, tmp_path, form):
    model, net = encoder(tmp_path)
    feed = {"x": net.normal(4, 9, 32), "mask": -abs(net.normal(4, 1, 1, 9))}
    # ONNX Runtime's fused softmax only approximates what the model says. But without its
    # optimizer, its integer operators saturate on a CPU that lacks VNNI.
    check(qcc, quantize(model, tmp_path, feed, form), tmp_path, feed, 40, fuses=form == OPERATORS)


def test_weights_that_do_not_fit_are_rounded_again_with_a_warning(qcc, tmp_path):
    model, net = small_cnn(tmp_path)
    feed = {"x": net.normal(16, 3, 12, 12)}
    done = check(
        qcc, quantize(model, tmp_path, feed, weights=U8, channels=False), tmp_path, feed, 30
    )
    assert "were rounded again" in done.stderr


def test_dynamic_quantization(qcc, tmp_path):
    net = Net()
    model = net.save(tmp_path, net.dense(net.relu(net.dense(net.input("x", 5, 32), 32, 48)), 48, 8))
    quantization.quantize_dynamic(model, tmp_path / "dynamic.onnx")
    check(qcc, tmp_path / "dynamic.onnx", tmp_path, {"x": net.normal(5, 32)}, 60)


def test_samples_only_measure(qcc, tmp_path):
    model, net = small_cnn(tmp_path)
    feed = {"x": net.normal(4, 3, 12, 12)}
    model = quantize(model, tmp_path, feed)
    compile_without_data(qcc, model, tmp_path)
    measured = qcc.compile(model, tmp_path / "measured", calib={"x": feed["x"] * 3})
    assert read_report(measured)["outputs"][0]["sqnr_db"] > 45
    weights = [folder / "quantized.weights" for folder in (measured, tmp_path / "bundle")]
    assert weights[0].read_bytes() == weights[1].read_bytes()
    done = qcc("compile", model, "--min-sqnr", 30, "-o", tmp_path / "gated", status=2)
    assert "--calib" in done.stderr


def test_a_layer_that_the_model_leaves_in_float_stays_so(qcc, tmp_path):
    model, net = small_cnn(tmp_path)
    feed, partial = {"x": net.normal(4, 3, 12, 12)}, tmp_path / "partial.onnx"
    quantization.quantize_static(model, partial, Reader([feed]), nodes_to_exclude=["stem"])
    report, done = compile_without_data(qcc, partial, tmp_path)
    assert [layer["precision"] for layer in report["layers"]] == ["f32", "int8", "int8", "int8"]
    assert "the model does not quantize" in done.stdout
    assert sqnr_db(source_result(partial, feed), qcc.run(tmp_path / "bundle", feed)["y"]) > 45


ROUND_TRIP = "(float[2,3] x) => (y) { q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }"


def test_scales_along_an_axis_of_an_activation(qcc, tmp_path):
    model = write_model(tmp_path, ROUND_TRIP, s=np.float32([0.1, 1, 3]), z=np.int8([0, -9, 120]))
    feed = {"x": np.float32([[0.26, -200, 30], [99, 2.5, -7]])}
    expected = onnxruntime_outputs(model, feed)["y"]
    assert np.array_equal(qcc.compile_and_run(model, feed)["y"], expected)


@pytest.mark.parametrize(
    "scale, zero_point, message",
    [
        (0, 0, "the scale 0"),
        (-1, 0, "the scale -1"),
        (np.nan, 0, "the scale nan"),
        ([1, 2], [0, 0], "2 scales and 2 zero points do not fit"),
    ],
)
def test_impossible_scales_are_refused(qcc, tmp_path, scale, zero_point, message):
    model = write_model(tmp_path, ROUND_TRIP, s=np.float32(scale), z=np.uint8(zero_point))
    assert message in qcc("compile", model, "-o", tmp_path / "bundle", status=1).stderr


@pytest.mark.parametrize(
    "form, activations", [(QDQ, S8), pytest.param(OPERATORS, U8, marks=pytest.mark.long)]
)
def test_resnet18(qcc, exported, shared, tmp_path, form, activations):
    calib, unseen = (
        samples.photos(sorted(shared.glob(f"corpus/imagenet/{part}/*.jpg"))[::step])
        for part, step in (("calib", 25), ("eval", 50))
    )
    model = quantize(exported("resnet18"), tmp_path, calib, form, activations)
    assert not any(
        t.data_type == t.FLOAT and len(t.dims) > 1 for t in onnx.load(model).graph.initializer
    )
    check(qcc, model, tmp_path, unseen, 30)
