"""--target cuda from the command line, and its bundles in applications."""

import json

import numpy as np
import pytest

from cuda_bundles import (
    LOADER,
    NO_GPU,
    assert_finds_no_gpu,
    assert_links_with_make,
    assert_same_bits,
    compile_for_both,
    emulated_qcc,
    install_qcc,
    need_cuda_runtime,
    succeed,
)
from harness import BUILD, ROOT

DEMO = ROOT / "tools" / "demo"
LABELLED = ("--input", DEMO / "eval.npz", "--labels", DEMO / "labels.npy", "--max-samples", 6)


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    return emulated_qcc(tmp_path_factory.mktemp("emulated"))


@pytest.fixture(scope="module")
def bundles(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    return compile_for_both(qcc, DEMO / "digits.onnx", folder, "--calib", DEMO / "calib.npz", "-O0")


def digits(count):
    return {name: array[:count] for name, array in np.load(DEMO / "eval.npz").items()}


def test_both_targets_have_one_schedule_and_the_same_weights(bundles):
    cpu, cuda = bundles
    assert (cuda / "model.weights").read_bytes()[64:] == (cpu / "model.weights").read_bytes()[64:]
    reports = [json.loads((bundle / "report.json").read_text()) for bundle in bundles]
    assert [report.pop("target") for report in reports] == ["cpu", "cuda"]
    assert reports[0] == reports[1]
    own = [
        [
            line.replace("qcc_cuda_kernel", "qcc_kernel")
            for line in (bundle / "model.c").read_text().splitlines()
            if "backend" not in line and "checksum" not in line
        ]
        for bundle in bundles
    ]
    assert own[0] == own[1]


def test_run_gives_the_cpus_bits(qcc, emulated, bundles):
    cpu, cuda = bundles
    assert_same_bits(qcc.run(cpu, digits(5)), emulated.run(cuda, digits(5), "--batch", 2))


def test_a_float_bundle_gives_the_cpus_bits(qcc, emulated, tmp_path):
    cpu, cuda = compile_for_both(qcc, DEMO / "digits.onnx", tmp_path, "--precision", "f32")
    assert_same_bits(qcc.run(cpu, digits(1)), emulated.run(cuda, digits(1)))


def test_eval_gives_the_cpus_score(qcc, emulated, bundles):
    cpu, cuda = bundles
    score = json.loads(emulated("eval", cuda, *LABELLED, "--json").stdout)["top1"]
    assert score == json.loads(qcc("eval", cpu, *LABELLED, "--json").stdout)["top1"] > 0.5


def test_bench_names_the_gpu_and_not_the_cpus_peak(emulated, bundles):
    done = emulated("bench", bundles[1], "--runs", 1, "--seconds", 0.001, "--profile", "--json")
    result = json.loads(done.stdout)
    assert result["isa"] == "sm_80"
    layers = [step for step in result["profile"] if step["kernel"] == "conv"]
    assert layers
    assert all(step["macs"] > 0 and "share_of_peak" not in step for step in layers)


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("EMULATED_CUDA_FAULT", "no-driver", "no NVIDIA driver was found"),
        ("EMULATED_CUDA_FAULT", "no-device", "no NVIDIA GPU was found"),
        ("EMULATED_CUDA_MEMORY", "9000", "out of GPU memory"),
    ],
)
def test_run_says_what_the_machine_lacks(emulated, bundles, tmp_path, variable, value, words):
    command = ("run", bundles[1], "--input", DEMO / "eval.npz", "-o", tmp_path / "out")
    assert words in emulated(*command, status=1, env={variable: value}).stderr
    assert not (tmp_path / "out").exists()


def test_a_qcc_without_the_runtime_compiles_and_says_how_to_run(tmp_path):
    plain = install_qcc(tmp_path / "prefix", BUILD)
    assert "libcu" not in succeed("readelf", "--dynamic", plain.path)
    bundle = plain.compile(DEMO / "digits.onnx", tmp_path / "bundle", "--target", "cuda")
    assert "-DQCC_CUDA=ON" in plain("bench", bundle, status=1).stderr


def test_the_real_runtime_loads_and_finds_no_gpu(qcc, bundles):
    need_cuda_runtime()
    assert "no NVIDIA" in qcc("bench", bundles[1], status=1, env=NO_GPU).stderr


def test_make_glue_links_cublas(bundles, tmp_path):
    need_cuda_runtime()
    assert_links_with_make(bundles[1], tmp_path)
    assert "libcublas" in succeed("readelf", "--dynamic", tmp_path / "app")


def assert_links_with_cmake(bundle, folder, preamble, *options):
    (folder / "main.c").write_text(LOADER)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.18)\nproject(app C)\n{preamble}\n"
        f'include("{bundle}/model.cmake")\nadd_executable(app main.c)\n'
        "target_link_libraries(app PRIVATE qcc::model)\n"
    )
    succeed("cmake", "-S", folder, "-B", folder / "build", *options)
    succeed("cmake", "--build", folder / "build", "--target", "app")
    assert_finds_no_gpu(folder / "build" / "app", bundle)


def test_cmake_glue(bundles, tmp_path):
    need_cuda_runtime()
    assert_links_with_cmake(bundles[1], tmp_path, "", f"-DQCC_ROOT={BUILD}")


@pytest.mark.long
def test_cmake_glue_after_add_subdirectory(bundles, tmp_path):
    need_cuda_runtime()
    preamble = f'add_subdirectory("{ROOT}/runtime" runtime)'
    options = ("-DQCC_CUDA=ON", "-DCMAKE_CUDA_ARCHITECTURES=80-real")
    assert_links_with_cmake(bundles[1], tmp_path, preamble, *options)
