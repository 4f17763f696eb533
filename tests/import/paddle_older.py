"""Writes operators in the older kind of graph file, which Paddle 3 still runs, but for which it
has dropped some functions. Loaded by paddle_side.py."""

from functools import partial

import paddle
import paddle.nn.functional as F


def raw_results(op, inputs, outputs, **attrs):
    """`outputs` maps each slot to its element type."""
    helper = paddle.base.layer_helper.LayerHelper(op)
    results = {slot: helper.create_variable_for_type_inference(t) for slot, t in outputs.items()}
    helper.append_op(type=op, inputs=inputs, outputs=results, attrs=attrs)
    return list(results.values())


def raw(op, inputs, slots=("Out",), elem="float32", **attrs):
    return raw_results(op, inputs, dict.fromkeys(slots, elem), **attrs)[0]


def plain(op, elem, *operands, **attrs):
    return raw(op, dict(zip("XY", operands, strict=False)), elem=elem or operands[0].dtype, **attrs)


def listed(axis):
    return [] if axis is None else [axis] if isinstance(axis, int) else list(axis)


def reduce(op, x, axis=None, keepdim=False):
    if op == "reduce_sum" and x.dtype in (paddle.bool, paddle.int32):
        return raw(op, {"X": x}, elem="int64", dim=listed(axis), in_dtype=x.dtype, out_dtype=3)
    return plain(op, None, x, dim=listed(axis), keep_dim=keepdim, reduce_all=axis is None)


def arg(op, x, axis=None, keepdim=False, dtype="int64"):
    attrs = {"axis": axis or 0, "keepdims": keepdim, "flatten": axis is None}
    return raw(op, {"X": x}, elem=dtype, dtype=2 if dtype == "int32" else 3, **attrs)


def grid_sample(x, grid, mode, padding_mode, align_corners):
    attrs = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    return raw("grid_sampler", {"X": x, "Grid": grid}, ["Output"], **attrs)


def suppress(op, boxes, scores, **attrs):
    """All the results of a multiclass_nms, for which paddlepaddle has no function."""
    if paddle.base.framework.in_pir_mode():
        order = "score_threshold nms_top_k keep_top_k nms_threshold normalized nms_eta"
        settings = [attrs[name] for name in [*order.split(), "background_label"]]
        return paddle._C_ops.multiclass_nms3(boxes, scores, None, *settings)
    more = {"Index": "int32", "NmsRoisNum": "int32"} if op == "multiclass_nms3" else {}
    return raw_results(op, {"BBoxes": boxes, "Scores": scores}, {"Out": "float32"} | more, **attrs)


def restore_functions():
    same = "abs acos acosh asin atanh bmm ceil cos cosh dot exp expm1 floor log log10 log1p log2"
    same += " rsqrt sigmoid sign sin sinh sqrt tanh logical_and logical_not logical_or logical_xor"
    made = {name: partial(plain, name, None) for name in same.split()}
    for name in ("isfinite", "isinf", "isnan"):
        made[name] = partial(plain, f"{name}_v2", "bool")
    for name in ("maximum", "minimum", "multiply"):
        made[name] = partial(plain, f"elementwise_{name[:3]}", None)
    for name in ("all", "amax", "amin", "any", "sum"):
        made[name] = partial(reduce, f"reduce_{name}")
    made |= {
        "argmax": partial(arg, "arg_max"),
        "argmin": partial(arg, "arg_min"),
        "expand_as": lambda x, y: plain("expand_as_v2", None, x, y, target_shape=y.shape),
        "gelu": partial(plain, "gelu", None),
        "greater_than": partial(plain, "greater_than", "bool"),
        "grid_sample": grid_sample,
        "logsumexp": lambda x, axis, **a: plain("logsumexp", None, x, axis=listed(axis), **a),
        "matmul": lambda x, y, transpose_x=False, transpose_y=False: plain(
            "matmul_v2", None, x, y, trans_x=transpose_x, trans_y=transpose_y
        ),
        "roll": lambda x, by, axis=None: plain(
            "roll", None, x, shifts=listed(by), axis=listed(axis)
        ),
        "round": lambda x, decimals=0: plain("round", None, x, decimals=decimals),
        "softplus": lambda x, b=1, t=20: plain(
            "softplus", None, x, beta=1.0 * b, threshold=1.0 * t
        ),
        "tril": lambda x, k: plain("tril_triu", None, x, diagonal=k, lower=True),
        "triu": lambda x, k: plain("tril_triu", None, x, diagonal=k, lower=False),
    }
    for name, function in made.items():
        for owner in (paddle, F, paddle.static.Variable):
            setattr(owner, name, lambda *a, function=function, **k: function(*a, **k))
