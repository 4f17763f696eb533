"""The networks that the benchmark times. Another one is one more row of SUITE."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bench import samples
from bench.models import model_path
from bench.paths import CORPUS, MODELS, cached
from bench.samples import Arrays


@dataclass(frozen=True)
class Network:
    name: str
    title: str
    draw: Callable[[int], Arrays] = samples.calibration_photos
    large_batch: int = 16
    calibration_samples: int = 16
    paddle_folder: str | None = None
    transformer: bool = False
    recurrent: bool = False

    @property
    def cache(self) -> Path:
        return MODELS / "bench" / self.name

    def available(self) -> bool:
        return self.paddle_folder is None or self.source().exists()

    def source(self) -> Path:
        """An ONNX file or a Paddle folder."""
        if self.paddle_folder:
            return CORPUS / "paddle" / self.paddle_folder
        return model_path(self.name)

    def calibration(self) -> Path:
        """A folder that holds INPUT.npy for each input."""

        def write(folder: Path) -> None:
            folder.mkdir()
            for name, array in self.draw(self.calibration_samples).items():
                np.save(folder / f"{name}.npy", array)

        return cached(self.cache / "calibration", write)

    def arrays(self) -> Arrays:
        return {file.stem: np.load(file) for file in sorted(self.calibration().glob("*.npy"))}

    def inputs(self, batch: int) -> Arrays:
        return {name: np.resize(a, (batch, *a.shape[1:])) for name, a in self.arrays().items()}


SUITE = {
    network.name: network
    for network in (
        Network("resnet50", "ResNet-50"),
        Network("resnet18", "ResNet-18"),
        Network("vgg19", "VGG-19"),
        Network("googlenet", "GoogLeNet"),
        Network("mobilenet_v2", "MobileNetV2"),
        Network("yolov3", "YOLOv3 416", partial(samples.calibration_photos, size=416), 2, 8),
        Network("ocr_det", "OCR detector", samples.text_pages, 2, 8, "ch_ppocr_mobile_v2.0_det"),
        Network(
            "ocr_rec",
            "OCR recogniser",
            samples.text_lines,
            paddle_folder="en_number_mobile_v2.0_rec",
            recurrent=True,
        ),
        Network("minilm", "MiniLM 128", samples.paragraphs, transformer=True),
    )
}
