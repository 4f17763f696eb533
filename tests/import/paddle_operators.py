"""Graphs that between them hold every Paddle operator that qcc imports. Loaded by paddle_side.py.

Each function takes x[N, 4, H, W] and ids[N, 5] (0 to 3), and yields outputs. An output is known by
its line here. Those named old_* hold operators that only the older kind of graph file has.
"""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle_older import raw, suppress

RANDOM = np.random.default_rng(3)
IS_PIR = paddle.base.framework.in_pir_mode


def weight(*shape, low=-1.0):
    values = RANDOM.uniform(low, 1, shape).astype(np.float32)
    initializer = paddle.nn.initializer.Assign(values)
    return paddle.create_parameter(shape, "float32", default_initializer=initializer)


def activations(x, ids):
    big, unit, positive = x * 3, paddle.tanh(x), paddle.abs(x) + 0.1
    for name in [
        "abs",
        "atan",
        "ceil",
        "cos",
        "erf",
        "exp",
        "floor",
        "round",
        "sign",
        "sin",
        "square",
        "tanh",
    ]:
        yield getattr(paddle, name)(big)
    for name in ["sinh", "cosh", "asinh", "expm1"]:
        yield getattr(paddle, name)(big)
    for name in ["acos", "asin", "atanh", "tan"]:
        yield getattr(paddle, name)(unit * 0.9)
    for name in ["log", "log2", "log10", "log1p", "reciprocal", "rsqrt", "sqrt"]:
        yield getattr(paddle, name)(positive)
    for name in [
        "relu",
        "relu6",
        "elu",
        "selu",
        "gelu",
        "hardshrink",
        "hardsigmoid",
        "hardswish",
        "hardtanh",
    ]:
        yield getattr(F, name)(big)
    for name in [
        "log_sigmoid",
        "mish",
        "sigmoid",
        "silu",
        "softplus",
        "softshrink",
        "softsign",
        "swish",
    ]:
        yield getattr(F, name)(big)
    yield paddle.acosh(positive + 1)
    yield F.tanhshrink(big)
    yield F.thresholded_relu(big, 0.7, -2.0)
    yield F.celu(big, 0.6)
    yield F.gelu(big, approximate=True)
    yield F.leaky_relu(big, 0.3)
    yield F.hardsigmoid(big, 0.3, 0.4)
    yield F.softplus(big, 2, 1.5)
    yield paddle.stanh(big, 0.5, 2.0)
    yield paddle.round(paddle.floor(big) + 0.5)
    yield paddle.round(big, 1)
    yield paddle.round(ids * 7 + 2**40, -1)
    yield F.prelu(x, weight(1))
    yield F.prelu(x, weight(4))
    yield F.prelu(x.transpose([0, 2, 3, 1]), weight(4), data_format="NHWC")
    odd = paddle.log(paddle.floor(x))
    yield paddle.isnan(odd)
    yield paddle.isinf(odd)
    yield paddle.isfinite(odd)


def arithmetic(x, ids):
    y, whole, three = weight(4, 1, 1), ids * 3 - 4, paddle.full([1], 3, "int64")
    for name in ["add", "subtract", "multiply", "divide", "maximum", "minimum", "remainder"]:
        yield getattr(paddle, name)(x, y)
    for name in ["equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal"]:
        yield getattr(paddle, name)(ids, three - 1)
    for name in ["floor_divide", "remainder", "bitwise_and", "bitwise_or", "bitwise_xor"]:
        yield getattr(paddle, name)(whole, three)
    for name in ["logical_and", "logical_or", "logical_xor"]:
        yield getattr(paddle, name)(x > 0, x < y)
    yield paddle.logical_not(x > 0)
    yield paddle.bitwise_not(whole)
    yield paddle.pow(paddle.abs(x) + 0.1, y)
    yield paddle.pow(x, 3)
    yield paddle.add_n([x, x * x, x + y])
    yield paddle.scale(x, 2.5, 1.5, bias_after_scale=False)
    yield paddle.scale(x, paddle.mean(x).reshape([1]), 0.5)
    yield paddle.scale(ids, 2.5, 1.5)
    yield paddle.clip(x, -0.3, 0.4)
    yield paddle.clip(x, min=paddle.mean(x).reshape([1]))
    yield paddle.clip(whole, max=1)
    yield (x * 4).astype("int32")
    yield (whole * 20000).astype("int16").astype("int32")
    yield ids.astype("bool").astype("float32")
    yield paddle.where(x > 0, x, -2 * x)
    yield paddle.masked_fill(x, x > 0.5, -7.0)
    yield F.dropout(x, 0.3, training=False, mode="downscale_in_infer")
    yield F.dropout(x, 0.3, training=False)


