"""The machine code that nvcc makes of the product kernels, which nothing here can run."""

import re
import shutil
import sysconfig
from pathlib import Path

import pytest

from cuda_bundles import need_cuda_runtime, succeed
from harness import BUILD, ROOT

LIBRARY = BUILD / "lib" / "libqcc-runtime-cuda.a"
# For each source: its kernels, with how many instances each has.
KERNELS = {
    "implicit": {"implicit_product": 4},
    "matmul": {"matmul_product": 1},
    "attention": {"attention_product": 1, "weigh_in_float": 1},
    "depthwise": {"depthwise_product": 1},
    "dense": {"join_taps": 1, "finish_sums": 1},
    "cublas": {"write_windows": 1},
    "float_product": {"float_product": 1, "narrow_product": 1},
}
ON_TENSOR_CORES = ("implicit", "matmul", "attention")


def tool(name):
    """From the toolkit, or from NVIDIA's wheels, since a small toolkit has no disassembler."""
    wheels = Path(sysconfig.get_path("purelib")).glob("nvidia/cu*/bin")
    for folder in (None, "/usr/local/cuda/bin", *wheels):
        if path := shutil.which(name, path=folder):
            return path
    pytest.skip(f"{name} of the CUDA Toolkit is not installed")


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    """extracted(source, "elf" or "ptx") maps each architecture in the library to its file."""
    need_cuda_runtime()

    def extract(source, kind):
        folder = tmp_path_factory.mktemp(source)
        succeed("ar", "x", "--output", folder, LIBRARY, f"{source}.cu.o")
        succeed("env", "-C", folder, tool("cuobjdump"), f"-x{kind}", "all", f"{source}.cu.o")
        files = {int(re.search(r"sm_(\d+)", f.name)[1]): f for f in folder.glob("*sm_*")}
        if kind == "ptx" and not files:
            pytest.skip("the library was built without PTX")
        assert files
        return files

    return extract


def output_of(*command):
    """ptxas reports on stderr."""
    return succeed("sh", "-c", '"$@" 2>&1', "sh", *command)


def disassemble(cubin, kernel):
    """The instructions of each instance of a kernel."""
    sections = succeed(tool("nvdisasm"), "-c", cubin).split("\n.text.")[1:]
    return [text for text in sections if kernel in text.partition(":")[0]]


def assert_no_spills(log, source):
    frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes", log)
    assert len(frames) == sum(KERNELS[source].values()), log
    assert set(frames) == {("0", "0", "0")}, log


@pytest.mark.parametrize("source", KERNELS)
def test_no_cubin_has_a_stack_to_spill_to(extracted, source):
    for arch, cubin in extracted(source, "elf").items():
        usage = succeed(tool("cuobjdump"), "--dump-resource-usage", cubin)
        kernels = re.findall(r"Function (\w+):\s+REG:\d+ STACK:(\d+)", usage)
        for name, count in KERNELS[source].items():
            assert [stack for found, stack in kernels if name in found] == ["0"] * count, arch


@pytest.mark.parametrize("source", ON_TENSOR_CORES)
def test_ptxas_reports_no_spills(extracted, source, tmp_path):
    arch, ptx = max(extracted(source, "ptx").items())
    log = output_of(tool("ptxas"), "-v", f"-arch=sm_{arch}", ptx, "-o", tmp_path / "cubin")
    assert_no_spills(log, source)


@pytest.mark.parametrize("source", ON_TENSOR_CORES)
def test_products_run_on_tensor_cores(extracted, source):
    kernel = f"{source}_product"
    for arch, cubin in extracted(source, "elf").items():
        instances = disassemble(cubin, kernel)
        assert len(instances) == KERNELS[source][kernel]
        for code in instances:
            assert ("IMMA.16832.U8.S8" if arch >= 80 else "IMMA.8816.U8.S8") in code, arch
            assert "LDSM" in code, arch
            assert ("LDGSTS" in code) == (arch >= 80 and source == "implicit"), arch


def compile_source(source, cubin, *options):
    includes = ("-I", ROOT, "-I", ROOT / "runtime" / "include")
    path = ROOT / "runtime" / "cuda" / "layer" / f"{source}.cu"
    command = (tool("nvcc"), "-std=c++17", "-fmad=false", "-cubin", "-Xptxas=-v", *includes)
    return output_of(*command, *options, path, "-o", cubin)


@pytest.mark.long
@pytest.mark.parametrize("arch", [86, 89, 100, 120])
def test_other_cards_have_no_spills(arch, tmp_path):
    if f"sm_{arch}" not in succeed(tool("nvcc"), "--list-gpu-code").split():
        pytest.skip(f"this nvcc does not know sm_{arch}")
    for source in ON_TENSOR_CORES:
        assert_no_spills(compile_source(source, tmp_path / "cubin", f"-arch=sm_{arch}"), source)


@pytest.mark.long
@pytest.mark.parametrize("source", ON_TENSOR_CORES)
def test_cards_without_tensor_cores_get_dp4a(source, tmp_path):
    """CUDA 13 has dropped those cards, so their code is built for the first that it knows."""
    log = compile_source(source, tmp_path / "cubin", "-arch=sm_75", "-DQCC_ARCH=61")
    assert_no_spills(log, source)
    instances = disassemble(tmp_path / "cubin", f"{source}_product")
    assert instances
    assert all("IDP.4A.U8.S8" in code and "IMMA" not in code for code in instances)
