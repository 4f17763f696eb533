"""Grows a seeded ONNX model a step at a time, and has ONNX Runtime compute each step.

So a step need not know its result's shape, nor whether its attributes go together. One that ONNX
Runtime refuses is dropped, and so is one that magnifies float rounding, as a comparison of two
nearly equal numbers does.
"""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper

from harness import sqnr_db

OPSETS = (11, 13, 14, 17, 18, 19, 20, 21, 22, 23)
MOST_ELEMENTS = 2500
# Shares of a tensor's largest magnitude. check_models.c allows the same drift.
FINE_NOISE, MOST_DRIFT, COARSE_NOISE = 3e-6, 1e-4, 1e-2
# A tensor's runs: two feeds, which differ in their free extents; both with fine noise added to the
# operands of each step; both with it subtracted; and the first with noise like that of INT8.
FEEDS, COARSE = 2, 6
STEADY_DB = 25
THRESHOLDS = re.compile(
    "Arg|Cast|Ceil|Floor|Greater|Hardmax|Less|Mod|Quantize|Round|Shrink|Sign|Thresholded|TopK"
)
NOISE = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), 2 * MOST_ELEMENTS)

OPTIONS = onnxruntime.SessionOptions()
OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads = 1
OPTIONS.enable_cpu_mem_arena = False
OPTIONS.log_severity_level = 4


@dataclass(eq=False)
class Tensor:
    name: str
    runs: list[np.ndarray]
    jumps: bool = False  # it follows a threshold, which the least error may cross
    is_read: bool = False

    def __post_init__(self):
        self.extents = list(zip(self.runs[0].shape, self.runs[1].shape, strict=True))
        self.shape = [a if a == b else None for a, b in self.extents]
        self.rank = len(self.shape)
        self.is_float = self.runs[0].dtype == np.float32
        self.peak = float(np.abs(self.runs[0].astype(np.float32)).max(initial=0))

    def declared(self, shape):
        return helper.make_tensor_value_info(
            self.name, helper.np_dtype_to_tensor_dtype(self.runs[0].dtype), shape
        )

    def is_steady(self):
        """Whether INT8 can be held to it: noise of that size leaves it much as it is."""
        return not self.jumps and sqnr_db(self.runs[0], self.runs[COARSE]) >= STEADY_DB

    def is_usable(self):
        if any(not 0 < run.size <= MOST_ELEMENTS for run in self.runs):
            return False
        for feed in range(FEEDS):
            exact, *noisy = self.runs[feed:COARSE:FEEDS]
            if any(run.shape != exact.shape for run in noisy):
                return False
            peak = np.abs(exact).max() if self.is_float else 0
            drift = np.abs(np.array(noisy, np.float64) - exact).max()
            if not drift <= MOST_DRIFT * peak or (self.is_float and not 0.05 < peak < 100):
                return False
        return True


class Unfit(Exception):
    """The step does not go with its operand."""


def need(condition):
    if not condition:
        raise Unfit


Step = Callable[["Builder", Tensor], str]


