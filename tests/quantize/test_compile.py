"""What `qcc compile` says and writes: the summary, report.json, gates and refusals."""

import numpy as np
import pytest
from nets import Net, read_report, small_cnn

from harness import contents, onnxruntime_outputs, save_inputs, sqnr_db


@pytest.fixture
def cnn(tmp_path):
    """The model, a folder of calibration data, and that data."""
    model, net = small_cnn(tmp_path)
    samples = {"x": net.normal(64, 3, 12, 12)}
    return model, save_inputs(tmp_path / "calib", samples), samples


def test_summary_and_report(qcc, cnn, tmp_path):
    model, calib, _ = cnn
    done = qcc("compile", model, "--calib", calib, "-o", tmp_path / "b")
    report = read_report(tmp_path / "b")
    assert "4 of 4 layers, 100.0% of the multiply-adds" in done.stdout
    assert done.stderr == ""
    assert (report["name"], report["precision"], report["timing_only"]) == ("net", "int8", False)
    low, high = report["inputs"][0].pop("calibrated_range")
    assert -8 < low < -3 and 3 < high < 8
    assert report["inputs"] == [
        {"name": "x", "type": "f32", "shape": ["batch", 3, 12, 12], "typical_shape": [1, 3, 12, 12]}
    ]
    layers = report["layers"]
    assert [layer["macs"] for layer in layers] == [144 * 9 * n for n in (48, 1536, 1536)] + [1440]
    assert [layer["result"] for layer in layers] == ["u8", "u8", "u8", "f32"]
    assert report["weight_bytes"] < report["float_weight_bytes"] / 3
    assert str(tmp_path) not in (tmp_path / "b" / "report.json").read_text()


def test_reported_sqnr_is_that_of_the_bundle(qcc, cnn, tmp_path):
    """With so few samples, all of them are compared."""
    model, samples = cnn[0], {"x": cnn[2]["x"][:8]}
    calib = save_inputs(tmp_path / "few", samples)
    done = qcc("compile", model, "--calib", calib, "-o", tmp_path / "b")
    true_sqnr = sqnr_db(
        onnxruntime_outputs(model, samples)["y"], qcc.run(tmp_path / "b", calib)["y"]
    )
    reported = read_report(tmp_path / "b")["outputs"][0]["sqnr_db"]
    assert reported == pytest.approx(true_sqnr, abs=0.02)
    assert f"{reported:.1f} dB  y" in done.stdout


def test_same_bytes_whatever_the_threads_and_instruction_set(qcc, cnn, tmp_path):
    model, calib, _ = cnn
    for threads, isa in ((1, "portable"), (3, "avx512-vnni")):
        options = ("--calib", calib, "--threads", threads, "-o", tmp_path / isa)
        qcc("compile", model, *options, env={"QCC_ISA": isa})
    assert contents(tmp_path / "portable") == contents(tmp_path / "avx512-vnni")


def test_missed_target_leaves_the_earlier_bundle(qcc, cnn, tmp_path):
    model, calib, _ = cnn
    bundle = qcc.compile(model, tmp_path / "b", "--min-sqnr", 25, "-O0", calib=calib)
    before = contents(bundle)
    done = qcc("compile", model, "--calib", calib, "--min-sqnr", 90, "-o", bundle, status=3)
    assert "output 'y'" in done.stderr and "--min-sqnr 90" in done.stderr
    assert contents(bundle) == before


def test_poor_accuracy_is_a_warning(qcc, tmp_path):
    net = Net()
    y = net.op(
        "Sin", net.op("MatMul", net.input("x", "batch", 16), net.normal(16, 4) * 100), name="y"
    )
    calib = save_inputs(tmp_path / "calib", {"x": net.normal(64, 16)})
    done = qcc("compile", net.save(tmp_path, y), "--calib", calib, "-o", tmp_path / "b")
    assert "POOR ACCURACY: output 'y'" in done.stderr


def test_integer_output_is_judged_by_what_it_is_made_from(qcc, tmp_path):
    net = Net()
    scores = net.dense(net.input("x", "batch", 16), 16, 8)
    model = net.save(tmp_path, net.op("ArgMax", scores, axis=1), scores)
    bundle = qcc.compile(model, tmp_path / "b", calib={"x": net.normal(64, 16)})
    best, direct = read_report(bundle)["outputs"]
    assert best["sqnr_is_indirect"] and not direct["sqnr_is_indirect"]
    assert 30 < best["sqnr_db"] == direct["sqnr_db"] < 60


