"""The trained TensorFlow models of the corpus, against TensorFlow."""

import json

import numpy as np
import pytest

from harness import file_name, sqnr_db
from tensorflow_corpus import MOBILENET, MODELS, photo, reference
from tensorflow_graphs import assert_matches


@pytest.mark.parametrize("name", MODELS)
def test_float_matches_tensorflow(qcc, shared, tmp_path, name):
    model = shared / "corpus/tensorflow" / name
    input_name, samples, first, second, outputs, options = MODELS[name]
    bundle = qcc.compile(model, tmp_path / "bundle", *options)
    for part in (first, second):
        inputs = {input_name: samples(shared)[part]}
        assert_matches(reference(model, inputs, outputs), qcc.run(bundle, inputs))


@pytest.mark.parametrize("name", [name for name in MODELS if name.endswith(".pb")])
def test_int8_runs_close_to_float(qcc, shared, tmp_path, name):
    model = shared / "corpus/tensorflow" / name
    input_name, samples, first, _, outputs, options = MODELS[name]
    bundle = qcc.compile(model, tmp_path / "bundle", *options, calib={input_name: samples(shared)})
    assert json.loads((bundle / "report.json").read_text())["int8_mac_share"] >= 0.95
    inputs, output = {input_name: samples(shared)[first]}, file_name(outputs[0])
    assert sqnr_db(reference(model, inputs, outputs)[output], qcc.run(bundle, inputs)[output]) > 15


def test_eval_from_images_gives_tensorflows_accuracy(qcc, shared):
    model, folder = shared / "corpus/tensorflow" / MOBILENET, shared / "corpus/imagenet/eval"
    labels = dict(line.split() for line in (folder / "labels.txt").read_text().splitlines())
    images = np.stack([photo(folder / name) for name in labels])
    (scores,) = reference(model, {"input": images}, ["MobilenetV1/Logits/SpatialSqueeze"]).values()
    expected = np.mean(scores.argmax(1) - 1 == np.array(list(labels.values()), int))
    done = qcc(
        *("eval", model, "--input", folder, "--labels", folder / "labels.txt", "--json"),
        *("--crop", 224, "--mean", 0.5, "--std", 0.5, "--label-offset", 1),
    )
    assert json.loads(done.stdout)["top1"] == pytest.approx(expected)


def test_what_cannot_be_compiled_is_listed_and_named(qcc, shared, tmp_path):
    model = shared / "corpus/tensorflow/kws_ds_cnn_s.pb"
    assert "Mfcc" in qcc("info", model).stdout
    assert "Mfcc" in qcc("compile", model, "--precision", "f32", "-o", tmp_path, status=1).stderr
