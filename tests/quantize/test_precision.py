"""Mixed precision: each layer's effect, what is lifted, targets and overrides."""

import json
import re

import numpy as np
import pytest
from nets import Net, read_report, worst_sqnr_db

from harness import onnxruntime_outputs, save_inputs, sqnr_db

WIDTH = 256


class Chain:
    """Six dense layers, of which `spoiled` reads a narrow tensor that rides on a large offset."""

    def __init__(self, folder, offset=150):
        net = Net()
        x = net.input("x", "batch", 8, WIDTH)
        for i in range(2):
            x = net.relu(net.dense(x, WIDTH, WIDTH, name=f"body[{i}]/out"))
        narrow = net.op("MatMul", x, net.normal(WIDTH, 8) / 16, name="narrow")
        shifted = net.op("Abs", net.op("Add", narrow, np.full(8, offset)))
        weight = net.normal(8, WIDTH) / 3
        x = net.op("MatMul", shifted, weight, name="spoiled")
        x = net.relu(net.op("Add", x, -offset * weight.sum(0)))
        x = net.relu(net.dense(x, WIDTH, WIDTH, name="tête, 1"))
        self.model = net.save(folder, net.dense(x, WIDTH, 64, name="y"))
        self.folder, self.bundle = folder, folder / "bundle"
        self.calib = save_inputs(folder / "calib", {"x": net.normal(48, 8, WIDTH)})
        self.unseen = {"x": net.normal(32, 8, WIDTH)}

    def compile(self, qcc, *options, **how):
        return qcc("compile", self.model, "--calib", self.calib, "-o", self.bundle, *options, **how)

    def report(self, qcc, *options):
        self.compile(qcc, *options)
        return read_report(self.bundle)

    def true_sqnr(self, qcc):
        expected = onnxruntime_outputs(self.model, self.unseen)["y"]
        return sqnr_db(expected, qcc.run(self.bundle, self.unseen)["y"])

    def overrides(self, text):
        (self.folder / "pins.txt").write_bytes(text.encode())
        return "--overrides", self.folder / "pins.txt"


@pytest.fixture
def chain(tmp_path):
    return Chain(tmp_path)


def in_float(report):
    return [layer["sources"] for layer in report["layers"] if layer["precision"] == "f32"]


def holds(sources, *names):
    return len(sources) == len(names) and all(n in s for n, s in zip(names, sources, strict=True))


def added_db(errors):
    return -10 * np.log10(sum(10 ** (-e["output_sqnr_db"] / 10) for e in errors if not e["lifted"]))


@pytest.mark.parametrize("options", [("-O0",), ("--without", "lifting")])
def test_spoiled_layer_comes_first_and_the_effects_add_up(qcc, chain, options):
    report = chain.report(qcc, *options)
    worst, *others = report["errors"]
    assert worst["name"] == "spoiled" and worst["noise_share"] > 0.9
    assert in_float(report) == [] and report["estimated_slowdown"] == 0
    true_sqnr = chain.true_sqnr(qcc)
    assert added_db(report["errors"]) == pytest.approx(true_sqnr, abs=1)
    # The last layer rounds well by itself, but carries all that came before.
    last = next(e for e in others if e["accumulated_sqnr_db"] == report["outputs"][0]["sqnr_db"])
    assert last["local_sqnr_db"] == last["output_sqnr_db"] > true_sqnr + 15


def test_default_lifts_what_is_cheap_and_bad(qcc, chain):
    done = chain.compile(qcc)
    report = read_report(chain.bundle)
    assert any("spoiled" in sources for sources in in_float(report))
    assert 0 < report["estimated_slowdown"] <= 0.05 and report["int8_mac_share"] >= 0.95
    assert "'spoiled': in 8 bits it made 9" in done.stdout and done.stderr == ""
    assert chain.true_sqnr(qcc) > 30


def test_poor_result_names_the_layer_and_a_flag_that_helps(qcc, tmp_path):
    chain = Chain(tmp_path, offset=400)
    warning = chain.compile(qcc, "--max-slowdown", 0).stderr
    assert "POOR ACCURACY: output 'y'" in warning and "comes from linear 'spoiled'" in warning
    assert "try --min-sqnr 20" in warning
    assert chain.compile(qcc, "--min-sqnr", 20).stderr == ""
    assert chain.true_sqnr(qcc) > 20


def test_middling_result_gets_a_hint(qcc, tmp_path):
    chain = Chain(tmp_path, offset=50)
    done = chain.compile(qcc, "--max-slowdown", 0)
    before, promised = (
        chain.true_sqnr(qcc),
        re.search(r"--max-slowdown 25 .* (\d+) dB", done.stdout),
    )
    assert promised and done.stderr == ""
    assert "hint" not in chain.compile(qcc, "--max-slowdown", 25).stdout
    assert chain.true_sqnr(qcc) - before == pytest.approx(int(promised[1]), abs=1.5)


