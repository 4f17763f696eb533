"""TensorFlow graphs that are already quantized."""

import json

import numpy as np
import pytest
import tensorflow as tf

from graph_tools import (
    MODES,
    const,
    conv,
    fake_quant,
    fallback,
    fed,
    input_range,
    raw,
    rewritten,
    small_network,
    with_batch_norm,
)
from harness import file_name, sqnr_db
from tensorflow_corpus import digits
from tensorflow_graphs import assert_matches, graph_of, load, save, tensorflow_outputs, weights


def int8_share(bundle):
    return json.loads((bundle / "report.json").read_text())["int8_mac_share"]


@pytest.mark.parametrize("mode", [mode for mode in MODES if mode != "round"])
def test_a_rewritten_graph_is_lifted_and_quantized_again(qcc, tmp_path, mode):
    graph, inputs = small_network(), {"x": weights(16, 8, 8, 3)}
    rewritten(tmp_path, graph, mode)
    bundle = qcc.compile(tmp_path / "out.pb", tmp_path / "bundle", calib=inputs)
    assert int8_share(bundle) == 1
    assert sqnr_db(tensorflow_outputs(graph, inputs, ["y"])["y"], qcc.run(bundle, inputs)["y"]) > 28


def on_grid(*shape):
    """Numbers that 8 bits hold exactly, so that lifting gives the float graph back."""
    codes = np.random.default_rng(shape).integers(0, 256, shape)
    codes.flat[:2] = 0, 255
    return (codes.astype(np.float32) - 100) / 64


@pytest.mark.parametrize(
    ("flags", "finish", "meaning"),
    [
        ((), tf.nn.relu, lambda y: y.clip(0)),
        (("--nostrip_redundant_quantization",), tf.nn.relu6, lambda y: y.clip(0, 6)),
        (fallback(-2, 3), tf.identity, lambda y: y.clip(-2, 3)),
        ((), lambda y: fake_quant(y, -1, 2, "f"), lambda y: y.clip(-1, 2)),
        ((), lambda y: fake_quant(tf.nn.relu(y), -1, 2, "f"), lambda y: y.clip(0, 2)),
        (input_range(-100 / 64, 155 / 64), tf.identity, lambda y: y),
    ],
)
def test_lifting_drops_the_rounding_and_keeps_fixed_ranges(qcc, tmp_path, flags, finish, meaning):
    x, w = on_grid(5, 7), on_grid(7, 4)
    graph = graph_of(lambda: tf.identity(finish(fed(None, 7) @ const(w)), "y"))
    rewritten(tmp_path, graph, "eightbit", *flags)
    given = (x * 64 + 100).astype(np.uint8) if "--quantized_input" in flags else x
    assert_matches({"y": meaning(x @ w)}, qcc.compile_and_run(tmp_path / "out.pb", {"x": given}))


def test_batch_norm_is_lifted(qcc, tmp_path):
    inputs = {"x": weights(1, 2, 3, 4), **{k: on_grid(4 + i)[:4] + 2 for i, k in enumerate("mvbg")}}
    graph = graph_of(lambda: [fed(*x.shape, name=name) for name, x in inputs.items()])
    rewritten(tmp_path, with_batch_norm(graph, "y", list(inputs), scaled=True), "eightbit")
    expected = tensorflow_outputs(graph, inputs, ["y"])
    assert_matches(expected, qcc.compile_and_run(tmp_path / "out.pb", inputs))


