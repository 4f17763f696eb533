"""One task with its data, and the folder where what was computed from them is kept."""

import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bench.accuracy.scores import Outputs
from bench.accuracy.tasks import Task
from bench.paths import MODELS, cached
from bench.samples import Arrays


class Trial:
    def __init__(self, task: Task) -> None:
        self.task, self.data = task, task.data()
        samples = self.data.calibration + self.data.evaluation
        digest = hashlib.sha256(repr(task.outputs).encode())
        for sample in samples:
            for array in sample.values():
                digest.update(array.tobytes())
        self.folder = MODELS / "accuracy" / f"{task.name}-{digest.hexdigest()[:8]}"
        # Of each input: -1 where the samples differ.
        self.shapes = {
            name: [
                extents[0] if len(set(extents)) == 1 else -1
                for extents in zip(*(sample[name].shape for sample in samples), strict=True)
            ]
            for name in samples[0]
        }

    def files(self, part: str, samples: Sequence[Arrays]) -> Path:
        """A folder with an .npz for each sample."""

        def write(folder: Path) -> None:
            folder.mkdir()
            for i, sample in enumerate(samples):
                np.savez(folder / f"{i:04}.npz", allow_pickle=False, **sample)

        return cached(self.folder / part, write)

    def outputs(self, label: str, compute: Callable[[], Outputs]) -> Outputs:
        def write(path: Path) -> None:
            np.savez(path, *(array for sample in compute() for array in sample))

        with np.load(
            cached(self.folder / f"{re.sub(r'[^0-9A-Za-z.]+', '-', label)}.npz", write)
        ) as file:
            return by_sample([file[key] for key in file.files], len(self.data.evaluation))


def by_sample(arrays: list[np.typing.NDArray[np.generic]], samples: int) -> Outputs:
    width = len(arrays) // samples
    return [arrays[at : at + width] for at in range(0, len(arrays), width)]