def constants(x, ids):
    shape = paddle.shape(x)
    yield shape
    yield paddle.numel(x)
    yield paddle.full([shape[0], 2, shape[3]], 1.5)
    yield paddle.full(shape, 2**40 + 1, "int64")
    yield paddle.maximum(paddle.full([1], -np.inf), x)
    yield paddle.full_like(ids, 7)
    yield paddle.ones_like(ids, "float32")
    yield paddle.assign(x)
    yield x + paddle.assign(np.float32([[[0.5]], [[1]], [[2]], [[-3]]]))
    yield ids + paddle.assign(np.int64([1, 2, 3, 4, 2**40 + 1]))
    yield paddle.arange(1, shape[3], 2)
    yield paddle.arange(shape[2], dtype="float32")
    yield paddle.linspace(-1, 2, shape[3].astype("int32"))
    yield paddle.eye(3, 4) * x.mean()


def shapes(x, ids):
    shape = paddle.shape(x)
    yield x.reshape([0, 2, -1])
    yield x.reshape([shape[0], shape[2] * 2, 2, shape[3]])
    yield paddle.reshape(x * 2, shape.astype("int32"))
    yield x.flatten(1, 2)
    yield x.unsqueeze([0, -1, 2])
    yield x[:, :1].squeeze([1]) + x.unsqueeze(1).squeeze([1, 2]).sum(1)
    yield x.transpose([3, 0, 2, 1])
    yield paddle.concat([x, x * 2], -1)
    yield paddle.stack([x, x * 2], 2)
    yield from paddle.split(x, 2, 1)
    yield from paddle.split(x, [1, -1, 2], 3)
    yield from paddle.unstack(x, 1)[1:3]
    yield from paddle.unbind(ids, -1)[3:]
    yield x[:, :1].expand([2, -1, 3, -1, -1])
    yield weight(4, 1, 1).expand(shape)
    yield weight(4, 1, 1).expand_as(x)
    yield x.tile([2, 1, 3])
    yield ids.tile([shape[0], 2])
    yield paddle.repeat_interleave(x, 3, 2)
    yield from paddle.meshgrid(paddle.arange(shape[2]), ids[0])
    yield F.pixel_shuffle(x, 2)
    yield F.pixel_shuffle(x.transpose([0, 2, 3, 1]), 2, "NHWC")
    yield F.pixel_unshuffle(x[:, :, :4, :6].reshape([0, 4, 4, 6]), 2)
    yield F.channel_shuffle(paddle.concat([x, x[:, :2] * 2], 1), 3)


