"""Files and a program from each release, which every later one must take as they are.

A release adds a folder here. Nothing in an earlier folder is ever edited or made again.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import BUILD, onnxruntime_outputs, sqnr_db

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request):
    return request.param


def assert_like_the_model(qcc, stored, bundle):
    inputs = {"image": np.load(stored / "samples.npy")}
    expected = onnxruntime_outputs(stored / "tiny.onnx", inputs)["scores"]
    assert sqnr_db(expected, qcc.run(bundle, inputs)["scores"]) > 35


def test_the_bundle_runs_explains_itself_and_serves_as_a_baseline(qcc, stored, tmp_path):
    assert_like_the_model(qcc, stored, stored / "bundle")
    assert "stem" in qcc("explain", stored / "bundle", "norm").stdout
    new = qcc.compile(stored / "tiny.onnx", tmp_path / "new", calib=stored / "samples.npy")
    qcc("eval", new, "--baseline", stored / "bundle", "--input", stored / "samples.npy")
    qcc("bench", new, "--baseline", stored / "bundle", "--seconds=0", "--tolerance=1e9")


def test_the_program_builds_and_runs(stored, tmp_path):
    (tmp_path / "Makefile").write_text(
        f"include {stored}/bundle/tiny.mk\nprogram: {stored}/program.c $(tiny_SOURCES)\n"
        "\t$(CC) -Wall -Werror $(tiny_CFLAGS) $^ $(tiny_LIBS) -o program\n"
    )
    subprocess.run(["make", "-sC", tmp_path, f"QCC_ROOT={BUILD}"], check=True)
    command = [tmp_path / "program", stored / "bundle/tiny.weights"]
    name, *scores = subprocess.check_output(command, text=True).split()
    image = np.ones((1, 3, 8, 8), np.float32) * np.float32([40, 120, 200])[:, None, None] / 255
    expected = onnxruntime_outputs(stored / "tiny.onnx", {"image": image})[name][0]
    np.testing.assert_allclose([*map(float, scores)], expected, atol=0.01)


def test_options_statistics_rules_and_overrides_compile(qcc, stored, tmp_path):
    qcc("compile", stored / "tiny.onnx", "--options", stored / "options.json", "-o", tmp_path / "b")
    layers = json.loads((tmp_path / "b/report.json").read_text())["layers"]
    assert [layer["precision"] for layer in layers] == ["int8", "f32"]
    assert_like_the_model(qcc, stored, tmp_path / "b")


def test_the_quantized_graph_compiles(qcc, stored, tmp_path):
    qcc("compile", stored / "tiny.qir", "-o", tmp_path / "b")
    assert_like_the_model(qcc, stored, tmp_path / "b")


def test_the_matrix_runs(qcc, stored, tmp_path):
    assert "3 passed" in qcc("test", stored / "matrix.json", "-o", tmp_path / "out").stdout
