"""The quick start's network, as it is committed."""

import numpy as np

from harness import ROOT, onnxruntime_outputs, sqnr_db

DEMO = ROOT / "tools" / "demo"


def test_demo_keeps_its_accuracy(qcc):
    model, images, labels = DEMO / "digits.onnx", DEMO / "eval.npz", np.load(DEMO / "labels.npy")
    reference = onnxruntime_outputs(model, np.load(images))["logits"]
    correct = np.sum(reference.argmax(1) == labels)
    assert correct >= 950

    assert sqnr_db(reference, qcc.compile_and_run(model, images)["logits"]) >= 80
    int8 = qcc.compile_and_run(model, images, calib=DEMO / "calib.npz")["logits"]
    assert 30 <= sqnr_db(reference, int8) < 80
    assert np.sum(int8.argmax(1) == labels) >= correct - 5