def indexing(x, ids):
    row, table = ids[0], weight(4, 6)
    yield x[:, 1:3, :-2, 2:100]
    yield x[:, -1]
    yield x[:, :, -1, 1] * 2
    yield x[:, ::2, ::-1, 5:1:-2]
    yield x[:, :, : paddle.shape(x)[2] // 2]
    yield paddle.flip(x, [1, -1])
    yield paddle.roll(x, [1, -2], [2, 3])
    yield paddle.roll(x, 5)
    yield paddle.gather(x, row, 1)
    yield paddle.gather(table, row.unsqueeze(1))
    yield paddle.index_select(x, row, -1)
    yield paddle.gather_nd(table, paddle.stack([ids, ids + 1], -1))
    yield paddle.index_sample(x.flatten(1), ids)
    yield paddle.take_along_axis(x.flatten(1), ids, 1, broadcast=False)
    flat = x.flatten(1)[:, :9].reshape([0, 9])
    yield paddle.put_along_axis(flat, ids, flat[:, :5] * 2, 1, "add", broadcast=False)
    yield paddle.scatter(table, row, weight(5, 6))
    yield paddle.scatter(table, row, weight(5, 6), overwrite=False)
    yield paddle.scatter_nd_add(table, row.unsqueeze(1), weight(5, 6))
    yield paddle.static.setitem(x * 2, (slice(None), 1, slice(1, None, 2)), 7.5)
    yield paddle.static.setitem(x * 2, (slice(None), slice(2, 4)), x[:, :1])
    yield paddle.nonzero(x > 1)
    yield paddle.masked_select(x, x > 1)
    yield F.embedding(ids, table)
    yield F.embedding(ids, table, padding_idx=2)
    yield F.one_hot(ids, 4)
    yield paddle.tril(x, 1)
    yield paddle.triu(x, -1)
    yield F.pad(x, [0, 0, 1, 0, 2, 1, 0, 3], value=0.5)
    for mode in ["constant", "reflect", "replicate", "circular"]:
        yield F.pad(x, [1, 2, 3, 0], mode, 1.5)
        yield F.pad(x.unsqueeze(-1), [1, 2, 3, 0, 2, 1], mode, data_format="NDHWC")


def layers(x, ids):
    last, volume, line = x.transpose([0, 2, 3, 1]), x.unsqueeze(1), x.flatten(2)
    yield F.conv2d(x, weight(6, 2, 3, 2), weight(6), (2, 1), [1, 0, 2, 1], groups=2)
    yield F.conv2d(x, weight(8, 1, 3, 3), padding=2, dilation=2, groups=4)
    yield F.conv2d(x, weight(3, 4, 4, 3), stride=2, padding="same")
    yield F.conv2d(last, weight(3, 4, 3, 3), padding="valid", data_format="NHWC")
    yield F.conv1d(line, weight(3, 4, 3), stride=2, padding=1)
    yield F.conv3d(volume, weight(3, 1, 2, 3, 3), stride=(1, 2, 1), padding=1)
    yield F.conv2d_transpose(x, weight(4, 3, 3, 3), weight(3), 2, 1, output_padding=1)
    yield F.conv2d_transpose(x, weight(4, 1, 4, 4), stride=2, padding=[1, 2, 0, 1], groups=4)
    fixed = x[:, :, :4, :5].reshape([0, 4, 4, 5])
    yield F.conv2d_transpose(fixed, weight(4, 2, 3, 3), stride=2, output_size=[10, 11])
    yield F.conv2d_transpose(fixed, weight(4, 2, 3, 4), stride=2, padding="same")
    yield F.conv3d_transpose(volume, weight(1, 2, 2, 3, 3), stride=2)
    yield F.max_pool2d(x, 3, 2, 1)
    yield F.max_pool2d(x, 3, 2, ceil_mode=True)
    yield F.max_pool2d(x, (2, 3), 2, "same")
    yield F.max_pool2d(x[:, :, :1], 2, 2)
    yield F.avg_pool2d(x[:, :, :1], 2, 2)
    yield F.max_pool2d(x, 2, 2, return_mask=True)[0]
    yield F.max_pool3d(volume, 2, 2, return_mask=True)[0]
    yield F.avg_pool2d(x, 3, 2, 1, ceil_mode=True)
    yield F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, exclusive=False)
    yield F.avg_pool2d(last, 3, 1, [1, 0, 0, 2], data_format="NHWC")
    yield F.avg_pool3d(volume, 2, 1, 1)
    yield F.adaptive_avg_pool2d(x, 1)
    yield F.adaptive_avg_pool2d(x, (3, 4))
    yield F.adaptive_max_pool2d(x, (2, 3))
    yield F.unfold(x, [2, 3], 2, [1, 0, 2, 1], [2, 1])
    yield F.linear(last, weight(4, 5), weight(5))
    yield paddle.matmul(x, x, transpose_y=True)
    yield paddle.matmul(line, weight(4, 3), transpose_x=True)
    yield paddle.bmm(line, line.transpose([0, 2, 1]))
    yield paddle.addmm(weight(1, 3), x.mean([2, 3]), weight(4, 3), 0.5, 2.0)
    yield paddle.dot(x.flatten(1), x.flatten(1))
    yield paddle.einsum("nchw,kc->nkw", x, weight(3, 4))


