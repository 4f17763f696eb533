"""Tokenizes sentences into .npz files for `qcc compile --calib` and `qcc run --input`.

    python tokenize_sentences.py tokenizer.json sentences.txt calib

Each file holds one batch, padded to its longest sentence. Needs numpy and tokenizers.
"""

import argparse
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

# The usual names of a model's inputs, and the attribute of an encoding that each one takes.
FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


def main() -> None:
    parser = argparse.ArgumentParser(description="Tokenize sentences into .npz files for qcc.")
    parser.add_argument("tokenizer", type=Path, help="the model's tokenizer.json")
    parser.add_argument("sentences", type=Path, help="a text file with a sentence on each line")
    parser.add_argument("folder", type=Path, help="where the .npz files go")
    parser.add_argument("--inputs", nargs="+", choices=list(FIELDS), default=list(FIELDS))
    parser.add_argument("--batch", type=int, default=1, help="sentences in each file")
    parser.add_argument("--max-length", type=int, default=128, help="longer ones are cut")
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(args.tokenizer))
    tokenizer.enable_truncation(args.max_length)
    tokenizer.enable_padding(pad_id=(tokenizer.padding or {}).get("pad_id", 0))
    lines = [line for line in args.sentences.read_text("utf-8-sig").splitlines() if line.strip()]
    args.folder.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(lines), args.batch):
        batch = tokenizer.encode_batch(lines[first : first + args.batch])
        arrays = {
            name: np.array([getattr(encoding, FIELDS[name]) for encoding in batch], np.int64)
            for name in args.inputs
        }
        np.savez(args.folder / f"{first:06}.npz", allow_pickle=False, **arrays)
    print(f"{len(lines)} sentences in {args.folder}")


if __name__ == "__main__":
    main()
