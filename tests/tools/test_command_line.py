"""The commands' usage, results and refusals."""

import json
import re
import shutil

import numpy as np
import pytest
from onnx import helper

from harness import ROOT, contents
from mirror import save_model

DEMO = ROOT / "tools" / "demo"
DIGITS = DEMO / "digits.onnx"
COMMANDS = [
    "compile",
    "run",
    "eval",
    "bench",
    "test",
    "calibrate",
    "merge",
    "export",
    "opt",
    "info",
]


@pytest.fixture(scope="module")
def bundle(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli") / "a bundle; $(x)"
    return qcc.compile(DIGITS, folder, "--max-samples=16", calib=DEMO / "calib.npz")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_and_the_manual_has_every_option(qcc, command):
    text = qcc(command, "--help").stdout
    assert f"Examples:\n  qcc {command} " in text and text == qcc("help", command).stdout
    manual = (ROOT / "docs/commands.md").read_text() + (ROOT / "docs/data.md").read_text()
    options = re.findall(r"^  (-\S+)", text, re.MULTILINE)
    assert options and [o for o in options if not re.search(rf"`{o}[ `]", manual)] == []


def test_overview_version_and_passes(qcc):
    assert all(f"\n  {command} " in qcc("--help").stdout for command in COMMANDS)
    assert re.fullmatch(r"qcc \d+\.\d+\.\d+\n", qcc("--version").stdout)
    assert "\nfold-batch-norm " in qcc("compile", "--list-passes").stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Usage:"),
        ("compiel m", "did you mean 'compile'?"),
        ("compile", "needs MODEL"),
        ("compile m n", "'m' and 'n'"),
        ("compile m --mean 0.4 0.5 0.6", "join numbers with commas"),
        ("compile m --calibration d", "did you mean '--calib'?"),
        ("compile m --calib -o d", "--calib needs a value"),
        ("compile m --calib random", "-o DIR"),
        ("compile m --precision=int4", "int8|f32, not 'int4'"),
        ("compile m --std 1,0,1", "positive"),
        ("compile m --resize 3x", "HxW"),
        ("compile m --print-after fusee", "did you mean 'fuse'?"),
        ("run b --input d -o o --batch 0", "above 0"),
        ("run b --input d --decode ctc", "--dict"),
        ("run b --profile", "run takes no option '--profile'"),
        ("eval b --input d", "--labels"),
        ("bench b --json=1", "takes no value"),
        ("opt m -o g.txt", ".qir"),
        ("opt m --calib d -o m.onnx", "qcc export"),
        ("export m --calib d -o folder", "-o FILE.onnx"),
    ],
)
def test_wrong_usage(qcc, tmp_path, line, words):
    done = qcc(*line.split(), status=2, cwd=tmp_path)
    assert words in done.stderr and not done.stdout and not contents(tmp_path)


def test_a_mean_for_pixels_up_to_255_gets_a_warning(qcc, tmp_path):
    command = ("compile", DIGITS, "--precision", "f32", "-o", tmp_path)
    assert qcc(*command, "--mean", "127.5/255", "--std", "1").stderr == ""
    warnings = qcc(*command, "--mean", "123.7", "--std", "58.4").stderr
    assert "123.7/255" in warnings and "58.4/255" in warnings


def test_a_float_model_needs_samples(qcc, tmp_path):
    done = qcc("compile", DIGITS, "-o", "d", status=2, cwd=tmp_path)
    assert "--calib random" in done.stderr and not done.stdout and not contents(tmp_path)


def unsupported_model(folder):
    nodes = [helper.make_node("Relu", ["x"], ["r"]), helper.make_node("Mystery", ["r"], ["y"])]
    return save_model(folder / "odd.onnx", nodes, {"x": [1, 4]}, ["y"])


def test_bad_input_names_its_cause_and_spares_an_earlier_bundle(qcc, bundle, tmp_path):
    out = shutil.copytree(bundle, tmp_path / "out")
    (tmp_path / "cut.onnx").write_bytes(DIGITS.read_bytes()[:50000])
    (tmp_path / "nothing").mkdir()
    np.save(tmp_path / "small.npy", np.zeros((4, 1, 28, 28), np.float32))
    cases = [
        (["cut.onnx", "--calib", "random"], ["cut.onnx", "truncated"]),
        (["gone.onnx", "--calib", "random"], ["gone.onnx", "No such file"]),
        ([DIGITS, "--calib", "gone"], ["gone", "No such file"]),
        ([DIGITS, "--calib", "small.npy"], ["small.npy", "[4, 1, 28, 28]", "1, 32, 32]"]),
        ([DIGITS, "--calib", "random", "--input-shape", "image=1x3x32x32"], ["channel"]),
        ([DIGITS, "--calib", "nothing"], ["nothing", "empty"]),
        ([unsupported_model(tmp_path), "--calib", "random"], ["Mystery", "--outputs"]),
    ]
    for arguments, words in cases:
        message = qcc("compile", *arguments, "-o", out, status=1, cwd=tmp_path).stderr
        assert all(word in message for word in words), message
        assert contents(out) == contents(bundle)