def test_higher_targets_lift_more_and_hold_on_unseen_data(qcc, chain):
    slowdowns = []
    for target, level in ((10, "-O1"), (28, "-O1"), (44, "-O2")):
        report = chain.report(qcc, "--min-sqnr", target, level)
        assert report["outputs"][0]["sqnr_db"] >= target
        assert chain.true_sqnr(qcc) > target - 0.5
        slowdowns.append(report["estimated_slowdown"])
    assert 0 == slowdowns[0] < slowdowns[1] < 0.05 < slowdowns[2]


@pytest.mark.parametrize(
    "options, note",
    [
        (("--min-sqnr", 120), "a tenth of the multiply-adds"),
        (("--min-sqnr", 44, "--max-slowdown", "5%"), "a higher --max-slowdown"),
        (("--min-sqnr", 28, "-O0"), "comes from linear 'spoiled'"),
    ],
)
def test_missed_target(qcc, chain, options, note):
    assert note in chain.compile(qcc, *options, status=3).stderr
    assert not chain.bundle.exists()


def test_search_gives_the_same_bytes_anywhere(qcc, chain):
    bundles = []
    for threads, isa in ((1, "avx2"), (3, "avx512-vnni")):
        chain.compile(qcc, "--min-sqnr", 43, "--threads", threads, env={"QCC_ISA": isa})
        bundles.append({path.name: path.read_bytes() for path in chain.bundle.glob("*.*")})
    assert bundles[0] == bundles[1]


def test_rounded_residual_is_lifted_without_its_layers(qcc, tmp_path):
    """The output is a faint branch, which drowns in the rounding of its sum with the trunk."""
    net = Net()
    x = net.input("x", "batch", 32, 12, 12)
    trunk = net.conv(x, 32, 32, name="trunk")
    weight = net.filters(32, 32) / 50
    joined = net.op("Add", net.op("Conv", trunk, weight, pads=[1] * 4), trunk)
    model = net.save(tmp_path, net.conv(net.op("Sub", joined, trunk), 32, 32, name="y"))
    bundle = qcc.compile(
        model, tmp_path / "b", "--min-sqnr", 30, calib={"x": net.normal(24, 32, 12, 12)}
    )
    report, unseen = read_report(bundle), {"x": net.normal(4, 32, 12, 12)}
    assert report["int8_mac_share"] == 1
    assert {kept["part"] for kept in report["kept_float"]} == {"result"}
    assert sqnr_db(onnxruntime_outputs(model, unseen)["y"], qcc.run(bundle, unseen)["y"]) > 29.5


def test_recurrent_layer_is_weighed_like_the_others(qcc, tmp_path):
    net = Net()
    weights = net.normal(1, 64, 16) / 4, net.normal(1, 64, 16) / 4
    y = net.op("LSTM", net.input("x", 12, 1, 16), *weights, hidden_size=16, name="y")
    model, samples = net.save(tmp_path, y), net.normal(24, 12, 1, 16)
    report = read_report(qcc.compile(model, tmp_path / "b", "-O0", calib={"x": samples}))
    assert {e["op"] for e in report["errors"]} == {"linear", "lstm"}
    assert added_db(report["errors"]) == pytest.approx(report["outputs"][0]["sqnr_db"], abs=1.5)


def test_output_that_mixes_ranges_is_judged_by_its_worst_channel(qcc, tmp_path):
    net = Net()
    x = net.input("x", "batch", 64, 16)
    boxes = net.op("Mul", net.dense(x, 16, 4), 300.0)
    scores = net.op("Sigmoid", net.op("Mul", net.dense(x, 16, 2), 200.0))
    model = net.save(tmp_path, net.op("Concat", boxes, scores, axis=2, name="y"))
    samples = {"x": net.normal(8, 64, 16)}
    command = ("compile", model, "--calib", save_inputs(tmp_path / "calib", samples), "-O0")
    assert "within 0..1" in qcc(*command, "-o", tmp_path / "b").stdout
    [output] = read_report(tmp_path / "b")["outputs"]
    expected, actual = (
        onnxruntime_outputs(model, samples)["y"],
        qcc.run(tmp_path / "b", samples)["y"],
    )
    of_scores = sqnr_db(expected[..., 4:], actual[..., 4:])
    assert output["channels"] == {
        "axis": 2,
        "worst": None,
        "sqnr_db": pytest.approx(of_scores, abs=0.02),
    }
    assert of_scores < 30 < worst_sqnr_db(expected[..., :4], actual[..., :4], 2)
    assert "of axis 2" in qcc(*command, "--min-sqnr", 30, "-o", tmp_path / "c", status=3).stderr


