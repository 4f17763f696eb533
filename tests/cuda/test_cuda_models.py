"""Whole networks on the emulated GPU, against their CPU bundles."""

import numpy as np
import pytest

from bench import models, samples
from cuda_bundles import (
    assert_links_with_make,
    assert_same_bits,
    compile_for_both,
    emulated_qcc,
    need_cuda_runtime,
)
from harness import save_inputs

LONG = pytest.mark.long


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    return emulated_qcc(tmp_path_factory.mktemp("emulated"))


@pytest.fixture
def check(qcc, emulated, tmp_path):
    """Two samples, one at a time and then together. The second of the first run is a graph."""

    def check(model, inputs, *args):
        calib = save_inputs(tmp_path / "calib", inputs)
        cpu, cuda = compile_for_both(qcc, model, tmp_path, "--calib", calib, *args)
        pair = {name: array[:2] for name, array in inputs.items()}
        for batch in (1, 2):
            expected = qcc.run(cpu, pair, "--batch", batch)
            assert_same_bits(expected, emulated.run(cuda, pair, "--batch", batch))

    return check


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=LONG)
        for name in ("resnet50", "googlenet", "mobilenet_v2", "yolov3")
    ],
)
def test_an_image_network_gives_the_cpus_bits(check, exported, name):
    check(exported(name), samples.calibration_photos(4, 64), "--input-shape", "Nx3x64x64")


def test_the_ocr_recogniser_gives_the_cpus_bits(check, shared):
    model = shared / "corpus" / "paddle" / "en_number_mobile_v2.0_rec"
    check(model, samples.text_lines(4, 48), "--input-shape", "Nx3x32xW")


@LONG
def test_a_detector_with_suppression_gives_the_cpus_bits(check, shared):
    inputs = {
        "image": samples.calibration_photos(4, 320)["input"],
        "im_shape": np.full((4, 2), 320, np.float32),
        "scale_factor": np.ones((4, 2), np.float32),
    }
    check(shared / "corpus" / "paddle" / "ppyolo_tiny", inputs)


@LONG
def test_a_transformer_gives_the_cpus_bits(check, exported):
    check(exported("minilm"), samples.paragraphs(4, 24))


def corpus_models(shared):
    corpus = shared / "corpus"
    graphs = [*corpus.glob("paddle/**/*.pdmodel"), *corpus.glob("paddle/**/__model__")]
    graphs += [*corpus.glob("paddle/**/inference.json"), *corpus.glob("onnx/*.onnx")]
    graphs += [*corpus.glob("tensorflow/*.pb*"), *shared.glob("cases/*/model.onnx")]
    return sorted(graphs)


@LONG
def test_whatever_compiles_for_the_cpu_compiles_and_links_for_cuda(qcc, shared, exported, tmp_path):
    need_cuda_runtime()
    linked = []
    for model in [*corpus_models(shared), *map(exported, models.NAMES)]:
        for mode in (("--precision", "f32"), ("--calib", "random", "-O0", "--max-samples", 1)):
            command = ("compile", model, *mode, "--name", "model", "-o", tmp_path / "bundle")
            if qcc(*command, "--target", "cuda", status=None).returncode == 0:
                assert_links_with_make(tmp_path / "bundle", tmp_path)
                linked.append(model)
            else:
                print("refused for the CPU too:", qcc(*command, status=1).stderr)
    print(f"linked {len(linked)} bundles of {len(set(linked))} models")
    assert len(set(linked)) >= 40
