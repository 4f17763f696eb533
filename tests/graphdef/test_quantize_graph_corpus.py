"""quantize_graph on the trained models of the corpus, as TensorFlow runs them."""

import numpy as np
import pytest
import tensorflow as tf

from graph_tools import MODES, attempt, nodes, rewritten, value
from harness import sqnr_db
from tensorflow_corpus import MOBILENET, MODELS, reference
from tensorflow_graphs import load, save, tensorflow_outputs

KEYWORDS = "kws_ds_cnn_s.pb"


def sound():
    """A second of a rising tone, as a WAV file."""
    time = np.linspace(0, 1, 16000, dtype=np.float32)[:, None]
    return tf.audio.encode_wav(np.sin(3000 * time * (1 + time)) / 2, 16000).numpy()


def case(shared, name):
    input_name, samples, part, _, (output, *_), _ = MODELS[name]
    inputs = {"wav_data": sound()} if name == KEYWORDS else {input_name: samples(shared)[part]}
    return shared / "corpus/tensorflow" / name, inputs, output


def run(model, inputs, output):
    if "wav_data" in inputs:
        return tensorflow_outputs(load(model), inputs, [output]).popitem()[1]
    return reference(model, inputs, [output]).popitem()[1]


def decoded(x):
    """What the mode `weights` is defined to make of a constant."""
    low = min(x.min(), np.float32(0))
    high = max(x.max(), low + max(1, -low, x.max()) / np.float32(100), 0) if x.any() else 1
    return low + np.trunc((x - low) * (255 / (high - low)) + 0.5) * ((high - low) / 255)


@pytest.mark.parametrize(
    "name",
    ["mnist_mlp.pb", "fsrcnn_x2.pb", KEYWORDS, pytest.param(MOBILENET, marks=pytest.mark.long)],
)
def test_each_mode_stays_close_to_float(shared, tmp_path, name):
    model, inputs, output = case(shared, name)
    expected = run(model, inputs, output)
    for mode in MODES:
        rewritten(tmp_path, load(model), mode, outputs=output)
        actual = run(tmp_path / "out.pb", inputs, output)
        np.testing.assert_allclose(actual, expected, atol=1, rtol=0, err_msg=mode)
        # Probabilities are within 1 whatever happens. The next test has the exception.
        if (name, mode) != (MOBILENET, "weights"):
            assert sqnr_db(expected, actual) > 15, mode


def test_mobilenet_loses_only_what_weights_is_defined_to_lose(shared, tmp_path):
    """Its batch norms are not folded, and 8 bits cannot hold their variances."""
    model, inputs, output = case(shared, MOBILENET)
    graph = load(model)
    warning = attempt(tmp_path, graph, "weights", outputs=output).stderr
    assert "moving_variance' is a batch norm's variance" in warning
    result = load(tmp_path / "out.pb")
    for node in graph.node:
        if node.op == "Const" and node.attr["dtype"].type == tf.float32.as_datatype_enum:
            numbers = decoded(value(node)).astype(np.float32)
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(numbers))
    defined = run(save(graph, tmp_path / "defined.pb"), inputs, output)
    assert sqnr_db(defined, run(tmp_path / "out.pb", inputs, output)) > 60

    for name, node in nodes(load(model)).items():
        if name.endswith("moving_variance"):
            nodes(result)[name].CopyFrom(node)
    spared = run(save(result, tmp_path / "spared.pb"), inputs, output)
    assert sqnr_db(run(model, inputs, output), spared) > 10


@pytest.mark.parametrize(("name", "share"), [("mnist_mlp.pb", 0.27), (MOBILENET, 0.33)])
def test_weights_leaves_about_a_quarter(shared, tmp_path, name, share):
    model = shared / "corpus/tensorflow" / name
    rewritten(tmp_path, load(model), "weights", outputs=MODELS[name][4][0])
    assert 0.25 < (tmp_path / "out.pb").stat().st_size / model.stat().st_size < share
