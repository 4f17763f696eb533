"""Random ONNX models against ONNX Runtime. check_models.c says what is checked on each."""

import os
import shutil
import statistics
import subprocess
from collections import Counter

import numpy as np
import pytest
from random_onnx import COARSE, FEEDS, session_of
from random_steps import STEPS, random_model

from harness import BUILD, TIMEOUT_SECONDS, save_inputs, sqnr_db

BATCH = 50
# Batches take turns with the kernels.
KERNELS = [
    {"QCC_PROVIDER": "own"},
    {"QCC_PROVIDER": "own", "QCC_ISA": "avx2"},
    {"QCC_PROVIDER": "own", "QCC_ISA": "portable"},
    {"QCC_PROVIDER": "onednn"},
]
# INT8 must come this near to an output that noise of its size leaves that near.
INT8_DB, STEADY_DB = 10, 25


def write_case(folder, seed, tally):
    """Returns whether each output is steady enough to judge INT8 by."""
    builder, steps = random_model(seed)
    model, outputs = builder.finish()
    session = session_of(model)
    for feed in range(FEEDS):
        inputs = {x.name: x.runs[feed] for x, _ in builder.inputs}
        results = zip(outputs, session.run(None, inputs), strict=True)
        save_inputs(folder / f"in{feed}", inputs)
        save_inputs(folder / f"out{feed}", {y.name: result for y, result in results})
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    tally["steps"].update(steps)
    tally["operators"].update(node.op_type for node in model.graph.node)
    return [
        y.is_float
        and y.runs[0].shape == y.runs[COARSE].shape
        and sqnr_db(y.runs[0], y.runs[COARSE]) >= STEADY_DB
        for y in outputs
    ]


def check_batch(folder, seeds, tally, ratios):
    """Returns the faults, and keeps only their folders."""
    steady = {str(seed): write_case(folder / str(seed), seed, tally) for seed in seeds}
    done = subprocess.run(
        [BUILD / "tests" / "check-models", *steady],
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | KERNELS[seeds[0] // BATCH % len(KERNELS)],
        timeout=TIMEOUT_SECONDS,
    )
    if done.returncode:
        return [f"check-models died with {done.returncode}: {done.stderr[-500:]}"]
    faults = []
    for line, seed in zip(done.stdout.splitlines(), steady, strict=True):
        verdict, *words = line.split()
        judged = np.float64(words)[steady[seed]] if verdict == "ok" else []
        ratios.extend(judged)
        refused = verdict == "import:" and "a broadcast extent is" in line  # docs/limits.md
        tally["verdicts"]["refused"] += refused
        if refused or (verdict == "ok" and all(judged >= INT8_DB)):
            shutil.rmtree(folder / seed)
        else:
            faults.append(f"{folder / seed}: {f'INT8 gives {judged} dB' if len(judged) else line}")
    return faults


def check_seeds(folder, seeds):
    tally, ratios, faults = (
        {"steps": Counter(), "operators": Counter(), "verdicts": Counter()},
        [],
        [],
    )
    for start in range(0, len(seeds), BATCH):
        faults += check_batch(folder, seeds[start : start + BATCH], tally, ratios)
    rounded = [ratio for ratio in ratios if ratio < 80]
    print(
        f"{len(seeds)} models, {tally['operators'].total()} nodes of {len(tally['operators'])} "
        f"operators, {tally['verdicts']['refused']} refused, {len(faults)} faults; "
        f"{len(rounded)} outputs that INT8 changes: "
        f"median {statistics.median(rounded):.1f} dB, least {min(rounded):.1f} dB"
    )
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    return set(tally["steps"])


def test_a_few_random_models(tmp_path):
    check_seeds(tmp_path, range(2 * BATCH))


@pytest.mark.long
def test_many_random_models(tmp_path):
    first, end = map(int, os.environ.get("QCC_SEEDS", "0:10000").split(":"))
    assert check_seeds(tmp_path, range(first, end)) == set(STEPS)
