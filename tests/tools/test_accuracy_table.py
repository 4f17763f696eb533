"""The arithmetic of the accuracy benchmark."""

import numpy as np
import pytest

from bench.accuracy import scores, tables
from bench.accuracy.measure import Result, Row
from detections import average_precision


def test_the_interval_is_paired():
    baseline, changed = np.ones(2000), np.ones(2000)
    baseline[:500], changed[:400], changed[-80:] = 0, 0, 0
    interval = scores.paired_interval(scores.mean_of(baseline), scores.mean_of(changed), 2000)
    margin = 100 * 1.96 * np.sqrt(100 + 80) / 2000
    assert interval == pytest.approx((1 - margin, 1 + margin), abs=margin / 10)


def test_map_of_a_resample_is_that_of_the_repeated_photos():
    random, truth, found = np.random.default_rng(0), [], []
    for _ in range(4):
        low = random.uniform(0, 0.5, (3, 2))
        truth.append(np.c_[[0, 1, 1], np.ones(3), low, low + 0.3])
        rows = np.vstack([truth[-1]] * 2)
        found.append(
            np.c_[rows[:, 0], random.random(6), rows[:, 2:] + random.normal(0, 0.03, (6, 4))]
        )
    photos = [0, 0, 0, 2, 3]
    chosen = [[side[i] for i in photos] for side in (truth, found)]
    expected = np.mean([average_precision(*chosen, c, t) for c in (0, 1) for t in (0.5, 0.75)])
    score = scores.mean_average_precision(found, truth, (0.5, 0.75))
    assert 0.2 < expected < 0.9
    assert score(np.bincount(photos)) == pytest.approx(100 * expected)


def test_the_lead_is_over_the_best_setting_of_the_better_peer():
    def row(*figures):
        results = [Result(engine, "", db, db, 0, (0, 0), 0) for engine, db in figures]
        return Row("net", "top-1", 1, 1, 50, results)

    rows = [
        row(("qcc", 30), ("ONNX Runtime", 20), ("NNCF", 18), ("NNCF", 26)),
        row(("qcc", 10), ("ONNX Runtime", 11)),
        row(("qcc", 99)),
    ]
    leads = [line.split("|")[5].strip() for line in tables.sqnr_table(rows).splitlines()[2:]]
    assert leads == ["+4.0", "-1.0", "-", "+1.5"]
