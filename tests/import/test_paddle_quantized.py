"""Models quantized as PaddleSlim does it keep their scales, and give Paddle's results."""

import json

import numpy as np
import pytest
from paddle_reference import call
from PIL import Image

from harness import sqnr_db

FORMS = ["linear", "linear_per_tensor", "fake", "fake_per_tensor", "fake_everywhere", "trained"]


def check(qcc, folder, least_share):
    done = qcc("compile", folder / "model.pdmodel", "-o", folder / "bundle")
    report = json.loads((folder / "bundle/report.json").read_text())
    assert report["keeps_scales"] and report["int8_mac_share"] >= least_share, done.stdout
    [actual] = qcc.run(folder / "bundle", dict(np.load(folder / "in0.npz"))).values()
    [expected] = np.load(folder / "out0.npz").values()
    print(f"{sqnr_db(expected, actual):.1f} dB", done.stdout)
    assert sqnr_db(expected, actual) >= 30


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paddle_quantized")
    call("quantized_networks", folder, pir=False)
    return folder


@pytest.mark.parametrize("form", FORMS)
def test_small_network(qcc, small, form):
    check(qcc, small / form, 1)


@pytest.mark.long
@pytest.mark.parametrize(
    "graph, size, least_share",
    [
        ("ch_ppocr_mobile_v2.0_cls/inference.pdmodel", (100, 32), 1),
        ("en_number_mobile_v2.0_rec/inference.pdmodel", (100, 32), 0.5),
    ],
)
def test_trained_networks(qcc, shared, tmp_path, graph, size, least_share):
    for name, part in (("calib", "calib"), ("unseen", "eval")):
        files = sorted(shared.glob(f"corpus/words/{part}/*.jpg"))[:32]
        pixels = np.stack([Image.open(file).convert("RGB").resize(size) for file in files])
        np.savez(tmp_path / name, x=pixels.transpose(0, 3, 1, 2).astype(np.float32) / 127.5 - 1)
    call("quantized", tmp_path, shared / "corpus/paddle" / graph, "linear", "fake", pir=False)
    for form in ("linear", "fake"):
        check(qcc, tmp_path / form, least_share)
