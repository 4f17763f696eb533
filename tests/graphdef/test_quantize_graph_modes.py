"""What quantize_graph writes, as TensorFlow runs it."""

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format

from graph_tools import (
    MODES,
    attempt,
    concat,
    const,
    conv,
    fake_quant,
    fallback,
    fed,
    input_range,
    nodes,
    ops,
    ramp,
    raw,
    rewritten,
    small_network,
    value,
    with_batch_norm,
)
from harness import sqnr_db
from tensorflow_graphs import graph_of, load, tensorflow_outputs, v1, weights

WINDOW = {"ksize": [1, 2, 2, 1], "strides": [1, 1, 1, 1], "padding": "SAME", "name": "y"}


def run(graph, output="y", **inputs):
    (result,) = tensorflow_outputs(graph, inputs, [output]).values()
    return result


def product(a, b):
    return lambda: tf.matmul(const(a), const(b), name="y")


def products_around_reshape():
    first = tf.matmul(const([0, 1, 2, 3], 4, 1), const([0.5, 0.6, 0.7, 0.8, 0.9], 1, 5))
    tf.matmul(tf.reshape(first, [10, 2]), const([1.5, 2.5], 2, 1), name="y")


def identity_twice():
    x = tf.identity(ramp(1, 2, 6))
    tf.multiply(x, x, name="y")


def bias_add(name="y"):
    return tf.nn.bias_add(ramp(1, 1, 1, 2, 5), ramp(1, 5), name=name)


def batch_norm():
    def build():
        const([1, 4, 2, 5, 3, 6, -1, -4, -2, -5, -3, -6], 1, 1, 6, 2, name="x")
        for name, values in {"m": [10, 20], "v": [0.25, 0.5], "b": [0.1, 0.6], "g": [0, 0]}.items():
            const(values, name=name)

    return with_batch_norm(graph_of(build), "y", list("xmvbg"), scaled=False)


ONE_PAIR = {"QuantizeV2": 0, "Dequantize": 1}
# The situations of TensorFlow's own tests: how to build each, and the counts after eightbit.
SITUATIONS = {
    "matmul_tiny": (product([[2]], [[3]]), {}),
    "matmul_row": (product([[1]], [[2, 3]]), {}),
    "matmul_ones": (product([[1, 1]], [[1], [1]]), {}),
    "matmul_zeros": (product([[0, 0]], [[1], [1]]), {}),
    "matmul_dot": (product([[1, 2]], [[1], [2]]), {}),
    "matmul": (lambda: tf.matmul(ramp(1, 2, 3), ramp(7, 3, 4), name="y"), {"QuantizedMatMul": 1}),
    "conv": (
        lambda: conv(ramp(1, 1, 3, 4, 1), const([1, 4, 7, 2, 5, 8, 3, 6, 9], 3, 3, 1, 1), name="y"),
        {"QuantizedConv2D": 1},
    ),
    "conv_uneven": (lambda: conv(ramp(1, 1, 4, 4, 1), ramp(1, 3, 3, 1, 1), 2, name="y"), ONE_PAIR),
    "reshape": (products_around_reshape, {**ONE_PAIR, "QuantizedReshape": 1}),
    "concat": (lambda: concat(0, [ramp(1, 2, 2, 3), ramp(13, 2, 2, 3)]), {"QuantizedConcat": 1}),
    "int_concat": (
        lambda: concat(0, [ramp(first, 2, 2, 3, dtype=np.int32) for first in (1, 13)]),
        {"Concat": 1},
    ),
    "int_reshape": (lambda: tf.reshape(ramp(1, 2, 6, dtype=np.int32), [12], "y"), {"Reshape": 1}),
    "split": (lambda: concat(1, tf.split(ramp(1, 2, 6), 2, 1)), {"QuantizeV2": 2}),
    "identity": (identity_twice, {"Identity": 0}),
    "batch_norm": (None, {"QuantizedBatchNormWithGlobalNormalization": 1}),
    "max_pool": (lambda: raw.MaxPool(input=ramp(1, 1, 2, 6, 1), **WINDOW), {"QuantizedMaxPool": 1}),
    "avg_pool": (lambda: raw.AvgPool(value=ramp(1, 1, 2, 6, 1), **WINDOW), {"QuantizedAvgPool": 1}),
    "relu": (lambda: tf.nn.relu(ramp(1, 1, 2, 6, 1), "y"), {"QuantizedRelu": 1}),
    "relu6": (lambda: tf.nn.relu6(ramp(1, 1, 2, 6, 1), "y"), {"QuantizedRelu6": 1}),
    "bias_add": (lambda: tf.nn.bias_add(ramp(1, 1, 1, 2, 6), ramp(1, 6), name="y"), ONE_PAIR),
    "relu_fake_quant": (lambda: fake_quant(tf.nn.relu(ramp(1, 1, 2, 6, 1)), 0, 12), ONE_PAIR),
    "bias_add_fake_quant": (lambda: fake_quant(bias_add("sum"), -0.5, 15.5), ONE_PAIR),
    "bias_add_alone": (bias_add, {"RequantizationRange": 1}),
}


