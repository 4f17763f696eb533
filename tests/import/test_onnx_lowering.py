"""What ONNX's node tests leave out, against ONNX Runtime: free extents, constant weights, old
opsets and seeded random attributes. Each model runs with its extents pinned and with them free."""

import itertools
import random
import re
from dataclasses import dataclass, field

import numpy as np
import onnxruntime
import pytest

from model_batch import MODES, run_models, save_case
from onnx_graphs import parse_model

RNG = np.random.default_rng(1)
TYPES = {"float": np.float32, "int64": np.int64, "int32": np.int32}
SIZES = [{"N": 1, "D": 7, "H": 12, "W": 9}, {"N": 3, "D": 8, "H": 11, "W": 16}]
SPATIAL = ["", "W", "H,W", "D,H,W"]


@dataclass
class Model:
    inputs: str
    body: str
    opset: int = 19
    weights: dict = field(default_factory=dict)


def real(*shape):
    return RNG.standard_normal(shape).astype(np.float32)


def whole(*values):
    return np.array(values, np.int64)


def picks(r, count, low, high):
    return [r.randint(low, high) for _ in range(count)]


def convolutions(r):
    for _ in range(60):
        rank, groups = r.randint(1, 3), r.choice([1, 1, 2, 4])
        kernel, strides = picks(r, rank, 1, 3), picks(r, rank, 1, 3)
        padding = f"pads={picks(r, 2 * rank, 0, 2)}, dilations={picks(r, rank, 1, 2)}"
        padding = r.choice([padding, padding, 'auto_pad="SAME_UPPER"', 'auto_pad="SAME_LOWER"'])
        weights = {"w": real(8, 4 // groups, *kernel), "b": real(8)}
        body = f"y = Conv<group={groups}, strides={strides}, {padding}>(x, w, b)"
        yield Model(f"float[N,4,{SPATIAL[rank]}] x", body, weights=weights)


def transposed_convolutions(r):
    for _ in range(80):
        rank, groups = r.choice([1, 2, 2, 3]), r.choice([1, 1, 2, 4])
        strides, kernel = picks(r, rank, 1, 3), picks(r, rank, 1, 4)
        extra = [r.randrange(stride) for stride in strides]
        padding = f"pads={picks(r, 2 * rank, 0, 3)}, dilations={picks(r, rank, 1, 2)}"
        padding += f", output_padding={extra}"
        if r.random() < 0.25:
            kernel = [stride + r.randint(0, 2) for stride in strides]
            padding = r.choice(['auto_pad="SAME_UPPER"', 'auto_pad="SAME_LOWER"'])
        weights = {"w": real(4, 3, *kernel), "b": real(3 * groups)}
        body = f"y = ConvTranspose<group={groups}, strides={strides}, {padding}>(x, w, b)"
        yield Model(f"float[N,4,{SPATIAL[rank]}] x", body, weights=weights)


def pools(r):
    for _ in range(120):
        rank = r.randint(1, 3)
        kernel, strides = picks(r, rank, 1, 4), picks(r, rank, 1, 3)
        pads = [r.randrange(size) for size in kernel * 2]
        padding = f"pads={pads}, ceil_mode={r.randint(0, 1)}"
        if r.random() < 0.25:
            strides = [min(stride, size) for stride, size in zip(strides, kernel, strict=True)]
            padding = r.choice(['auto_pad="SAME_UPPER"', 'auto_pad="SAME_LOWER"'])
        window = f"kernel_shape={kernel}, strides={strides}, {padding}"
        body = r.choice(
            [
                f"y = MaxPool<{window}>(x)",
                f"unused, y = MaxPool<{window}>(x)",
                f"y = AveragePool<{window}>(x)",
                f"y = AveragePool<{window}, count_include_pad=1>(x)",
            ]
        )
        yield Model(f"float[N,2,{SPATIAL[rank]}] x", body)
    yield Model("float[N,2,H,W] x", "y = GlobalLpPool<p=3>(x)")
    yield Model("float[N,2,D,H,W] x", "y = GlobalMaxPool(x)")


def slices(r):
    bounds = [0, 1, 3, -1, -2, 10, 13, 100, 2**63 - 1]
    for _ in range(150):
        step = r.choice([1, 1, 2, 3, -1, -2])
        start, end = r.choice(bounds), r.choice([*bounds[:-1], 2**63 - 1 if step > 0 else -(2**63)])
        weights = {"s": whole(start), "e": whole(end), "a": whole(-1), "t": whole(step)}
        yield Model("float[N,W] x", "y = Slice(x, s, e, a, t)", weights=weights)
    # A bound whose sign depends on the extent.
    body = "w = Shape<start=1>(x)  e = Sub(w, k)  y = Slice(x, s, e, a)"
    yield Model("float[N,W] x", body, weights={"k": whole(11), "s": whole(0), "a": whole(1)})


def resizes(r):
    image = "float[N,2,H,W] x"
    transforms = ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"]
    for mode, transform, scale in itertools.product(
        ["nearest", "linear", "cubic"], transforms, [2, 0.5, 1.5]
    ):
        if mode == "nearest" and scale == 1.5:
            continue  # Cells fall on ties, which rounding errors decide.
        scales = {"s": np.array([1, 1, scale, scale], np.float32)}
        attributes = f'mode="{mode}", coordinate_transformation_mode="{transform}"'
        yield Model(image, f'y = Resize<{attributes}>(x, "", s)', r.choice([13, 19]), scales)
    for mode, (op, opset, scale) in itertools.product(
        ["nearest", "linear"], [("Upsample", 9, 2), ("Resize", 10, 3), ("Resize", 10, 0.6)]
    ):
        scales = {"s": np.array([1, 1, scale, scale], np.float32)}
        yield Model(image, f'y = {op}<mode="{mode}">(x, s)', opset, scales)
    yield Model(image, "y = Upsample<scales=[1.0, 1.0, 2.0, 3.0]>(x)", 7)
    for scaling, factor in [("Mul", 2), ("Mul", 0.5), ("Mul", 1.25), ("Div", 3)]:
        body = f"""lead = Shape<end=2>(x)  hw = Shape<start=2>(x)  f = Cast<to=1>(hw)
            scaled = {scaling}(f, k)  floored = Floor(scaled)  size = Cast<to=7>(floored)
            sizes = Concat<axis=0>(lead, size)  y = Resize<mode="linear">(x, "", "", sizes)"""
        yield Model(image, body, weights={"k": np.array(factor, np.float32)})


def products(r):
    for a, w in itertools.product(
        ["5", "N,5", "N,H,5"], [(5,), (5, 3), (1, 1, 5, 3), (2, 1, 5, 3)]
    ):
        yield Model(f"float[{a}] x", "y = MatMul(x, w)", weights={"w": real(*w)})
    yield Model("float[N,5,W] x", "y = MatMul(w, x)", weights={"w": real(3, 5)})
    yield Model("int64[N,H,W] x, int64[W,3] z", "y = MatMul(x, z)")
    for equation, inputs in [
        ("bhd,bwd->bhw", "float[N,H,4] x, float[N,W,4] z"),
        ("...ij, ...jk", "float[N,2,H,4] x, float[1,2,4,W] z"),
        ("bnhd,hwd->bnwh", "float[N,2,H,4] x, float[H,W,4] z"),
        ("i,j->ji", "float[H] x, float[W] z"),
        ("ij,ij->", "float[H,W] x, float[H,W] z"),
        ("ab,bc,cd->ad", "float[N,H] x, float[H,W] z, float[W,3] u"),
        ("biji->bj", "float[N,3,W,3] x"),
        ("ba", "float[H,W] x"),
        ("abc,cd->d", "int64[N,H,W] x, int64[W,2] z"),
    ]:
        names = ", ".join(re.findall(r"\] (\w+)", inputs))
        yield Model(inputs, f'y = Einsum<equation="{equation}">({names})')


def old_opsets(r):
    for body in [
        "y = Softmax(x)",
        "y = LogSoftmax<axis=2>(x)",
        "y = Hardmax<axis=2>(x)",
        "y = Clip<min=-0.5>(x)",
        'y = Pad<pads=[0,0,1,2,0,0,3,-1], mode="reflect">(x)',
        "y = Pad<pads=[0,1,1,0,0,0,0,2], value=1.5>(x)",
        "y = Slice<starts=[1,-5], ends=[1000,-1], axes=[2,3]>(x)",
        "unused, y = Split<axis=1, split=[1,3]>(x)",
        "u = Unsqueeze<axes=[0,3]>(x)  y = Squeeze<axes=[3]>(u)",
        "y = ReduceSum<axes=[-1,1], keepdims=0>(x)",
        "y = ReduceLogSumExp<axes=[2]>(x)",
        "unused, y = TopK<k=3>(x)",
        "y = Dropout<ratio=0.3>(x)",
    ]:
        yield Model("float[N,4,H,W] x", body, 9)


def shapes_and_norms(r):
    weights = {
        "g": real(8),
        "b": real(8),
        "pair": real(2),
        "repeats": whole(2, 1, 3, 2),
        "split": whole(0, 2, -1),
        "zero": np.array(0),
        "two": np.array(2),
    }
    for body in [
        "y = InstanceNormalization(x, g, b)",
        "y = GroupNormalization<num_groups=2>(x, pair, pair)",
        "y = LRN<size=3, alpha=0.5>(x)",
        "y = Tile(x, repeats)",
        "y = Reshape(x, split)",
        "y = Flatten<axis=-1>(x)",
        'd = DepthToSpace<blocksize=2, mode="CRD">(x)  y = SpaceToDepth<blocksize=2>(d)',
        "unused, y = Split<axis=3, num_outputs=2>(x)",
        "y = Trilu<upper=0>(x, two)",
        "s = Shape(x)  h = Gather(s, two)  y = Range(zero, h, two)",
        "s = Shape(x)  y = ConstantOfShape(s)",
        "i = Cast<to=6>(x)  f = CastLike(i, x)  y = Sub(x, f)",
        "i = Cast<to=7>(x)  y = Cast<to=9>(i)",
    ]:
        yield Model("float[N,8,H,W] x", body, weights=weights)


def recurrences(r):
    kinds = [("LSTM", 4, ""), ("GRU", 3, ""), ("GRU", 3, ", linear_before_reset=1"), ("RNN", 1, "")]
    directions = ["forward", "reverse", "bidirectional"]
    for (op, gates, extra), direction, full in itertools.product(kinds, directions, [False, True]):
        d = 2 if direction == "bidirectional" else 1
        weights = {"w": real(d, gates * 5, 4) / 3, "r": real(d, gates * 5, 5) / 3}
        inputs, operands = "float[W,N,4] x", "x, w, r"
        if full:
            weights |= {"b": real(d, gates * 10), "p": real(d, 15)}
            weights |= {"low": np.array(1, np.int32), "high": np.array(9, np.int32)}
            inputs += f", float[{d},N,5] h, float[{d},N,5] c, int32[N] n"
            operands += ", b, lengths, h" + (", c, p" if op == "LSTM" else "")
        node = f'{op}<hidden_size=5, direction="{direction}"{extra}>({operands})'
        clip = "size = Abs(n)  lengths = Clip(size, low, high)" if full else ""
        for results in ["y", "u, y", *(["u, v, y"] if op == "LSTM" else [])]:
            yield Model(inputs, f"{clip}  {results} = {node}", weights=weights)


def suppressions(r):
    for limit, centres, given in itertools.product([0, 3, 2**63 - 1], [0, 1], [3, 4, 5]):
        weights = {"k": whole(limit), "o": np.float32([0.2]), "t": np.float32([-1])}
        operands = ", ".join(["b", "s", "k", "o", "t"][:given])
        body = f"b = Abs(x)  y = NonMaxSuppression<center_point_box={centres}>({operands})"
        yield Model("float[N,W,4] x, float[N,3,W] s", body, weights=weights)


def control_flow(r):
    body = """s = Shape<start=1, end=2>(x)  c = Equal(s, k)  r = Relu(x)
        y = If(c) <then_branch = a () => (t) {
            t = If(c) <then_branch = b () => (u) { u = Add(r, x) },
                       else_branch = d () => (u) { u = Sub(r, x) }> },
        else_branch = e () => (t) { t = Neg(r) }>"""
    for channels in [2, 3]:
        yield Model("float[N,2,W] x", body, weights={"k": whole(channels)})


def pinned(inputs, sizes):
    return re.sub(r"\b[NDHW]\b", lambda letter: str(sizes[letter[0]]), inputs)


def serialized(model, inputs):
    graph = f"({inputs}) => (y) {{ {model.body} }}"
    return parse_model(graph, model.opset, **model.weights).SerializeToString()


def reference(model, inputs):
    arrays = {
        name: (3 * real(*map(int, shape.split(",")))).astype(TYPES[kind])
        for kind, shape, name in re.findall(r"(\w+)\[(.*?)\] (\w+)", inputs)
    }
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(serialized(model, inputs), options)
    return list(arrays.values()), session.run(None, arrays)[0]


def fault(outcome, expected):
    if isinstance(outcome, str):
        return outcome
    if (outcome[0].dtype, outcome[0].shape) != (expected.dtype, expected.shape):
        return f"{outcome[0].dtype}{outcome[0].shape}, not {expected.dtype}{expected.shape}"
    return None if np.allclose(outcome[0], expected, 1e-4, 1e-4) else "wrong values"


@pytest.mark.parametrize(
    "family",
    [
        convolutions,
        transposed_convolutions,
        pools,
        slices,
        resizes,
        products,
        old_opsets,
        shapes_and_norms,
        recurrences,
        suppressions,
        control_flow,
    ],
)
def test_against_onnxruntime(family, tmp_path):
    paths, cases = [], []
    for model, sizes in itertools.product(family(random.Random(1)), SIZES):
        arrays, expected = reference(model, pinned(model.inputs, sizes))
        for inputs in [model.inputs, pinned(model.inputs, sizes)]:
            paths.append(save_case(tmp_path / str(len(paths)), serialized(model, inputs), arrays))
            cases.append((f"{paths[-1]} ({inputs}) {model.body} at {sizes}", expected))
    faults = [
        f"{mode} {label}: {why}"
        for mode in MODES
        for (label, expected), outcome in zip(cases, run_models(mode, paths), strict=True)
        if (why := fault(outcome, expected))
    ]
    assert not faults, "\n".join(faults)
