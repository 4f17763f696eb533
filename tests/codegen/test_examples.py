"""The examples that need trained models, built by the commands that their page gives."""

import os
import re
import shutil
import subprocess

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from harness import BUILD, ROOT

EXAMPLES = ROOT / "docs" / "examples"
STRICT = "-Wall -Wextra -Werror -pedantic"


def follow(heading, folder, links):
    """Runs the commands under a heading, and returns what the last of them prints."""
    page = (EXAMPLES / "README.md").read_text()
    setup, commands = (
        re.search(r"```sh\n(.*?)```", text, re.S)[1]
        for text in (page, page.split(f"## {heading}")[1])
    )
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    for name, target in links.items():
        (folder / name).symlink_to(target)
    *build, last = re.sub(r"^(cc|c\+\+) ", rf"\1 {STRICT} ", commands, flags=re.M).splitlines()
    script = "\n".join([setup, "{", *build, "} >&2", last])
    env = {**os.environ, "QCC": str(BUILD), "PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def some_of(source, count, folder):
    folder.mkdir()
    for file in sorted(source.glob("*.jpg"))[:count]:
        (folder / file.name).symlink_to(file)
    return sorted(folder.iterdir())


def test_compare(shared, exported, tmp_path):
    photos = some_of(shared / "corpus/imagenet/calib", 12, tmp_path / "photos")
    lines = follow("Two bundles", tmp_path, {"resnet50.onnx": exported("resnet18")})
    rows = [line.split() for line in lines]
    assert [row[4] for row in rows] == [f"photos/{photo.name}" for photo in photos]
    for column in (0, 2):  # a photo is named for its class
        assert sum(int(r[column]) == int(p.stem) for r, p in zip(rows, photos, strict=True)) >= 8
    assert all(0 < abs(float(row[1]) - float(row[3])) < 1 for row in rows)


def overlap(a, b):
    both = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return both / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - both)


def test_detect(shared, tmp_path):
    coco = shared / "corpus/coco128"
    some_of(coco / "images", 16, tmp_path / "photos")
    unseen = sorted(coco.glob("images/*.jpg"))[16:36]
    links = {"fastestdet.onnx": shared / "corpus/onnx/fastestdet.onnx", "street.jpg": unseen[0]}
    follow("Detection", tmp_path, links)
    right = []
    for photo in unseen:
        command = ["./detect", "detector/detector.weights", photo, "drawn.png"]
        lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
        drawn = Image.open(tmp_path / "drawn.png")
        labels = np.float32((coco / f"labels/{photo.stem}.txt").read_text().split()).reshape(-1, 5)
        centres, sizes = labels[:, 1:3] * drawn.size, labels[:, 3:] * drawn.size
        truth = np.hstack([centres - sizes / 2, centres + sizes / 2])
        for found in (np.float32(line.split()) for line in lines):
            right.append(
                any(overlap(found[2:], box) > 0.5 for box in truth[labels[:, 0] == found[0]])
            )
            assert drawn.getpixel((int(found[2]), int(found[5]) - 1)) == (0, 255, 0)
    assert sum(right) >= 15
    assert np.mean(right) > 0.6


def page_of(lines, size):
    page = Image.new("RGB", size, (235, 230, 220))
    for row, line in enumerate(lines):
        corner = (20 + 17 * row, 20 + 60 * row)
        ImageDraw.Draw(page).text(corner, line, (30, 30, 60), ImageFont.load_default(28))
    return page


def test_ocr(shared, tmp_path):
    (tmp_path / "pages").mkdir()
    words = (EXAMPLES / "sentences.txt").read_text().split()
    for i in range(8):
        page_of(words[3 * i : 3 * i + 3], (256, 192)).save(tmp_path / "pages" / f"{i}.png")
    some_of(shared / "corpus/words/calib", 48, tmp_path / "words")
    text = ["Platform", "departures", "2048", "Harbour"]
    page_of(text, (333, 270)).save(tmp_path / "page.png")
    models = ("ch_ppocr_mobile_v2.0_det", "en_number_mobile_v2.0_rec")
    links = {name: shared / "corpus/paddle" / name for name in models}
    assert follow("From a photo", tmp_path, links) == text
