"""The models whose accuracy is measured. Another one is one more row of TASKS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.accuracy import data, detections
from bench.accuracy.data import Data, cropped, pixels, stretched, text_line
from bench.accuracy.scores import (
    Metric,
    embedding_cosine,
    labelled_map,
    map_against_float,
    top1,
    words_read,
)
from bench.models import model_path
from bench.paths import CORPUS
from bench.samples import normalize


@dataclass(frozen=True)
class Task:
    name: str
    title: str
    data: Callable[[], Data]
    metric: Metric
    file: str | None = None  # in the corpus; without it, bench.models exports the model
    outputs: tuple[str, ...] = ()  # where to cut a Paddle model
    converted_outputs: tuple[str, ...] = ()  # the same, as paddle2onnx names them
    graphdef_outputs: tuple[str, ...] = ()  # which that format does not mark
    idle_squeezes: bool = False  # of axes above 1, which Paddle ignores and ONNX refuses
    transformer: bool = False
    remedies: tuple[str, ...] = ()  # flags for qcc, where the default loses more than a point

    def source(self) -> Path:
        return CORPUS / self.file if self.file else model_path(self.name)


def scaled(offset: float, divisor: float, bgr: bool = False) -> data.Prepare:
    return partial(pixels, bgr=bgr, offset=offset, divisor=divisor)


TOP1 = Metric("top-1", top1)
SIGNED = scaled(127.5, 127.5)
MTCNN = scaled(127.5, 128, bgr=True)
RECOGNISER = "paddle/en_number_mobile_v2.0_rec"

# The lightest come first.
TASKS = {
    task.name: task
    for task in (
        Task(
            "ocr_cls",
            "OCR direction",
            partial(data.turned_words, "x", text_line(48, 192, 192)),
            TOP1,
            "onnx/ppocr_cls.onnx",
        ),
        Task(
            "rnet",
            "MTCNN RNet",
            partial(data.heads, "x", stretched(24, 24, MTCNN)),
            Metric("agreement with float", top1),
            "paddle/mtcnn/RNet.pdmodel",
        ),
        Task(
            "pnet",
            "MTCNN PNet",
            partial(data.unlabelled_photos, "x", stretched(96, 128, MTCNN)),
            map_against_float(detections.pnet, 0.9),
            "paddle/mtcnn/PNet.pdmodel",
            idle_squeezes=True,
            remedies=("--max-slowdown 50", "--min-sqnr 35"),
        ),
        Task(
            "textline",
            "PP-LCNet text line",
            partial(data.turned_words, "x", stretched(80, 160, normalize)),
            TOP1,
            "paddle/pplcnet_x0_25_textline_ori/inference.json",
        ),
        Task(
            "mobilenet_v1",
            "MobileNetV1 0.25",
            partial(data.imagenet, "input", cropped(lambda i: SIGNED(i).transpose(1, 2, 0)), 1),
            TOP1,
            "tensorflow/mobilenet_v1_0.25_224.pb",
            graphdef_outputs=("MobilenetV1/Predictions/Reshape_1",),
        ),
        Task(
            "fastestdet",
            "FastestDet",
            partial(data.coco, "input.1", stretched(352, 352, scaled(0, 255, bgr=True))),
            labelled_map(detections.fastestdet),
            "onnx/fastestdet.onnx",
        ),
        Task(
            "ultraface",
            "UltraFace",
            partial(data.unlabelled_photos, "input", stretched(240, 320, scaled(127, 128))),
            map_against_float(detections.ultraface, 0.7),
            "onnx/ultraface_rfb_320.onnx",
            remedies=("--min-sqnr 56",),
        ),
        Task(
            "yunet",
            "YuNet",
            partial(data.unlabelled_photos, "input", stretched(320, 320, scaled(0, 1, bgr=True))),
            map_against_float(detections.yunet, 0.5),
            "onnx/yunet_n_320.onnx",
        ),
        Task(
            "ocr_rec",
            "OCR recogniser",
            partial(data.words, "x", text_line(32, 100, 320)),
            words_read(CORPUS / RECOGNISER / "dict.txt"),
            f"{RECOGNISER}/inference.pdmodel",
        ),
        Task(
            "ocr_det",
            "OCR detector",
            partial(data.pages, "x"),
            map_against_float(detections.text_regions, 0.6),
            "paddle/ch_ppocr_mobile_v2.0_det/inference.pdmodel",
        ),
        Task(
            "ppyolo",
            "PP-YOLO tiny",
            partial(data.unlabelled_photos, "image", stretched(320, 320, normalize)),
            map_against_float(detections.ppyolo, 0.1),
            "paddle/ppyolo_tiny/model.pdmodel",
            outputs=("conv2d_142.tmp_1", "conv2d_143.tmp_1", "conv2d_144.tmp_1"),
            converted_outputs=("conv2d_142.tmp_0", "conv2d_143.tmp_0", "conv2d_144.tmp_0"),
        ),
        Task(
            "minilm",
            "MiniLM",
            partial(data.sentences, *data.TOKEN_FIELDS),
            Metric("cosine with float", embedding_cosine),
            transformer=True,
        ),
        Task("resnet18", "ResNet-18", partial(data.imagenet, "input", cropped(normalize)), TOP1),
        Task(
            "distilbert_sst2",
            "DistilBERT SST-2",
            partial(data.sentences, "input_ids", "attention_mask"),
            Metric("top-1, model-labelled", top1),
            transformer=True,
        ),
        Task("resnet50", "ResNet-50", partial(data.imagenet, "input", cropped(normalize)), TOP1),
        Task(
            "vit",
            "ViT-B",
            partial(data.imagenet, "pixel_values", cropped(SIGNED), every=3),
            TOP1,
            transformer=True,
        ),
    )
}