class Builder(random.Random):
    """Where a step takes its choices from, and puts its nodes."""

    def __init__(self, seed):
        super().__init__(seed)
        self.numpy = np.random.default_rng(seed)
        self.opset = self.choice(OPSETS)
        self.nodes, self.constants, self.tensors, self.inputs = [], {}, [], []
        self.weights = {}  # by shape and kind, to be shared
        self.operands = {}  # of the step that is being built

    def chance(self, share):
        return self.random() < share

    def pick(self, *choices):
        return self.choice(choices)

    def axis(self, x, axis=None):
        """That axis or any, counted from either end."""
        need(x.rank)
        return (self.randrange(x.rank) if axis is None else axis) - x.rank * self.chance(0.3)

    def name_of(self, operand):
        if isinstance(operand, Tensor):
            self.operands[operand.name] = operand
            return operand.name
        if operand is None or isinstance(operand, str):
            return operand or ""
        array = np.asarray(operand, np.float32 if isinstance(operand, float) else None)
        name = f"c{len(self.constants)}"
        self.constants[name] = numpy_helper.from_array(array, name)
        return name

    def op(self, kind, *operands, results=1, **attributes):
        """Numbers, lists and arrays become constants. None leaves an operand or attribute out."""
        inputs = [self.name_of(operand) for operand in operands]
        while inputs and not inputs[-1]:
            inputs.pop()
        name = f"n{len(self.nodes)}"
        outputs = [f"{name}_{i}" for i in range(results)]
        self.nodes.append(helper.make_node(kind, inputs, outputs, name, **attributes))
        return outputs[0] if results == 1 else outputs

    def either_way(self, kind, a, b):
        return self.op(kind, *self.sample([a, b], 2))

    def with_axes(self, kind, x, axes, **attributes):
        """Opsets differ in whether the axes are an operand."""
        if self.opset >= (13 if kind in ("Squeeze", "Unsqueeze", "ReduceSum") else 18):
            return self.op(kind, x, axes, **attributes)
        return self.op(kind, x, axes=axes, **attributes)

    def weight(self, shape, fan_in=1, positive=False):
        """Now and then an earlier one, or one that is computed from constants."""
        need(None not in shape and np.prod(shape) <= MOST_ELEMENTS)
        key = (tuple(shape), fan_in, positive)
        if key not in self.weights or self.chance(0.6):
            values = self.numpy.uniform(0.3 if positive else -1.7, 1.7, shape) / fan_in**0.5
            self.weights[key] = self.name_of(np.asarray(values, np.float32))
        weight, form = self.weights[key], self.randrange(24)
        if form == 0:
            return self.op("Constant", value=self.constants[weight])
        if form == 1:
            return self.op("Mul", weight, 0.75)
        return self.op("Transpose", self.op("Transpose", weight)) if form == 2 else weight

    def extent(self, x, axis):
        """A number, or the name of a list of one that is computed from the shape."""
        if x.shape[axis] is not None and self.chance(0.9):
            return x.shape[axis]
        return self.op("Gather", self.op("Shape", x), [axis])

    def shape(self, *extents):
        if all(isinstance(extent, int) for extent in extents):
            return np.array(extents, np.int64)
        return self.op("Concat", *([e] if isinstance(e, int) else e for e in extents), axis=0)

    def reshape(self, x, *extents):
        return self.op("Reshape", x, self.shape(*extents))

    def earlier(self, fits):
        """An earlier f32 tensor, or None."""
        found = [tensor for tensor in self.tensors if tensor.is_float and fits(tensor)]
        return self.choice(found) if found else None

    def add_input(self, name, declared, extents):
        """`extents` has the two values of each name among the declared ones."""
        shapes = [[extents[d][i] if d in extents else d for d in declared] for i in range(FEEDS)]
        feeds = [self.numpy.normal(0, 1, shape).astype(np.float32) for shape in shapes]
        self.tensors.append(Tensor(name, (feeds * 4)[: COARSE + 1]))
        self.inputs.append((self.tensors[-1], declared))

    def model(self, nodes, inputs, outputs):
        read = dict.fromkeys(name for node in nodes for name in node.input)
        constants = [self.constants[name] for name in read if name in self.constants]
        graph = helper.make_graph(nodes, "random", inputs, outputs, constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, ir_version=11, opset_imports=opsets)

    def noisy_runs(self, x):
        start = self.randrange(MOST_ELEMENTS)
        sizes = [0, 0, FINE_NOISE, FINE_NOISE, -FINE_NOISE, -FINE_NOISE, COARSE_NOISE]
        return [
            np.asarray(run + size * x.peak * NOISE[start : start + run.size].reshape(run.shape))
            for run, size in zip(x.runs, sizes, strict=True)
        ]

    def compute(self, nodes, result):
        inputs = [x.declared([None] * x.rank) for x in self.operands.values()]
        feeds = {name: self.noisy_runs(x) for name, x in self.operands.items()}
        model = self.model(nodes, inputs, [helper.make_empty_tensor_value_info(result)])
        try:
            session = onnxruntime.InferenceSession(
                model.SerializeToString(), OPTIONS, ["CPUExecutionProvider"], enable_fallback=False
            )
            runs = [
                session.run(None, {name: runs[i] for name, runs in feeds.items()})[0]
                for i in range(COARSE + 1)
            ]
            return Tensor(result, runs)
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            raise Unfit from error

    def grow(self, step: Step, x):
        """The step's result, or None if it was dropped."""
        first, self.operands = len(self.nodes), {}
        try:
            result = step(self, x)
            y = self.compute(self.nodes[first:], result)
            need(y.is_usable())
        except Unfit:
            del self.nodes[first:]
            return None
        y.jumps = any(THRESHOLDS.match(node.op_type) for node in self.nodes[first:])
        for operand in self.operands.values():
            y.jumps |= operand.jumps
            operand.is_read = True
        self.tensors.append(y)
        return y

    def finish(self):
        """The model, and its outputs: most loose ends, and now and then any other tensor."""
        *others, last = self.tensors
        outputs = [x for x in others if self.chance(0.04 if x.is_read else 0.8)] + [last]
        inputs = [x.declared(declared) for x, declared in self.inputs]
        return self.model(self.nodes, inputs, [x.declared(None) for x in outputs]), outputs
