"""The corpus's trap cases, each judged by its case.json."""

import json

import numpy as np

from harness import sqnr_db

ISAS = ("portable", "avx2", "avx-vnni", "avx512-vnni")


def worst_sqnr(case, rule, outputs):
    worst = np.inf
    for file in (case / "expected").glob("*.npy"):
        pair, axis = (np.load(file), outputs[file.stem]), rule["per_channel_axis"]
        pairs = (
            [pair] if axis is None else zip(*(np.moveaxis(a, axis, 0) for a in pair), strict=True)
        )
        worst = min(worst, *(sqnr_db(*each) for each in pairs))
    return worst


def test_every_case_under_every_instruction_set(qcc, shared, tmp_path):
    cases, scores = sorted(path.parent for path in shared.glob("cases/*/case.json")), {}
    assert cases
    for case in cases:
        rule, bundle = json.loads((case / "case.json").read_text()), tmp_path / case.name
        command = ("compile", case / "model.onnx", "--calib", case / "calib", "-o", bundle)
        if rule["expect"] == "refuse":
            message = qcc(*command, status=1).stderr.replace(str(case), "").lower()
            assert all(word.lower() in message for word in rule["message_has"]), message
            assert not bundle.exists()
            continue
        qcc(*command)
        for isa in ISAS:
            outputs = qcc.run(bundle, case / "input", env={"QCC_ISA": isa})
            scores[case.name, isa] = (worst_sqnr(case, rule, outputs), rule["min_sqnr_db"])
    assert {key: score for key, (score, least) in scores.items() if not score >= least} == {}
