"""--embed-weights and --shared, and the Python example that calls the library."""

import ctypes
import re
import runpy
import shutil
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image

from cuda_bundles import install_qcc, need_cuda_runtime
from harness import BUILD, ROOT, onnxruntime_outputs, sqnr_db
from projects import DEMO, DIGITS, EMBEDDED, assert_reads_digits, call, digits

EXAMPLES = ROOT / "docs" / "examples"
Model = runpy.run_path(str(EXAMPLES / "qcc_library.py"))["Model"]
RUNTIME = [f"-I{BUILD}/include", f"-L{BUILD}/lib", "-lqcc-runtime", "-fopenmp", "-lm"]


@pytest.fixture(scope="module")
def int8(qcc, tmp_path_factory):
    flags = ["--shared", "--max-samples=16", "-O0", "--resize=36", "--crop=32"]
    return qcc.compile(DIGITS, tmp_path_factory.mktemp("int8"), *flags, calib=DEMO / "calib.npz")


@pytest.fixture(scope="module")
def exact(qcc, tmp_path_factory):
    return qcc.compile(DIGITS, tmp_path_factory.mktemp("f32"), "--shared")


def exports(library):
    return set(call("nm", "-D", "--defined-only", "--format=just-symbols", library).split())


def declared(*headers):
    text = "".join((ROOT / f"runtime/include/qcc/{name}.h").read_text() for name in headers)
    return set(re.findall(r"^\w.*?\b(qcc_\w+)\(", text, re.M))


def test_a_library_exports_the_headers_functions_and_no_more(int8, exact):
    expected = declared("library", "runtime", "frame")
    assert exports(int8 / "libdigits.so") == exports(exact / "libdigits.so") == expected


def test_two_libraries_of_one_name_share_a_process(qcc, int8, exact, tmp_path):
    paths = [shutil.copy(b / "libdigits.so", tmp_path / b.name) for b in (int8, exact)]
    ctypes.CDLL(paths[0], ctypes.RTLD_GLOBAL)
    small, large = (Model(path, 2) for path in paths)
    inputs = {"image": digits()}
    expected = onnxruntime_outputs(DIGITS, inputs)["logits"]
    assert sqnr_db(expected, large.run(digits())["logits"]) > 80
    assert 20 < sqnr_db(expected, small.run(digits())["logits"]) < 60
    assert small.run(digits())["logits"].tobytes() == qcc.run(int8, inputs)["logits"].tobytes()
    strided = np.float64(digits())[::7]
    assert np.array_equal(large.run(strided)["logits"], large.run(digits())["logits"][::7])
    with pytest.raises(RuntimeError, match="image"):
        small.run(digits()[..., :31])
    with pytest.raises(ValueError, match="without photos"):
        large.fit(np.zeros((8, 8, 3), np.uint8))


def test_an_output_whose_size_depends_on_the_data(qcc, tmp_path):
    graph = helper.make_graph(
        [helper.make_node("Sub", ["a", "b"], ["d"]), helper.make_node("NonZero", ["d"], ["at"])],
        "differences",
        [helper.make_tensor_value_info(name, TensorProto.INT64, ["n", 3]) for name in "ab"],
        [helper.make_tensor_value_info("at", TensorProto.INT64, [2, "found"])],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), tmp_path / "m")
    model = Model(qcc.compile(tmp_path / "m", tmp_path / "b", "--shared") / "libm.so")
    a, b = np.random.default_rng(0).integers(0, 2, (2, 5, 3))
    assert np.array_equal(model.run(a, b)["at"], np.nonzero(a - b))
    assert model.run(a, a)["at"].shape == (2, 0)


def test_the_python_example_gives_what_qcc_run_does(qcc, int8, tmp_path):
    photos = [tmp_path / f"{i}.png" for i in range(5)]
    for image, path in zip(digits(), photos, strict=False):
        Image.fromarray(np.uint8(image[0].clip(0, 1) * 255)).resize((90, 70)).save(path)
    text = call(sys.executable, "-B", EXAMPLES / "classify.py", int8 / "libdigits.so", *photos)
    classes, scores, _ = zip(*map(str.split, text.splitlines()), strict=True)
    expected = qcc.run(int8, tmp_path)["logits"]
    assert np.array_equal(np.array(classes, int), expected.argmax(1))
    assert np.array_equal(np.array(scores, np.float32), expected.max(1))


