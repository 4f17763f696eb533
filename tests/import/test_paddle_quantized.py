"""Models quantized as PaddleSlim does it keep their scales, and give Paddle's results."""

import json

import numpy as np
import pytest
from paddle_reference import call
from PIL import Image

from harness import sqnr_db

FORMS = ["linear", "linear_per_tensor", "fake", "fake_per_tensor", "fake_everywhere", "trained"]


def results(qcc, folder, least_share=1):
    """Paddle's, and those of a bundle that was compiled without samples."""
    done = qcc("compile", folder / "model.pdmodel", "-o", folder / "bundle")
    report = json.loads((folder / "bundle/report.json").read_text())
    assert report["keeps_scales"] and report["int8_mac_share"] >= least_share, done.stdout
    [actual] = qcc.run(folder / "bundle", dict(np.load(folder / "in0.npz"))).values()
    [expected] = np.load(folder / "out0.npz").values()
    return expected, actual


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paddle_quantized")
    call("quantized_networks", folder, pir=False)
    return folder


@pytest.mark.parametrize("form", FORMS)
def test_small_network(qcc, small, form):
    assert sqnr_db(*results(qcc, small / form)) >= 30


def quantize_on_words(shared, folder, model, *forms):
    for name, part in (("calib", "calib"), ("unseen", "eval")):
        files = sorted(shared.glob(f"corpus/words/{part}/*.jpg"))[:32]
        pixels = np.stack([Image.open(file).convert("RGB").resize((100, 32)) for file in files])
        np.savez(folder / name, x=pixels.transpose(0, 3, 1, 2).astype(np.float32) / 127.5 - 1)
    call(
        "quantized",
        folder,
        shared / "corpus/paddle" / model / "inference.pdmodel",
        *forms,
        pir=False,
    )


@pytest.mark.long
def test_direction_classifier(qcc, shared, tmp_path):
    quantize_on_words(shared, tmp_path, "ch_ppocr_mobile_v2.0_cls", "linear", "fake")
    for form in ("linear", "fake"):
        assert sqnr_db(*results(qcc, tmp_path / form)) >= 30


@pytest.mark.long
def test_recogniser(qcc, shared, tmp_path):
    """One element rounded the other way can grow large, so only most samples must be exact."""
    quantize_on_words(shared, tmp_path, "en_number_mobile_v2.0_rec", "linear")
    expected, actual = results(qcc, tmp_path / "linear", least_share=0.8)
    assert np.median([sqnr_db(*pair) for pair in zip(expected, actual, strict=True)]) >= 100
    assert np.mean(expected.argmax(-1) == actual.argmax(-1)) >= 0.98
