"""What a server needs of a bundle: failed allocations, steady memory, and no races."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness import BUILD, ROOT
from projects import call

PROGRAMS = Path(__file__).parent / "programs"
# With AVX2, a layer this small already goes by Winograd. Freed memory must not wait in a cache.
ENVIRONMENT = {"QCC_ISA": "avx2", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
WRAPS = "-Wl,--wrap=qcc_pool_alloc,--wrap=qcc_block_reserve"
# The sanitizer does not see the copies that gcc expands in line.
TSAN = "-O1 -g1 -fsanitize=thread -fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset"
# Every kind of step that allocates when it is loaded, and every algorithm.
STEPS = {
    *("normalize_pixels", "concat", "max_pool", "resize", "softmax", "yolo_box", "multiclass_nms"),
    *("conv int8 direct", "conv int8 winograd", "conv int8 depthwise", "linear int8 direct"),
    *("attention int8", "matmul int8", "lstm int8", "gru int8", "top_k"),
}


def model_text():
    rng = np.random.default_rng(0)

    def weight(name, *shape):
        values = rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
        return f"%{name} = const {{value = f32{list(shape)} {values.ravel().round(4).tolist()}}}"

    same = "pad_before = [1, 1], pad_after = [1, 1]"
    return f"""qir 1
        %image = input : f32[batch, h, w, 1]
        {weight("w_stem", 31, 3, 3, 1)}
        {weight("w_block", 31, 3, 3, 31)}
        {weight("w_each", 31, 3, 3, 1)}
        {weight("w_sum", 31, 1, 1, 31)}
        {weight("w_head", 14, 1, 1, 62)}
        %stem = conv %image, %w_stem {{{same}, act = relu}}
        %block = conv %stem, %w_block, none, %stem {{{same}, act = relu}}
        %each = conv %block, %w_each {{{same}, groups = 31, act = relu}}
        %sum = conv %each, %w_sum, none, %stem
        %joined = concat %each, %sum {{axis = 3}}
        %pooled = max_pool %joined {{kernel = [2, 2], strides = [2, 2]}}
        %grid = resize %pooled {{shape = [batch, 3, div(w, 2), 62], mode = linear}}
        %head = conv %grid, %w_head
        %size = const {{value = i32[1, 2] [480, 620]}}
        %sizes = expand %size {{shape = [batch, 2]}}
        %boxes, %scores = yolo_box %head, %sizes {{anchors = [10, 13, 30, 23], stride = 8,
            centre_scale = 1}}
        %rows, %at, %found = multiclass_nms %boxes, %scores {{count = "kept",
            score_threshold = 0.2, overlap_threshold = 0.5, per_image = 20}}
        %best, %places = top_k %rows {{axis = 1, k = 2}}
        output %best

        {"".join(weight(f"w_{name}", 16, 62) + chr(10) for name in "qkv")}
        {weight("w_gates", 128, 16)}
        {weight("w_lstm", 128, 16)}
        {weight("w_updates", 48, 32)}
        {weight("w_gru", 48, 16)}
        {weight("w_key", 16, 16)}
        %tokens = reshape %grid {{shape = [batch, 3*div(w, 2), 62]}}
        %q = linear %tokens, %w_q
        %k = linear %tokens, %w_k
        %v = linear %tokens, %w_v
        %mixed = attention %q, %k, %v {{heads = 2, scale = 0.3}}
        %timed = transpose %mixed {{perm = [1, 0, 2]}}
        %gates = linear %timed, %w_gates
        %both, %hidden, %cell = lstm %gates, %w_lstm {{direction = both}}
        %updates = linear %both, %w_updates
        %states, %last = gru %updates, %w_gru
        %chances = softmax %states {{axis = 2}}
        output %chances
        %key = linear %mixed, %w_key
        %products = matmul %mixed, %key {{transpose_b = true}}
        %sums = reduce_sum %products {{axes = [2]}}
        output %sums
    """


@pytest.fixture(scope="module")
def bundle(qcc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "model.qir").write_text(model_text())
    (folder / "photos").mkdir()
    for i, photo in enumerate(np.random.default_rng(0).integers(0, 256, (4, 32, 32), np.uint8)):
        Image.fromarray(photo).save(folder / "photos" / f"{i}.png")
    flags = ["-O0", "--shared", "--input-type=u8", "--layout=nhwc", "--multiple=2"]
    return qcc.compile(folder / "model.qir", folder / "bundle", *flags, calib=folder / "photos")


def build(program, bundle, *words):
    flags = ["-D_GNU_SOURCE", "-O1", "-fPIE", "-pie", "-fopenmp", "-Wall", "-Werror"]
    sources = [PROGRAMS / f"{program.name}.c", PROGRAMS / "job.c"]
    call("gcc", *flags, f"-I{BUILD}/include", f"-I{bundle}", *sources, *words, "-o", program)
    return program


def linked(bundle, runtime=BUILD):
    weights = f'-DWEIGHTS="{bundle}/model.weights"'
    return weights, bundle / "model.c", runtime / "lib/libqcc-runtime.a", "-lm"


@pytest.fixture(scope="module")
def failures(bundle):
    words = PROGRAMS / "allocator.c", WRAPS, *linked(bundle)
    return build(bundle.parent / "failures", bundle, *words)


def fail_each_allocation(program, provider):
    *steps, count = call(program, env={**ENVIRONMENT, "QCC_PROVIDER": provider}).splitlines()
    return set(steps), int(count)


def test_each_failed_allocation_is_a_status(failures):
    steps, count = fail_each_allocation(failures, "own")
    assert steps >= STEPS
    assert count > 200


@pytest.mark.long
def test_each_failed_allocation_beside_onednn_is_a_status(failures):
    if b"libdnnl.so" not in failures.read_bytes():
        pytest.skip("the runtime was built without oneDNN")
    assert "conv int8 onednn" in fail_each_allocation(failures, "onednn")[0]


def test_each_failed_allocation_in_a_shared_library_is_a_status(bundle, tmp_path):
    words = PROGRAMS / "allocator.c", bundle / "libmodel.so", f"-Wl,-rpath,{bundle}"
    assert fail_each_allocation(build(tmp_path / "failures", bundle, *words), "own")[1] > 20


@pytest.fixture(scope="module")
def growth(bundle):
    return build(bundle.parent / "growth", bundle, PROGRAMS / "allocator.c", WRAPS, *linked(bundle))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("runs", [1200, pytest.param(100_000, marks=pytest.mark.long)])
def test_changing_shapes_do_not_grow_memory(growth, runs, threads):
    call(growth, runs, threads, env={**ENVIRONMENT, "QCC_PROVIDER": "own"})


@pytest.fixture(scope="module")
def threads(bundle):
    """A processor of no known name gets the portable kernels only, which are the same sources."""
    runtime = BUILD / "threads"
    options = ["-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=any", "-DQCC_SANITIZE=ON"]
    options += ["-DCMAKE_C_COMPILER=gcc", f"-DCMAKE_C_FLAGS={TSAN}"]
    call("cmake", "-S", ROOT / "runtime", "-B", runtime, *options)
    call("cmake", "--build", runtime, "--parallel", os.cpu_count())
    program = build(bundle.parent / "threads", bundle, *TSAN.split(), *linked(bundle, runtime))
    # Older sanitizers cannot cope with the random addresses of newer kernels.
    return "setarch", "--addr-no-randomize", program


@pytest.mark.long
def test_eight_threads_run_clean_under_thread_sanitizer(threads):
    assert call(*threads, env={"TSAN_OPTIONS": "halt_on_error=1"}) == ""


@pytest.mark.long
def test_thread_sanitizer_sees_into_the_kernels(threads):
    report = call(*threads, "race", env={"TSAN_OPTIONS": "halt_on_error=1"}, status=66)
    assert "data race" in report
    assert "runtime/cpu/" in report
