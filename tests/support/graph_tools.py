"""Running quantize_graph, and graphs to give it."""

from collections import Counter

import numpy as np
import tensorflow as tf

from harness import BUILD, Qcc
from tensorflow_graphs import graph_of, load, save, v1, weights

MODES = ["eightbit", "weights", "weights_rounded", "round", "quantize"]

quantize_graph = Qcc(BUILD / "bin/quantize_graph")
raw = tf.raw_ops


def attempt(folder, graph, mode, *flags, outputs="y", status=0):
    """Leaves the result in out.pb."""
    return quantize_graph(
        f"--input={save(graph, folder / 'in.pb')}",
        f"--output={folder / 'out.pb'}",
        f"--output_node_names={outputs}",
        f"--mode={mode}",
        *flags,
        status=status,
    )


def rewritten(folder, graph, mode, *flags, outputs="y"):
    done = attempt(folder, graph, mode, *flags, outputs=outputs)
    lines = (done.stdout + done.stderr).splitlines()
    assert all("variance" in line and mode.startswith("weights") for line in lines)
    return load(folder / "out.pb")


def input_range(low, high):
    return "--quantized_input", f"--quantized_input_min={low}", f"--quantized_input_max={high}"


def fallback(low, high):
    return f"--quantized_fallback_min={low}", f"--quantized_fallback_max={high}"


def ops(graph):
    return Counter(node.op for node in graph.node)


def nodes(graph):
    return {node.name: node for node in graph.node}


def value(node):
    return tf.make_ndarray(node.attr["value"].tensor)


def const(values, *shape, name=None, dtype=np.float32):
    return tf.constant(np.array(values, dtype).reshape(shape or np.shape(values)), name=name)


def ramp(first, *shape, name=None, dtype=np.float32):
    return const(np.arange(first, first + np.prod(shape)), *shape, name=name, dtype=dtype)


def fed(*shape, name="x"):
    return v1.placeholder(np.float32, shape, name)


def conv(x, filters, stride=1, padding="SAME", **attrs):
    attrs.setdefault("strides", [1, stride, stride, 1])
    return raw.Conv2D(input=x, filter=filters, padding=padding, **attrs)


def fake_quant(x, low, high, name="y", **attrs):
    return raw.FakeQuantWithMinMaxVars(
        inputs=x, min=const(low), max=const(high), name=name, **attrs
    )


def concat(axis, values, name="y"):
    return raw.Concat(concat_dim=axis, values=values, name=name)


def with_batch_norm(graph, name, inputs, scaled):
    """Adds the operator, which TensorFlow runs only in a graph of an early version."""
    graph.ClearField("versions")
    node = graph.node.add(name=name, op="BatchNormWithGlobalNormalization", input=inputs)
    node.attr["T"].type = tf.float32.as_datatype_enum
    node.attr["scale_after_normalization"].b = scaled
    node.attr["variance_epsilon"].f = 0.001
    return graph


def small_network():
    """From x[N, 8, 8, 3] to y[N, 5], through most of the operators that eightbit converts."""

    def build():
        x = conv(fed(None, 8, 8, 3), const(weights(3, 3, 3, 8) / 4))
        x = tf.nn.bias_add(x, tf.identity(const(weights(8))))
        window = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
        most = raw.MaxPool(input=tf.nn.relu(x), **window)
        mean = raw.AvgPool(value=tf.nn.relu6(x), **window)
        x = tf.reshape(concat(3, [most, mean], "both"), const([-1, 256], dtype=np.int64))
        tf.matmul(x, const(weights(5, 256) / 8), transpose_b=True, name="y")

    return graph_of(build)
