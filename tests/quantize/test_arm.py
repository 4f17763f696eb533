"""Bundles cross-compiled for aarch64 give, under qemu-user, the bytes that they give here."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from nets import Net, read_report
from test_traps import IMAGE, TRAPS

from harness import BUILD, ROOT, file_name

COMPILER, EMULATOR = "aarch64-linux-gnu-gcc", "qemu-aarch64"
CORES = {"cortex-a72": "neon", "cortex-a76": "neon-dot"}
PROGRAM = Path(__file__).parent / "programs" / "run_raw.c"


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done.stdout


@pytest.fixture(scope="module")
def arm_runtime():
    if missing := [tool for tool in (COMPILER, EMULATOR) if not shutil.which(tool)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {missing[0]}: tools/setup.sh")
    folder, toolchain = BUILD / "aarch64", ROOT / "runtime" / "aarch64.cmake"
    flags = "-DCMAKE_C_FLAGS=-Wall -Wextra -Wno-missing-field-initializers -Werror"
    flags += " -DQCC_FEW_COPIES -Wno-maybe-uninitialized -Wno-array-bounds"
    call(
        "cmake", "-S", ROOT / "runtime", "-B", folder, f"-DCMAKE_TOOLCHAIN_FILE={toolchain}", flags
    )
    call("cmake", "--build", folder, "--parallel", os.cpu_count())
    return folder


def assert_same_bytes(qcc, runtime, folder, model, calib, inputs):
    bundle = qcc.compile(model, folder / "bundle", "--name", "model", calib=calib)
    report, here = read_report(bundle), qcc.run(bundle, inputs)
    expected = b"".join(here[file_name(port["name"])].tobytes() for port in report["outputs"])
    arrays = [inputs[port["name"]] for port in report["inputs"]]
    fed = b"".join(np.int64(array.shape).tobytes() + array.tobytes() for array in arrays)
    libraries = [f"-I{runtime}/include", f"-L{runtime}/lib", "-lqcc-runtime", "-fopenmp", "-lm"]
    call(COMPILER, PROGRAM, bundle / "model.c", *libraries, "-o", folder / "run")
    for core, isa in CORES.items():
        command = [EMULATOR, "-cpu", core, "-L", "/usr/aarch64-linux-gnu", folder / "run"]
        name, actual = call(*command, bundle / "model.weights", input=fed).split(b"\n", 1)
        assert name.decode() == isa
        assert actual == expected * 2


def convolutions(net):
    """Ragged widths, for direct, folded, grouped, depthwise and Winograd layers."""
    x = net.relu(net.conv(net.input("x", "batch", 3, 27, 22), 3, 5))
    x = net.op("HardSwish", net.conv(x, 5, 67, 5, strides=[1, 2]))
    y = net.op("LeakyRelu", net.conv(net.conv(x, 67, 67, group=67), 67, 67, 1))
    x = net.relu(net.op("Add", net.conv(y, 67, 67), x))
    x = net.op("Sigmoid", net.conv(net.conv(x, 67, 18, 1), 18, 21, group=3, dilations=[2, 1]))
    x = net.conv(net.op("MaxPool", x, kernel_shape=[2, 2]), 21, 21, 5, group=21, strides=[2, 2])
    x = net.op("Resize", x, "", [1, 1, 2, 1.5], mode="linear")
    scores = net.dense(net.op("Flatten", net.op("GlobalAveragePool", x)), 21, 10)
    return [net.conv(x, 21, 7), net.op("Softmax", scores)], (3, 27, 22)


def sequences(net):
    """Attention, a product of two activations, and a recurrent layer."""
    x = net.dense(net.input("x", "batch", 23, 10), 10, 38)
    x = net.op("Add", net.attention(x, 38, 2, net.normal(23, 23)), x)
    x = net.op("LayerNormalization", x, net.normal(38), net.normal(38))
    turned = net.op("Transpose", net.op("Tanh", net.dense(x, 38, 38)), perm=[0, 2, 1])
    products = net.dense(net.op("MatMul", x, turned), 23, 5)
    weights = (net.normal(2, 76, width) / 4 for width in (38, 19))
    x = net.op("Transpose", x, perm=[1, 0, 2])
    x = net.op("LSTM", x, *weights, hidden_size=19, direction="bidirectional")
    return [products, net.dense(net.op("Transpose", x, perm=[2, 0, 1, 3]), 19, 4)], (23, 10)


@pytest.mark.parametrize("precision", ["int8", "f32"])
@pytest.mark.parametrize("build", [convolutions, sequences])
def test_each_kind_of_layer(qcc, arm_runtime, tmp_path, build, precision):
    net = Net()
    outputs, shape = build(net)
    calib = {"x": net.normal(32, *shape)} if precision == "int8" else None
    inputs = {"x": 2 * net.normal(2, *shape)}
    assert_same_bytes(qcc, arm_runtime, tmp_path, net.save(tmp_path, *outputs), calib, inputs)


@pytest.mark.long
@pytest.mark.parametrize("build", TRAPS)
def test_traps(qcc, arm_runtime, tmp_path, build):
    net = Net()
    case = build(net)
    draw = case.draw or (lambda n: {"x": net.normal(n, *IMAGE)})
    model = net.save(tmp_path, *case.outputs, **case.saving)
    assert_same_bytes(qcc, arm_runtime, tmp_path, model, draw(32), draw(3))


@pytest.mark.long
@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2"])
def test_image_networks(qcc, arm_runtime, exported, tmp_path, name):
    images = Net().normal(9, 3, 224, 224)
    calib, inputs = {"input": images[1:]}, {"input": images[:1]}
    assert_same_bytes(qcc, arm_runtime, tmp_path, exported(name), calib, inputs)
