"""Makes the fuzzers' first inputs from the models of the tests.

seeds.py FOLDER READER... writes FOLDER/READER/corpus. The frameworks are imported only if needed.
"""

import io
import json
import re
import shutil
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import numpy as np

from harness import BUILD, ROOT, Qcc

MODEL = Path(__file__).with_name("model.qir")
LARGEST_SEED = 16 << 10
NO_OPERATORS = b'node {name: "x" op: "Placeholder"}'
SAMPLES = np.random.default_rng(0).random((3, 4, 4, 3)) * 9

qcc = Qcc(BUILD / "bin" / "qcc")
scratch = Path(tempfile.mkdtemp())


@cache
def onnx_models():
    """A node test for each set of operators and attributes."""
    from onnx.backend.test.loader import load_model_tests
    from test_onnx_nodes import CLAIMED, prepare

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tests = load_model_tests(kind="node")
    chosen = {}
    for test in tests:
        nodes = test.model.graph.node
        key = frozenset((n.op_type, *(a.name for a in n.attribute)) for n in nodes)
        if key not in chosen and all(n.op_type in CLAIMED for n in nodes):
            case = prepare(test, scratch / "onnx")
            chosen[key] = case and case.path
    return [p for p in chosen.values() if p and p.stat().st_size <= LARGEST_SEED]


def onnx_seeds():
    yield from (path.read_bytes() for path in onnx_models())
    qcc("export", MODEL, "--calib", "random", "-o", scratch / "qdq.onnx")
    yield (scratch / "qdq.onnx").read_bytes()


def qir_seeds():
    for path in onnx_models():
        yield qcc("opt", path, status=None).stdout.encode()
    yield MODEL.read_bytes()
    stop = ("--stop-after", "fuse-qdq", "-o", scratch / "unused")
    yield qcc("compile", MODEL, "--calib", "random", *stop).stdout.encode()


def pir_slices(graph):
    """For each output, the program of what it needs."""
    root = json.loads(graph)
    block = root["program"]["regions"][0]["blocks"][0]
    ops = block["ops"]
    for fetch in [op for op in ops if op["#"] == "1.fetch"]:
        block["ops"], needed = [], set()
        for op in reversed(ops):
            results = op["O"] if isinstance(op["O"], list) else [op["O"]]
            if op is fetch or op["#"] == "p" or needed & {value["%"] for value in results}:
                block["ops"].insert(0, op)
                needed |= {value["%"] for value in op.get("I", [])} - {0}
        yield json.dumps(root, separators=(",", ":")).encode()


def paddle_seeds(pir):
    from paddle_reference import call

    folder = Path(tempfile.mkdtemp(dir=scratch))
    call("operators", folder, pir=pir)
    for path in sorted(folder.glob("*/model.json" if pir else "*/model.pdmodel")):
        weights = path.with_suffix(".pdiparams")
        tail = b"<weights>" + weights.read_bytes() if weights.exists() else b""
        for graph in pir_slices(path.read_bytes()) if pir else [path.read_bytes()]:
            yield graph + tail


@cache
def tensorflow_graphs():
    """A graph for each output of the operator tests."""
    from test_tensorflow_operators import GROUPS, combined

    from tensorflow_graphs import v1

    whole = [combined(group, True) for group in GROUPS]
    parts = [v1.graph_util.extract_sub_graph(g, [name]) for g, names in whole for name in names]
    return [graph for graph in parts if graph.ByteSize() <= LARGEST_SEED]


def rules_seeds():
    for path in sorted((ROOT / "passes" / "rules").glob("*.rules")):
        yield from re.findall(rb"^rule .*\n(?: .*\n)*", path.read_bytes(), re.MULTILINE)


def saved(save, *args, **kwargs):
    stream = io.BytesIO()
    save(stream, *args, **kwargs)
    return stream.getvalue()


def arrays():
    yield from (SAMPLES.astype(kind) for kind in ["<f4", ">f8", "f2", "u1", ">i8", "?"])
    yield from (np.asfortranarray(SAMPLES), SAMPLES[0], SAMPLES[None], np.moveaxis(SAMPLES, 3, 1))


def npz_seeds():
    for array in arrays():
        yield saved(np.savez, array)
        yield saved(np.savez_compressed, x=array, labels=np.arange(3))


def image_seeds():
    from PIL import Image

    image = Image.fromarray((SAMPLES.reshape(6, 8, 3) * 28).astype(np.uint8))
    exif = Image.Exif()
    exif[0x112] = 6
    for kind, modes in {"JPEG": ["RGB", "L", "CMYK"], "PNG": ["RGBA", "LA", "P", "1"]}.items():
        for mode in modes:
            yield saved(image.convert(mode).save, kind, exif=exif, progressive=mode == "L")


def statistics_seeds():
    for count in (2, 13):
        path = scratch / f"{count}.stats"
        qcc("calibrate", MODEL, "--calib", "random", "--max-samples", count, "-o", path)
        yield path.read_bytes()


def weights_seeds():
    qcc("compile", MODEL, "--calib", "random", "--max-samples", 2, "-o", scratch / "bundle")
    yield (scratch / "bundle" / "model.weights").read_bytes()


SEEDS = {
    "onnx": onnx_seeds,
    "paddle": lambda: paddle_seeds(pir=False),
    "pir": lambda: paddle_seeds(pir=True),
    "graphdef": lambda: (graph.SerializeToString() for graph in tensorflow_graphs()),
    "pbtxt": lambda: [NO_OPERATORS, *(str(graph).encode() for graph in tensorflow_graphs())],
    "qir": qir_seeds,
    "rules": rules_seeds,
    "npy": lambda: (saved(np.save, array) for array in arrays()),
    "npz": npz_seeds,
    "images": image_seeds,
    "statistics": statistics_seeds,
    "weights": weights_seeds,
}


def main():
    for reader in sys.argv[2:]:
        seeds = set(SEEDS[reader]()) - {b""}
        corpus = Path(sys.argv[1], reader, "corpus")
        corpus.mkdir(parents=True)
        for index, seed in enumerate(sorted(seeds)):
            (corpus / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    try:
        main()
    finally:
        shutil.rmtree(scratch)