def test_rows_that_the_data_counts_are_judged_likewise(qcc, tmp_path):
    net = Net()
    scores = net.dense(net.input("x", "batch", 16), 16, 8)
    places = net.op("Transpose", net.op("NonZero", net.op("Greater", scores, 1.0)))
    model = net.save(tmp_path, net.op("GatherND", scores, places))
    bundle = qcc.compile(model, tmp_path / "b", calib={"x": net.normal(64, 16)})
    [output] = read_report(bundle)["outputs"]
    assert output["sqnr_is_indirect"] and 30 < output["sqnr_db"] < 60


def test_random_data_is_for_timing_only(qcc, cnn, tmp_path):
    done = qcc("compile", cnn[0], "--calib", "random", "-o", tmp_path / "b")
    assert "timing only" in done.stderr
    assert read_report(tmp_path / "b")["timing_only"]


def test_float_build_needs_no_data_and_int8_does(qcc, cnn, tmp_path):
    assert "--calib" in qcc("compile", cnn[0], "-o", tmp_path / "b", status=2).stderr
    report = read_report(qcc.compile(cnn[0], tmp_path / "b"))
    assert (report["precision"], report["int8_mac_share"]) == ("f32", 0)
    assert report["outputs"][0]["sqnr_db"] is None


@pytest.mark.parametrize("bad, word", [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_sample_that_is_not_finite(qcc, cnn, tmp_path, bad, word):
    model, calib, samples = cnn
    samples["x"][43, 2, 11, 11] = bad
    save_inputs(calib, samples)
    message = qcc("compile", model, "--calib", calib, "-o", tmp_path / "b", status=1).stderr
    assert word in message and "sample 43 " in message and "x.npy" in message
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize("stem, name", [("time", "model_time"), ("3d net.v2", "model_3d_net_v2")])
def test_any_file_name_gives_a_bundle_name(qcc, cnn, tmp_path, stem, name):
    model = cnn[0].rename(tmp_path / f"{stem}.onnx")
    assert read_report(qcc.compile(model, tmp_path / "b"))["name"] == name


def test_stop_after_writes_no_bundle(qcc, cnn, tmp_path):
    qcc.compile(cnn[0], tmp_path / "b", "--stop-after", "choose-scales", calib=cnn[1])
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize("disabled", ["drop-redundant-qdq", "fuse-qdq"])
def test_last_passes_are_optional(qcc, cnn, tmp_path, disabled):
    model, calib, samples = cnn
    bundle = qcc.compile(model, tmp_path / "b", "--disable-pass", disabled, calib=calib)
    assert read_report(bundle)["int8_mac_share"] == 1
    assert sqnr_db(onnxruntime_outputs(model, samples)["y"], qcc.run(bundle, calib)["y"]) > 30


def test_each_pass_runs_alone_on_the_dump_before_it(qcc, cnn, tmp_path):
    """At -O0, since the moments that tune the rounding are not part of a dump."""
    model, calib, _ = cnn
    qcc.compile(model, tmp_path / "b", "-O0", "--dump-dir", tmp_path / "dump", calib=calib)
    dumps = sorted((tmp_path / "dump").glob("*.qir"))[-6:]
    for before, after in zip(dumps, dumps[1:], strict=False):
        name = after.stem.split("-", 1)[1]
        data = ("--calib", calib, "-O0") if name == "calibrate" else ()
        for folder in ("alone", "dumped"):
            (tmp_path / folder).mkdir(exist_ok=True)
        qcc("opt", before, "--passes", name, *data, "-o", tmp_path / "alone" / "g.qir")
        qcc("opt", after, "--passes", "prune", "-o", tmp_path / "dumped" / "g.qir")
        assert contents(tmp_path / "alone") == contents(tmp_path / "dumped"), name


def test_what_the_mask_hides_changes_nothing(qcc, tmp_path):
    net = Net()
    x, keep = net.input("x", "batch", "length", 16), net.input("keep", "batch", "length")
    mask = net.op("Mul", net.op("Sub", 1.0, net.op("Unsqueeze", keep, net.ints(1, 2))), -1e9)
    model = net.save(tmp_path, net.dense(net.attention(x, 16, 2, mask), 16, 8))
    kept = np.arange(8) < net.rng.integers(2, 9, (32, 1))
    tokens, bundles = net.normal(32, 8, 16), []
    for size in (1, 1000):
        samples = {"x": np.where(kept[..., None], tokens, tokens * size), "keep": kept.astype("f4")}
        bundles.append(qcc.compile(model, tmp_path / str(size), calib=samples))
    assert contents(bundles[0]) == contents(bundles[1])
    assert read_report(bundles[0])["outputs"][0]["sqnr_db"] > 30
