"""Each row of the TensorFlow importer against TensorFlow, many to a graph."""

import re

import numpy as np
import pytest
import tensorflow as tf

from harness import ROOT
from tensorflow_graphs import assert_matches, graph_of, save, tensorflow_outputs, v1, weights

ops = tf.raw_ops


def integers(x):
    return tf.cast(x * 5, tf.int32)


def elementwise(x, _):
    y, small, positive = tf.reverse(x, [2]), tf.tanh(x) * 0.9, tf.abs(x) + 0.5
    i, j = integers(x), integers(y) * 2 + 1
    for name in [
        "Abs",
        "Atan",
        "Cos",
        "Erf",
        "Erfc",
        "Exp",
        "Expm1",
        "Neg",
        "Rint",
        "Round",
        "Sign",
        "Sin",
        "Ceil",
        "Floor",
        "Cosh",
        "Sinh",
        "Square",
        "Sigmoid",
        "Tanh",
        "ZerosLike",
        "OnesLike",
    ]:
        yield getattr(ops, name)(x=x)
    for name in ["Relu", "Relu6", "Elu", "Selu", "Softplus", "Softsign", "LeakyRelu"]:
        yield getattr(ops, name)(features=x * 4)
    yield from (getattr(ops, name)(x=small) for name in ("Acos", "Asin", "Tan"))
    for name in ["Log", "Log1p", "Sqrt", "Rsqrt", "Reciprocal", "Inv"]:
        yield getattr(ops, name)(x=positive)
    odd = tf.math.log(tf.round(x))
    yield from (getattr(ops, name)(x=odd) for name in ("IsNan", "IsInf", "IsFinite"))
    for name in [
        "Add",
        "AddV2",
        "Sub",
        "Mul",
        "Div",
        "Maximum",
        "Minimum",
        "FloorDiv",
        "FloorMod",
        "Mod",
        "TruncateMod",
        "SquaredDifference",
        "Equal",
        "NotEqual",
        "Less",
        "LessEqual",
        "Greater",
        "GreaterEqual",
    ]:
        yield getattr(ops, name)(x=x, y=weights(6))
        yield getattr(ops, name)(x=i, y=j)
    yield from (getattr(ops, f"Bitwise{name}")(x=i, y=j) for name in ("And", "Or", "Xor"))
    yield from (ops.Invert(x=i), ~(x > 0), (x > 0) & (y > 0), (x > 0) | (y > 0), tf.nn.relu(i))
    yield from (x / positive, positive**y, tf.add_n([x, y, small]), tf.nn.leaky_relu(x, 0.01))
    yield from (ops.DivNoNan(x=x, y=tf.round(y)), ops.MulNoNan(x=x, y=tf.round(y)))
    yield from (tf.nn.gelu(x), tf.nn.gelu(x, approximate=True), tf.nn.silu(x))
    yield ops.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=positive)
    yield from (tf.nn.bias_add(x, weights(6)), ops.BiasAddV1(value=x, bias=weights(6)))
    yield ops.Select(condition=x[:, 0, 0, 0] > 0, x=x, y=y)
    yield tf.where(x[0, 0] > 0, x, 2.0)
    yield from (tf.cast(i, tf.bool), tf.cast(i, tf.int64), tf.cast(x > 0, tf.float32))
    for narrow in (tf.int16, tf.uint16, tf.uint32):
        yield tf.cast(tf.cast(i * 9000, narrow), tf.int64)
    yield from (getattr(ops, name)(x=x * 1e-7) for name in ("Expm1", "Log1p", "Sinh"))
    yield ops.ClipByValue(t=x, clip_value_min=1.0, clip_value_max=-1.0)


