"""eval and bench against a baseline. test_speed.c has the speed gate's statistics."""

import json

import numpy as np
import pytest
from onnx import helper, numpy_helper
from PIL import Image

from detections import detector
from harness import ROOT, onnxruntime_outputs, sqnr_db
from mirror import save_model

DEMO = ROOT / "tools" / "demo"


def picker(path, columns, shape=("N", 4)):
    nodes = [helper.make_node("Gather", ["x", "columns"], ["y"], axis=1)]
    constants = [numpy_helper.from_array(np.array(columns), "columns")]
    return save_model(path, nodes, {"x": shape}, ["y"], constants=constants)


@pytest.fixture
def duel(qcc, tmp_path):
    """Scores two classifiers of which only one is right on so many samples."""
    ours, theirs = picker(tmp_path / "a.onnx", [0, 1]), picker(tmp_path / "b.onnx", [2, 3], [1, 4])

    def run(samples, lost, gained, *flags, status=0):
        x = np.tile(np.float32([1, 0, 1, 0]), (samples, 1))
        x[5 : 5 + lost, 1] = x[5 + lost : 5 + lost + gained, 3] = 2
        np.save(tmp_path / "x.npy", x)
        np.save(tmp_path / "y.npy", np.zeros(samples, int))
        data = ["--input", tmp_path / "x.npy", "--labels", tmp_path / "y.npy"]
        return qcc("eval", ours, *data, "--baseline", theirs, *flags, status=status)

    return run


def test_the_interval_is_paired(duel):
    got = json.loads(duel(2000, 300, 290, "--json").stdout)
    assert (got["top1"], got["baseline"]["top1"], got["verdict"]) == (0.85, 0.855, "passed")
    assert (got["worse_samples"], got["better_samples"], got["change"]) == (300, 290, -0.005)
    margin = 1.96 * np.sqrt(300 + 290) / 2000
    assert got["interval"] == pytest.approx([-0.005 - margin, -0.005 + margin], abs=margin / 10)


@pytest.mark.parametrize(
    ("samples", "lost", "gained", "flags", "verdict"),
    [
        (1000, 30, 5, [], "failed"),
        (1000, 30, 5, ["--tolerance", "3%"], "passed"),
        (1000, 10, 0, [], "passed"),
        (1000, 10, 0, ["--tolerance=0.9"], "failed"),
        (1000, 5, 30, ["--tolerance=0"], "passed"),
        (100, 5, 3, [], "inconclusive"),
    ],
)
def test_accuracy_verdicts(duel, samples, lost, gained, flags, verdict):
    done = duel(samples, lost, gained, *flags, status=3 if verdict == "failed" else 0)
    assert f"{100 * (gained - lost) / samples:+.2f} points of top1 (95% interval" in done.stdout
    assert done.stdout.endswith(f" {verdict}\n")
    assert ("sample 5 (" in done.stderr) == (verdict == "failed")
    assert ("too few" in done.stderr) == (verdict == "inconclusive")


