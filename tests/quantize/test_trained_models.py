"""INT8 accuracy on trained models, on data that calibration has not seen."""

import subprocess
import sys

import numpy as np
import pytest
from nets import read_report
from PIL import Image

from bench import models, samples
from bench.accuracy.measure import measure
from bench.accuracy.tasks import TASKS
from harness import ROOT, onnxruntime_outputs, sqnr_db

EXAMPLES = ROOT / "docs" / "examples"


def tokenize(folder, sentences, *options):
    text = folder.with_suffix(".txt")
    text.write_text("\n".join(sentences))
    tokenizer = models.download(models.MINILM_REPOSITORY, "tokenizer.json")
    script = EXAMPLES / "tokenize_sentences.py"
    subprocess.run([sys.executable, script, tokenizer, text, folder, *options], check=True)
    return folder


def run_on_sentences(qcc, model, tmp_path, *options):
    """Returns the attention mask, and the float and INT8 results."""
    sentences = (EXAMPLES / "sentences.txt").read_text().splitlines()
    calib = tokenize(tmp_path / "calib", sentences[:56], "--batch", "4", *options)
    unseen = tokenize(tmp_path / "unseen", sentences[56:], "--batch", "99", *options)
    bundle = qcc.compile(model, tmp_path / "bundle", calib=calib)
    report = read_report(bundle)
    assert report["int8_mac_share"] >= 0.95
    assert report["weight_bytes"] < 0.3 * report["float_weight_bytes"]
    inputs = dict(np.load(unseen / "000000.npz"))
    [expected], [actual] = (
        onnxruntime_outputs(model, inputs).values(),
        qcc.run(bundle, unseen).values(),
    )
    return inputs["attention_mask"], expected, actual


def test_minilm_embeddings(qcc, exported, tmp_path):
    mask, *states = run_on_sentences(qcc, exported("minilm"), tmp_path)
    expected, actual = ((state * mask[..., None]).sum(1) for state in states)
    lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(actual, axis=1)
    assert ((expected * actual).sum(1) / lengths).min() > 0.99


@pytest.mark.long
def test_distilbert_sentiment(qcc, exported, tmp_path):
    names = ("--inputs", "input_ids", "attention_mask")
    _, expected, actual = run_on_sentences(qcc, exported("distilbert_sst2"), tmp_path, *names)
    assert sqnr_db(expected, actual) > 25
    assert np.sum(expected.argmax(1) != actual.argmax(1)) <= 1


@pytest.mark.long
def test_vit(qcc, exported, shared, tmp_path):
    calib, unseen = (
        {
            "pixel_values": samples.photos(
                sorted(shared.glob(f"corpus/imagenet/{part}/*.jpg"))[::step]
            )["input"]
        }
        for part, step in (("calib", 2), ("eval", 10))
    )
    bundle = qcc.compile(exported("vit"), tmp_path / "bundle", calib=calib)
    assert read_report(bundle)["int8_mac_share"] >= 0.95
    expected = onnxruntime_outputs(exported("vit"), unseen)["logits"]
    actual = qcc.run(bundle, unseen)["logits"]
    assert sqnr_db(expected, actual) > 20
    assert np.sum(expected.argmax(1) != actual.argmax(1)) <= 1


def stretched(files, height, width, bgr, offset, divisor):
    images = [Image.open(f).convert("RGB").resize((width, height)) for f in files]
    pixels = np.stack(images).astype(np.float32)[..., :: -1 if bgr else 1]
    return np.ascontiguousarray(((pixels - offset) / divisor).transpose(0, 3, 1, 2))


# The last column is the least mean SQNR: about 3 dB above what one scale for each tensor gives.
CORPUS_MODELS = [
    ("fastestdet", "input.1", "coco128/images", (352, 352, True, 0, 255), 16.5),
    ("ultraface_rfb_320", "input", "coco128/images", (240, 320, False, 127, 128), 48.5),
    ("yunet_n_320", "input", "coco128/images", (320, 320, True, 0, 1), 27),
    ("ppocr_cls", "x", "words/calib", (48, 192, True, 127.5, 127.5), 22),
]


@pytest.mark.long
@pytest.mark.parametrize("name, input_name, folder, preparation, least_db", CORPUS_MODELS)
def test_light_networks(qcc, shared, tmp_path, name, input_name, folder, preparation, least_db):
    model = shared / "corpus" / "onnx" / f"{name}.onnx"
    images = stretched(sorted(shared.glob(f"corpus/{folder}/*.jpg")), *preparation)
    bundle = qcc.compile(model, tmp_path / "bundle", calib={input_name: images[::2]})
    assert read_report(bundle)["int8_mac_share"] >= 0.95
    actual = qcc.run(bundle, {input_name: images[1::2]})
    runs = [onnxruntime_outputs(model, {input_name: image[None]}) for image in images[1::2]]
    scores = [sqnr_db(np.concatenate([run[key] for run in runs]), actual[key]) for key in actual]
    assert np.mean(scores) > least_db


@pytest.mark.long
@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_resnet_is_well_ahead_of_onnxruntime(shared, name):
    lead_db = measure(TASKS[name], ["onnxruntime"], {"default": []}).lead_db()
    assert lead_db is not None and lead_db >= 3
