"""Whole TensorFlow graphs: training leftovers, branches, functions, text, and bad files."""

import re

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tensorflow_graphs import assert_matches, graph_of, save, tensorflow_outputs, v1, weights

X = weights(3, 4)


def rows():
    return v1.placeholder(tf.float32, [None, 4], "x")


def imported(qcc, model, *args):
    """The graph as .qir."""
    out = model.with_suffix(".qir")
    qcc("opt", model, "--passes", "prune", "-o", out, *args)
    return out.read_text()


def ports(text, kind):
    return re.findall(rf'{kind} (?:%\d+ )?\{{name = "([^"]*)"', text)


def refusal(qcc, model, *args):
    out = model.parent / "bundle"
    return qcc("compile", model, "--precision", "f32", "-o", out, *args, status=1).stderr


@pytest.fixture
def switch_and_merge():
    v1.disable_control_flow_v2()
    yield
    v1.enable_control_flow_v2()


def test_dropout_goes_in_each_spelling(qcc, tmp_path):
    def build():
        x, keep = rows(), v1.placeholder(tf.float32, name="keep_prob")
        noise = tf.random.uniform(tf.shape(x), 0.0, 2.0 - 1.0)
        x = x / keep * tf.floor(keep + noise)
        x = x * (1 / (1 - tf.constant(0.25))) * tf.cast(noise >= 0.25, tf.float32)
        x = tf.nn.dropout(tf.nn.dropout(x, 0.4), 1 - keep)
        tf.tanh(tf.nn.experimental.stateless_dropout(x, 0.1, [1, 2]), "y")

    model = save(graph_of(build), tmp_path / "model.pb")
    assert_matches({"y": np.tanh(X)}, qcc.compile_and_run(model, {"x": X}))


def test_other_noise_is_not_taken_for_dropout(qcc, tmp_path):
    def build():
        x = rows()
        return x * 3 * tf.cast(tf.random.uniform(tf.shape(x)) >= 0.5, tf.float32)

    assert "RandomUniform" in refusal(qcc, save(graph_of(build), tmp_path / "model.pb"))


def test_default_outputs_leave_training_out(qcc, tmp_path):
    def build():
        x, w = rows(), tf.constant(weights(4, 2))
        with tf.control_dependencies([tf.Assert(tf.reduce_all(x < 9), [x])]):
            logits = tf.matmul(x, w)
        tf.nn.softmax(logits, name="y")
        labels = v1.placeholder(tf.int32, [None], "labels")
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        tf.gradients(loss, w)
        v1.train.Saver([v1.Variable(0, name="step")])
        tf.constant(1.0) + 2

    text = imported(qcc, save(graph_of(build), tmp_path / "model.pb"))
    assert (ports(text, "input"), ports(text, "output")) == (["x"], ["y"])
    assert "opaque" not in text


def test_tensors_are_named_with_or_without_an_index(qcc, tmp_path):
    def build():
        tf.split(tf.exp(rows(), "e"), 2, 1, name="halves")

    model = save(graph_of(build), tmp_path / "model.pb")
    assert ports(imported(qcc, model), "output") == ["halves", "halves:1"]
    cut = ("--inputs", "e:0", "--outputs", "halves:1,halves:0", "--input-shape", "e:0=3x4")
    expected = {"halves": X[:, :2], "halves_1": X[:, 2:]}
    assert_matches(expected, qcc.compile_and_run(model, {"e": X}, *cut))


def branches(training):
    x = rows()
    tf.identity(tf.cond(training, lambda: x + tf.random.normal([4]), lambda: x * 2 + 1), "y")


@pytest.mark.usefixtures("switch_and_merge")
def test_a_switch_on_a_constant_folds(qcc, tmp_path):
    for flag in (
        lambda: v1.placeholder_with_default(False, [], "flag"),
        lambda: v1.placeholder(tf.bool, name="phase_train"),
    ):
        graph = graph_of(lambda flag=flag: branches(flag()))
        assert {"Switch", "Merge"} <= {node.op for node in graph.node}
        model = save(graph, tmp_path / "model.pb")
        assert_matches({"y": X * 2 + 1}, qcc.compile_and_run(model, {"x": X}))
    assert "'phase_train' is taken to be false" in qcc("info", model).stderr


