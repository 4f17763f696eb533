"""Building, saving and running TensorFlow graphs for the importer's tests."""

import numpy as np
import tensorflow as tf

from harness import file_name, sqnr_db

v1 = tf.compat.v1


def weights(*shape):
    """Seeded by the shape, so that a graph and its reference get the same."""
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def graph_of(build):
    with tf.Graph().as_default() as graph:
        build()
    return graph.as_graph_def()


def save(graph, path):
    """Writes text if the suffix is .pbtxt."""
    tf.io.write_graph(graph, str(path.parent), path.name, as_text=path.suffix == ".pbtxt")
    return path


def load(path):
    return v1.GraphDef.FromString(path.read_bytes())


def tensorflow_outputs(graph, inputs, outputs):
    """The reference, keyed as Qcc.run keys its results."""

    def tensor(name):
        return name if ":" in name else f"{name}:0"

    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph, name="")
        results = session.run(
            [tensor(name) for name in outputs], {tensor(k): v for k, v in inputs.items()}
        )
    return {file_name(name): np.asarray(r) for name, r in zip(outputs, results, strict=True)}


def assert_matches(expected, actual):
    """Floats to 80 dB, and all else exactly."""
    assert sorted(actual) == sorted(expected)
    faults = []
    for name, want in expected.items():
        got = actual[name]
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            faults.append(f"{name}: {got.dtype}{got.shape}, not {want.dtype}{want.shape}")
        elif np.array_equal(want, got):
            continue
        elif want.dtype != np.float32 or not sqnr_db(want, got) >= 80:
            faults.append(f"{name}: off by up to {np.abs(want * 1.0 - got).max()}")
    assert not faults, "\n".join(faults)