@pytest.mark.parametrize("name", SITUATIONS)
def test_each_mode_stays_within_1_of_float(tmp_path, name):
    build, counts = SITUATIONS[name]
    graph = graph_of(build) if build else batch_norm()
    expected = run(graph)
    for mode in MODES:
        result = rewritten(tmp_path, graph, mode)
        np.testing.assert_allclose(run(result), expected, atol=1, rtol=0, err_msg=mode)
        if mode == "eightbit":
            assert {op: ops(result)[op] for op in counts} == counts


@pytest.mark.parametrize("name", ["bias_add_alone", "bias_add_fake_quant"])
def test_a_fallback_range_serves_where_no_fake_quant_does(tmp_path, name):
    graph = graph_of(SITUATIONS[name][0])
    result = rewritten(tmp_path, graph, "eightbit", *fallback(-0.5, 15.5))
    np.testing.assert_allclose(run(result), run(graph), atol=1)
    assert [ops(result)[op] for op in ("QuantizeV2", "Dequantize", "RequantizationRange")] == [
        0,
        1,
        0,
    ]
    ends = [f"fallback_quantization_{end}_value" for end in ("min", "max")]
    if name == "bias_add_alone":
        assert [node.name for node in result.node[-2:]] == ends
        assert nodes(result)["y_eightbit_requantize"].input[3:] == [f"{end}:0" for end in ends]
    else:
        assert not set(ends) & set(nodes(result))


@pytest.mark.parametrize(
    ("build", "shapes", "limits"),
    [
        (lambda x: tf.nn.bias_add(x, ramp(1, 6), name="y"), [(1, 1, 2, 6)], (-1, 20)),
        (lambda x: tf.nn.bias_add(x, ramp(1, 6), name="y"), [(1, 1, 2, 6)], (0, 12)),
        (lambda a, b: tf.matmul(a, b, name="y"), [(3, 2), (2, 4)], (-1, 20)),
        (lambda a, b: tf.matmul(a, b, name="y"), [(3, 2), (2, 4)], (0, 6)),
    ],
)
def test_placeholders_can_be_fed_codes(tmp_path, build, shapes, limits):
    greatest = 12 if len(shapes) == 1 else 6
    inputs = {
        f"x{i}": np.linspace(1, greatest / (1 + 5 * i), np.prod(s), dtype=np.float32).reshape(s)
        for i, s in enumerate(shapes)
    }
    graph = graph_of(lambda: build(*(fed(*x.shape, name=name) for name, x in inputs.items())))
    codes = {
        k: raw.QuantizeV2(
            input=x, min_range=limits[0], max_range=limits[1], T=tf.quint8, mode="MIN_FIRST"
        )[0].numpy()
        for k, x in inputs.items()
    }
    for flags, feed, quantizers in [(input_range(*limits), codes, 0), ((), inputs, len(shapes))]:
        result = rewritten(tmp_path, graph, "eightbit", *flags)
        np.testing.assert_allclose(run(result, **feed), run(graph, **inputs), atol=0.5)
        assert (ops(result)["QuantizeV2"], ops(result)["Dequantize"]) == (quantizers, 1)


