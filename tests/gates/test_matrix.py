"""qcc test. A stand-in for NVIDIA's driver makes the tests the same with and without a GPU."""

import json
import os
import re
import shlex
import subprocess
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from onnx import helper, numpy_helper

from harness import ROOT
from mirror import save_model

DRIVER = """
#include <stdlib.h>
int cuInit(unsigned flags) { return atoi(getenv("DRIVER_ERROR")); }
int cuDeviceGetCount(int *count) { *count = atoi(getenv("DRIVER_DEVICES")); return 0; }
"""
MODEL = {"name": "m", "model": "it's a <model>.onnx", "calib": "x.npy", "input": "${DATA:-x}.npy"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a project")
    random = np.random.default_rng(0)
    weight = numpy_helper.from_array(random.normal(size=(64, 32)).astype("f4"), "w")
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
    save_model(folder / MODEL["model"], nodes, {"x": ["N", 64]}, ["y"], constants=[weight])
    np.save(folder / "x.npy", random.normal(size=(32, 64)).astype("f4"))
    np.save(folder / "loud.npy", 100 * np.load(folder / "x.npy"))
    command = [*os.environ.get("CC", "cc").split(), "-shared", "-fPIC", "-xc", "-"]
    subprocess.run([*command, "-o", folder / "libcuda.so.1"], input=DRIVER, text=True, check=True)
    return folder


@pytest.fixture
def matrix(qcc, project, tmp_path):
    def run(*flags, status=0, env=None, **keys):
        document = {"format_version": 1, "models": [MODEL], "bench_options": ["--runs", 1]} | keys
        (project / "matrix.json").write_text(json.dumps(document), "utf-8-sig")
        driver = {"LD_LIBRARY_PATH": str(project), "DRIVER_ERROR": "0", "DRIVER_DEVICES": "0"}
        environment = driver | {"DATA": ""} | (env or {})
        return qcc(
            "test", project / "matrix.json", *flags, status=status, env=environment, cwd=tmp_path
        )

    return run


def steps(tmp_path):
    """Also checks that the three reports and the logs agree."""
    results = tmp_path / "test-results"
    found = json.loads((results / "results.json").read_text())["steps"]
    lines = (results / "results.log").read_text().splitlines()
    suites = ElementTree.parse(results / "junit.xml").getroot()
    for step, line, case in zip(found, lines, suites.iter("testcase"), strict=True):
        word = step["status"].replace("passed", "successfully")
        assert line == f"Run {word} with command - {step['model']} - {step['command']} !"
        marks = {child.tag: child.get("message") for child in case if child.tag != "system-out"}
        tag = {"failed": "failure", "skipped": "skipped"}.get(step["status"])
        assert marks == ({tag: step["reason"]} if tag else {})
        assert f"$ {step['command']}\n" in (results / step["log"]).read_text()
    for suite in [suites, *suites]:
        for key, tag in [("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")]:
            assert int(suite.get(key)) == len(list(suite.iter(tag)))
    return found


def test_every_combination_runs_and_an_absent_gpu_is_skipped(qcc, matrix, project, tmp_path):
    done = matrix(devices=["cuda", "cpu"], threads=[1, 2], batches=[1, 3])
    found = steps(tmp_path)
    assert {(s["device"], s["status"]) for s in found} == {("cpu", "passed"), ("cuda", "skipped")}
    timed = [s["result"] for s in found if s["step"] == "bench" and s["device"] == "cpu"]
    assert [(r["precision"], r["threads"], r["batch"]) for r in timed] == [
        (precision, threads, batch)
        for precision in ("f32", "int8")
        for threads in (1, 2)
        for batch in (1, 3)
    ]
    rates = [f"{r['items_per_second']:.1f}" for r in (timed[1], timed[5])]
    assert re.search(rf"m +cpu +1 +3 +{rates[0]} +{rates[1]} ", done.stdout)
    assert done.stdout.endswith("18 passed, 0 failed, 10 skipped\n")

    check = next(s for s in found if (s["step"], s["precision"]) == ("eval", "int8"))
    again = qcc(*shlex.split(check["command"])[1:], cwd=project)
    assert json.loads(again.stdout) == check["result"]
    assert 30 < check["result"]["worst_sqnr_db"] < 60


def test_a_failure_is_reported_and_the_rest_still_runs(matrix, tmp_path):
    models = [
        MODEL | {"name": "missing", "model": 'gone & "é".onnx'},
        MODEL | {"name": "clipped", "input": "${LOUD}"},
        MODEL | {"name": "short", "batches": [33]},
        MODEL | {"name": "left_out"},
    ]
    flags = ["--models", "missing,clipped,short"]
    matrix(*flags, models=models, precisions=["int8"], env={"LOUD": "loud.npy"}, status=3)
    found = steps(tmp_path)
    assert [s["status"][0] for s in found] == list("fsspfppfp")
    assert "No such file" in found[0]["reason"] and "did not compile" in found[1]["reason"]
    assert "output 'y' has an SQNR" in found[4]["reason"]
    assert "a batch of 32, not 33" in found[7]["reason"]


def test_a_step_that_hangs_times_out(matrix, tmp_path):
    matrix(precisions=["f32"], bench_options=["--runs", 2e9], timeout=1, status=3)
    assert any("timeout of 1 s" in (step["reason"] or "") for step in steps(tmp_path))


def test_skipping_is_never_passing(matrix, tmp_path):
    cuda = {"devices": ["cuda"], "precisions": ["f32"], "status": 3}
    assert "nothing was tested" in matrix(env={"DRIVER_ERROR": "100"}, **cuda).stderr
    assert all("error 100" in step["reason"] for step in steps(tmp_path))
    matrix("--require-gpu", **cuda)
    assert {step["status"] for step in steps(tmp_path)} == {"failed"}
    matrix(env={"DRIVER_DEVICES": "1"}, models=[MODEL | {"model": "gone.onnx"}], **cuda)
    assert "no GPU" not in steps(tmp_path)[0]["reason"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"format_version": 2}, "use a newer qcc"),
        ({"format_version": None}, "is not a test matrix"),
        ({"models": []}, 'needs "models"'),
        ({"models": [3]}, "models[0] must be an object"),
        ({"models": [MODEL, MODEL]}, "both named 'm'"),
        ({"models": [MODEL | {"name": "../m"}]}, "goes into file names"),
        ({"models": [MODEL | {"batch": [1]}]}, "unknown key models[0].batch"),
        ({"models": [MODEL | {"calib": "${QCC_UNSET}"}]}, "QCC_UNSET, which is not set"),
        ({"models": [MODEL | {"calib": "a\nb"}]}, "control characters"),
        ({"models": [{"name": "m", "model": "m", "input": "i"}]}, 'needs "calib"'),
        ({"devices": ["cpu", "gpu"]}, 'devices must be a list of "cpu", "cuda" or both'),
        ({"threads": [1, 1]}, "threads must be"),
        ({"batches": [1.5]}, "batches must be"),
        ({"batches": 4}, "batches must be"),
        ({"options": "--bgr"}, "a string for each word"),
        ({"min_sqnr": "20"}, "min_sqnr must be a number"),
    ],
)
def test_a_bad_matrix_is_refused_before_anything_runs(matrix, tmp_path, keys, words):
    assert words in matrix(status=1, **keys).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["classifiers", "yolov3"])
def test_the_shipped_matrices_are_valid(qcc, tmp_path, name):
    path = ROOT / "tools" / "matrices" / f"{name}.json"
    assert (
        "has no model 'none'" in qcc("test", path, "--models=none", status=1, cwd=tmp_path).stderr
    )
