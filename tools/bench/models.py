"""Exports models to ONNX, with a free batch size and sequence length, into the cache.

From tools/: python -m bench.models [NAME...]
"""

import argparse
import shutil
import sys
from pathlib import Path
from typing import Any

from bench.paths import MODELS, cached

NAMES = (
    "resnet18",
    "resnet50",
    "minilm",
    "mobilenet_v2",
    "mobilenet_v3",
    "googlenet",
    "googlenet_lrn",
    "vgg19",
    "yolov3",
    "vit",
    "distilbert_sst2",
)
MINILM_REPOSITORY = "Xenova/all-MiniLM-L6-v2"


def download(repository: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, file))


def tokenizer() -> Any:
    """BERT's uncased vocabulary, which both text models have. It does not pad."""
    from tokenizers import Tokenizer

    loaded = Tokenizer.from_file(str(download(MINILM_REPOSITORY, "tokenizer.json")))
    loaded.no_padding()
    return loaded


def export(name: str, path: Path) -> None:
    print(f"exporting {name}", file=sys.stderr)
    # Imported here so that the models of the default tests need no PyTorch.
    if name == "minilm":
        shutil.copyfile(download(MINILM_REPOSITORY, "onnx/model.onnx"), path)
    elif name == "resnet18":
        from bench import resnet18

        resnet18.export(download("timm/resnet18.a1_in1k", "model.safetensors"), path)
    else:
        from bench import torch_models

        torch_models.EXPORTERS[name](path)


def model_path(name: str) -> Path:
    """The model's ONNX file, exported on first use."""
    if name not in NAMES:
        raise ValueError(f"no model is named {name!r}: choose from {', '.join(NAMES)}")
    return cached(MODELS / f"{name}.onnx", lambda path: export(name, path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(NAMES)}")
    for name in parser.parse_args().names or NAMES:
        try:
            print(model_path(name), flush=True)
        except ValueError as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
