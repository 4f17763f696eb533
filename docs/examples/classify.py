"""Prints each photo's class and score. Usage: classify.py libNAME.so PHOTO..."""

import sys

import numpy as np
from PIL import Image, ImageOps
from qcc_library import Model

model = Model(sys.argv[1])
for path in sys.argv[2:]:
    photo = np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
    (scores,) = model.run(model.fit(photo)).values()
    print(scores.argmax(), scores.max(), path)