def test_each_eight_bit_operator_is_lifted_to_what_it_stands_for(qcc, tmp_path):
    inputs = {"a": on_grid(2, 4, 6, 3), "b": on_grid(4, 2, 6, 3).reshape(2, 4, 6, 3)}
    names = []

    def build():
        (a, *a_range), (b, *b_range) = (
            raw.QuantizeV2(
                input=fed(*x.shape, name=name), min_range=-100 / 64, max_range=155 / 64, T=tf.quint8
            )
            for name, x in inputs.items()
        )
        both = dict(
            zip(
                ("x", "y", "min_x", "max_x", "min_y", "max_y"),
                (a, b, *a_range, *b_range),
                strict=True,
            )
        )
        one = {"input": a, "min_input": a_range[0], "max_input": a_range[1]}
        window = {**one, "ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
        product, low, high = raw.QuantizedMul(**both)
        wide = {"input": product, "input_min": low, "input_max": high}
        least, most = raw.RequantizationRange(**wide)
        narrow = {
            "requested_output_min": least,
            "requested_output_max": most,
            "out_type": tf.quint8,
        }
        mins, maxes = zip(a_range, b_range, strict=True)
        for result in (
            raw.QuantizedAdd(**both),
            raw.QuantizeDownAndShrinkRange(**wide, out_type=tf.quint8),
            raw.Requantize(**wide, **narrow),
            raw.QuantizedAvgPool(**window),
            raw.QuantizedMaxPool(**window),
            raw.QuantizedResizeBilinear(images=a, size=[8, 9], min=a_range[0], max=a_range[1]),
            raw.QuantizedConcat(concat_dim=3, values=[a, b], input_mins=mins, input_maxes=maxes),
            raw.QuantizedReshape(
                tensor=a, shape=[8, 18], input_min=a_range[0], input_max=a_range[1]
            ),
        ):
            names.append(tf.quantization.dequantize(*result, "MIN_FIRST").op.name)

    graph = graph_of(build)
    actual = qcc.compile_and_run(
        save(graph, tmp_path / "g.pb"), inputs, "--outputs", ",".join(names)
    )
    for name, expected in tensorflow_outputs(graph, inputs, names).items():
        assert sqnr_db(expected, actual[name]) > 30, name


def test_dequantize_in_each_mode_and_type(qcc, tmp_path):
    codes = {"quint8": np.uint8([0, 1, 77, 255]), "qint8": np.int8([-128, -1, 77, 127])}
    names = []

    def build():
        for kind, values in codes.items():
            stored = tf.constant(values, kind)
            for origin in (stored, tf.compat.v1.placeholder(kind, [4], kind)):
                for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
                    names.append(tf.quantization.dequantize(origin, -3.3, 2.0, mode).op.name)

    graph = graph_of(build)
    actual = qcc.compile_and_run(
        save(graph, tmp_path / "g.pb"), codes, "--outputs", ",".join(names)
    )
    assert_matches(tensorflow_outputs(graph, codes, names), actual)


def quantized(low=-1.0, high=1.0):
    return raw.QuantizeV2(input=fed(4), min_range=low, max_range=high, T=tf.quint8)


@pytest.mark.parametrize(
    "build",
    [
        lambda: tf.quantization.dequantize(quantized()[0], -2.0, 2.0),
        lambda: tf.quantization.dequantize(*quantized(high=fed(name="high"))),
        lambda: tf.identity(quantized()[0]),
    ],
    ids=["another_range", "fed_range", "codes_as_output"],
)
def test_what_lifting_would_change_is_refused(qcc, tmp_path, build):
    model = save(graph_of(build), tmp_path / "g.pb")
    done = qcc("compile", model, "--precision=f32", "-o", tmp_path / "bundle", status=1)
    assert "QuantizeV2" in done.stderr and "lifted to float only if" in done.stderr


def test_the_rewritten_digit_classifier_keeps_its_accuracy(qcc, shared, tmp_path):
    model, logits = shared / "corpus/tensorflow/mnist_mlp_quantized.pb", "OuputLayer/logits"
    images = np.load(shared / "corpus/digits/test_images.npy").reshape(-1, 784) / np.float32(255)
    labels = np.load(shared / "corpus/digits/test_labels.npy")
    outputs = [logits, "y_pred"]
    expected = tensorflow_outputs(load(model), {"x": images}, outputs)
    options = ("--outputs", ",".join(outputs))
    bundle = qcc.compile(model, tmp_path / "bundle", *options, calib={"x": digits(shared)})
    actual = qcc.run(bundle, {"x": images})
    assert int8_share(bundle) == 1
    assert sqnr_db(expected[file_name(logits)], actual[file_name(logits)]) > 25
    assert np.mean(actual["y_pred"] == labels) > np.mean(expected["y_pred"] == labels) - 0.005


def test_the_rewritten_image_classifier_is_lifted_without_its_dropout(qcc, shared, tmp_path):
    model, logits = shared / "corpus/tensorflow/cifar10_cnn_quantized.pb", "fc_3/logit"
    inputs = {"img_batch": np.abs(weights(4, 32, 32, 3)) / 3}
    expected = tensorflow_outputs(load(model), {**inputs, "keep_prob": 1}, [logits])
    bundle = qcc.compile(model, tmp_path / "bundle", "--outputs", logits, calib=inputs)
    assert int8_share(bundle) == 1
    assert sqnr_db(expected[file_name(logits)], qcc.run(bundle, inputs)[file_name(logits)]) > 15


def test_each_fake_quantization_rounds_as_in_tensorflow(qcc, tmp_path):
    values, names = weights(50, 3) * 2, []
    lows, highs = np.float32([-1.3, 0.2, -3]), np.float32([2.1, 1.7, -0.4])
    one = {"input_min": -1.3, "input_max": 2.1}

    def roundings(x):
        yield raw.FakeQuantWithMinMaxArgs(inputs=x)
        yield raw.FakeQuantWithMinMaxVarsPerChannel(inputs=x, min=lows, max=highs)
        for low, high in zip(lows, highs, strict=True):
            yield fake_quant(x, low, high, None)
        for bits, narrow in [(8, True), (4, False), (12, True)]:
            yield fake_quant(x, -1.3, 2.1, None, num_bits=bits, narrow_range=narrow)
            yield raw.QuantizeAndDequantizeV3(input=x, **one, num_bits=bits, narrow_range=narrow)
        yield raw.QuantizeAndDequantizeV2(input=x, **one, range_given=True, signed_input=False)
        yield raw.QuantizeAndDequantizeV4(input=x, **one, range_given=True, round_mode="HALF_UP")
        yield raw.QuantizeAndDequantizeV3(
            input=x, input_min=lows, input_max=highs, num_bits=8, axis=1
        )

    def build():
        for x in (fed(50, 3), const(values)):
            names.extend(y.op.name for y in roundings(x))

    graph, inputs = graph_of(build), {"x": values}
    actual = qcc.compile_and_run(
        save(graph, tmp_path / "g.pb"), inputs, "--outputs", ",".join(names)
    )
    assert_matches(tensorflow_outputs(graph, inputs, names), actual)


def trained_with_fake_quant(per_channel, lean=1):
    """As tf.contrib.quantize leaves a network: batch norm is multiplied into rounded weights."""

    def rounded(*shape):
        w = const(weights(*shape) / np.sqrt(np.prod(shape[:-1]))) * const(
            1 + weights(shape[-1]) / 8
        )
        peak = tf.reduce_max(tf.abs(w), list(range(len(shape) - 1)) if per_channel else None)
        op = raw.FakeQuantWithMinMaxVarsPerChannel if per_channel else raw.FakeQuantWithMinMaxVars
        return op(inputs=w, min=-peak * lean, max=peak, narrow_range=True)

    x = fake_quant(fed(None, 8, 8, 3), -3.1, 2.9, None)
    x = fake_quant(tf.nn.relu6(conv(x, rounded(3, 3, 3, 16)) + weights(16)), 0, 4.4, None)
    inner = tf.nn.depthwise_conv2d(x, rounded(3, 3, 16, 1), [1] * 4, "SAME")
    inner = fake_quant(tf.nn.relu(inner), 0, 3, None)
    x = fake_quant(x + fake_quant(conv(inner, rounded(1, 1, 16, 16)), -3, 4, None), -3, 6, None)
    x = tf.reshape(tf.nn.max_pool2d(x, 2, 2, "VALID"), [-1, 256])
    fake_quant(x @ rounded(256, 10), -6, 6)


@pytest.mark.parametrize("per_channel", [False, True])
def test_fake_quant_scales_are_kept_without_samples(qcc, tmp_path, per_channel):
    graph, inputs = (
        graph_of(lambda: trained_with_fake_quant(per_channel)),
        {"x": weights(32, 8, 8, 3)},
    )
    done = qcc("compile", save(graph, tmp_path / "g.pb"), "-o", tmp_path / "bundle")
    assert "warning" not in done.stderr
    assert int8_share(tmp_path / "bundle") == 1
    expected, actual = (
        tensorflow_outputs(graph, inputs, ["y"]),
        qcc.run(tmp_path / "bundle", inputs),
    )
    # Other scales would move most results by a step; the order of float sums moves very few.
    assert np.mean(np.abs(expected["y"] - actual["y"]) < 1e-4) > 0.97


def test_weights_with_a_zero_point_are_rounded_again_with_a_warning(qcc, tmp_path):
    graph, inputs = (
        graph_of(lambda: trained_with_fake_quant(False, 0.7)),
        {"x": weights(32, 8, 8, 3)},
    )
    done = qcc("compile", save(graph, tmp_path / "g.pb"), "-o", tmp_path / "bundle")
    assert "rounded again" in done.stderr
    expected, actual = (
        tensorflow_outputs(graph, inputs, ["y"]),
        qcc.run(tmp_path / "bundle", inputs),
    )
    assert sqnr_db(expected["y"], actual["y"]) > 30


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fake_quant(fed(2), 1, -1), "its range, 1 to -1, is empty"),
        (lambda: raw.FakeQuantWithMinMaxVars(inputs=fed(2), min=0, max=fed(name="m")), "the range"),
        (lambda: raw.QuantizeAndDequantizeV2(input=fed(2), input_min=0, input_max=0), "be given"),
    ],
)
def test_fake_quantization_needs_a_constant_range(qcc, tmp_path, build, message):
    model = save(graph_of(build), tmp_path / "g.pb")
    assert message in qcc("compile", model, "-o", tmp_path / "bundle", status=1).stderr
