"""What random models are made of. Each step adds nodes to `x`, and returns their result."""

import math

import numpy as np
from onnx import TensorProto
from random_onnx import MOST_ELEMENTS, Builder, need

CHANNELS = (1, 2, 3, 4, 4, 5, 6, 8, 8, 12, 16, 17, 32)


def divisor(b, count):
    need(count)
    return b.choice([d for d in range(1, count + 1) if count % d == 0])


def per_axis(b, count, *choices):
    return [b.choice(choices) for _ in range(count)]


def maybe(b, value, share=0.5):
    return value if b.chance(share) else None


# Layers.


def window(b, x):
    need(3 <= x.rank <= 5)
    axes = x.rank - 2
    kernel = [b.pick(1, 3)] * axes if b.chance(0.5) else per_axis(b, axes, 1, 2, 3, 4, 5)
    attributes = {"kernel_shape": kernel, "strides": maybe(b, per_axis(b, axes, 1, 2, 2, 3), 0.35)}
    if b.chance(0.2):
        return attributes | {"auto_pad": b.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
    pads = [size // 2 if b.chance(0.7) else b.randrange(size) for size in kernel * 2]
    dilations = per_axis(b, axes, 1, 2, 3)
    return attributes | {"pads": maybe(b, pads, 0.7), "dilations": maybe(b, dilations, 0.2)}


def filters(b, x):
    """Groups, and the channels that each reads and writes."""
    need(x.shape[1])
    groups = b.pick(1, 1, 1, x.shape[1], divisor(b, x.shape[1]))
    inputs = x.shape[1] // groups
    return groups, inputs, b.pick(inputs, b.choice(CHANNELS) if groups == 1 else b.randint(1, 3))


def parameter(b, x, shape, fan_in=1):
    """A weight; now and then one that only a run can tell, or a quantized one."""
    form = b.randrange(20)
    if form == 0:
        gain = b.op("Cos", b.op("ReduceMean", x, keepdims=0))
        return b.op("Mul", b.weight(shape, fan_in), gain)
    if form == 1 and math.prod(shape) <= MOST_ELEMENTS:
        whole = b.numpy.integers(-127, 128, shape, np.int8)
        return b.op("DequantizeLinear", whole, 0.01 / fan_in**0.5)
    return b.weight(shape, fan_in)


def conv(b, x):
    attributes = window(b, x)
    groups, inputs, outputs = filters(b, x)
    kernel = attributes["kernel_shape"]
    w = parameter(b, x, [groups * outputs, inputs, *kernel], inputs * math.prod(kernel))
    bias = maybe(b, parameter(b, x, [groups * outputs]))
    return b.op("Conv", x, w, bias, group=groups, **attributes)


def pointwise(b, x):
    need(x.rank == 4)
    w = b.weight([b.pick(x.shape[1], 16, 32), x.shape[1], 1, 1], x.shape[1])
    return b.op("Conv", x, w, strides=b.pick([1, 1], [2, 2], [2, 2], [1, 3]))


def conv_transpose(b, x):
    attributes = window(b, x)
    groups, inputs, outputs = filters(b, x)
    w = b.weight([groups * inputs, outputs, *attributes["kernel_shape"]], 2 * inputs)
    strides = attributes["strides"] or [1] * (x.rank - 2)
    if "auto_pad" in attributes:
        # With a wider stride, ONNX Runtime's result is smaller than ONNX defines it.
        need(np.all(np.less_equal(strides, attributes["kernel_shape"])))
    else:
        attributes["output_padding"] = [b.randrange(stride) for stride in strides]
    bias = maybe(b, b.weight([groups * outputs]))
    return b.op("ConvTranspose", x, w, bias, group=groups, **attributes)


def pool(b, x):
    attributes = window(b, x)
    if "auto_pad" not in attributes:
        attributes["ceil_mode"] = b.chance(0.3)
    if "SAME" in attributes.get("auto_pad", ""):
        # With a wider stride, ONNX Runtime crops the image or fails, depending on the pool.
        need(np.all(np.subtract(attributes["strides"] or 1, attributes["kernel_shape"]) < 2))
    elif not attributes.get("ceil_mode"):
        # ONNX Runtime rounds a negative size up, and so pools where ONNX defines no result.
        pads = np.reshape(attributes.get("pads") or [0] * 2 * (x.rank - 2), [2, -1]).sum(0)
        spans = np.subtract(attributes["kernel_shape"], 1) * (attributes.get("dilations") or 1)
        need(np.all(np.min(x.extents[2:], 1) + pads > spans))
    kind = b.pick("MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool")
    own = {"AveragePool": {"count_include_pad": b.chance(0.5)}, "LpPool": {"p": b.randint(1, 3)}}
    return b.op(kind, x, **attributes, **own.get(kind, {}))


def global_pool(b, x):
    need(x.rank >= 3)
    if None not in x.shape[2:] and x.rank <= 5 and b.chance(0.3):
        return b.op(b.pick("MaxPool", "AveragePool"), x, kernel_shape=x.shape[2:])
    return b.op(b.pick("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"), x)


def project(b, x, inputs, outputs):
    y = b.op("MatMul", x, parameter(b, x, [inputs, outputs], inputs))
    return b.either_way("Add", y, parameter(b, x, [outputs])) if b.chance(0.6) else y


def dense(b, x):
    need(x.rank and x.shape[-1])
    inputs, outputs = x.shape[-1], b.pick(x.shape[-1], b.choice(CHANNELS))
    if x.rank != 2 or b.chance(0.3):
        return project(b, x, inputs, outputs)
    flip_x, flip_w = b.chance(0.2), b.chance(0.5)
    w = b.weight([outputs, inputs] if flip_w else [inputs, outputs], inputs)
    bias = maybe(b, b.weight(b.pick([outputs], [1, outputs], [], [x.shape[0] or 1, 1])), 0.8)
    factors = {"alpha": b.pick(1.0, 1.0, -0.5), "beta": b.pick(1.0, 1.0, 0.0, 2.0)}
    rows = b.op("Transpose", x) if flip_x else x
    return b.op("Gemm", rows, w, bias, transA=flip_x, transB=flip_w, **factors)


def product(b, x):
    need(x.rank >= 2)
    form = b.randrange(4)
    if form == 0:
        return b.op("MatMul", x, b.weight([x.shape[-1]], x.shape[-1]))
    if form == 1:
        batch = [b.pick(1, extent or 1) for extent in x.shape[:-2]]
        return b.op("MatMul", b.weight([*batch, 3, x.shape[-2]], x.shape[-2]), x)
    other = b.earlier(lambda t: t.rank >= 2 and t.extents[-1] == x.extents[-1])
    if form == 2:
        perm = [*range(other.rank - 2), other.rank - 1, other.rank - 2]
        return b.op("MatMul", x, b.op("Transpose", other, perm=perm))
    letters = "abcdefgh"[: x.rank]
    kept = "".join(b.sample(letters[:-1] + "z", x.rank - b.chance(0.3)))
    return b.op(
        "Einsum", x, b.weight([x.shape[-1], 3]), equation=f"{letters},{letters[-1]}z->{kept}"
    )


def recurrent(b, x):
    need(x.rank == 3 and x.shape[2])
    kind, gates = b.pick(("LSTM", 4), ("GRU", 3), ("RNN", 1))
    direction, hidden = b.pick("forward", "reverse", "bidirectional"), b.randint(1, 6)
    rows = [1 + (direction == "bidirectional"), gates * hidden]
    w, r = b.weight([*rows, x.shape[2]], x.shape[2]), b.weight([*rows, hidden], hidden)
    bias = maybe(b, b.weight([rows[0], 2 * rows[1]]))
    own = {"linear_before_reset": b.chance(0.5)} if kind == "GRU" else {}
    return b.choice(
        b.op(kind, x, w, r, bias, results=2, hidden_size=hidden, direction=direction, **own)
    )


def attention(b, x):
    need(x.rank == 3 and x.shape[2])
    heads, depth = b.randint(1, 3), b.pick(2, 4, 5, 8)
    memory = b.pick(x, x, b.earlier(lambda t: t.rank == 3 and t.extents[::2] == x.extents[::2]))
    q, k, v = (project(b, t, x.shape[2], heads * depth) for t in (x, memory, memory))
    mask = b.weight(
        b.pick([x.shape[1] or 1, memory.shape[1] or 1], [heads, 1, memory.shape[1] or 1])
    )
    if b.opset >= 23 and b.chance(0.5):
        counts = {"q_num_heads": heads, "kv_num_heads": heads}
        return b.op("Attention", q, k, v, is_causal=b.chance(0.5), scale=maybe(b, 0.4), **counts)
    q, k, v = (
        b.op("Transpose", b.reshape(t, 0, 0, heads, depth), perm=perm)
        for t, perm in ((q, [0, 2, 1, 3]), (k, [0, 2, 3, 1]), (v, [0, 2, 1, 3]))
    )
    q, k = (b.either_way("Mul", t, b.pick(0.6, 0.6, -0.6)) if b.chance(0.3) else t for t in (q, k))
    rows, keys = b.extent(x, 1), b.extent(memory, 1)
    if b.chance(0.7):
        scores = b.op("MatMul", q, k)
    else:  # as PyTorch's own layer has it, with batch and heads in one axis
        scores = b.op("MatMul", b.reshape(q, -1, rows, depth), b.reshape(k, -1, depth, keys))
        scores = b.reshape(scores, -1, heads, rows, keys)
    if b.chance(0.3):
        mask = b.reshape(b.op("Gather", memory, 0, axis=2), 0, 1, 1, -1)
    for form in b.sample(range(4), b.randint(0, 3)):
        if form == 0:
            scores = b.op("Div", scores, depth**0.5)
        elif form == 1:
            scores = b.either_way("Add", scores, mask)
        elif form == 2:
            scores = b.op("Sub", scores, mask)
        else:
            hidden = b.op("Greater", mask, 0.8)
            scores = b.op("Where", hidden, b.pick(-1e4, -1e9, -3e38, -math.inf, -2.0), scores)
    shares = b.op("Softmax", scores, axis=b.pick(-1, 3, 3, 2))
    if b.chance(0.2):
        shares = b.op("Where", b.op("IsNaN", shares), 0.0, shares)
    mixed = b.op("MatMul", shares, v)
    return b.reshape(b.op("Transpose", mixed, perm=[0, 2, 1, 3]), 0, 0, b.pick(-1, heads * depth))


def rounded(b, x):
    """As a model that is already quantized has it."""
    scale, zero = x.peak / b.pick(20, 127), b.pick(np.uint8(128), np.uint8(0), np.int8(-3))
    x8 = b.op("DequantizeLinear", b.op("QuantizeLinear", x, scale, zero), scale, zero)
    if x.rank == 4 and x.shape[1] and b.chance(0.5):
        w = b.numpy.integers(-127, 128, [4, x.shape[1], 3, 1], np.int8)
        return b.op("Conv", x8, b.op("DequantizeLinear", w, 0.002), pads=[1, 0, 1, 0])
    if not x.rank or not x.shape[-1] or b.chance(0.3):
        return x8
    w = b.numpy.integers(-127, 128, [x.shape[-1], 4], np.int8)
    scales = b.pick(0.004, np.float32([0.002, 0.003, 0.004, 0.005]))
    return b.op("MatMul", x8, b.op("DequantizeLinear", w, scales))


# Normalizations.


def batch_norm(b, x):
    need(x.rank >= 2)
    constants = [b.weight([x.shape[1]], positive=i == 3) for i in range(4)]
    if b.opset >= 14 and b.chance(0.05):
        return b.op("BatchNormalization", x, *constants, results=3, training_mode=1)[0]
    return b.op("BatchNormalization", x, *constants, epsilon=b.pick(None, 1e-3, 0.5))


def spelled_layer_norm(b, x):
    axes = b.pick([-1], [-1], [-1], [b.axis(x)])
    mean = b.with_axes("ReduceMean", x, axes)
    centred = b.op("Sub", x, mean)
    squares = b.op("Pow", centred, 2.0) if b.chance(0.5) else b.op("Mul", centred, centred)
    variance = b.either_way("Add", b.with_axes("ReduceMean", squares, axes), b.pick(1e-3, 0.1))
    if b.chance(0.7):
        return b.op("Div", centred, b.op("Sqrt", variance))
    scale, bias = (b.weight([x.shape[-1] or 1]) for _ in range(2))
    k = b.either_way("Mul", b.op("Reciprocal", b.op("Sqrt", variance)), scale)
    return b.either_way("Add", b.op("Mul", x, k), b.op("Sub", bias, b.op("Mul", mean, k)))


def layer_norm(b, x):
    if b.opset < 17 or b.chance(0.4):
        return spelled_layer_norm(b, x)
    axis, epsilon = b.pick(-1, -1, b.axis(x)), b.pick(None, 0.1)
    scale, bias = b.weight(x.shape[axis:]), b.weight(x.shape[axis:])
    if b.opset >= 23 and b.chance(0.5):
        return b.op("RMSNormalization", x, scale, axis=axis, epsilon=epsilon)
    return b.op("LayerNormalization", x, scale, maybe(b, bias), axis=axis, epsilon=epsilon)


def other_norm(b, x):
    need(x.rank >= 3)
    scale, bias, form = b.weight([x.shape[1]]), b.weight([x.shape[1]]), b.randrange(5)
    if form == 0:
        return b.op("InstanceNormalization", x, scale, bias, epsilon=0.01)
    if form == 1:
        need(b.opset >= 21)
        return b.op("GroupNormalization", x, scale, bias, num_groups=divisor(b, x.shape[1]))
    if form == 2:
        return b.op("LRN", x, size=b.pick(1, 3, 5), alpha=0.3, beta=b.pick(0.75, 0.5), bias=2.0)
    if form == 3:
        return b.op("LpNormalization", x, axis=b.axis(x), p=b.randint(1, 2))
    return b.op("MeanVarianceNormalization", x, axes=maybe(b, [2]) if x.rank == 4 else [0, 2])


def softmax(b, x):
    return b.op(b.pick("Softmax", "Softmax", "LogSoftmax", "Hardmax"), x, axis=b.axis(x))


# Element by element.

FUNCTIONS = [
    "Abs",
    "Acos",
    "Acosh",
    "Asin",
    "Asinh",
    "Atan",
    "Atanh",
    "Ceil",
    "Cos",
    "Cosh",
    "Dropout",
    "Erf",
    "Exp",
    "Floor",
    "Identity",
    "Log",
    "Neg",
    "Reciprocal",
    "Round",
    "Sign",
    "Sin",
    "Sinh",
    "Softplus",
    "Softsign",
    "Sqrt",
    "Tan",
]


def function(b, x):
    kind = b.choice(FUNCTIONS)
    if kind in ("Acos", "Asin", "Atanh", "Tan"):
        return b.op(kind, b.op("Div", x, 2 * x.peak))
    if kind in ("Acosh", "Log", "Reciprocal", "Sqrt"):
        return b.op(kind, b.op("Add", b.op("Abs", x), 1.5))
    return b.op(kind, x)


def activation(b, x):
    alpha, low, high = b.pick(None, 0.1, 1.5, -0.4), b.pick(0.0, 0.0, -0.7, 0.3), b.pick(6.0, 0.5)
    kind, operands, attributes = b.pick(
        *[("Relu", [], {})] * 5,
        *[(kind, [], {}) for kind in ("Sigmoid", "Tanh", "HardSwish", "Mish")],
        *[(kind, [], {"alpha": alpha}) for kind in ("LeakyRelu", "Elu", "ThresholdedRelu", "Selu")],
        *[("Clip", [maybe(b, low, 0.8), maybe(b, high, 0.8)], {})] * 2,
        ("Celu", [], {"alpha": abs(alpha or 1.0)}),
        ("HardSigmoid", [], {"alpha": alpha, "beta": b.pick(None, 0.2)}),
        ("Gelu", [], {"approximate": b.pick("none", "tanh")}),
        ("Shrink", [], {"bias": alpha, "lambd": 0.3}),
    )
    return b.op(kind, x, *operands, **attributes)


def spelled_activation(b, x):
    def mul(p, q):
        return b.either_way("Mul", p, q)

    def add(p, q):
        return b.either_way("Add", p, q)

    def near(value):
        """Mostly the constant that the pattern needs."""
        return value if b.chance(0.85) else value * b.pick(1.01, 0.5, -1.0)

    def ramp():
        return b.op("Clip", add(x, near(3.0)), 0.0, near(6.0))

    def cubic():
        return mul(add(x, mul(b.op("Pow", x, 3.0), near(0.044715))), near(0.7978846))

    def gelu(gate):
        raised, half = add(gate, near(1.0)), near(0.5)
        return mul(mul(x, half), raised) if b.chance(0.5) else mul(mul(x, raised), half)

    return b.pick(
        lambda: mul(x, b.op("Sigmoid", b.pick(x, mul(x, near(1.702))))),
        lambda: b.op("Div", mul(x, ramp()), near(6.0)),
        lambda: mul(ramp(), near(1 / 6)),
        lambda: mul(x, b.op("HardSigmoid", x, alpha=near(1 / 6))),
        lambda: mul(x, b.op("Tanh", b.op("Log", add(b.op("Exp", x), near(1.0))))),
        lambda: gelu(b.op("Erf", b.op("Div", x, near(2**0.5)))),
        lambda: gelu(b.op("Tanh", cubic())),
        lambda: b.either_way("Max", x, mul(x, b.pick(0.1, 1.0, 1.5, -0.2))),
        lambda: b.either_way("Min", b.either_way("Max", x, b.pick(0.0, -1.0, 2.0)), near(1.0)),
        lambda: b.op("Relu", b.op("Min", x, near(1.0))),
        lambda: add(b.op("Relu", x), mul(b.op("Relu", b.op("Neg", x)), operand_for(b, x))),
        lambda: add(
            b.op("Relu", x), mul(mul(b.op("Sub", x, b.op("Abs", x)), operand_for(b, x)), 0.5)
        ),
        lambda: b.op("PRelu", x, operand_for(b, x)),
        lambda: b.op("Pow", add(b.op("Abs", x), 0.5), b.pick(1.0, 2.0, 3.0, 0.5, -0.5, 1.3)),
    )()


def operand_for(b, x, positive=False):
    """A constant that broadcasts to `x`, and may now and then widen it."""
    if not x.rank or b.chance(0.25):
        return b.pick(1.0, 2.0, 0.3) if positive else b.pick(0.0, 1.0, -1.0, 0.3, 2.5)
    varying = b.pick({1}, {1}, {x.rank - 1}, set(b.sample(range(x.rank), b.randint(0, x.rank))))
    shape = [extent if extent and i in varying else 1 for i, extent in enumerate(x.shape)]
    if b.chance(0.1):
        shape = [b.pick(1, 2), *(b.pick(1, 3) if extent == 1 else 1 for extent in x.shape)]
    while shape and shape[0] == 1 and b.chance(0.7):
        shape.pop(0)
    weight = b.weight(shape, positive=positive)
    return b.op("Expand", weight, b.op("Shape", x)) if b.chance(0.1) else weight


def scaling(b, x):
    kind = b.pick("Add", "Add", "Mul", "Mul", "Sub", "Div")
    if kind == "Div":
        return b.op(kind, x, operand_for(b, x, positive=True))
    return b.either_way(kind, x, operand_for(b, x))


def residual(b, x):
    other = b.earlier(lambda t: t is not x and t.extents == x.extents)
    need(other)
    return b.either_way("Add", x, other)


def broadcasting(b, x):
    def fits(t):
        pairs = zip(t.extents[::-1], x.extents[::-1], strict=False)
        return all(p == q or 1 in (p, q) for a, c in pairs for p, q in zip(a, c, strict=True))

    return b.earlier(fits)


def combine(b, x):
    kind = b.pick("Add", "Sub", "Mul", "Mul", "Div", "Max", "Min", "Sum", "Mean", "Mod")
    other = broadcasting(b, x)
    if kind in ("Div", "Mod"):
        fmod = 1 if kind == "Mod" else None
        return b.op(kind, x, b.op("Add", b.op("Abs", other), 0.7), fmod=fmod)
    if kind in ("Max", "Min", "Sum", "Mean") and b.chance(0.4):
        return b.op(kind, operand_for(b, x), x, other)
    return b.either_way(kind, x, other)


def condition(b, x):
    kind = b.pick("Greater", "Less", "GreaterOrEqual", "LessOrEqual")
    test = b.op(kind, x, b.pick(0.1, broadcasting(b, x), operand_for(b, x)))
    if b.chance(0.3):
        test = b.op(b.pick("And", "Or", "Xor"), test, b.op("Less", x, 0.6))
    return b.op("Not", test) if b.chance(0.3) else test


def select(b, x):
    test = condition(b, x)
    if b.chance(0.3):
        return b.either_way("Mul", x, b.op("Cast", test, to=TensorProto.FLOAT))
    return b.op("Where", test, *b.sample([x, b.pick(operand_for(b, x), broadcasting(b, x))], 2))


def whole_numbers(b, x):
    code, dtype = b.pick((TensorProto.INT32, np.int32), (TensorProto.INT64, np.int64))
    whole = b.op("Cast", b.op("Mul", x, 2.7), to=code)
    kind = b.pick("Add", "Mul", "Div", "Mod", "Max", "Equal", "BitwiseAnd", "BitwiseXor")
    y = b.op(kind, whole, dtype(b.pick(1, 2, 3, -3)))
    return b.op("Cast", y, to=TensorProto.FLOAT) if b.chance(0.8) else y


# Reductions.


def reduce(b, x):
    need(x.rank)
    kind = b.choice(
        ["Mean", "Mean", "Mean", "Sum", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"]
    )
    axes = [b.axis(x, axis) for axis in b.sample(range(x.rank), b.randint(1, min(x.rank, 2)))]
    return b.with_axes(f"Reduce{kind}", x, maybe(b, axes, 0.95), keepdims=b.chance(0.7))


def excite(b, x):
    need(x.rank >= 3)
    return b.either_way("Mul", x, b.op("Sigmoid", b.op("GlobalAveragePool", x)))


def ranking(b, x):
    axis, form = b.axis(x), b.randrange(5)
    if form == 0:
        return b.op("CumSum", x, axis, exclusive=b.chance(0.5), reverse=b.chance(0.5))
    if form == 1:
        k = [b.randint(1, min(x.extents[axis]))]
        return b.choice(b.op("TopK", x, k, results=2, axis=axis, largest=b.chance(0.7)))
    best = b.op(b.pick("ArgMax", "ArgMin"), x, axis=axis, keepdims=form == 2 or b.chance(0.5))
    if form == 2:
        return b.op("GatherElements", x, best, axis=axis)
    if form == 3:
        return b.op("OneHot", best, 4, np.float32([-0.5, 2]), axis=b.pick(0, -1))
    return best


def counted(b, x):
    """Sizes that only the data tells."""
    need(x.rank)
    if b.chance(0.4):
        return b.op("NonZero", b.op("Greater", x, 0.7 * x.peak))
    flat = b.reshape(x, -1)
    chosen = b.op("Compress", flat, b.op("Greater", flat, 0.4 * x.peak), axis=0)
    return b.op("ReduceSum", b.op("Tanh", chosen), keepdims=b.chance(0.5))


# Moves.


def transpose(b, x):
    need(x.rank >= 2)
    last = x.rank - 1
    usual = [0, *range(2, x.rank), 1], [0, last, *range(1, last)]
    return b.op("Transpose", x, perm=b.pick(*usual, b.sample(range(x.rank), x.rank), None))


def reshape(b, x):
    need(x.rank)
    axis, form = b.randrange(x.rank), b.randrange(4)
    extents = [b.pick(0, b.extent(x, i)) if i < axis else b.extent(x, i) for i in range(x.rank)]
    if form == 0 and x.rank < 6:
        extents[axis : axis + 1] = b.sample([divisor(b, x.shape[axis]), -1], 2)
    elif form == 1 and x.rank < 6:
        return b.with_axes("Unsqueeze", x, [b.randint(-x.rank - 1, x.rank)])
    elif form == 2 and 1 in x.shape:
        return b.with_axes("Squeeze", x, [b.axis(x, x.shape.index(1))])
    else:
        extents[axis : axis + 2] = b.pick([-1], [-1], [-1, extents[axis] or 1])
    return b.reshape(x, *extents)


def flatten(b, x):
    need(x.rank)
    return b.op("Flatten", x, axis=b.pick(1, 1, b.axis(x)))


def to_tokens(b, x):
    need(x.rank == 4)
    return b.op("Transpose", b.reshape(x, 0, 0, -1), perm=[0, 2, 1])


def shuffle(b, x):
    need(x.rank == 4)
    groups, image = divisor(b, x.shape[1]), [b.extent(x, 2), b.extent(x, 3)]
    grouped = b.reshape(x, 0, groups, x.shape[1] // groups, *image)
    return b.reshape(b.op("Transpose", grouped, perm=[0, 2, 1, 3, 4]), 0, -1, *image)


def blocks(b, x):
    need(x.rank == 4 and x.shape[1])
    if x.shape[1] % 4:
        return b.op("SpaceToDepth", x, blocksize=b.randint(2, 3))
    return b.op("DepthToSpace", x, blocksize=2, mode=b.pick("DCR", "CRD"))


def concat(b, x):
    axis = b.axis(x, b.pick(None, min(1, x.rank - 1))) % x.rank

    def rest(t):
        return t.rank, t.extents[:axis], t.extents[axis + 1 :]

    parts = [x, *(b.earlier(lambda t: rest(t) == rest(x)) for _ in range(b.randint(0, 2)))]
    if None not in x.shape and b.chance(0.3):
        parts.append(b.weight(x.shape))
    return b.op("Concat", *b.sample(parts, len(parts)), axis=b.axis(x, axis))


def crop(b, x):
    need(x.rank)
    axes = b.sample(range(x.rank), b.randint(1, min(x.rank, 2)))
    steps = per_axis(b, len(axes), 1, 1, 1, 2, 3, -1, -2)
    bounds = [
        (b.pick(0, 0, 1, 2, -3, -99), b.pick(2**62, 99, -1, 3, 4))[:: s // abs(s)] for s in steps
    ]
    starts, ends = zip(*bounds, strict=True)
    return b.op("Slice", x, starts, ends, [b.axis(x, axis) for axis in axes], steps)


def split(b, x):
    axis = b.axis(x, b.pick(None, min(1, x.rank - 1), x.rank - 1))
    need((x.shape[axis] or 0) > 1)
    first = b.pick(x.shape[axis] // 2, b.randint(1, x.shape[axis] - 1))
    sizes = [first, x.shape[axis] - first]
    operands, attributes = ([sizes], {}) if b.opset >= 13 else ([], {"split": sizes})
    p, q = b.op("Split", x, *operands, results=2, axis=axis, **attributes)
    if sizes[0] == sizes[1] and b.chance(0.5):
        return b.op("Mul", p, b.op("Sigmoid", q))
    return b.pick(p, q, b.op("Concat", b.op("Relu", q), p, axis=axis))


def gather(b, x):
    axis = b.axis(x, b.pick(None, min(1, x.rank - 1)))
    extent = min(x.extents[axis])
    indices = b.numpy.integers(-extent, extent, b.pick([], [], [1], [3], [2, 2]))
    return b.op("Gather", x, b.pick(indices, indices, b.numpy.permutation(extent)), axis=axis)


def scatter(b, x):
    need(x.rank)
    rows = b.numpy.permutation(min(x.extents[0]))[:2, None]
    picked, form = b.op("GatherND", x, rows), b.randrange(3)
    if form == 0:
        return picked
    reduction = b.pick(None, None, "add", "mul", "max")
    if form == 1:
        return b.op("ScatterND", x, rows[::-1], b.op("Neg", picked), reduction=reduction)
    axis = b.axis(x)
    indices = b.numpy.integers(0, min(x.extents[axis]), [1] * x.rank)
    updates = b.weight(indices.shape)
    return b.op("ScatterElements", x, indices, updates, axis=axis, reduction=reduction)


def pad(b, x):
    need(x.rank)
    axes = range(2, x.rank) if x.rank > 2 and b.chance(0.7) else [b.randrange(x.rank)]
    pads = [b.pick(0, 1, 1, 1, 2, 2, -1) * (i % x.rank in axes) for i in range(2 * x.rank)]
    mode = b.pick(None, None, None, "reflect", "edge", "wrap" if b.opset >= 19 else "edge")
    return b.op("Pad", x, pads, maybe(b, b.pick(0.0, -1.0, 0.5)), mode=mode)


def repeat(b, x):
    need(x.rank)
    form = b.randrange(3)
    if form == 0:
        return b.op("Tile", x, per_axis(b, x.rank, 1, 1, 2))
    if form == 1:
        return b.op("Expand", x, [b.pick(1, 3) if extent == 1 else 1 for extent in x.shape])
    return b.op("Trilu", x, maybe(b, b.randint(-2, 2)), upper=b.chance(0.5))


def positions(b, x):
    """Numbers that come from a shape."""
    need(x.rank)
    length = b.op("Gather", b.op("Shape", x), x.rank - 1)
    if b.chance(0.3):
        return b.op("Div", x, b.op("Sqrt", b.op("Cast", length, to=TensorProto.FLOAT)))
    if b.chance(0.3):
        return b.op("Concat", x, b.op("ConstantOfShape", b.op("Shape", x)), axis=b.axis(x))
    steps = b.op("Range", 0, length, 1)
    return b.op("Add", x, b.op("Gather", b.weight([max(x.extents[-1])]), steps))


def resize(b, x):
    need(x.rank == 4)
    mode = b.pick("nearest", "nearest", "linear", "linear", "cubic")
    rules = "half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"
    attributes = {"mode": mode, "coordinate_transformation_mode": b.choice(rules)}
    if mode == "nearest":
        attributes["nearest_mode"] = b.pick(None, "floor", "ceil", "round_prefer_ceil")
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": b.pick(None, -0.5), "exclude_outside": b.chance(0.3)}
    nothing = np.float32([]) if b.opset < 13 else None
    if b.chance(0.5):
        scales = np.float32([1, 1, *per_axis(b, 2, 2, 2, 1, 0.5, 1.5, 3)])
        return b.op("Resize", x, nothing, scales, **attributes)
    sizes = b.shape(b.extent(x, 0), b.extent(x, 1), b.randint(1, 9), b.randint(1, 9))
    return b.op("Resize", x, nothing, nothing, sizes, **attributes)


def grid_sample(b, x):
    need(x.rank == 4 and b.opset >= 20)
    grid = b.op("Expand", b.weight([1, 3, 2, 2], 2), b.shape(b.extent(x, 0), 3, 2, 2))
    mode, outside = b.pick("linear", "nearest"), b.pick("zeros", "border", "reflection")
    return b.op("GridSample", x, grid, mode=mode, padding_mode=outside, align_corners=b.chance(0.5))


# Steps that follow each other in real models, which is what the passes look for.
PHRASES = [
    (conv, batch_norm, activation),
    (conv, scaling, scaling, spelled_activation),
    (conv, batch_norm, residual, activation),
    (conv, activation, residual, pointwise),
    (conv, pool, activation),
    (conv_transpose, batch_norm, activation),
    (batch_norm, activation, conv),
    (batch_norm, conv, excite),
    (scaling, scaling, conv),
    (pad, conv, function),
    (activation, pad, pool),
    (pointwise, shuffle, conv),
    (pointwise, split, pointwise),
    (pointwise, blocks, scaling, activation),
    (conv, concat, crop, conv),
    (conv, resize, concat, conv),
    (conv, flatten, dense, softmax),
    (global_pool, flatten, dense),
    (to_tokens, layer_norm, attention, dense, residual),
    (attention, dense, residual, layer_norm, scaling, gather),
    (layer_norm, scaling, dense, spelled_activation, dense, residual),
    (dense, reshape, transpose, scaling, reshape),
    (dense, batch_norm, activation, split),
    (transpose, combine, reduce, transpose),
    (transpose, pad, select, transpose),
    (reshape, transpose, reshape, transpose, dense),
    (crop, crop, gather),
    (activation, rounded, pool, rounded, residual),
    (repeat, combine, product),
]
RARE = [recurrent, other_norm, condition, whole_numbers, ranking, counted, scatter]
STEPS = list(dict.fromkeys([*sum(PHRASES, ()), *RARE, positions, grid_sample]))


def add_inputs(b):
    layout = b.pick(*["NCHW"] * 7, "NHC", "NHC", "NHC", "NCW", "NC", "NCDHW")
    channels = b.randint(1, 8) if "D" in layout else b.choice(CHANNELS)
    sides = range(1, 5 if channels > 8 or "D" in layout else 9)
    # Where a free extent is the same in both feeds, the steps take it for a fixed one.
    extents = {"N": b.choices(range(1, 4), k=2), "C": [channels] * 2}
    extents |= {d: b.choices(sides, k=2) for d in "DHW"}
    free = b.pick("", "", "N", "N", "NH", "HW", "NDHW", "NCDHW")
    shape = [d if d in free else max(extents[d]) for d in layout]
    for name in "xy"[: b.pick(1, 1, 2)]:
        b.add_input(name, shape, extents)


def random_model(seed):
    """The builder once it has grown, and the steps that it took."""
    b, taken = Builder(seed), []
    add_inputs(b)
    x, wanted = b.tensors[0], b.randint(3, 12)
    for _ in range(4 * wanted):
        if b.chance(0.25):
            x = b.earlier(lambda t: True)
        for step in b.choice(PHRASES) if b.chance(0.45) else [b.choice(STEPS)]:
            if y := b.grow(step, x):
                taken.append(step)
                x = y if y.is_float else x
        if len(taken) >= wanted:
            break
    return b, taken