def movement(x, _):
    shape = tf.shape(x)
    yield from (shape, *tf.shape_n([x, x[0]], tf.int64), ops.Size(input=x), ops.Rank(input=x))
    yield from (tf.fill(shape[:2], x[0, 0, 0, 0]), tf.broadcast_to(x[0, 0, 0], shape))
    yield from (tf.range(1, shape[1], 2), tf.range(0.5, 3.0, 0.75) * x[0, 0, 0, 0])
    yield from (tf.reshape(x, [shape[0], -1]), tf.reshape(x, [-1, tf.reduce_prod(shape[1:])]))
    yield from (
        tf.expand_dims(x, -2),
        tf.squeeze(x[:, :1, :1], [-2]),
        tf.transpose(x, [2, 0, 3, 1]),
    )
    yield from (tf.tile(x, [1, 2, 1, 3]), tf.concat([x, -x], -2), tf.stack([x, -x], -1))
    yield ops.Concat(concat_dim=1, values=[x, -x])
    yield from (*tf.unstack(x, axis=-1)[1:5:3], *tf.split(x, 3, -1), *tf.split(x, [2, -1], 1))
    pads = [[0, 0], [1, 2], [3, 0], [0, 1]]
    yield from (tf.pad(x, pads, mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC"))
    yield tf.pad(x, pads, constant_values=1.5)
    yield from (tf.slice(x, [0, 1, 2, 3], [-1, 2, -1, 2]), tf.reverse(x, [1, -1]))
    yield from (x[-1], x[..., 1::2], x[:, None, ..., -2], x[:, ::-1, -2:0:-2], x[0, 1, 2, 3])
    yield from (x[..., None], x[:, 2:99, -99:3], x[:, : shape[1] // 2], x[:, shape[1] - 1, None])
    picks = tf.abs(integers(x[:, 0, :2, :3])) % 5
    yield from (ops.Gather(params=weights(5, 2), indices=picks), tf.gather(x, [[4], [0]], axis=2))
    yield from (tf.gather(x, picks, axis=axis, batch_dims=1) for axis in (1, 3))
    yield tf.gather_nd(x[0], picks[..., :2])
    yield from (tf.one_hot(picks - 1, 3), tf.one_hot(picks, 5, 2, -1, axis=1))
    yield tf.scatter_nd([[1], [3], [1]], x[0, 0, :3], [4, 6])
    yield tf.tensor_scatter_nd_update(x[0], [[1, 2], [0, 1]], weights(2, 6))
    yield tf.tensor_scatter_nd_add(x[0], [[1, 2], [1, 2]], weights(2, 6))
    yield from (tf.where(x > 1), tf.linalg.band_part(x, 1, 2), tf.linalg.band_part(x, -1, 0))
    yield from (*tf.identity_n([x, -x]), ops.Snapshot(input=x), tf.stop_gradient(x))
    yield from (ops.PreventGradient(input=x), tf.debugging.check_numerics(x, "x"))
    yield from (tf.ensure_shape(x, [None] * 4), ops.Print(input=x, data=[0], first_n=0))


def reductions(x, _):
    for reduce in (tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_prod):
        yield from (reduce(x, [1, -1]), reduce(x, 2, keepdims=True), reduce(x, []))
    yield from (tf.reduce_any(x > 1, 3), tf.reduce_all(x > -1, 3), tf.reduce_max(x))
    yield from (tf.argmax(integers(x), -1), tf.argmin(x, 1, tf.int32), *tf.math.top_k(x, 3))
    yield from (tf.cumsum(x, 1), tf.cumsum(x, -1, exclusive=True, reverse=True))
    yield from (
        tf.nn.softmax(x),
        tf.nn.log_softmax(x),
        tf.nn.softmax(x, 1),
        tf.nn.l2_normalize(x, 3),
    )
    yield from (tf.nn.lrn(x), tf.nn.lrn(x, 1, 2.0, 0.3, 0.75))
    yield from (tf.matmul(x[0, 0], weights(6, 5)), tf.matmul(x[0, 0], weights(5, 6), False, True))
    yield from (tf.matmul(x[0, 0], x[0, 1], True), ops.BatchMatMul(x=x, y=x, adj_y=True))
    yield from (tf.matmul(x, weights(6, 2)), tf.tensordot(x, weights(6, 4), 1))
    yield ops.BatchMatMulV3(x=x, y=x[:1], Tout=tf.float32, adj_x=True)
    codes = tf.cast(integers(x), tf.int8)
    yield ops.BatchMatMulV3(x=codes, y=codes, Tout=tf.int32, adj_y=True)
    yield from (
        tf.einsum("bhqd,bhkd->bqhk", x, x),
        tf.einsum("...d,def->...ef", x, weights(6, 2, 3)),
    )


def sliding(x, channels_first):
    """TensorFlow's CPU kernels lack NCHW, so the reference stays NHWC."""
    layout = {"data_format": "NCHW" if channels_first else "NHWC"}

    def order(n, h, w, c):
        return [n, c, h, w] if channels_first else [n, h, w, c]

    def results(x):
        n, h, w = (tf.shape(x)[order(0, 1, 2, 3).index(axis)] for axis in range(3))
        steps, spread, pads = (
            order(1, 2, 3, 1),
            order(1, 2, 1, 1),
            order([0, 0], [1, 2], [0, 1], [0, 0]),
        )
        for padding in ("SAME", "VALID"):
            yield tf.nn.conv2d(x, weights(3, 2, 6, 4), steps, padding, **layout)
            yield tf.nn.conv2d(x, weights(3, 3, 6, 4), 1, padding, dilations=spread, **layout)
            yield tf.nn.depthwise_conv2d(
                x, weights(3, 3, 6, 2), order(1, 2, 2, 1), padding, **layout
            )
            yield tf.nn.max_pool2d(x, order(1, 3, 2, 1), steps, padding, **layout)
            yield tf.nn.avg_pool2d(x, order(1, 3, 4, 1), steps, padding, **layout)
        yield tf.nn.conv2d(x, weights(3, 3, 2, 9), 1, pads, **layout)
        yield tf.nn.max_pool2d(x, order(1, 3, 3, 1), steps, pads, **layout)
        yield ops.MaxPoolV2(input=x, ksize=steps, strides=spread, padding="SAME", **layout)
        for kernel, size, padding in (
            (3, order(n, 2 * h, 3 * w, 4), "SAME"),
            (1, order(n, 2 * h, 3 * w - 1, 4), "SAME"),
            (4, order(n, 2 * h - 1, 3 * w - 2, 4), "SAME"),
            (3, order(n, 2 * h + 2, 3 * w, 4), "VALID"),
            (3, order(n, 2 * h - 2, 3 * w, 4), pads),
        ):
            yield tf.nn.conv2d_transpose(
                x, weights(kernel, kernel, 4, 6), size, steps, padding, **layout
            )
        down = tf.nn.conv2d(x, weights(3, 3, 6, 4), 2, "SAME", **layout)
        yield tf.nn.conv2d_transpose(down, weights(3, 3, 6, 4), tf.shape(x), 2, "SAME", **layout)
        scale, offset, mean, variance = weights(4, 6)
        for norm in (ops.FusedBatchNorm, ops.FusedBatchNormV2, ops.FusedBatchNormV3):
            shared = {"x": x, "scale": scale, "offset": offset, **layout}
            yield norm(mean=mean, variance=variance**2, is_training=False, epsilon=0.1, **shared)[0]
            yield norm(mean=[], variance=[], **shared)[0]
        yield tf.nn.bias_add(x, offset, **layout)
        deep = tf.nn.conv2d(x, weights(1, 1, 6, 8), 1, "SAME", **layout)
        wide = tf.nn.depth_to_space(deep, 2, **layout)
        yield from (wide, tf.nn.space_to_depth(tf.abs(wide), 2, **layout))

    for y in results(tf.transpose(x, order(0, 1, 2, 3))):
        yield tf.transpose(y, [0, 2, 3, 1]) if channels_first else y


def images(x, _):
    doubled = tf.shape(x)[1:3] * 2
    for mode in ({}, {"align_corners": True}, {"half_pixel_centers": True}):
        for resize in (ops.ResizeBilinear, ops.ResizeNearestNeighbor):
            yield from (resize(images=x, size=size, **mode) for size in (doubled, [4, 16]))
    yield ops.ResizeBicubic(images=x, size=doubled)
    yield ops.ResizeBicubic(images=x, size=doubled, half_pixel_centers=True)
    pads, crops = tf.required_space_to_batch_paddings(tf.shape(x)[1:3], [2, 3])
    blocks = tf.space_to_batch(x, [2, 3], pads)
    yield from (blocks, tf.batch_to_space(tf.cumsum(blocks, 1), [2, 3], crops))
    yield from (tf.nn.atrous_conv2d(x, weights(3, 3, 6, 4), 2, p) for p in ("SAME", "VALID"))
    yield tf.nn.depthwise_conv2d(x, weights(3, 3, 6, 1), [1] * 4, "SAME", dilations=[2, 3])
    yield tf.nn.conv1d(x[:, 0], weights(3, 6, 4), 2, "SAME")
    volume = tf.reshape(x[:, :5, :5], [-1, 5, 5, 3, 2])
    yield tf.nn.conv3d(volume, weights(2, 3, 2, 2, 4), [1, 2, 1, 2, 1], "SAME")
    yield from (tf.nn.max_pool3d(volume, 2, 2, "SAME"), tf.nn.avg_pool3d(volume, 2, 1, "SAME"))
    size = [tf.shape(x)[0], 10, 10, 6, 3]
    yield tf.nn.conv3d_transpose(volume, weights(3, 2, 3, 3, 2), size, 2, "SAME")
    boxes, scores = tf.reshape(x[..., :4], [-1, 4]), tf.reshape(x[..., 4], [-1])
    found = {"boxes": boxes, "scores": scores, "max_output_size": 30, "iou_threshold": 0.2}
    yield tf.gather(boxes, ops.NonMaxSuppressionV2(**found))
    yield ops.NonMaxSuppressionV3(**found, score_threshold=0.5)
    yield from ops.NonMaxSuppressionV4(**found, score_threshold=1.0)
    yield from ops.NonMaxSuppressionV5(**found, score_threshold=0.0, soft_nms_sigma=0.0)


def channels_last(x, _):
    return sliding(x, False)


GROUPS = [elementwise, movement, reductions, channels_last, sliding, images]


def combined(group, for_qcc):
    names = []

    def build():
        x = v1.placeholder(tf.float32, [None, None, None, 6], "x")
        for y in group(x, for_qcc):
            names.append(f"y{len(names)}")
            tf.identity(y, names[-1])

    return graph_of(build), names


@pytest.mark.parametrize("group", GROUPS)
def test_operators_match_tensorflow(qcc, tmp_path, group):
    graph, names = combined(group, True)
    model = save(graph, tmp_path / "model.pb")
    bundle = qcc.compile(model, tmp_path / "bundle", "--outputs", ",".join(names))
    reference, _ = combined(group, False)
    for shape in ((2, 7, 9, 6), (3, 6, 5, 6)):
        inputs = {"x": weights(*shape)}
        assert_matches(tensorflow_outputs(reference, inputs, names), qcc.run(bundle, inputs))


def test_operators_that_tensorflow_has_dropped(qcc, tmp_path):
    x, (mean, variance, beta, gamma) = weights(2, 3, 4, 6), np.abs(weights(4, 6))

    def build():
        t = v1.placeholder(tf.float32, x.shape, "x")
        for name, value in {"m": mean, "v": variance, "b": beta, "g": gamma}.items():
            tf.constant(value, name=name)
        tf.identity(t, "t")

    graph = graph_of(build)
    graph.node.add(name="top", op="TopK", input=["t"]).attr["k"].i = 2
    norm = graph.node.add(name="norm", op="BatchNormWithGlobalNormalization", input=list("tmvbg"))
    norm.attr["variance_epsilon"].f = 0.5
    norm.attr["scale_after_normalization"].b = True
    expected = {
        "top": -np.sort(-x)[..., :2],
        "top_1": np.argsort(-x)[..., :2].astype(np.int32),
        "norm": (x - mean) / np.sqrt(variance + 0.5) * gamma + beta,
    }
    assert_matches(expected, qcc.compile_and_run(save(graph, tmp_path / "old.pb"), {"x": x}))


def test_every_row_is_tested():
    sources = (ROOT / "compiler/import/tensorflow").glob("*.c")
    rows = {
        row for c in sources for row in re.findall(r'\{"(\w+)", (?:import|row)_', c.read_text())
    }
    tested = {node.op for group in GROUPS for node in combined(group, True)[0].node}
    tested |= {"TopK", "BatchNormWithGlobalNormalization"}
    # test_tensorflow_graphs.py has these.
    structural = {
        "PlaceholderWithDefault",
        "ReadVariableOp",
        "NoOp",
        "Switch",
        "Merge",
        "If",
        "StatelessIf",
        "PartitionedCall",
        "StatefulPartitionedCall",
    }
    assert len(rows) > 100
    # test_tensorflow_quantized.py has these.
    quantized = {row for row in rows if "quant" in row.lower()}
    assert rows - tested <= structural | quantized
