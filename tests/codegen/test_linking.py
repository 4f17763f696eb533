"""Bundles as applications use them: from C, C++, CMake and make."""

import os
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from harness import BUILD, ROOT, onnxruntime_outputs

EXAMPLE = ROOT / "docs" / "examples" / "classify.c"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
RUNTIME = [f"-I{BUILD}/include", f"-L{BUILD}/lib", "-lqcc-runtime", "-fopenmp", "-lm"]
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)
NORMALISE = ["--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD))]


def call(*command, status=0, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, timeout=300, **options)
    assert done.returncode == status, (done.stdout + done.stderr).decode()
    return (done.stdout if status == 0 else done.stderr).decode()


def tensor_of(pixels):
    return ((np.float32(pixels) / 255 - MEAN) / STD).transpose(2, 0, 1)[None].copy()


def classify(program, weights, pixels):
    words = call(program, weights, input=b"P6\n224 224\n255\n" + pixels.tobytes()).split()
    return int(words[1].rstrip(",")), float(words[3])


def tinted(seed):
    random = np.random.default_rng(seed)
    return np.uint8(random.integers(0, 200, 3) + random.integers(0, 56, (224, 224, 3)))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    random = np.random.default_rng(0)
    weights = {"w": random.normal(0, 0.2, (16, 3, 3, 3)), "v": random.normal(0, 0.3, (16, 10))}
    graph = helper.make_graph(
        [
            helper.make_node("Conv", ["image", "w"], ["a"], "stem", strides=[4, 4]),
            helper.make_node("Relu", ["a"], ["b"]),
            helper.make_node("GlobalAveragePool", ["b"], ["c"]),
            helper.make_node("Flatten", ["c"], ["d"]),
            helper.make_node("MatMul", ["d", "v"], ["logits"], "head"),
        ],
        "tints",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(np.float32(w), name) for name, w in weights.items()],
    )
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return path


@pytest.fixture(scope="module")
def calib():
    return {"image": np.concatenate([tensor_of(tinted(seed)) for seed in range(8)])}


@pytest.fixture(scope="module")
def bundle(qcc, model, calib, tmp_path_factory):
    return qcc.compile(model, tmp_path_factory.mktemp("int8") / "bundle", *NORMALISE, calib=calib)


def assert_classifies(program, model, bundle):
    classes = set()
    for pixels in map(tinted, range(8)):
        logits = onnxruntime_outputs(model, {"image": tensor_of(pixels)})["logits"][0]
        best, score = classify(program, bundle / "model.weights", pixels)
        assert logits[best] == pytest.approx(logits.max(), abs=0.05)
        assert score == pytest.approx(logits.max(), abs=0.05)
        classes.add(best)
    assert len(classes) > 1


def build_example(bundle, program):
    sources = [EXAMPLE, bundle / "model.c"]
    call("cc", "-std=c11", *STRICT, *sources, f"-I{bundle}", *RUNTIME, "-o", program)
    return program


def test_the_example_classifies(model, bundle, tmp_path):
    program = build_example(bundle, tmp_path / "classify")
    assert_classifies(program, model, bundle)
    assert "usage" in call(program, bundle / "model.weights", input=b"P6 8 8 255\n", status=2)
    symbols = call("nm", program)
    assert "qcc_kernel_conv" in symbols
    assert "qcc_kernel_lstm" not in symbols
    assert "dnnl" not in call("readelf", "--dynamic", program)


@pytest.mark.long
def test_the_example_classifies_a_photograph(qcc, exported, shared, tmp_path):
    model, photos = exported("resnet18"), shared / "corpus" / "imagenet"
    flags = ["--name", "model", *NORMALISE]
    bundle = qcc.compile(model, tmp_path / "bundle", *flags, calib=photos / "calib")
    program = build_example(bundle, tmp_path / "classify")
    name = onnx.load(model).graph.input[0].name
    agreed = 0
    for photo in sorted(p for p in (photos / "eval").iterdir() if "jp" in p.suffix.lower())[:20]:
        pixels = np.asarray(Image.open(photo).convert("RGB").resize((224, 224)))
        (logits,) = onnxruntime_outputs(model, {name: tensor_of(pixels)}).values()
        agreed += classify(program, bundle / "model.weights", pixels)[0] == logits.argmax()
    assert agreed >= 18


def test_cmake_glue(model, bundle, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(app C)\n"
        f'include("{bundle}/model.cmake")\nadd_executable(app "{EXAMPLE}")\n'
        "target_link_libraries(app PRIVATE qcc::model)\n"
    )
    call("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DQCC_ROOT={BUILD}")
    call("cmake", "--build", tmp_path / "build")
    assert_classifies(tmp_path / "build" / "app", model, bundle)


