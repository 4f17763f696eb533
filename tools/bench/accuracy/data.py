"""Calibration and evaluation samples, each a batch of one. Every engine gets the same ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench import models, samples
from bench.paths import CORPUS, ROOT
from bench.samples import Arrays

Prepare = Callable[[Image.Image], NDArray[Any]]
TOKEN_FIELDS = {
    "input_ids": "ids",
    "attention_mask": "attention_mask",
    "token_type_ids": "type_ids",
}


@dataclass(frozen=True)
class Data:
    calibration: list[Arrays]
    evaluation: list[Arrays]
    labels: Sequence[Any] = field(default_factory=list)  # one for each evaluation sample, or none


def pixels(image: Image.Image, bgr: bool, offset: float, divisor: float) -> NDArray[Any]:
    values = np.asarray(image, np.float32)[..., :: -1 if bgr else 1]
    return ((values - offset) / divisor).transpose(2, 0, 1)


def stretched(height: int, width: int, convert: Prepare) -> Prepare:
    return lambda image: convert(image.resize((width, height), Image.Resampling.BILINEAR))


def cropped(convert: Prepare) -> Prepare:
    return lambda image: convert(samples.centre_crop(image, 224))


def text_line(height: int, least_width: int, most_width: int) -> Prepare:
    def prepare(image: Image.Image) -> NDArray[Any]:
        width = min(most_width, -(-image.width * height // image.height))
        line = pixels(image.resize((width, height), Image.Resampling.BILINEAR), True, 127.5, 127.5)
        return np.pad(line, ((0, 0), (0, 0), (0, max(0, least_width - width))))

    return prepare


def load(files: Sequence[Path]) -> list[Image.Image]:
    return [Image.open(file).convert("RGB") for file in files]


def photos_in(folder: str) -> list[Path]:
    return sorted((CORPUS / folder).glob("*.jpg"))


def listed_in(folder: str) -> tuple[list[Path], list[str]]:
    rows = [row.split() for row in (CORPUS / folder / "labels.txt").read_text().splitlines()]
    return [CORPUS / folder / file for file, _ in rows], [label for _, label in rows]


def from_images(
    name: str,
    prepare: Prepare,
    calibration: Sequence[Image.Image],
    evaluation: Sequence[Image.Image],
    labels: Sequence[Any] = (),
) -> Data:
    def feeds(images: Sequence[Image.Image]) -> list[Arrays]:
        return [{name: np.ascontiguousarray(prepare(image)[None], np.float32)} for image in images]

    return Data(feeds(calibration), feeds(evaluation), labels)


def imagenet(name: str, prepare: Prepare, offset: int = 0, every: int = 1) -> Data:
    files, labels = listed_in("imagenet/eval")
    classes = [int(label) + offset for label in labels[::every]]
    calibration = load(photos_in("imagenet/calib")[::every])
    return from_images(name, prepare, calibration, load(files[::every]), classes)


def objects_in(photo: Path) -> NDArray[Any]:
    """Rows of class, 1 and corners, as fractions of the photo."""
    numbers = (photo.parents[1] / "labels" / f"{photo.stem}.txt").read_text().split()
    category, centre, size = np.split(np.array(numbers, float).reshape(-1, 5), [1, 3], axis=1)
    return np.hstack([category, np.ones_like(category), centre - size / 2, centre + size / 2])


def coco(name: str, prepare: Prepare) -> Data:
    files = photos_in("coco128/images")
    objects = [objects_in(file) for file in files[1::2]]
    return from_images(name, prepare, load(files[::2]), load(files[1::2]), objects)


def unlabelled_photos(name: str, prepare: Prepare) -> Data:
    files = photos_in("coco128/images")
    evaluation = files[1::2] + photos_in("imagenet/eval")[::4]
    return from_images(name, prepare, load(files[::2]), load(evaluation))


def heads(name: str, prepare: Prepare) -> Data:
    """The square at the top of each labelled person, of which some show a face."""

    def crops(files: Sequence[Path]) -> list[Image.Image]:
        found = []
        for file, photo in zip(files, load(files), strict=True):
            people = [row[2:] * np.tile(photo.size, 2) for row in objects_in(file) if row[0] == 0]
            for left, top, right, bottom in people:
                middle, side = (left + right) / 2, max(2, min(right - left, bottom - top) / 2)
                found.append(photo.crop((middle - side / 2, top, middle + side / 2, top + side)))
        return found

    files = photos_in("coco128/images")
    return from_images(name, prepare, crops(files[::2]), crops(files[1::2]))


def words(name: str, prepare: Prepare) -> Data:
    files, texts = listed_in("words/eval")
    return from_images(name, prepare, load(photos_in("words/calib")), load(files), texts)


def turned_words(name: str, prepare: Prepare) -> Data:
    """Class 1 is upside down. Each evaluation word is shown both ways."""
    calibration = [w.rotate(i % 2 * 180) for i, w in enumerate(load(photos_in("words/calib")))]
    upright = load(photos_in("words/eval"))
    evaluation = [word.rotate(angle) for word in upright for angle in (0, 180)]
    return from_images(name, prepare, calibration, evaluation, [0, 1] * len(upright))


def pages(name: str) -> Data:
    def feeds(count: int, part: str) -> list[Arrays]:
        return samples.one_by_one({name: samples.text_pages(count, 320, part)["x"]})

    return Data(feeds(32, "calib"), feeds(64, "eval"))


def sentences(*inputs: str) -> Data:
    tokenizer = models.tokenizer()

    def feeds(texts: Sequence[str]) -> list[Arrays]:
        return [
            {name: np.array([getattr(tokens, TOKEN_FIELDS[name])], np.int64) for name in inputs}
            for tokens in map(tokenizer.encode, texts)
        ]

    lines = Path(__file__).with_name("reviews.txt").read_text("utf-8").splitlines()
    reviews = [line.split(" ", 1) for line in lines if not line.startswith("#")]
    calibration = (ROOT / "docs" / "examples" / "sentences.txt").read_text("utf-8").splitlines()
    labels = [int(label) for label, _ in reviews]
    return Data(feeds(calibration), feeds([text for _, text in reviews]), labels)