def norms(x, ids):
    last = x.transpose([0, 2, 3, 1])
    statistics = weight(4), weight(4, low=0.2), weight(4), weight(4)
    yield F.batch_norm(x, *statistics, epsilon=0.001)
    yield F.batch_norm(last, *statistics, data_format="NHWC")
    yield F.layer_norm(last, 4, weight(4), weight(4))
    yield F.layer_norm(last[:, :, :3].reshape([0, 0, 3, 4]), [3, 4], weight(12), weight(12))
    yield F.group_norm(x, 2, weight=weight(4), bias=weight(4))
    yield F.instance_norm(x, weight=weight(4), bias=weight(4))
    yield F.softmax(x, 1)
    yield F.log_softmax(x)
    if IS_PIR():
        yield F.normalize(x)
        for order in (0, 1, 3, np.inf, -np.inf):
            yield paddle.linalg.vector_norm(x, order, 2)
        yield paddle.linalg.vector_norm(x, 2)
        yield paddle._C_ops.linear_v2(last, weight(3, 4), weight(3), True)
        yield paddle._C_ops.memcpy(x * 2, 0)
        yield paddle._C_ops.affine_channel(x, weight(4), weight(4), "NCHW")


def resizes(x, ids):
    for mode, corners, align in [
        ("nearest", False, 0),
        ("bilinear", False, 0),
        ("bilinear", False, 1),
        ("bilinear", True, 0),
        ("bicubic", False, 0),
        ("bicubic", True, 0),
    ]:
        how = {"mode": mode, "align_corners": corners, "align_mode": align}
        yield F.interpolate(x, scale_factor=[1.5, 0.75], **how)
        yield F.interpolate(x, [13, 4], **how)
        yield F.interpolate(x, [2 if mode == "bicubic" else 1, 3], **how)
    yield F.interpolate(x[:, :, :3, :4], paddle.shape(x)[2:], mode="bilinear")
    yield F.interpolate(x, [paddle.shape(x)[3], 5])
    small = x[:, :, :3, :4].reshape([0, 4, 3, 4])
    yield F.interpolate(small, scale_factor=1.2, mode="bilinear")
    yield F.interpolate(small, scale_factor=[1.2, 2.0], mode="bilinear")
    yield F.interpolate(x.transpose([0, 2, 3, 1]), scale_factor=2, data_format="NHWC")
    yield F.interpolate(x.flatten(2), [9], mode="linear", data_format="NCW")
    yield F.interpolate(x.unsqueeze(1), [3, 5, 9], mode="trilinear", data_format="NCDHW")
    grid = x[:, :2, :5].transpose([0, 2, 3, 1])
    for mode in ("bilinear", "nearest"):
        for outside in ("zeros", "border", "reflection"):
            yield F.grid_sample(x, grid, mode, outside, align_corners=False)
            yield F.grid_sample(x, grid, mode, outside, align_corners=True)


def reductions(x, ids):
    for name in ["sum", "mean", "max", "min", "amax", "amin", "prod", "logsumexp"]:
        yield getattr(paddle, name)(x, [1, -1])
        yield getattr(paddle, name)(x, 2, keepdim=True)
    yield x.mean()
    yield (x > 0).sum(1)
    yield ids.astype("int32").sum(1)
    yield paddle.all(x > -1, 1)
    yield paddle.any(x > 1, [2])
    yield x.argmax(1)
    yield x.argmin(-1, keepdim=True, dtype="int32")
    yield x.argmax()
    yield from x.topk(2, 1)
    yield from x.topk(3, largest=False)
    yield x.argsort(2, descending=True)
    yield x.sort()
    yield x.cumsum(2)
    yield ids.cumsum()


def recurrent(x, ids):
    steps, lengths = x.flatten(2).transpose([0, 2, 1]), ids[:, 0] + 2
    y, (hidden, cell) = paddle.nn.LSTM(4, 5, 2, "bidirect")(steps)
    yield from (y, hidden, cell)
    state = x[:, :, 0, :3].reshape([0, 4, 3]).transpose([1, 0, 2])
    y, (hidden, cell) = paddle.nn.LSTM(4, 3, 2)(steps, (state[:2], state[2:]), lengths)
    yield from (y, hidden, cell)
    yield from paddle.nn.GRU(4, 3, 2, "bidirect")(steps, state, lengths)
    yield from paddle.nn.GRU(4, 6)(steps)


def nms(op, boxes, scores, **changes):
    attrs = {
        "score_threshold": 0.3,
        "nms_top_k": 40,
        "keep_top_k": 25,
        "nms_threshold": 0.3,
        "normalized": False,
        "nms_eta": 1.0,
        "background_label": -1,
    }
    return suppress(op, boxes, scores, **attrs | changes)


