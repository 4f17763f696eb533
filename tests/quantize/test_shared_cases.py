"""The corpus's trap cases, each judged by its case.json."""

import json

import numpy as np
from nets import worst_sqnr_db

ISAS = ("portable", "avx2", "avx-vnni", "avx512-vnni")


def worst_sqnr(case, rule, outputs):
    files, axis = (case / "expected").glob("*.npy"), rule["per_channel_axis"]
    return min(worst_sqnr_db(np.load(file), outputs[file.stem], axis) for file in files)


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
