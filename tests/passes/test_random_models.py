"""Random ONNX models against ONNX Runtime. check_models.c says what is checked on each."""

import os
import re
import shutil
import statistics
import subprocess
from collections import Counter

import pytest
from random_onnx import FEEDS
from random_steps import STEPS, random_model

from harness import BUILD, TIMEOUT_SECONDS, save_inputs

BATCH = 50
# Batches take turns with the kernels.
KERNELS = [
    {"QCC_PROVIDER": "own"},
    {"QCC_PROVIDER": "own", "QCC_ISA": "avx2"},
    {"QCC_PROVIDER": "own", "QCC_ISA": "portable"},
    {"QCC_PROVIDER": "onednn"},
]
LEAST_INT8_DB, UNCHANGED_DB = 15, 80
# Of two free extents, only the second may be 1: see docs/limits.md.
KNOWN_LIMIT = re.compile(r"import(, as \.qir)?: .* a broadcast extent is \d+, but must be 1$")


class Survey:
    """Only the folders of faulty models are kept."""

    def __init__(self, folder):
        self.folder = folder
        self.steps, self.operators = set(), Counter()
        self.refused, self.faults, self.int8_db = 0, [], []

    def write(self, seed):
        """Returns whether each output is steady."""
        folder, (builder, steps) = self.folder / str(seed), random_model(seed)
        model, outputs = builder.finish()
        for feed in range(FEEDS):
            save_inputs(folder / f"in{feed}", {x.name: x.runs[feed] for x, _ in builder.inputs})
            save_inputs(folder / f"out{feed}", {y.name: y.runs[feed] for y in outputs})
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        self.steps.update(steps)
        self.operators.update(node.op_type for node in model.graph.node)
        return [y.is_steady() for y in outputs]

    def passes(self, line, steady):
        verdict, *words = line.split()
        if verdict != "ok":
            self.refused += bool(KNOWN_LIMIT.match(line))
            return KNOWN_LIMIT.match(line)
        judged = [float(word) for word, counts in zip(words, steady, strict=True) if counts]
        self.int8_db += [db for db in judged if db < UNCHANGED_DB]
        return all(db >= LEAST_INT8_DB for db in judged)

    def check_batch(self, seeds):
        steady = {str(seed): self.write(seed) for seed in seeds}
        done = subprocess.run(
            [BUILD / "tests" / "check-models", *steady],
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=os.environ | KERNELS[seeds[0] // BATCH % len(KERNELS)],
            timeout=TIMEOUT_SECONDS,
        )
        if done.returncode:
            self.faults.append(f"check-models died with {done.returncode}: {done.stderr[-500:]}")
            return
        for line, seed in zip(done.stdout.splitlines(), steady, strict=True):
            if self.passes(line, steady[seed]):
                shutil.rmtree(self.folder / seed)
            else:
                self.faults.append(f"{self.folder / seed}: {line}")

    def check(self, seeds):
        for start in range(0, len(seeds), BATCH):
            self.check_batch(seeds[start : start + BATCH])
        print(
            f"{len(seeds)} models, {self.operators.total()} nodes of {len(self.operators)} "
            f"operators, {self.refused} refused, {len(self.faults)} faults"
        )
        if self.int8_db:
            print(
                f"{len(self.int8_db)} steady outputs that INT8 changes: median "
                f"{statistics.median(self.int8_db):.1f} dB, least {min(self.int8_db):.1f} dB"
            )
        if self.faults:
            pytest.fail("\n".join(self.faults), pytrace=False)


def test_a_few_random_models(tmp_path):
    survey = Survey(tmp_path)
    survey.check(range(2 * BATCH))
    assert len(survey.steps) > 0.8 * len(STEPS)
    assert statistics.median(survey.int8_db) > 35


@pytest.mark.long
def test_many_random_models(tmp_path):
    survey = Survey(tmp_path)
    survey.check(range(*map(int, os.environ.get("QCC_SEEDS", "0:10000").split(":"))))
    assert not {step.__name__ for step in set(STEPS) - survey.steps}, "always dropped"
