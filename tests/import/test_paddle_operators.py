"""Each Paddle operator against Paddle, in both kinds of graph file and at two input shapes."""

import json

import numpy as np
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