def outline(graph):
    return [(node.name, node.op, *node.input) for node in graph.node]


def test_eightbit_names_and_orders_its_nodes_as_tensorflow_did(tmp_path):
    graph = graph_of(lambda: tf.matmul(fed(1, 2), ramp(1, 2, 2, name="w"), name="y"))
    flags = ("--nostrip_redundant_quantization", *input_range(0, 6))
    result = rewritten(tmp_path, graph, "eightbit", *flags)
    p, ends = "y_eightbit", ["quantized_input_min_value", "quantized_input_max_value"]

    def ports(name):
        return name, f"{name}:1", f"{name}:2"

    def quantizing(u, x):
        return [
            (f"{p}_reshape_{u}", "Reshape", x, f"{p}_reshape_dims"),
            (f"{p}_min_{u}", "Min", f"{p}_reshape_{u}", f"{p}_reduction_dims"),
            (f"{p}_max_{u}", "Max", f"{p}_reshape_{u}", f"{p}_reduction_dims"),
            (f"{p}_quantize_{u}", "QuantizeV2", x, f"{p}_min_{u}", f"{p}_max_{u}"),
        ]

    a, b, wide = (ports(f"{p}_{s}") for s in ("quantize_x", "quantize_w", "quantized_mat_mul"))
    found = f"{p}_requant_range"
    assert outline(result) == [
        ("x", "Placeholder"),
        ("x_dequantize", "Dequantize", "x:0", *ends),
        *[(f"w_{part}", "Const") for part in ("quint8_const", "min", "max")],
        ("w", "Dequantize", "w_quint8_const", "w_min", "w_max"),
        (f"{p}_reshape_dims", "Const"),
        (f"{p}_reduction_dims", "Const"),
        *quantizing("x", "x_dequantize:0"),
        *quantizing("w", "w"),
        (wide[0], "QuantizedMatMul", a[0], b[0], *a[1:], *b[1:]),
        (found, "RequantizationRange", *wide),
        (f"{p}_requantize", "Requantize", *wide, f"{found}:0", f"{found}:1"),
        ("y", "Dequantize", *ports(f"{p}_requantize")),
        *[(end, "Const") for end in ends],
    ]


def test_a_port_is_spelled_out_in_names_and_survives_stripping(tmp_path):
    def build():
        codes = tf.constant(np.uint8([1, 2, 100, 255]), tf.quint8)
        parts = raw.Split(axis=0, value=codes, num_split=2)
        real = raw.Dequantize(input=parts[1], min_range=0.0, max_range=255.0, mode="MIN_FIRST")
        concat(0, [real, tf.split(ramp(1, 4), 2, name="s")[1]])

    result = rewritten(tmp_path, graph_of(build), "eightbit")
    assert nodes(result)["y_eightbit_quantized_concat"].input[1:3] == [
        "Split:1",
        "y_eightbit_quantize_s__port__1",
    ]
    np.testing.assert_allclose(run(result), [100, 255, 3, 4], atol=1)


