"""What the tests ask of PaddlePaddle, in a process of its own: it does not share one with
TensorFlow, and reads and writes one kind of graph file in each process.

paddle_side.py FUNCTION FOLDER ARGUMENT... calls one of the functions at the end.
"""

import json
import sys
from pathlib import Path

import numpy as np
import paddle
import paddle_networks
import paddle_older
import paddle_operators
import paddle_quantizer

IS_PIR = paddle.get_flags("FLAGS_enable_pir_api")["FLAGS_enable_pir_api"]


def load(graph):
    """The program, its input names and its outputs."""
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    graph = Path(graph)
    if graph.name == "__model__":
        return executor, *paddle.static.load_inference_model(
            str(graph.parent), executor, model_filename="__model__", params_filename="__params__"
        )
    return executor, *paddle.static.load_inference_model(str(graph.with_suffix("")), executor)


def run(folder, graph):
    """For each FOLDER/in*.npz, writes the outputs, in order, to FOLDER/out*.npz."""
    executor, program, _, targets = load(graph)
    if not IS_PIR:
        # The declared heights and widths are only what the exporter was shown.
        for variable in program.list_vars():
            variable.desc.set_need_check_feed(False)
    for path in sorted(folder.glob("in*.npz")):
        outputs = executor.run(
            program, feed=dict(np.load(path)), fetch_list=targets, return_numpy=False
        )
        outputs = map(np.array, outputs)
        np.savez(folder / path.name.replace("in", "out", 1), *outputs)


def save_operator_graph(folder, build):
    """Writes the model, and the line of paddle_operators.py that makes each output."""
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup):
        inputs = [
            paddle.static.data("x", [-1, 4, -1, -1]),
            paddle.static.data("ids", [-1, 5], "int64"),
        ]
        maker, outputs, lines = build(*inputs), [], []
        for output in maker:
            outputs.append(output)
            lines.append(maker.gi_frame.f_lineno)
        # Paddle drops an input that nothing reads.
        outputs.append(inputs[0].sum() * 0 + inputs[1].astype("float32"))
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        paddle.static.save_inference_model(
            str(folder / "model"), inputs, outputs, executor, program=program
        )
    (folder / "lines.txt").write_text(json.dumps([*lines, 0]))


def operators(folder):
    """A folder for each graph, with the model, two feeds and Paddle's results."""
    paddle.enable_static()
    random = np.random.default_rng(5)
    for build in paddle_operators.GRAPHS:
        if IS_PIR and build.__name__.startswith("old_"):
            continue
        own = folder / build.__name__
        own.mkdir()
        save_operator_graph(own, build)
        for i, (batch, height, width) in enumerate([(2, 8, 7), (3, 7, 10)]):
            x = random.standard_normal((batch, 4, height, width), np.float32)
            np.savez(own / f"in{i}.npz", x=x, ids=random.integers(0, 4, (batch, 5)))
        run(own, own / "model.graph")


def network(folder, name):
    """Saves a network of paddle_networks.py as FOLDER/model."""
    paddle.enable_static()
    inputs, outputs = paddle_networks.build(name)
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    paddle.static.save_inference_model(str(folder / "model"), inputs, outputs, executor)


def fill(folder, graph):
    """Gives a graph random weights: in one file, and in FOLDER/separate/ a file for each."""
    paddle.enable_static()
    program = paddle.static.Program.parse_from_string(Path(graph).read_bytes())
    stored = [v for v in program.list_vars() if v.persistable and v.name not in ("feed", "fetch")]
    random = np.random.default_rng(2)
    for variable in sorted(stored, key=lambda v: v.name):
        values = paddle_networks.random_values(
            random, variable.shape if variable.shape != (0,) else [1]
        )
        tensor = paddle.static.global_scope().var(variable.name).get_tensor()
        tensor.set(values, paddle.CPUPlace())
    executor, save = paddle.static.Executor(paddle.CPUPlace()), paddle.static.io.save_vars
    save(executor, str(folder), program, stored, filename="__params__")
    save(executor, str(folder / "separate"), program, stored)
    for own in (folder, folder / "separate"):
        (own / "__model__").write_bytes(Path(graph).read_bytes())


def training(folder):
    """A program as it is while training: no feeds or fetches, but a loss and an optimiser."""
    paddle.enable_static()
    x, label = paddle.static.data("x", [-1, 3, 6, 6]), paddle.static.data("label", [-1, 1], "int64")
    y = paddle.nn.BatchNorm2D(4, use_global_stats=False)(paddle.nn.Conv2D(3, 4, 3)(x))
    y = paddle.nn.functional.dropout(y, 0.25, mode="downscale_in_infer")
    logits = paddle.nn.Linear(64, 5)(y.flatten(1))
    loss = paddle.nn.functional.softmax_with_cross_entropy(logits, label).mean()
    program = paddle.static.default_main_program()
    evaluation, batchwise = program.clone(for_test=True), program.clone()
    for op in evaluation.global_block().ops:
        if op.type == "batch_norm":
            op._set_attr("use_global_stats", True)
    for op in batchwise.global_block().ops:
        if op.type == "dropout":
            op._set_attr("is_test", True)
    paddle.optimizer.SGD(0.1).minimize(loss)
    executor, random = paddle.static.Executor(paddle.CPUPlace()), np.random.default_rng(4)
    executor.run(paddle.static.default_startup_program())
    feed = {
        "x": random.standard_normal((8, 3, 6, 6), np.float32),
        "label": np.ones((8, 1), "int64"),
    }
    executor.run(program, feed)
    paddle.static.io.save_vars(executor, str(folder), program, predicate=lambda v: v.persistable)
    (folder / "__model__").write_bytes(program.desc.serialize_to_string())
    (folder / "logits.txt").write_text(logits.name)
    stored, batch = (executor.run(p, feed, [logits.name])[0] for p in (evaluation, batchwise))
    np.savez(folder / "results.npz", x=feed["x"], stored=stored, batch=batch)


def quantized(folder, graph, *forms):
    """For each form a folder with the model, calibrated on FOLDER/calib.npz, and its results."""
    paddle.enable_static()
    for form in forms:
        paddle_quantizer.quantize(
            Path(graph), form, dict(np.load(folder / "calib.npz")), folder / form
        )
        np.savez(folder / form / "in0.npz", **np.load(folder / "unseen.npz"))
        run(folder / form, folder / form / "model.graph")


def quantized_networks(folder):
    """The same for a small network in every form, and in FOLDER/trained for one given so."""
    paddle.enable_static()
    feed = paddle_quantizer.save_network(paddle_quantizer.small_network, folder)
    np.savez(folder / "calib.npz", x=feed["x"][:4])
    np.savez(folder / "unseen.npz", x=feed["x"][4:])
    quantized(folder, folder / "model.pdmodel", *paddle_quantizer.FORMS)
    feed = paddle_quantizer.save_network(paddle_quantizer.trained_network, folder / "trained")
    np.savez(folder / "trained/in0.npz", **feed)
    run(folder / "trained", folder / "trained/model.graph")


if not IS_PIR:
    paddle_older.restore_functions()

if __name__ == "__main__":
    paddle.seed(1)
    globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
