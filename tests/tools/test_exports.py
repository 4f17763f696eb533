"""The exported models are what their names say."""

import numpy as np
import pytest

from harness import onnxruntime_outputs, sqnr_db


@pytest.mark.long
def test_resnet18_built_from_weights_matches_timm(exported):
    import timm
    import torch

    images = np.random.default_rng(0).normal(size=(2, 3, 224, 224)).astype(np.float32)
    with torch.no_grad():
        model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
        expected = model(torch.from_numpy(images)).numpy()
    actual = onnxruntime_outputs(exported("resnet18"), {"input": images})["logits"]
    assert sqnr_db(expected, actual) >= 100


@pytest.mark.long
@pytest.mark.parametrize(
    "name", ["vgg19", "googlenet", "googlenet_lrn", "mobilenet_v2", "mobilenet_v3", "yolov3"]
)
def test_random_weights_keep_the_signal_alive(exported, name):
    from bench.samples import calibration_photos

    photos = calibration_photos(3, 416 if name == "yolov3" else 224)
    for output in onnxruntime_outputs(exported(name), photos).values():
        assert 0.2 < output.std() < 5
        assert output.std(axis=0).mean() > 0.05 * output.std()


@pytest.mark.long
def test_distilbert_ignores_padding_at_any_length(exported):
    ids = np.array([[101, 1037, 6919, 2143, 102, 0, 0]] * 3)
    padded, bare = (
        onnxruntime_outputs(
            exported("distilbert_sst2"), {"input_ids": x, "attention_mask": np.sign(x)}
        )["logits"][0]
        for x in (ids, ids[:1, :5])
    )
    assert sqnr_db(bare, padded) >= 80