UNLOADS = """
#include <dlfcn.h>
#include <qcc/library.h>
#include <unistd.h>
#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

int main(int argc, char **argv) {
    static float image[64 * 32 * 32], scores[64 * 10];
    QccTensor in = {image, 4, {64, 1, 32, 32}}, out = {scores, .capacity = 64 * 10};
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        QccModel *model;
        QccInstance *instance;
        if (CALL(qcc_library_load)(&model, NULL) ||
            CALL(qcc_instance_create)(model, 2, &instance, NULL) ||
            CALL(qcc_run)(instance, &in, &out, NULL))
            return 1;
        CALL(qcc_instance_free)(instance);
        CALL(qcc_model_free)(model);
        if (dlclose(library) || dlopen(argv[i], RTLD_NOW | RTLD_NOLOAD))
            return 2;
        usleep(50000);
    }
}
"""


def test_a_library_can_be_unloaded_while_openmp_spins(int8, exact, tmp_path):
    (tmp_path / "main.c").write_text(UNLOADS)
    call("cc", "main.c", RUNTIME[0], "-ldl", cwd=tmp_path)
    libraries = [bundle / "libdigits.so" for bundle in (int8, exact)]
    call(tmp_path / "a.out", *libraries, env={"OMP_WAIT_POLICY": "active"})


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_embedded_weights_need_no_file(qcc, tmp_path, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    bundle = qcc.compile(DIGITS, tmp_path / "the bundle", "--embed-weights")
    (tmp_path / "main.c").write_text(EMBEDDED)
    strict = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic", "-O2"]
    call(compiler, "-c", *strict, bundle / "digits.c", "-I", bundle, RUNTIME[0], cwd=tmp_path)
    call("cc", "main.c", "digits.o", "-I", bundle, *RUNTIME, cwd=tmp_path)
    shutil.rmtree(bundle)
    assert_reads_digits(tmp_path / "a.out")


def test_the_library_comes_and_goes_with_its_bundle(qcc, exact, tmp_path):
    bundle = shutil.copytree(exact, tmp_path / "b")
    library, words = bundle / "libdigits.so", ["compile", DIGITS, "--precision=f32", "-o", bundle]
    before = {path: path.read_bytes() for path in bundle.iterdir()}
    failed = qcc(*words, "--shared", "--input-shape=2x1x32x32", env={"CC": "false"}, status=1)
    assert "libdigits.so" in failed.stderr
    assert {path: path.read_bytes() for path in bundle.iterdir()} == before
    call("strip", library)
    qcc(*words)
    assert not library.exists()
    library.write_text("the user's own")
    qcc(*words)
    assert "qcc did not write it" in qcc(*words, "--shared", status=1).stderr
    assert library.read_text() == "the user's own"


def test_older_weights_in_the_working_folder_are_not_taken(qcc, int8, tmp_path):
    shutil.copy(int8 / "digits.weights", tmp_path)
    qcc("compile", DIGITS, "--precision=f32", "--shared", "-o", ".", cwd=tmp_path)
    assert Model(tmp_path / "libdigits.so").run(digits())["logits"].any()


def test_a_missing_runtime_is_named(tmp_path):
    words = [
        "compile",
        DIGITS,
        "--precision=f32",
        "--shared",
        "--target=cuda",
        "-o",
        tmp_path / "b",
    ]
    assert "-DQCC_CUDA=ON" in install_qcc(tmp_path, BUILD)(*words, status=1).stderr


def test_a_cuda_library_loads_and_finds_no_gpu(qcc, tmp_path):
    need_cuda_runtime()
    library = qcc.compile(DIGITS, tmp_path, "--shared", "--target=cuda") / "libdigits.so"
    assert exports(library) == declared("library", "runtime", "frame", "cuda")
    env = {"CUDA_VISIBLE_DEVICES": ""}
    text = call(sys.executable, "-B", EXAMPLES / "classify.py", library, env=env, status=1)
    assert "--target cpu" in text