@pytest.mark.parametrize("mode", ["weights", "eightbit"])
@pytest.mark.parametrize(
    "values", [[-0.8], [-2, -1], [0, 0.002], [0, 0], [3, 7, 100], weights(500)], ids=range(6)
)
def test_constants_are_encoded_with_the_range_that_they_store(tmp_path, mode, values):
    values = np.float32(values)
    graph = graph_of(lambda: tf.reshape(const(values, name="c"), [-1], "y"))
    result = rewritten(tmp_path, graph, mode, "--nostrip_redundant_quantization")
    assert [node.name for node in result.node[:4]] == ["c_quint8_const", "c_min", "c_max", "c"]
    codes, low, high = (value(node) for node in result.node[:3])
    most = values.max() if values.any() else 1
    _, *used = raw.QuantizeV2(input=values, min_range=values.min(), max_range=most, T=tf.quint8)
    assert [low, high] == [end.numpy() for end in used]

    def away(x):
        return np.trunc(x + np.copysign(0.5, x))

    scale = 255 / (high - low)
    first = mode == "eightbit"
    expected = away(values * scale) - away(low * scale) if first else away((values - low) * scale)
    assert codes.view(np.uint8).tolist() == expected.clip(0, 255).tolist()
    np.testing.assert_allclose(run(result, "c"), values, atol=(high - low) / 255 * 0.501)


@pytest.mark.parametrize(
    ("values", "bits", "expected"),
    [
        ([0, 0.3, 0.6, 1], 0, [0.5] * 4),
        ([0, 0.3, 0.6, 1], 1, [0.25, 0.25, 0.75, 0.75]),
        ([3, 3, 3, 3], 4, [3] * 4),
    ],
)
def test_buckets(tmp_path, values, bits, expected):
    graph = graph_of(lambda: const(values, name="y"))
    (node,) = rewritten(tmp_path, graph, "weights_rounded", f"--bitdepth={bits}").node
    assert (node.name, value(node).tolist()) == ("y", expected)
    graph = graph_of(lambda: tf.nn.bias_add(const([values]), const([0] * 4), name="y"))
    result = rewritten(tmp_path, graph, "round", f"--bitdepth={bits}")
    assert run(result).tolist() == [expected]
    assert nodes(result)["y_original"].op == "BiasAdd"
    assert value(nodes(result)["y_round_depth"]) == 2**bits


def test_quantize_sends_products_and_their_operands_through_8_bits(tmp_path):
    x, w = weights(4, 6), weights(6, 3)

    def build():
        half = tf.split(tf.tile(fed(4, 6), [2, 1]), 2, name="s")[1]
        shared = const(w, name="w")
        tf.add(tf.matmul(half, shared), tf.matmul(fed(4, 6, name="z"), shared, name="m"), "y")

    def trip(t):
        ends = {"min_range": tf.reduce_min(t), "max_range": tf.reduce_max(t)}
        codes = raw.QuantizeV2(input=t, **ends, T=tf.quint8, mode="MIN_FIRST")
        return tf.quantization.dequantize(*codes, mode="MIN_FIRST")

    by_hand = graph_of(lambda: tf.multiply(trip(trip(fed(4, 6)) @ trip(const(w))), const(2), "y"))
    result = rewritten(tmp_path, graph_of(build), "quantize")
    np.testing.assert_allclose(run(result, x=x, z=x), run(by_hand, x=x), atol=1e-5)
    parts = ["original", "reshape_dims", "reshape", "dims", "max", "min", "quantize"]
    assert [name for name in nodes(result) if name.startswith("m_")] == [f"m_{p}" for p in parts]
    assert [nodes(result)[name].op for name in "zwmy"] == [
        "Placeholder",
        "Dequantize",
        "Dequantize",
        "AddV2",
    ]


def test_only_an_identity_with_another_control_input_survives(tmp_path):
    def build():
        first, a, b = tf.no_op("first"), const(1, name="a"), const(1, name="b")
        with tf.control_dependencies([raw.CheckNumerics(tensor=a, message=""), first]):
            a = tf.identity(a, "a_again")
        with tf.control_dependencies([raw.CheckNumerics(tensor=b, message="")]):
            b = tf.identity(b)
        tf.add(a, raw.CheckNumerics(tensor=b, message=""), "y")

    assert outline(rewritten(tmp_path, graph_of(build), "eightbit")) == [
        ("a", "Const"),
        ("first", "NoOp"),
        ("a_again", "Identity", "a", "^first"),
        ("b", "Const"),
        ("y", "AddV2", "a_again", "b"),
    ]