@pytest.fixture(scope="module")
def digits(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    model, flags = DEMO / "digits.onnx", ["-O0", "--max-samples=16"]
    int8 = qcc.compile(model, folder / "int8", *flags, calib=DEMO / "calib.npz")
    return int8, qcc.compile(model, folder / "f32")


def test_outputs_against_the_float_model(qcc, digits, tmp_path):
    images = {"image": np.load(DEMO / "eval.npz")["image"][:40]}
    np.savez(tmp_path / "x.npz", **images)
    reference = onnxruntime_outputs(DEMO / "digits.onnx", images)["logits"]
    expected = sqnr_db(reference, qcc.run(digits[0], images)["logits"])
    line = ["eval", digits[0], "--input", tmp_path / "x.npz", "--baseline", DEMO / "digits.onnx"]
    got = json.loads(qcc(*line, "--json", "--batch=3", "--min-sqnr", expected - 0.1).stdout)
    assert got["worst_sqnr_db"] == pytest.approx(expected, abs=0.01)
    assert (got["samples"], got["batch"], got["verdict"]) == (40, 3, "passed")
    assert "output 'logits'" in qcc(*line, "--min-sqnr", expected + 0.1, status=3).stderr
    assert "verdict" not in qcc(*line).stdout


def test_outputs_that_cannot_agree(qcc, tmp_path):
    def against(model, baseline, value, status):
        np.save(tmp_path / "x.npy", np.full((2, 4), value, np.float32))
        flags = ["--input", tmp_path / "x.npy", "--baseline", baseline, "--min-sqnr=0"]
        return qcc("eval", model, *flags, status=status).stderr

    whole, part = picker(tmp_path / "a.onnx", range(4)), picker(tmp_path / "b.onnx", [0])
    nodes = [helper.make_node("Sqrt", ["x"], ["y"])]
    root = save_model(tmp_path / "root.onnx", nodes, {"x": ["N", 4]}, ["y"])
    assert "-200.0 dB" in against(root, whole, -1, status=3)
    assert "[2, 1], but the baseline's has [2, 4]" in against(part, whole, 1, status=1)
    assert "no output that can be compared" in against(whole, whole, 0, status=1)


def test_detections_pair_up_by_photo_class_and_place(qcc, tmp_path):
    (tmp_path / "photos").mkdir()
    for i in range(2):
        Image.new("L", (48, 32), i).save(tmp_path / f"photos/{i}.png")
    cat, dog, none = [0, 0.8, 0, 0, 4, 4], [1, 0.6, 0, 0, 4, 4], [-1] * 6
    baseline = detector(tmp_path / "baseline.onnx", [[cat, dog], [none, none]], True)

    def noise(found):
        flags = ["--input", tmp_path / "photos", "--std=1/255", "--batch=2", "--json"]
        model = detector(tmp_path / "model.onnx", found, True)
        got = json.loads(qcc("eval", model, "--baseline", baseline, *flags).stdout)
        assert [output["sqnr_db"] is None for output in got["outputs"]] == [True, False]
        return pytest.approx(10 ** (-got["worst_sqnr_db"] / 10), abs=1e-6)  # the signal is 1

    assert noise([[dog, cat], [none, none]]) == 0
    assert noise([[cat, none], [none, none]]) == 0.6**2
    assert noise([[cat, none], [dog, none]]) == 2 * 0.6**2
    assert noise([[cat, [1, 0.5, 0, 0, 4, 3]], [none, none]]) == 0.1**2 + 2 * 0.6 * 0.5 / 4**2


def test_bench_reports_both_sides_and_each_layer(qcc, digits):
    flags = ["--seconds=0", "--threads=1", "--batch=2", "--tolerance=1e9", "--json"]
    got = json.loads(qcc("bench", digits[1], "--baseline", digits[0], *flags).stdout)
    assert (got["precision"], got["baseline"]["precision"]) == ("f32", "int8")
    assert got["inputs"] == got["baseline"]["inputs"] == {"image": [2, 1, 32, 32]}
    assert got["interval"][0] <= got["change"] <= got["interval"][1]
    assert (got["verdict"], got["rounds"]) == ("passed", 12)
    products = [layer for layer in got["layers"] if (layer["candidate"] or {}).get("macs")]
    assert products and all(p["candidate"]["macs"] == p["baseline"]["macs"] for p in products)
    assert "int8" in products[0]["baseline"]["steps"]


@pytest.mark.long  # its verdict comes from a clock
def test_bench_fails_a_product_against_a_relu_and_names_the_layer(qcc, tmp_path):
    def bundle(name, layers):
        nodes = [helper.make_node("Relu", ["x"], ["v0"], "shared")]
        nodes += [helper.make_node("MatMul", ["v0", "v0"], ["v1"], "heavy")][:layers]
        model = save_model(tmp_path / "m.onnx", nodes, {"x": [1, 512, 512]}, [f"v{layers}"])
        return qcc.compile(model, tmp_path / name)

    light, heavy = bundle("light", 0), bundle("heavy", 1)
    done = qcc("bench", heavy, "--baseline", light, "--seconds=0", "--threads=1", status=3)
    assert "heavy: new: matmul" in done.stdout.split("layer\n")[1].splitlines()[0]
    assert "more multiply-adds" in done.stderr and "--tolerance" in done.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("bench b --tolerance 5", "goes with --baseline"),
        ("bench b --baseline a --runs 5", "--seconds"),
        ("bench b --baseline a --tolerance -1", "a percentage"),
        ("eval b --input d --labels l --min-sqnr 20", "goes with --baseline"),
        ("eval b --input d --baseline a --tolerance 1", "--labels"),
        ("eval b --input d --baseline a --metric map", "--labels"),
    ],
)
def test_gates_refuse_options_that_would_do_nothing(qcc, line, words):
    assert words in qcc(*line.split(), status=2).stderr
