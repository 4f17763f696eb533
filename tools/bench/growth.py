"""How the time and memory of a compile grow with the number of nodes."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from bench.engines.qcc_build import QCC, execute
from bench.results import markdown

SIZES = (5_000, 50_000)
CHANNELS, SAMPLES = 4, 16
PIXELS = (CHANNELS, 2, 2)


class Graph:
    """Its tensors are tiny, so that the compiler's own work shows."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.random = np.random.default_rng(0)

    def has_room(self, reserved: int = 0) -> bool:
        return len(self.nodes) + reserved < self.size

    def op(self, kind: str, *operands: str, **attributes: object) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, operands, [name], name, **attributes))
        return name

    def constant(self, values: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def weight(self, *shape: int, low: float = -0.5) -> str:
        return self.constant(self.random.uniform(low, 0.5, shape).astype(np.float32))

    def conv(self, x: str) -> str:
        return self.op("Conv", x, self.weight(CHANNELS, CHANNELS, 1, 1), self.weight(CHANNELS))

    def norm(self, x: str) -> str:
        return self.op("BatchNormalization", x, *(self.weight(CHANNELS, low=0.2) for _ in range(4)))

    def save(self, path: Path, y: str) -> None:
        ports = [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["N", *PIXELS])]
        results = [helper.make_tensor_value_info(y, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self.nodes, "growth", ports, results, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        path.write_bytes(model.SerializeToString())


def chain(g: Graph, x: str) -> str:
    while g.has_room():
        x = g.op("Tanh", g.norm(g.conv(x)))
    return x


def residual_blocks(g: Graph, x: str) -> str:
    while g.has_room():
        inner = g.op("Relu", g.norm(g.conv(x)))
        x = g.op("Tanh", g.op("Add", g.norm(g.conv(inner)), x))
    return x


def attention_blocks(g: Graph, x: str) -> str:
    x = g.op("Reshape", x, g.constant([0, 0, -1]))
    heads = g.constant([-1, 2, 2])
    while g.has_room():
        batch = g.op("Gather", g.op("Shape", x), g.constant([0]))
        shape = g.op("Concat", batch, heads, axis=0)
        q, k, v = (
            g.op("Transpose", g.op("Reshape", g.op("MatMul", x, g.weight(4, 4)), shape), perm=perm)
            for perm in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        mixed = g.op("MatMul", g.op("Softmax", g.op("MatMul", q, k)), v)
        joined = g.op("Reshape", g.op("Transpose", mixed, perm=[0, 2, 1, 3]), g.op("Shape", x))
        x = g.op("LayerNormalization", g.op("Add", joined, x), g.weight(4), g.weight(4))
    return x


def fan_and_concat(g: Graph, x: str) -> str:
    x, branches = g.conv(x), []
    while g.has_room():
        branches.append(g.op("Relu", g.conv(g.norm(x))))
    return g.op("Concat", *branches, axis=2)


def fan_and_sums(g: Graph, x: str) -> str:
    x, terms = g.conv(x), list[str]()
    while g.has_room(len(terms)):
        terms.append(g.op("Relu", g.conv(x)))
    for i in range(0, 2 * len(terms) - 2, 2):
        terms.append(g.op("Add", terms[i], terms[i + 1]))
    return terms[-1]


def constants(g: Graph, x: str) -> str:
    shared, offset = g.weight(CHANNELS, CHANNELS, 1, 1), g.weight(CHANNELS, 1, 1)
    while g.has_room():
        offset = g.op("Add", g.op("Sin", offset), g.op("Constant", value_float=0.01))
        x = g.op("Tanh", g.op("Add", g.op("Conv", x, shared), offset))
    return x


SHAPES: dict[str, Callable[[Graph, str], str]] = {
    "a chain": chain,
    "residual blocks": residual_blocks,
    "attention blocks": attention_blocks,
    "one fan-out, one concat": fan_and_concat,
    "one fan-out, a tree of sums": fan_and_sums,
    "computed and shared constants": constants,
}


def compile_cost(folder: Path, *flags: object) -> dict[str, float]:
    """A child's own rusage would count the memory of this process too."""
    timed = ("/usr/bin/time", "-o", folder / "usage", "-f", "%U %S %M")
    execute(*timed, QCC, "compile", folder / "model.onnx", "-o", folder / "bundle", *flags)
    user, system, kilobytes = map(float, (folder / "usage").read_text().split())
    return {"cpu_seconds": user + system, "peak_mb": kilobytes / 1024}


def measure(title: str, flags: tuple[str, ...]) -> dict[str, Any]:
    row: dict[str, Any] = {"graph": title, "nodes": SIZES, "f32": [], "int8": []}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for size in SIZES:
            g = Graph(size)
            g.save(folder / "model.onnx", SHAPES[title](g, "x"))
            np.save(folder / "x.npy", g.random.normal(size=(SAMPLES, *PIXELS)))
            for precision in ("f32", "int8"):
                data = ("--calib", folder / "x.npy") if precision == "int8" else ()
                row[precision].append(
                    compile_cost(folder, "--precision", precision, "--threads", 1, *data, *flags)
                )
    return row


def table(rows: list[dict[str, Any]]) -> str:
    def cell(costs: list[dict[str, float]], key: str, digits: int) -> str:
        small, large = (cost[key] for cost in costs)
        return (
            f"{small:.{digits}f}, {large:.{digits}f} ({large / small:.1f}\N{MULTIPLICATION SIGN})"
        )

    columns = {
        f"{precision} {unit}": (precision, key, digits)
        for precision in ("f32", "int8")
        for unit, key, digits in (("seconds", "cpu_seconds", 2), ("MB", "peak_mb", 0))
    }
    lines = [
        [row["graph"], *(cell(row[p], key, digits) for p, key, digits in columns.values())]
        for row in rows
    ]
    return markdown([f"{SIZES[0]:,} and {SIZES[1]:,} nodes", *columns], lines)
