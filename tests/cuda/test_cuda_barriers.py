"""The kernel tests notice the loss of any barrier in runtime/cuda/ops."""

import os
import subprocess

import pytest

from harness import BUILD, ROOT

TESTS_OF_SOURCES = {
    "strided.cu": "movement",
    "reduce.cu": "reduction",
    "detection.cu": "detection",
    "recurrent.cu": "recurrent",
}
BARRIERS = [
    (source.name, barrier + 1)
    for source in sorted((ROOT / "runtime" / "cuda" / "ops").iterdir())
    for barrier in range(source.read_text().count("__syncthreads"))
]


@pytest.mark.parametrize(("source", "barrier"), BARRIERS)
def test_a_kernel_without_a_barrier_fails(source, barrier):
    program = BUILD / "sanitize" / "tests" / f"kernels-{TESTS_OF_SOURCES[source]}-cuda"
    if not program.exists():
        pytest.skip("it needs the sanitized build of tools/test.sh, on x86-64")
    removal = {"EMULATED_CUDA_REMOVED_BARRIER": str(barrier), "CMOCKA_TEST_ABORT": "1"}
    done = subprocess.run(
        [program], env={**os.environ, **removal}, capture_output=True, timeout=600
    )
    assert done.returncode != 0
