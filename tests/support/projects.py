"""Fresh projects, outside the checkout, that build the demo's network with qcc."""

import functools
import os
import shlex
import shutil
import subprocess
import warnings

import numpy as np

from harness import BUILD, ROOT, onnxruntime_outputs

DEMO = ROOT / "tools" / "demo"
DIGITS = DEMO / "digits.onnx"

# Prints the class of each image on standard input.
APP = """
#include "digits.h"
#include <stdio.h>

int main(int argc, char **argv) {
    static float image[32 * 32], scores[10];
    QccTensor in = {image, 4, {1, 1, 32, 32}, 0}, out = {scores, 0, {0}, 10};
    QccModel *model;
    QccInstance *instance;
    QccError error;
    (void)argc, (void)argv;
    if (LOAD || qcc_instance_create(model, 2, &instance, &error))
        return fputs(error.message, stderr), 1;
    while (fread(image, sizeof image, 1, stdin) && !qcc_run(instance, &in, &out, NULL)) {
        int best = 0;
        for (int i = 0; i < 10; i++)
            best = scores[i] > scores[best] ? i : best;
        printf("%d\\n", best);
    }
}
"""
EMBEDDED = APP.replace("LOAD", "digits_load_embedded(&model, &error)")
FROM_A_PATH = APP.replace("LOAD", "digits_load(argv[1], &model, &error)")


def call(*command, status=0, env=None, **options):
    """What the command prints, on both streams."""
    done = subprocess.run(
        [*map(str, command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, **(env or {})},
        timeout=3000,
        **options,
    )
    text = done.stdout.decode(errors="replace")
    assert status in (None, done.returncode), text
    return text


@functools.cache
def can_hide():
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", ROOT]).returncode == 0:
        return True
    warnings.warn("without mount namespaces, qcc's source and build stay in reach", stacklevel=1)
    return False


def call_far(*command, **options):
    """As `call`, where qcc's source and build folders are empty."""
    hide = "".join(
        f"mount -t tmpfs none {shlex.quote(str(folder))} && " for folder in (BUILD, ROOT)
    )
    prefix = ("unshare", "-rm", "sh", "-c", hide + 'exec "$@"', "-") if can_hide() else ()
    return call(*prefix, *command, **{"cwd": "/", **options})


@functools.cache
def digits():
    return np.load(DEMO / "eval.npz")["image"][:50]


@functools.cache
def classes_in_float():
    return onnxruntime_outputs(DIGITS, {"image": digits()})["logits"].argmax(1)


def assert_reads_digits(*command):
    classes = np.array(call_far(*command, input=digits().tobytes()).split(), int)
    assert (classes == classes_in_float()).sum() >= len(classes) - 1


def save_samples(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name, image in zip(names, np.load(DEMO / "calib.npz")["image"], strict=False):
        np.save(folder / name, image)


def make_project(folder, lines, main=EMBEDDED, source="main.c", languages="C"):
    """A CMake project whose `lines` get qcc and add the model `digits`."""
    save_samples(folder / "samples", [f"{i}.npy" for i in range(8)])
    shutil.copy(DIGITS, folder)
    (folder / source).write_text(main)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.16)\nproject(app {languages})\n{lines}\n"
        f"add_executable(app {source})\ntarget_link_libraries(app PRIVATE digits)\n"
        "target_compile_options(app PRIVATE -Wall -Wextra -Werror -pedantic)\n"
    )
    return folder


def build_project(folder, *options, generator="Ninja"):
    build = folder / "build"
    text = call_far("cmake", "-S", folder, "-B", build, "-G", generator, *options)
    assert "CMake Warning" not in text, text
    call_far("cmake", "--build", build, "-j", len(os.sched_getaffinity(0)))
    return build


def touch(path):
    """Gives a time later than any so far, however coarse the file system's clock is."""
    os.utime(path)
    now = path.stat().st_mtime_ns
    while path.stat().st_mtime_ns == now:
        os.utime(path)
