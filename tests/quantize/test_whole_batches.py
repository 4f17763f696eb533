"""Models that mix the rows of a batch, and so cannot run on one sample."""

import numpy as np

from harness import onnxruntime_outputs, sqnr_db
from onnx_graphs import write_model

GRAPH = """(float[N,C] x) => (y) {
    rest = Slice(x, one, end, zero)  pairs = Reshape(rest, shape)  rows = Reshape(pairs, flat)
    y = MatMul(rows, w) }"""


def test_shapes_that_are_undefined_for_one_sample_are_judged_as_fed(qcc, tmp_path):
    random = np.random.default_rng(0)
    lists = {"one": [1], "end": [3], "zero": [0], "shape": [0, -1, 2], "flat": [-1, 2]}
    constants = {name: np.int64(values) for name, values in lists.items()}
    model = write_model(tmp_path, GRAPH, w=random.random((2, 3), np.float32), **constants)
    inputs = {"x": random.random((3, 8), np.float32)}
    actual = qcc.compile_and_run(model, inputs, "--batch", 3, calib=inputs)["y"]
    assert sqnr_db(onnxruntime_outputs(model, inputs)["y"], actual) > 30