@pytest.mark.usefixtures("switch_and_merge")
def test_other_control_flow_is_refused_by_name(qcc, tmp_path):
    graph = graph_of(lambda: branches(v1.placeholder(tf.bool, [], "flag")))
    assert "Switch" in refusal(qcc, save(graph, tmp_path / "cond.pb"))
    graph = graph_of(lambda: tf.while_loop(lambda x: x[0, 0] < 9, lambda x: [x * 2], [rows()]))
    assert "Enter" in refusal(qcc, save(graph, tmp_path / "loop.pb"))


@pytest.mark.parametrize("suffix", [".pb", ".pbtxt"])
def test_functions_are_inlined(qcc, tmp_path, suffix):
    @tf.function(autograph=False)
    def best(x):
        values, indices = tf.math.top_k(x, 2)
        return values, tf.cast(indices, tf.float32) * tf.split(x, 2, 1)[1]

    @tf.function(autograph=False)
    def noisy(x, training):
        return tf.cond(training, lambda: x + tf.random.normal([4]), lambda: -x)

    def build():
        x, flag = rows(), v1.placeholder_with_default(False, [])
        a, b = best(noisy(x, flag))
        tf.identity(tf.cond(~flag, lambda: a + best(x)[1], lambda: a) + b, "y")

    graph = graph_of(build)
    calls = {node.op for node in graph.node}
    assert {"PartitionedCall", "StatefulPartitionedCall", "StatelessIf"} <= calls
    actual = qcc.compile_and_run(save(graph, tmp_path / f"model{suffix}"), {"x": X})
    assert_matches(tensorflow_outputs(graph, {"x": X}, ["y"]), actual)


def test_a_frozen_keras_model(qcc, tmp_path):
    layers = tf.keras.layers
    tf.keras.utils.set_random_seed(1)
    x = image = tf.keras.Input((12, 12, 3))
    x = layers.BatchNormalization()(layers.Conv2D(8, 3, 2, "same", activation="swish")(x))
    x = layers.SeparableConv2D(8, 3, padding="same", dilation_rate=2, activation="hard_swish")(x)
    x = layers.Conv2DTranspose(4, 2, 2)(layers.UpSampling2D()(layers.Dropout(0.5)(x)))
    x = layers.LayerNormalization()(layers.Reshape((-1, 16))(layers.MaxPool2D(3)(x)))
    x = layers.MultiHeadAttention(2, 4)(x, x)
    network = tf.keras.Model(image, layers.Dense(5, "gelu")(layers.GlobalAvgPool1D()(x)))
    traced = tf.function(lambda x: network(x), autograph=False)
    frozen = convert_variables_to_constants_v2(
        traced.get_concrete_function(tf.TensorSpec([None, 12, 12, 3]))
    )
    model, x = save(frozen.graph.as_graph_def(), tmp_path / "model.pb"), weights(2, 12, 12, 3)
    assert_matches({"Identity": network(x).numpy()}, qcc.compile_and_run(model, {"x": x}))


def test_space_to_batch_becomes_a_dilated_convolution(qcc, tmp_path):
    def build():
        x = v1.placeholder(tf.float32, [None, None, None, 2], "x")
        tf.nn.atrous_conv2d(x, weights(3, 3, 2, 2), 3, "SAME")

    graph = graph_of(build)
    assert "SpaceToBatchND" in {node.op for node in graph.node}
    text = imported(qcc, save(graph, tmp_path / "model.pb"))
    assert "dilations = [3, 3], pad_before = [3, 3], pad_after = [3, 3]" in text


def test_batch_norm_in_training_mode_can_be_told_to_fold(qcc, tmp_path):
    x, (scale, offset, mean, variance) = weights(2, 3, 3, 4), np.abs(weights(4, 4))

    def build():
        image = v1.placeholder(tf.float32, x.shape, "x")
        stored = {"scale": scale, "offset": offset, "mean": mean, "variance": variance}
        tf.raw_ops.FusedBatchNorm(x=image, name="y", **stored)

    def normalised(mean, variance):
        return {"y": (x - mean) / np.sqrt(variance + 1e-4) * scale + offset}

    model = save(graph_of(build), tmp_path / "model.pb")
    by_batch = normalised(x.mean((0, 1, 2)), x.var((0, 1, 2)))
    assert_matches(by_batch, qcc.compile_and_run(model, {"x": x}))
    folded = qcc.compile_and_run(model, {"x": x}, "--use-global-stats")
    assert_matches(normalised(mean, variance), folded)