def parsed(*lines):
    """Each line is a node's name, operator and inputs."""
    graph = v1.GraphDef()
    for name, op, *inputs in map(str.split, lines):
        graph.node.add(name=name, op=op, input=inputs).attr["T"].type = tf.quint8.as_datatype_enum
    return graph


def test_pairs_with_the_dequantized_range_are_stripped(tmp_path):
    lines = [
        line.replace("@", x)
        for x in "ab"
        for line in (
            "@ Const",
            "@min Const",
            "@max Const",
            "@d Dequantize @ @min @max",
            "@q QuantizeV2 @d @d:1 @d:2",
        )
    ]
    graph = parsed(*lines, "y QuantizedMatMul aq bq aq:1 aq:2 bq:1 bq:2")
    assert outline(rewritten(tmp_path, graph, "eightbit")) == [
        *[(x + end, "Const") for x in "ab" for end in ("", "min", "max")],
        ("y", "QuantizedMatMul", "a", "b", "amin", "amax", "bmin", "bmax"),
    ]


@pytest.mark.parametrize(
    ("ends", "remark"),
    [
        ("c high", "Didn't find expected types on inputs : Const, Max.\n"),
        ("other high", "Different min/max inputs: c\n"),
        ("joined_low high", ""),
    ],
)
def test_pairs_with_another_range_stay(tmp_path, ends, remark):
    graph = parsed(
        *("c Const", "d Dequantize c c c", "low Min d c", "high Max d c", "other Min c c"),
        *("joined Concat c low c", "joined_low Min joined c", f"q QuantizeV2 d {ends}", "y Use q"),
    )
    assert attempt(tmp_path, graph, "eightbit").stdout == remark
    assert ("q" in nodes(load(tmp_path / "out.pb"))) == bool(remark)


def image_conv(shape=(3, 3, 4, 4), **attrs):
    return lambda x: conv(x, const(weights(*shape)), name="y", **attrs)


def controlled(x):
    shape = tf.constant([-1])
    with tf.control_dependencies([tf.no_op()]):
        x = tf.nn.relu(x)
    with tf.control_dependencies([tf.no_op()]):
        tf.reshape(x, shape, "y")


def taken_names(x):
    tf.add(conv(x, const(weights(1, 1, 4, 4), name="w")), const(2, name="w_min"), "y")


def colocated(x):
    x = tf.identity(x)
    with v1.colocate_with(x):
        tf.tanh(x, "y")


def masked(x):
    tf.exp(tf.nn.bias_add(tf.nn.relu(x), const([0, -np.inf, 1, 0])), "y")


def layer(x):
    return tf.nn.relu(conv(x, const(weights(1, 1, 4, 4))))


def looped(x):
    _, x = v1.while_loop(lambda i, _: i < 2, lambda i, x: (i + 1, layer(x)), [0, layer(x)])
    tf.identity(layer(x), "y")


def branched(x):
    tf.identity(v1.cond(tf.reduce_max(x) > 0, lambda: layer(x), lambda: layer(x + 1) * 2), "y")


def called(x):
    tf.identity(tf.function(tf.tanh)(layer(x)), "y")