def test_info(qcc, tmp_path):
    nodes = [helper.make_node("Conv", ["x", "w"], ["y"])]
    weight = helper.make_tensor("w", 1, [4, 3, 2, 2], range(48))
    model = save_model(tmp_path / "m.onnx", nodes, {"x": ["N", 3, 6, 6]}, ["y"], constants=[weight])
    got = json.loads(qcc("info", model, "--json").stdout)
    assert (got["format"], got["operators"], got["unsupported"]) == ("onnx", {"Conv": 1}, [])
    assert got["outputs"] == [{"name": "y", "type": "f32", "shape": ["N", 4, 5, 5]}]
    assert (got["parameters"], got["multiply_adds"]) == (48, 48 * 25)
    assert "1,200 at batch 1" in qcc("info", model).stdout
    odd = json.loads(qcc("info", unsupported_model(tmp_path), "--json").stdout)
    assert [(u["op"], u["count"]) for u in odd["unsupported"]] == [("Mystery", 1)]


def test_opt_prints_saves_and_draws(qcc, tmp_path):
    assert "batch_norm" in qcc("opt", DIGITS).stdout
    passes = "fold-constants,layout,fold-batch-norm"
    qcc("opt", DIGITS, "--passes", passes, "-o", tmp_path / "g.qir")
    text = qcc("opt", tmp_path / "g.qir").stdout
    assert "conv" in text and "batch_norm" not in text
    qcc("opt", tmp_path / "g.qir", "-o", tmp_path / "g.svg")
    assert "<svg" in (tmp_path / "g.svg").read_text()


def test_stopping_early_prints_the_graph(qcc):
    assert "conv" in qcc("compile", DIGITS, "--stop-after", "layout").stdout


def test_bench_reports_consistent_figures(qcc, bundle):
    done = qcc(
        "bench",
        bundle,
        "--runs=5",
        "--seconds=0",
        "--batch=3",
        "--threads=1",
        "--profile",
        "--json",
    )
    got = json.loads(done.stdout)
    assert (got["runs"], got["batch"], got["threads"]) == (5, 3, 1)
    assert got["inputs"] == {"image": [3, 1, 32, 32]}
    assert 0 < got["min_ms"] <= got["p10_ms"] <= got["median_ms"] <= got["p90_ms"]
    assert got["items_per_second"] == pytest.approx(3000 / got["median_ms"])
    assert sum(step["share"] for step in got["profile"]) == pytest.approx(1)
    macs = json.loads(qcc("info", DIGITS, "--json").stdout)["multiply_adds"]
    assert sum(step["macs"] for step in got["profile"]) == 3 * macs
    text = qcc("bench", bundle, "--seconds=0", "--input-shape=2x1x32x32", "--profile").stdout
    assert "image=2x1x32x32" in text and "GMAC/s" in text
    assert "1, 32, 32]" in qcc("bench", bundle, "--input-shape=1x1x9x9", status=1).stderr


def test_running_leaves_nothing_behind(qcc, bundle, tmp_path):
    before = contents(bundle)
    qcc.run(bundle, DEMO / "calib.npz", "--max-samples", 2, env={"TMPDIR": str(tmp_path)})
    assert contents(bundle) == before and not contents(tmp_path)


def test_outputs_whose_names_collide_each_get_a_file(qcc, tmp_path):
    names = {"a/b": "Neg", "a_b": "Abs", "a:b": "Relu", "a_b_2": "Sign", "../up": "Floor"}
    nodes = [helper.make_node(op, ["x"], [name]) for name, op in names.items()]
    model = save_model(tmp_path / "m.onnx", nodes, {"x": [1, 2]}, list(names))
    np.save(tmp_path / "x.npy", [[-1.5, 2.5]])
    out = tmp_path / "out"
    qcc("run", qcc.compile(model, tmp_path / "b"), "--input", tmp_path / "x.npy", "-o", out)
    files = json.loads((out / "index.json").read_text())["outputs"]
    assert (files["a_b"], files["a_b_2"], files["../up"]) == ("a_b.npy", "a_b_2.npy", ".._up.npy")
    got = [np.load(out / files[name]).ravel().tolist() for name in names]
    assert got == [[1.5, -2.5], [1.5, 2.5], [0, 2.5], [-1, 1], [-2, 2]]


def test_a_failed_run_spares_earlier_outputs(qcc, bundle, tmp_path):
    (tmp_path / "data").mkdir()
    np.save(tmp_path / "data/a.npy", np.zeros((1, 32, 32)))
    run = ["run", bundle, "--input", tmp_path / "data", "-o", tmp_path / "out"]
    qcc(*run)
    before = contents(tmp_path / "out")
    np.savez(tmp_path / "data/b.npz", np.zeros((1, 32, 32)))
    archive = (tmp_path / "data/b.npz").read_bytes()
    (tmp_path / "data/b.npz").write_bytes(archive[:6000] + b"\1" + archive[6001:])
    assert "b.npz" in qcc(*run, status=1).stderr
    assert contents(tmp_path / "out") == before


def test_damaged_bundles_are_refused(qcc, bundle, tmp_path):
    assert "report.json" in qcc("bench", tmp_path, status=1).stderr
    assert "no-such-cc" in qcc("bench", bundle, env={"CC": "no-such-cc"}, status=1).stderr
    copy = shutil.copytree(bundle, tmp_path / "b")
    (copy / "digits.weights").write_bytes((bundle / "digits.weights").read_bytes()[:-9])
    assert "weights" in qcc("bench", copy, status=1).stderr
    report = json.loads((copy / "report.json").read_text()) | {"format_version": 99}
    (copy / "report.json").write_text(json.dumps(report))
    assert "version 99" in qcc("bench", copy, status=1).stderr
