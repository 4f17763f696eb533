"""Draws distorted digits among stray marks. Run alone, it writes the demo's data.

From tools/: python -m demo.draw
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

FOLDER = Path(__file__).resolve().parent
SIZE = 32
OVERSAMPLING = 4
GREY_LEVELS = 4  # few, so that the stored images compress well
TRAINING_SEED, CALIBRATION_SEED, EVALUATION_SEED = 1, 2, 3
TUTORIAL_SAMPLES = 30

Points = NDArray[np.float64]


def line(*coordinates: float) -> Points:
    return np.array(coordinates, np.float64).reshape(-1, 2)


def arc(x: float, y: float, rx: float, ry: float, start: float = 0, end: float = 360) -> Points:
    angles = np.radians(np.linspace(start, end, 12))
    return np.stack([x + rx * np.cos(angles), y + ry * np.sin(angles)], 1)


# Each digit is one pen stroke in a box from -1 to 1, with y downwards.
STROKES = [
    np.concatenate(parts)
    for parts in (
        [arc(0, 0, 0.6, 1)],
        [line(-0.35, -0.6, 0.1, -1, 0.1, 1)],
        [arc(0, -0.5, 0.55, 0.5, 180, 400), line(-0.6, 1, 0.6, 1)],
        [arc(0, -0.52, 0.5, 0.48, 200, 450), arc(0, 0.48, 0.6, 0.52, 270, 520)],
        [line(0.3, 1, 0.3, -1, -0.65, 0.4, 0.65, 0.4)],
        [line(0.5, -1, -0.45, -1), arc(0, 0.4, 0.6, 0.6, 225, 510)],
        [arc(0.3, 0.4, 0.85, 1.4, 280, 180), arc(0, 0.45, 0.55, 0.55, 180, 540)],
        [line(-0.6, -1, 0.6, -1, -0.2, 1)],
        [arc(0, -0.55, 0.45, 0.45, 90, 450), arc(0, 0.45, 0.6, 0.55, 270, 630)],
        [arc(-0.3, -0.4, 0.85, 1.4, 100, 0), arc(0, -0.45, 0.55, 0.55)],
    )
]


def distort(points: Points, rng: np.random.Generator) -> Points:
    """A smooth wobble, then a random turn, shear, size and place, in pixels."""
    wobble = 0.14 * np.sin(points @ rng.normal(0, 2, (2, 2)) + rng.uniform(0, 6.3, 2))
    angle = rng.uniform(-0.5, 0.5)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    shape = (np.eye(2) + rng.normal(0, 0.12, (2, 2))) @ turn * rng.uniform(6, 11)
    placed: Points = (points + wobble) @ shape + SIZE / 2 + rng.uniform(-4, 4, 2)
    return placed


def draw_digit(digit: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    image = Image.new("L", (SIZE * OVERSAMPLING,) * 2)
    pen = ImageDraw.Draw(image)

    def stroke(points: Points, ink: int, width: int) -> None:
        pen.line((points * OVERSAMPLING).ravel().tolist(), ink, width)

    def mark(middle: Points, reach: float) -> Points:
        return middle + rng.uniform(-reach, reach, (3, 2))

    stroke(distort(STROKES[digit], rng), int(rng.integers(170, 256)), int(rng.integers(5, 10)))
    for _ in range(rng.integers(1, 5)):
        stroke(mark(rng.uniform(2, SIZE - 2, 2), 6), int(rng.integers(120, 256)), 5)
    stroke(mark(rng.uniform(8, SIZE - 8, 2), 6), 0, 6)
    return np.asarray(image.reduce(OVERSAMPLING))


def draw_digits(count: int, seed: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Images of shape [count, 1, SIZE, SIZE] on the 0..1 scale, and their labels."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count, dtype=np.int64) % 10
    images = np.stack([draw_digit(int(label), rng) for label in labels])[:, None]
    steps = GREY_LEVELS - 1
    return (np.round(images * np.float32(steps / 255)) / steps).astype(np.float32), labels


def main() -> None:
    images, _ = draw_digits(100, CALIBRATION_SEED)
    np.savez_compressed(FOLDER / "calib.npz", image=images)
    for i, image in enumerate(images[:TUTORIAL_SAMPLES, 0]):
        Image.fromarray(np.round(image * 255).astype(np.uint8)).save(FOLDER / f"samples/{i:02}.png")
    images, labels = draw_digits(1000, EVALUATION_SEED)
    np.savez_compressed(FOLDER / "eval.npz", image=images)
    np.save(FOLDER / "labels.npy", labels)


if __name__ == "__main__":
    main()
