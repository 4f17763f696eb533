"""Each Paddle operator against Paddle, in both kinds of graph file and at two input shapes."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from paddle_reference import call, difference, output_names

GRAPHS = [
    "activations",
    "arithmetic",
    "constants",
    "shapes",
    "indexing",
    "layers",
    "norms",
    "resizes",
]
GRAPHS += ["reductions", "recurrent", "detection"]
CASES = [(kind, graph) for kind in ("program", "pir") for graph in GRAPHS]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in ("program", "pir")}
    for kind, folder in folders.items():
        call("operators", folder, pir=kind == "pir")
    return folders


@pytest.mark.parametrize(("kind", "graph"), [*CASES, ("program", "old_operators")])
def test_operators_match_paddle(qcc, saved, tmp_path, kind, graph):
    folder = saved[kind] / graph
    bundle, names = qcc.compile(folder, tmp_path / "bundle"), output_names(qcc, folder)
    lines, faults = json.loads((folder / "lines.txt").read_text()), []
    for i in range(2):
        got, expected = qcc.run(bundle, folder / f"in{i}.npz"), np.load(folder / f"out{i}.npz")
        for k, (name, line) in enumerate(zip(names, lines, strict=True)):
            fault = difference(expected[f"arr_{k}"], got[name])
            if fault:
                faults.append(f"paddle_operators.py:{line}, output {k}, feed {i}: {fault}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("graph", [*GRAPHS, "old_operators"])
def test_exports_to_onnx_match_paddle(qcc, saved, tmp_path, graph):
    folder, path = saved["program"] / graph, tmp_path / "exported.onnx"
    names = [port["name"] for port in json.loads(qcc("info", folder, "--json").stdout)["outputs"]]
    lines = json.loads((folder / "lines.txt").read_text())
    kept, command = range(len(names)), ("export", folder, "--precision", "f32", "-o", path)
    if graph == "detection":
        assert "threshold that decays" in qcc(*command, status=1).stderr
        source = Path(__file__).with_name("paddle_operators.py").read_text().splitlines()
        kept = [k for k in kept if "nms_eta" not in source[lines[k] - 1]]
        command += ("--outputs", ",".join(names[k] for k in kept))
    qcc(*command)
    onnx.checker.check_model(path, full_check=True)
    session, faults = onnxruntime.InferenceSession(path), []
    for i in range(2):
        feed, expected = np.load(folder / f"in{i}.npz"), np.load(folder / f"out{i}.npz")
        got = session.run(None, {port.name: feed[port.name] for port in session.get_inputs()})
        for k, actual in zip(kept, got, strict=True):
            if fault := difference(expected[f"arr_{k}"], actual):
                faults.append(f"paddle_operators.py:{lines[k]}, output {k}, feed {i}: {fault}")
    assert not faults, "\n".join(faults)
