"""NaN and infinities in a bundle's input, as docs/arithmetic.md defines them."""

import numpy as np
import pytest

from harness import onnxruntime_outputs
from onnx_graphs import write_model

GRAPH = """(float[N,16,6,6] x) => (y) {
    a = Conv<pads=[1,1,1,1]>(x, w)  b = Relu(a)  y = Conv<pads=[1,1,1,1]>(b, w) }"""
random = np.random.default_rng(0)
W = random.normal(size=(16, 16, 3, 3)).astype(np.float32)
X = random.normal(size=(16, 16, 6, 6)).astype(np.float32)


def spoiled(first, second, third):
    """The last sample stays as it is."""
    x = X[:4].copy()
    x[0, 1, 0, 0], x[1, 5, 2, 3], x[2, 15, 5, 5] = first, second, third
    return {"x": x}


def test_in_int8_they_act_as_the_ends_of_the_range(qcc, tmp_path):
    bundle = qcc.compile(write_model(tmp_path, GRAPH, w=W), tmp_path / "b", calib={"x": X})
    expected = qcc.run(bundle, spoiled(-1e6, 1e6, -1e6))["y"]
    assert np.isfinite(expected).all()
    for env in ({}, {"QCC_ISA": "portable"}):
        y = qcc.run(bundle, spoiled(np.nan, np.inf, -np.inf), env=env)["y"]
        np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("isa", ["", "portable"])
def test_in_float_they_spread_as_far_as_the_windows_reach(qcc, tmp_path, isa):
    model = write_model(tmp_path, "(float[N,16,6,6] x) => (y) { y = Conv(x, w) }", w=W)
    inputs = spoiled(np.nan, np.inf, -np.inf)
    env = {"QCC_PROVIDER": "own"} | ({"QCC_ISA": isa} if isa else {})
    y = qcc.run(qcc.compile(model, tmp_path / "b"), inputs, env=env)["y"]
    np.testing.assert_allclose(y, onnxruntime_outputs(model, inputs)["y"], atol=1e-3)
    assert np.isnan(y[0]).any() and np.isinf(y[1]).any() and np.isfinite(y[3]).all()