def detection(x, ids):
    head, size = F.conv2d(x, weight(18, 4, 1, 1)), (ids[:, :2] * 9 + 60).astype("int32")
    decode, anchors = paddle.vision.ops.yolo_box, [10, 14, 23, 27]
    yield from decode(head, size, anchors, 3, 0.4, 8, False, iou_aware=True, iou_aware_factor=0.4)
    boxes, scores = decode(head, size, anchors, 4, 0.2, 8, scale_x_y=1.1)
    yield from (boxes, scores)
    scores = scores.transpose([0, 2, 1])
    yield from nms("multiclass_nms3", boxes, scores)
    yield from nms("multiclass_nms3", boxes, scores, normalized=True, background_label=1)
    yield from nms("multiclass_nms", boxes, scores, nms_threshold=0.8, nms_eta=0.9, nms_top_k=-1)
    cells = F.max_pool2d(x, 2, 2)
    yield from paddle.vision.ops.prior_box(cells, x, [2.0, 3.0], [4.0, 5.0], [2.0, 3.0], flip=True)
    how = {"clip": True, "steps": [3.0, 2.0], "offset": 0.3, "min_max_aspect_ratios_order": True}
    yield from paddle.vision.ops.prior_box(cells, x, [2.0], [4.0], [1.0, 2.0], **how)
    deltas = x.flatten(1)[:, :20].reshape([0, 5, 4])
    priors = weight(5, 4) + paddle.assign(np.float32([0, 0, 3, 3]))
    yield paddle.vision.ops.box_coder(priors, weight(5, 4), deltas, "decode_center_size")
    spread = [0.1, 0.1, 0.2, 0.3]
    yield paddle.vision.ops.box_coder(priors, spread, deltas, "decode_center_size", False)


def old_operators(x, ids):
    one, column, middle = {"X": x}, ids.unsqueeze(-1), x[:, :, :3, :2].reshape([0, 4, 3, 2])
    yield raw("elementwise_add", {"X": x, "Y": weight(4)}, axis=1)
    yield raw("elementwise_sub", {"X": weight(4, 3), "Y": middle}, axis=1)
    yield raw("prelu", {"X": middle, "Alpha": weight(1, 4, 3, 2)}, mode="element")
    yield raw("lrn", one, ("Out", "MidOut"), n=3, alpha=0.1)
    yield raw(
        "affine_channel", {"X": middle, "Scale": weight(4), "Bias": weight(4)}, data_layout="NCHW"
    )
    yield raw("norm", one, ("Out", "Norm"), axis=1, epsilon=0.1)
    yield raw("mul", {"X": middle, "Y": weight(3, 2, 5)}, x_num_col_dims=2, y_num_col_dims=2)
    yield raw("matmul", {"X": x, "Y": x}, transpose_X=True, alpha=0.25)
    dense = {"Input": middle, "W": weight(24, 5), "Bias": weight(5)}
    yield raw("fc", dense, activation_type="relu")
    yield raw("pool2d", one, pooling_type="avg", ksize=[2, 2], global_pooling=True)
    yield raw("flatten2", one, ("Out", "XShape"), axis=2)
    yield raw("reshape", one, shape=[0, -1])
    yield raw("transpose", one, axis=[1, 0, 3, 2])
    yield raw("expand", one, expand_times=[1, 2, 1, 3])
    yield raw("shuffle_channel", one, group=2)
    yield raw("share_data", one)
    yield raw("p_norm", one, porder=3.0, axis=1, keepdim=True)
    yield raw("mean", one)
    yield raw("top_k", one, ("Out", "Indices"), k=2)
    yield raw("lookup_table", {"W": weight(4, 6), "Ids": column}, padding_idx=1)
    like = {"shape": [2, -1, 3], "output_dim_idx": 1, "value": 1.5, "dtype": 5}
    yield raw("fill_constant_batch_size_like", {"Input": x}, **like)
    for corners in (False, True):
        how = {"align_corners": corners, "align_mode": 0}
        yield raw("nearest_interp", one, interp_method="nearest", scale=1.5, **how)
        yield raw("nearest_interp_v2", one, interp_method="nearest", out_h=9, out_w=4, **how)
        yield raw("bilinear_interp", one, interp_method="bilinear", out_h=9, out_w=4, **how)
    twice = paddle.assign(x)
    paddle.assign(twice * 2, output=twice)
    yield paddle.assign(twice + 1, output=twice)


GRAPHS = [activations, arithmetic, constants, shapes, indexing, layers, norms, resizes]
GRAPHS += [reductions, recurrent, detection, old_operators]
