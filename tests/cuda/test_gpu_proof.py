"""tools/gpu_proof.sh, on the emulation and on a machine without a GPU."""

import os
import subprocess

import pytest

from cuda_bundles import NO_GPU, need_cuda_runtime, succeed
from harness import BUILD, ROOT

SCRIPT = ROOT / "tools" / "gpu_proof.sh"
DEMO = ROOT / "tools" / "demo"
QUICK = ("--side", 16, "--batch", 2, "--seconds", 0)


def run(*command, status=0, **variables):
    env = {**os.environ, **NO_GPU, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, env=env)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def verdicts(output):
    """The table's model, batch and bytes columns."""
    rows = [line.split() for line in output.splitlines()]
    return [tuple(row[:3]) for row in rows if row[2:3] in (["same"], ["DIFFERENT"])]


@pytest.fixture(scope="module")
def bundle(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proof") / "a bundle"
    options = ("--target", "cuda", "--name", "digits", "-O0")
    return qcc.compile(DEMO / "digits.onnx", folder, *options, calib=DEMO / "calib.npz")


@pytest.fixture(scope="module")
def program():
    path = BUILD / "tests" / "gpu-proof-emulated"
    if not path.exists():
        pytest.skip("the emulated GPU is not built: it needs x86-64 and -DQCC_TESTS=ON")
    return path


@pytest.fixture(scope="module")
def prepared(bundle):
    """What the script passes for a bundle."""
    library = bundle.parent / "digits.so"
    succeed("cc", "-shared", "-fPIC", "-I", BUILD / "include", bundle / "digits.c", "-o", library)
    return bundle / "digits.weights", library


def test_networks_and_bundles_give_the_cpus_bytes(program, prepared):
    output = run(program, "--side", 16, "--batch", 1, "--seconds", 0, *prepared).stdout
    names = ("resnet50", "mobilenet_v2", "digits")
    assert verdicts(output) == [(name, "1", "same") for name in names]


def test_the_baseline_goes_through_cublas(program, prepared):
    output = run(program, *QUICK, "--only-bundles", "--profile", *prepared).stdout
    assert verdicts(output) == [("digits", "1", "same"), ("digits", "2", "same")]
    layers = [line for line in output.splitlines() if line.split()[1:2] == ["conv"]]
    assert layers
    assert all(line.count("cublas") == 1 and line.endswith("int8 cublas") for line in layers)


def test_a_faulty_kernel_fails_the_proof(program, prepared):
    command = (program, *QUICK, "--only-bundles", *prepared)
    done = run(*command, status=1, EMULATED_CUDA_REMOVED_BARRIER=1)
    assert verdicts(done.stdout) == [("digits", "1", "DIFFERENT"), ("digits", "2", "DIFFERENT")]


def test_the_real_program_says_that_there_is_no_gpu():
    need_cuda_runtime()
    assert "no GPU, so nothing was checked" in run(BUILD / "tests" / "gpu-proof", status=1).stderr


def test_the_script_refuses_bad_arguments(tmp_path):
    assert "is not a bundle" in run(SCRIPT, tmp_path, status=1).stderr
    assert "unknown option" in run(SCRIPT, "--fast", status=2).stderr
    assert "needs a value" in run(SCRIPT, "--batch", status=2).stderr


@pytest.mark.long
def test_the_script_passes_on_the_emulation(bundle, tmp_path):
    output = run(SCRIPT, "--emulated", *QUICK, bundle, QCC_BUILD=tmp_path).stdout
    assert "100% tests passed" in output
    assert [verdict for _, _, verdict in verdicts(output)] == ["same"] * 6


@pytest.mark.long
def test_the_script_builds_with_nvcc_and_finds_no_gpu(bundle, tmp_path):
    need_cuda_runtime()
    done = run(SCRIPT, bundle, status=1, QCC_BUILD=tmp_path, CUDAARCHS="80-real")
    assert "no GPU, so nothing was checked" in done.stderr.splitlines()[-1]
