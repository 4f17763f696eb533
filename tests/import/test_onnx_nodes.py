"""ONNX's own node tests: a claimed operator passes all of them, and none gives a wrong answer."""

import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

from harness import ROOT, file_name
from model_batch import MODES, run_models, save_case

COMPUTED_TYPES = {TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL}
REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
# The operands that decide a shape, an axis or a branch, which are bound as constants.
SHAPE_OPERANDS = {
    "CenterCropPad": [1],
    "ConstantOfShape": [0],
    "CumSum": [1],
    "Dropout": [1, 2],
    "Expand": [1],
    "If": [0],
    "NonMaxSuppression": [2, 3, 4],
    "OneHot": [1],
    "Pad": [1, 3],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [1, 2, 3],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "TopK": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
    **{f"Reduce{kind}": [1] for kind in REDUCTIONS},
}


def claimed_operators() -> set[str]:
    page = (ROOT / "docs" / "operators.md").read_text()
    table = page.split("## ONNX\n")[1].split("\n## ")[0].split("read in part")[0]
    return set(re.findall(r"^\| `(\S+)`", table, re.MULTILINE))


CLAIMED = claimed_operators()


@dataclass
class Case:
    name: str
    path: Path
    model: onnx.ModelProto
    inputs: list[Any]
    expected: list[Any]
    rtol: float
    atol: float

    @property
    def operator(self) -> str | None:
        """None for a function that is spelled out as several nodes."""
        nodes = self.model.graph.node
        spelled_out = len(nodes) > 1 or "expanded" in self.name
        return None if spelled_out else nodes[0].op_type

    @property
    def on_computed_types(self) -> bool:
        ports = [*self.model.graph.input, *self.model.graph.output]
        types = [port.type.tensor_type.elem_type for port in ports]
        return set(types) <= COMPUTED_TYPES


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def storable(array):
    """The array in a type that .npy files have."""
    return array if array.dtype.isbuiltin == 1 else array.astype(np.float32)


def prepare(test, folder: Path) -> Case | None:
    graph = test.model.graph
    if not all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output]):
        return None
    given, expected = ([as_array(v) for v in values] for values in test.data_sets[0])
    bound = {
        node.input[index]
        for node in graph.node
        for index in SHAPE_OPERANDS.get(node.op_type, [])
        if index < len(node.input)
    }
    inputs = []
    for port, array in zip(graph.input, given, strict=True):
        if port.name in bound:
            graph.initializer.append(numpy_helper.from_array(array, port.name))
        elif array.dtype.kind not in "OUS":
            inputs.append(storable(array))
    path = save_case(folder / test.name, test.model.SerializeToString(), inputs)
    return Case(test.name, path, test.model, inputs, expected, test.rtol, test.atol)


@pytest.fixture(scope="module")
def cases(tmp_path_factory) -> list[Case]:
    folder = tmp_path_factory.mktemp("onnx_nodes")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = load_model_tests(kind="node")
    return [case for test in tests if (case := prepare(test, folder))]


@pytest.fixture(scope="module", params=MODES)
def outcomes(request, cases):
    return list(zip(cases, run_models(request.param, [case.path for case in cases]), strict=True))


def difference(case: Case, actual) -> str | None:
    if len(actual) != len(case.expected):
        return f"{len(actual)} outputs, not {len(case.expected)}"
    for index, (got, want) in enumerate(zip(actual, case.expected, strict=True)):
        real = want.dtype.kind not in "iub"
        if got.shape != want.shape or got.dtype != (np.float32 if real else want.dtype):
            return f"output {index} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
        # qcc computes in f32, so an expected 16-bit float carries rounding that it lacks.
        coarse = {"float16": 2**-8, "bfloat16": 2**-5}.get(want.dtype.name, 0)
        rtol, atol = max(case.rtol, coarse), max(case.atol, coarse / 4)
        # No f32 arithmetic on a spelled-out function meets a tolerance of 0 meant for the whole.
        atol = atol if case.operator else max(atol, 1e-7)
        if real:
            close = np.isclose(got, want.astype(np.float64), rtol, atol, equal_nan=True)
        else:
            close = got == want
        if not close.all():
            return f"output {index} has {got[~close][:4]} for {want[~close][:4]}"
    return None


def test_no_answer_is_wrong(outcomes):
    answered = [(case, result) for case, result in outcomes if not isinstance(result, str)]
    wrong = [f"{case.name}: {why}" for case, got in answered if (why := difference(case, got))]
    assert not wrong, "\n".join(wrong)
    assert len(answered) > 1000


def test_no_claimed_operator_is_refused(outcomes):
    refused = [
        f"{case.name}: {result}"
        for case, result in outcomes
        if isinstance(result, str) and case.operator in CLAIMED and case.on_computed_types
    ]
    assert not refused, "\n".join(refused)


def run_exported(qcc, case: Case):
    """The outputs from ONNX Runtime; None if it lacks a kernel for the types."""
    path = case.path.with_name("exported.onnx")
    qcc("export", case.path, "--precision", "f32", "-o", path)
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(path, options)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        return None
    names = [port.name for port in session.get_inputs()]
    return session.run(None, dict(zip(names, case.inputs, strict=True)))


@pytest.mark.long
def test_exports_give_the_same_answers(qcc, cases):
    cases = [case for case in cases if case.on_computed_types and case.operator]
    outcomes = run_models("compiled", [case.path for case in cases])
    # ONNX can say this only by a policy that the graph no longer has.
    refused = "test_resize_downsample_sizes_nearest_not_smaller"
    wrong, answered = [], 0
    for case, outcome in zip(cases, outcomes, strict=True):
        actual = (
            None if isinstance(outcome, str) or case.name == refused else run_exported(qcc, case)
        )
        answered += actual is not None
        # ONNX Runtime's own functions are no closer than this near zero.
        if actual and (why := difference(replace(case, atol=max(case.atol, 1e-6)), actual)):
            wrong.append(f"{case.name}: {why}")
    assert not wrong, "\n".join(wrong)
    assert answered > 800


def test_operators_that_are_read_in_part(outcomes):
    results = {case.name: result for case, result in outcomes}
    for name in ["test_if", "test_dropout_default_mask", "test_training_dropout_zero_ratio_mask"]:
        assert not isinstance(results[name], str), results[name]
    assert "random" in results["test_training_dropout"]


def test_every_claim_is_tested(cases):
    tested = {case.operator for case in cases if case.on_computed_types}
    # ONNX has no test of these on our types; test_onnx_lowering.py has.
    assert CLAIMED - tested <= {"Cast", "CastLike", "Einsum", "GlobalLpPool"}
    assert len(CLAIMED & tested) >= 110


@pytest.mark.parametrize(
    "name",
    [
        "test_convtranspose_3d",
        "test_gather_negative_indices",
        "test_maxpool_with_argmax_2d_precomputed_pads",
        "test_nonzero_example",
        "test_resize_upsample_scales_cubic",
        "test_where_long_example",
    ],
)
def test_a_sample_through_real_bundles(qcc, cases, name):
    case = next(case for case in cases if case.name == name)
    graph = case.model.graph
    bound = {tensor.name for tensor in graph.initializer}
    names = [port.name for port in graph.input if port.name not in bound]
    outputs = qcc.compile_and_run(case.path, dict(zip(names, case.inputs, strict=True)))
    assert difference(case, [outputs[file_name(port.name)] for port in graph.output]) is None