def test_a_placeholder_without_a_shape(qcc, tmp_path):
    def dense():
        tf.raw_ops.MatMul(a=v1.placeholder(tf.float32, name="x") / 255, b=weights(4, 2))

    assert "f32[batch, 4]" in imported(qcc, save(graph_of(dense), tmp_path / "dense.pb"))
    graph = graph_of(lambda: tf.tanh(v1.placeholder(tf.float32, name="x"), "y"))
    model = save(graph, tmp_path / "tanh.pb")
    assert "--input-shape x=" in refusal(qcc, model)
    actual = qcc.compile_and_run(model, {"x": X}, "--input-shape", "x=Nx4")
    assert_matches({"y": np.tanh(X)}, actual)


HANDWRITTEN = r"""
# Each spelling that the text format allows.
versions < producer: 0x1b >
node { name: 'x' op: "Place" "holder"; device: "/cpu:0", later_field { a: [1, "b", { c: D }] }
  attr: [{key: "dtype" value {type: 1}},
{key: "shape" value {shape {dim [{size: -1}, {size: 04}]}}}] }
node { name: "y" op: "Add" input: ["sum:0", "bytes"] attr { key: "unused" value { list {} } } }
node { name: "sum" op: "Minimum" input: "x" input: "short" attr { key: "on" value { b: t } } }
node { name: "short" op: "Const" attr { key: "value" value { tensor {
  dtype: DT_FLOAT tensor_shape { dim { size: 4 } } float_val: [-1e-01, inf] float_val: .5f } } } }
node { name: "bytes" op: "Const" attr { key: "value" value { tensor {
  dtype: DT_FLOAT tensor_shape {} tensor_content: "\000\0\x80?" } } } }
"""


def test_the_text_format(qcc, tmp_path):
    model = tmp_path / "graph.txt"
    model.write_text(HANDWRITTEN)
    expected = np.minimum(X, np.float32([-0.1, np.inf, 0.5, 0.5])) + 1
    assert_matches({"y": expected}, qcc.compile_and_run(model, {"x": X}))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("size: 04", "size: four", "graph.pbtxt:6:53: the field 'size' cannot be four"),
        ("0x1b", "4294967296", "the field 'producer' cannot be 4294967296"),
        ('?" } } } }', '?" } } }', "unexpected end of file"),
        (r"\x80?", r"\x80", "does not fit its shape"),
        (r"\x80?", r"\q", "unknown escape"),
        ("dim { size: 4 }", "dim { size: 9999999999 }", "is too large"),
        ('"sum:0"', '"absent"', "'absent', which nothing produces"),
        ('input: "x"', 'input: "sum"', "cycle"),
        ('"bytes" op: "Const"', '"bytes" op: "VariableV2"', "freeze the graph"),
        ("{ c: D }", "{ c " * 500 + "{}" + "}" * 500, "nested too deeply"),
    ],
    ids=range(10),
)
def test_a_bad_graph_is_explained(qcc, tmp_path, old, new, message):
    model = tmp_path / "graph.pbtxt"
    model.write_text(HANDWRITTEN.replace(old, new))
    assert message in refusal(qcc, model)


def test_ignoring_bad_indices_is_refused(qcc, tmp_path):
    graph = graph_of(lambda: tf.gather_nd(rows(), [[-1]], bad_indices_policy="IGNORE"))
    assert "bad_indices_policy 'IGNORE'" in refusal(qcc, save(graph, tmp_path / "model.pb"))


def test_a_graph_that_is_not_frozen_is_explained(qcc, tmp_path):
    graph = graph_of(lambda: rows() @ tf.Variable(weights(4, 2)))
    assert "freeze the graph" in refusal(qcc, save(graph, tmp_path / "model.pb"))


def test_a_truncated_graph_is_explained(qcc, tmp_path):
    model = save(graph_of(lambda: rows() @ weights(4, 64)), tmp_path / "model.pb")
    model.write_bytes(model.read_bytes()[:500])
    assert "truncated" in refusal(qcc, model)
