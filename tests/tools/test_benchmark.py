"""The benchmark's arithmetic, its workers and its cache. Nothing here asserts a time."""

import math
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np
import pytest

from bench import chart, results
from bench.engines import Variant, qcc_build
from bench.metrics import sqnr_db
from bench.paths import ROOT, cached
from bench.timing import time_in_turns
from harness import onnxruntime_outputs

DEMO = ROOT / "tools" / "demo"


def row(network, **medians):
    measurements = {
        name: results.Measurement(name, name != "qcc", "", ms, 0.9 * ms, 1.1 * ms, ms, 9, None)
        for name, ms in medians.items()
    }
    return results.Row(network, 1, 2, measurements)


ROWS = [
    row("a<b", qcc=1, onnxruntime=8, openvino=9),
    row("c", qcc=4, onnxruntime=3, openvino=2),
    row("alone", qcc=5),
]


def test_table_compares_with_the_faster_peer_of_each_row():
    assert results.table(ROWS).splitlines()[2:] == [
        "| a<b | 1 | 2 | 1.00 ±10% | 8.00 ±10% | 9.00 ±10% | 8.00× |",
        "| c | 1 | 2 | 4.00 ±10% | 3.00 ±10% | 2.00 ±10% | 0.50× |",
        "| alone | 1 | 2 | 5.00 ±10% | - | - | - |",
        "| **geometric mean** |  |  |  |  |  | 2.00× |",
    ]


def test_chart_is_well_formed():
    words = [element.text for element in ElementTree.fromstring(chart.chart(ROWS))]
    assert {"a<b, batch 1, 2 threads", "8.00×", "0.50×"} <= set(words)


def test_sqnr():
    assert sqnr_db([3, 4], [3, 4.5]) == pytest.approx(20)
    assert sqnr_db([3, 4], [3, 4]) == math.inf
    assert sqnr_db([3, 4], [3, math.nan]) == -math.inf
    with pytest.raises(ValueError, match="shape"):
        sqnr_db([[3, 4]], [3, 4])


def test_cache_keeps_nothing_of_a_failure(tmp_path):
    def fail(path: Path) -> None:
        path.write_text("half")
        raise OSError("disk full")

    with pytest.raises(OSError):
        cached(tmp_path / "model", fail)
    assert not list(tmp_path.iterdir())
    cached(tmp_path / "model", lambda path: path.write_text("whole"))
    assert cached(tmp_path / "model", fail).read_text() == "whole"


def test_workers_run_the_models_that_they_time(qcc, tmp_path):
    model, inputs = DEMO / "digits.onnx", {"image": np.load(DEMO / "eval.npz")["image"][:3]}
    bundle = qcc.compile(model, tmp_path / "bundle", "--name", "model")
    variants = [
        Variant("qcc", "", str(qcc_build.link(bundle))),
        Variant("onnxruntime", "", str(model)),
    ]
    ours, peer = time_in_turns(variants, inputs, threads=2, seconds=0, rounds=3)
    for timing in (ours, peer):
        assert sqnr_db(onnxruntime_outputs(model, inputs)["logits"], timing.output) > 80
        assert len(timing.milliseconds) == 3