def test_make_glue(model, bundle, tmp_path):
    (tmp_path / "Makefile").write_text(
        f"include {bundle}/model.mk\napp: {EXAMPLE} $(model_SOURCES)\n"
        "\t$(CC) $(model_CFLAGS) $^ $(model_LIBS) -o app\n"
    )
    call("make", "-C", tmp_path, f"QCC_ROOT={BUILD}")
    assert_classifies(tmp_path / "app", model, bundle)


TWO_BUNDLES = """
#include "exact.h"
#include "model.h"
#include <cstdio>
#include <thread>
#include <vector>

static_assert(MODEL_INPUT_IMAGE == 0 && EXACT_OUTPUT_LOGITS == 0 && EXACT_OUTPUT_COUNT == 1, "");

static void score(QccModel *model, int64_t batch, float *first) {
    std::vector<float> image(batch * 3 * 224 * 224, 0.5f), logits(batch * 10);
    QccTensor in = {image.data(), 4, {batch, 3, 224, 224}, 0};
    QccTensor out = {logits.data(), 0, {}, logits.size()};
    QccInstance *instance;
    if (!qcc_instance_create(model, 2, &instance, nullptr) &&
        !qcc_run(instance, &in, &out, nullptr))
        *first = logits[0];
    qcc_instance_free(instance);
}

int main(int, char **argv) {
    QccModel *models[2];
    if (model_load(argv[1], &models[0], nullptr) || exact_load(argv[2], &models[1], nullptr))
        return 1;
    float first[6] = {};
    std::vector<std::thread> threads;
    for (int i = 0; i < 6; i++)
        threads.emplace_back(score, models[i / 3], 1 + i % 3, &first[i]);
    for (int i = 0; i < 6; i++) {
        threads[i].join();
        std::printf("%.9g\\n", first[i]);
    }
}
"""


def test_cpp_threads_share_two_bundles(qcc, model, bundle, tmp_path):
    exact = qcc.compile(model, tmp_path / "exact", "--name", "exact")
    (tmp_path / "main.cpp").write_text(TWO_BUNDLES)
    call("cc", "-c", bundle / "model.c", exact / "exact.c", RUNTIME[0], cwd=tmp_path)
    sources = ["main.cpp", "model.o", "exact.o", f"-I{bundle}", f"-I{exact}"]
    call("c++", "-std=c++11", *STRICT, *sources, *RUNTIME, "-o", "app", cwd=tmp_path)
    weights = [bundle / "model.weights", exact / "exact.weights"]
    first = [*map(float, call(tmp_path / "app", *weights).split())]
    image = np.full((1, 3, 224, 224), 0.5, np.float32)
    expected = onnxruntime_outputs(model, {"image": image})["logits"][0, 0]
    assert first[:3] == [first[0]] * 3
    assert first[0] == pytest.approx(expected, abs=0.05)
    assert first[3:] == pytest.approx([expected] * 3, rel=1e-4)
    call(tmp_path / "app", *reversed(weights), status=1)


def test_the_same_model_gives_the_same_bytes(qcc, model, calib, tmp_path):
    def compile_in(folder, env):
        folder.mkdir()
        (folder / "m.onnx").write_bytes(model.read_bytes())
        np.savez(folder / "calib.npz", **calib)
        qcc(
            "compile",
            folder / "m.onnx",
            "--calib",
            folder / "calib.npz",
            "-o",
            folder / "b",
            env=env,
        )
        return {path.name: path.read_bytes() for path in (folder / "b").iterdir()}

    first = compile_in(tmp_path / "here", {})
    assert compile_in(tmp_path / "elsewhere", {"QCC_ISA": "portable"}) == first
    assert len(first) == 7
    assert not any(os.fsencode(tmp_path) in data for data in first.values())


@pytest.mark.long
def test_the_runtime_builds_alone_and_without_onednn(model, bundle, tmp_path):
    alone = tmp_path / "runtime"
    call("cmake", "-S", ROOT / "runtime", "-B", alone, "-DQCC_ONEDNN=OFF")
    call("cmake", "--build", alone, "--parallel", 2)
    flags = [flag.replace(str(BUILD), str(alone)) for flag in RUNTIME]
    call("cc", EXAMPLE, bundle / "model.c", f"-I{bundle}", *flags, "-o", tmp_path / "app")
    assert_classifies(tmp_path / "app", model, bundle)
    image = b"P6 224 224 255\n" + tinted(0).tobytes()
    forced = {**os.environ, "QCC_PROVIDER": "onednn"}
    message = call(tmp_path / "app", bundle / "model.weights", input=image, env=forced, status=1)
    assert "built without it" in message