# What the original got wrong, or never met: how to build it, and the Quantized nodes to expect.
HARD_CASES = {
    "dilated": (image_conv(dilations=[1, 2, 2, 1]), 0),
    "unequal_strides": (image_conv(strides=[1, 1, 2, 1]), 0),
    "explicit_padding": (
        image_conv(padding="EXPLICIT", explicit_paddings=[0, 0, 1, 2] + [0] * 4),
        0,
    ),
    "grouped": (image_conv((3, 3, 2, 4)), 0),
    "channels_first": (lambda x: tf.nn.bias_add(x, const(weights(6)), "NCHW", "y"), 0),
    "double": (lambda x: tf.nn.relu(tf.cast(x, tf.float64), "y"), 0),
    "controlled": (controlled, 2),
    "operand_twice": (lambda x: concat(0, [x, x]), 1),
    "narrower_fake_quant": (lambda x: fake_quant(tf.nn.relu(x), 0, 1), 2),
    "wider_fake_quant": (lambda x: fake_quant(tf.reshape(x, [-1]), -5, 7), 2),
    "taken_names": (taken_names, 1),
    "colocated": (colocated, 0),
    "masked": (masked, 1),
    "looped": (looped, 4),
    "branched": (branched, 4),
    "called": (called, 2),
}


@pytest.fixture
def switches_and_merges():
    v1.disable_control_flow_v2()
    yield
    v1.enable_control_flow_v2()


@pytest.mark.parametrize("name", HARD_CASES)
def test_hard_cases_keep_their_meaning(tmp_path, switches_and_merges, name):
    build, count = HARD_CASES[name]
    graph, x = graph_of(lambda: build(fed(1, 6, 6, 4))), weights(1, 6, 6, 4)
    expected = run(graph, x=x)
    for mode in ["eightbit", "weights"] if name == "masked" else MODES:
        result = rewritten(tmp_path, graph, mode)
        assert sqnr_db(expected, run(result, x=x)) > 25, mode
        if mode == "eightbit":
            assert sum(node.op.startswith("Quantized") for node in result.node) == count


def test_control_inputs_move_to_the_eight_bit_operator(tmp_path):
    result = rewritten(tmp_path, graph_of(lambda: controlled(fed(2))), "eightbit")
    assert [n.input[-1] for n in result.node if n.op.startswith("Quantized")] == [
        "^NoOp",
        "^NoOp_1",
    ]


def test_absent_attributes_get_their_defaults(tmp_path):
    graph = graph_of(SITUATIONS["matmul"][0])
    del graph.node[-1].attr["transpose_a"]
    np.testing.assert_allclose(run(rewritten(tmp_path, graph, "eightbit")), run(graph), atol=1)


@pytest.mark.parametrize("mode", MODES)
def test_unknown_operators_and_fields_pass_through(tmp_path, mode):
    graph = small_network()
    graph.versions.min_consumer = 12
    graph.library.gradient.add(function_name="f", gradient_func="g")
    odd = text_format.Parse(
        r"""name: "odd" op: "NotInTensorFlow" input: "y" device: "/cpu:0"
        attr { key: "bytes" value { s: "a\0b\377" } }
        attr { key: "none" value { s: "" } }
        attr { key: "zero" value { i: 0 } }
        attr { key: "type" value { type: DT_COMPLEX128 } }
        attr { key: "list" value { list { s: "\0" func { name: "f" } } } }
        attr { key: "call" value { func { name: "f" attr { key: "k" value { f: 1 } } } } }
        attr { key: "text" value { tensor { dtype: DT_STRING string_val: "\0x" } } }
        attr { key: "shape" value { shape { dim { size: -1 name: "batch" } } } }
        experimental_debug_info { original_node_names: "before" }""",
        graph.node.add(),
    )
    odd.MergeFromString(b"\xf8\x07\x2a")  # field 127, which TensorFlow does not know either
    result = rewritten(tmp_path, graph, mode, outputs="odd")
    stored = nodes(result)["odd"].SerializeToString(deterministic=True)
    assert stored == odd.SerializeToString(deterministic=True)
    assert (result.versions, result.library) == (graph.versions, graph.library)


def test_a_graph_deeper_than_the_stack(tmp_path):
    graph = parsed("n0 Source", *(f"n{i + 1} Step n{i}" for i in range(100_000)))
    assert len(rewritten(tmp_path, graph, "eightbit", outputs="n100000").node) == 100_001
