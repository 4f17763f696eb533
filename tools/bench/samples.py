"""Input arrays for calibration, timing and scoring. Every engine gets the same ones."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench import models
from bench.paths import CORPUS

Arrays = dict[str, NDArray[Any]]

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)
PHRASES = (
    ("The baker", "A tired pilot", "My neighbour", "Our oldest dog", "The new manager"),
    ("quietly repaired", "never found", "painted", "argued about", "carried home"),
    ("a broken clock", "the green boat", "three heavy boxes", "last year's budget"),
    ("before dawn.", "in the rain.", "near the station.", "without any help.", "on Friday."),
)


def normalize(image: Image.Image, bgr: bool = False) -> NDArray[np.float32]:
    pixels = np.asarray(image.convert("RGB"), np.float32)[..., :: -1 if bgr else 1] / 255
    return np.ascontiguousarray(((pixels - IMAGENET_MEAN) / IMAGENET_STD).transpose(2, 0, 1))


def centre_crop(image: Image.Image, size: int) -> Image.Image:
    """The middle 224/256 of the shorter side, at `size`."""
    side = round(min(image.size) * 224 / 256)
    left, top = (image.width - side) // 2, (image.height - side) // 2
    square = image.crop((left, top, left + side, top + side))
    return square.resize((size, size), Image.Resampling.BILINEAR)


def photos(files: list[Path], size: int = 224) -> Arrays:
    crops = [centre_crop(Image.open(file).convert("RGB"), size) for file in files]
    return {"input": np.stack([normalize(crop) for crop in crops])}


def calibration_photos(count: int, size: int = 224) -> Arrays:
    """Smooth noise stands in where the corpus is missing, which is enough for timing."""
    files = sorted((CORPUS / "imagenet" / "calib").glob("*.jpg"))[:count]
    if files:
        return photos(files, size)
    cells = np.random.default_rng(0).integers(0, 256, (count, 16, 16, 3), np.uint8)
    return {"input": np.stack([normalize(Image.fromarray(c).resize((size, size))) for c in cells])}


def words_at_height_32(part: str = "calib") -> list[Image.Image]:
    images = [Image.open(f).convert("RGB") for f in sorted(CORPUS.glob(f"words/{part}/*.jpg"))]
    return [image.resize((max(1, image.width * 32 // image.height), 32)) for image in images]


def text_lines(count: int, width: int = 320) -> Arrays:
    lines = np.zeros((count, 3, 32, width), np.float32)
    for line, word in zip(lines, words_at_height_32()[:count], strict=True):
        pixels = np.asarray(word, np.float32)[:, :width, ::-1] / 127.5 - 1
        line[:, :, : pixels.shape[1]] = pixels.transpose(2, 0, 1)
    return {"x": lines}


def text_pages(count: int, size: int = 640, part: str = "calib") -> Arrays:
    """Words scattered over a light page, one to a row."""
    rng, words, pages = np.random.default_rng(0), words_at_height_32(part), []
    for _ in range(count):
        page = Image.new("RGB", (size, size), (230, 230, 225))
        for top in range(16, size - 32, 48):
            page.paste(words[rng.integers(len(words))], (int(rng.integers(size * 2 // 3)), top))
        pages.append(normalize(page, bgr=True))
    return {"x": np.stack(pages)}


def paragraphs(count: int, length: int = 128) -> Arrays:
    """Text that fills every position, so that no engine can skip padding."""
    tokenizer = models.tokenizer()
    tokenizer.enable_truncation(length)
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(part) for part in PHRASES * length) for _ in range(count)]
    ids = np.array([tokenizer.encode(text).ids for text in texts], np.int64)
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


def one_by_one(arrays: Arrays) -> list[Arrays]:
    count = len(next(iter(arrays.values())))
    return [{name: array[i : i + 1] for name, array in arrays.items()} for i in range(count)]
