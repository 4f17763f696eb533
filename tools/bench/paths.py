"""Where things are. Environment variables move each of them."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("QCC_BUILD", ROOT / "build")).resolve()
MODELS = Path(os.environ.get("QCC_MODELS", BUILD / "models")).resolve()
CORPUS = Path(os.environ.get("QCC_SHARED", ROOT.parent / "shared")).resolve() / "corpus"


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Returns `path`, a file or a folder, which `make` writes if it is missing.

    It is made under another name first, so an interrupted run leaves nothing half-written.
    """
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=path.parent, prefix=".partial-"))
        try:
            make(scratch / path.name)
            (scratch / path.name).replace(path)
        finally:
            shutil.rmtree(scratch)
    return path