def test_headroom_grows_where_pooling_keeps_what_is_clipped(qcc, tmp_path):
    """Each sample has a gain for each channel. If those have a long tail, new samples clip."""
    net, sizes, shape = Net(), np.geomspace(1, 1000, 256), (24, 400, 256)
    y = net.op("MatMul", net.input("x", "batch", *shape[1:]), net.normal(256, 16) / sizes[:, None])
    model, factors = net.save(tmp_path, net.op("ReduceMean", y, axes=[1])), []
    for gains in (1, np.exp(net.normal(24, 1, 256))):
        samples = {"x": (sizes * gains * net.rng.uniform(0.5, 1, shape)).astype(np.float32)}
        report = read_report(qcc.compile(model, tmp_path / "b", calib=samples))
        factors.append(report["headroom_factor"])
    assert factors[0] == 1 < factors[1]


def test_max_drop(qcc, tmp_path):
    net = Net()
    x = net.op("Abs", net.op("Add", net.dense(net.input("x", "batch", 64), 64, 8), np.full(8, 300)))
    weight = net.normal(8, 10)
    scores = net.op(
        "Add", net.op("MatMul", x, weight, name="spoiled"), -300 * weight.sum(0), name="y"
    )
    model, samples = net.save(tmp_path, scores), {"x": net.normal(300, 64)}
    truth = onnxruntime_outputs(model, samples)["y"].argmax(1)
    np.save(tmp_path / "labels.npy", truth)
    calib, bundle = save_inputs(tmp_path / "calib", {"x": net.normal(64, 64)}), tmp_path / "b"
    command = ("compile", model, "--calib", calib, "-o", bundle, "--max-drop", 4)
    labelled = (
        "--input",
        save_inputs(tmp_path / "val", samples),
        "--labels",
        tmp_path / "labels.npy",
    )

    assert "--labels" in qcc(*command, status=2).stderr
    assert "labels.npy" in qcc(*command, *labelled[2:], status=1).stderr
    assert "top1 falls from 100.00" in qcc(*command, *labelled, "-O0", status=3).stderr
    assert not bundle.exists()
    qcc(*command, *labelled)
    report, right = read_report(bundle), np.mean(qcc.run(bundle, samples)["y"].argmax(1) == truth)
    assert right >= 0.96 and holds(in_float(report), "spoiled")
    assert report["task"] == {
        "metric": "top1",
        "float_points": 100,
        "points": pytest.approx(100 * right),
    }


def test_overrides_pin_by_name_and_pattern(qcc, chain):
    pins = chain.overrides(
        "\ufeff# why\r\nqcc-overrides 1\r\n\r\nfloat\tbody[?]/*\r\nint8 body[0]/out\r\n"
        'Float,"tête, 1"\r\nint8 spoiled \r\nfloat-result narrow\r\n'
    )
    report = chain.report(qcc, *pins, "--max-slowdown", 1)
    assert holds(in_float(report), "body[1]/out", "tête, 1")
    reasons = [(kept["part"], kept["reason"].split()[3]) for kept in report["kept_float"]]
    assert reasons == [("layer", "4"), ("result", "8"), ("layer", "6")]


def test_all_pinned_to_float_is_float(qcc, chain):
    chain.compile(qcc, *chain.overrides("qcc-overrides 1\nfloat *\n"))
    assert chain.true_sqnr(qcc) > 70


@pytest.mark.parametrize(
    "text, words",
    [
        ("qcc-overrides 1\nfloat head*\n", "line 2: 'head*' matches no layer"),
        ("qcc-overrides 1\nfloat spoil\n", "'*spoil*' would match linear 'spoiled'"),
        ("qcc-overrides 1\nhalf spoiled\n", "line 2: expected float"),
        ("qcc-overrides 1\nfloat\n", "line 2: expected float"),
        ("qcc-overrides 2\nfloat spoiled\n", "reads version 1"),
        (json.dumps({"spoiled": "float"}), "starts with the line 'qcc-overrides 1'"),
        ("", "starts with the line"),
    ],
)
def test_bad_overrides(qcc, chain, text, words):
    message = chain.compile(qcc, *chain.overrides(text), status=1).stderr
    assert words in message and "pins.txt" in message and not chain.bundle.exists()


def test_layer_that_cannot_be_int8_cannot_be_pinned_to_it(qcc, tmp_path):
    net = Net()
    y = net.op("MatMul", net.input("x", "batch", 4), np.full((4, 2), np.inf), name="y")
    (tmp_path / "pins").write_text("qcc-overrides 1\nint8 y\n")
    options = ("--calib", "random", "--overrides", tmp_path / "pins", "-o", tmp_path / "b")
    message = qcc("compile", net.save(tmp_path, y), *options, status=1).stderr
    assert "cannot be INT8: its weights hold NaN or infinity" in message
