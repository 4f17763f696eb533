"""Running CUDA bundles on the emulated GPU, and linking them for a real one."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from harness import BUILD, Qcc

LOADER = """
#include "model.h"
#include <stdio.h>

int main(int argc, char **argv) {
    QccModel *model;
    QccError error;
    QccStatus status = model_load(argv[argc - 1], &model, &error);
    puts(status ? error.message : "loaded");
    return status != QCC_NO_DEVICE || qcc_cuda_model_device(NULL) != -1;
}
"""
# With this, a machine that has a GPU fails as one without does.
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def install_qcc(prefix, build, module=None):
    """A copy of qcc that finds `module` as its CUDA runtime."""
    for folder in ("bin", "lib"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "include").symlink_to(build / "include")
    if module:
        (prefix / "lib" / module.name).symlink_to(module)
    return Qcc(shutil.copy(build / "bin" / "qcc", prefix / "bin"))


def emulated_qcc(prefix):
    """From the sanitized build that tools/test.sh makes, if it is there."""
    for build in (BUILD / "sanitize", BUILD):
        module = build / "tests" / "cuda" / "libqcc-cuda.so"
        if module.exists():
            return install_qcc(prefix, build, module)
    pytest.skip("the emulated GPU is not built: it needs x86-64 and -DQCC_TESTS=ON")


def need_cuda_runtime():
    if not (BUILD / "lib" / "libqcc-runtime-cuda.a").exists():
        is_required = os.environ.get("CI") == "true" and shutil.which("nvcc")
        (pytest.fail if is_required else pytest.skip)("qcc was built without -DQCC_CUDA=ON")


def compile_for_both(qcc, model, folder, *args):
    for target in ("cpu", "cuda"):
        qcc("compile", model, "--target", target, "--name", "model", "-o", folder / target, *args)
    return folder / "cpu", folder / "cuda"


def assert_same_bits(expected, actual):
    assert actual.keys() == expected.keys()
    for name, array in expected.items():
        assert (actual[name].dtype, actual[name].shape) == (array.dtype, array.shape), name
        assert actual[name].tobytes() == array.tobytes(), name
    assert any(np.unique(array).size > 1 for array in expected.values())


def succeed(*command):
    done = subprocess.run(
        [*map(str, command)], capture_output=True, text=True, env={**os.environ, **NO_GPU}
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_finds_no_gpu(program, bundle):
    assert "--target cpu" in succeed(program, bundle / "model.weights")


def assert_links_with_make(bundle, folder):
    (folder / "main.c").write_text(LOADER)
    (folder / "Makefile").write_text(
        f"include {bundle}/model.mk\napp: main.c $(model_SOURCES)\n"
        "\t$(CC) -Wall -Wextra -Werror $(model_CFLAGS) $^ $(model_LIBS) -o app\n"
    )
    succeed("make", "-B", "-C", folder, f"QCC_ROOT={BUILD}")
    assert_finds_no_gpu(folder / "app", bundle)
