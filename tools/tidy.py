#!/usr/bin/env python3
"""Runs clang-tidy in parallel on the C files of a configured build folder."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The SIMD sources are compiled for every instruction set; these two cover both vector widths.
LINTED_ISAS = ("avx512_vnni", "avx2")

Entry = dict[str, str]


def distinct_entries(build: Path) -> list[Entry]:
    """One compile command for each file that we wrote, and one more for each further ISA."""
    entries: dict[tuple[Path, str], Entry] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        isa = "".join(re.findall(r"-DQCC_SIMD_ISA=(\w+)", entry["command"]))
        ours = file.suffix == ".c" and not file.is_relative_to(build)
        if ours and isa in ("", *LINTED_ISAS) and "-DQCC_EMULATED" not in entry["command"]:
            entries.setdefault((file, isa), entry)
    return list(entries.values())


def findings(entry: Entry) -> str:
    # Clang does not know gcc's scheduling flags.
    entry = {**entry, "command": re.sub(r" -fsched\S*", "", entry["command"])}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        command = ["clang-tidy", "--quiet", "-p", folder, entry["file"]]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return ""
    return done.stdout or f"{entry['file']}: status {done.returncode}\n{done.stderr}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT], help="files or folders")
    args = parser.parse_args()
    entries = [
        entry
        for entry in distinct_entries(args.build.resolve())
        if any(Path(entry["file"]).resolve().is_relative_to(p.resolve()) for p in args.paths)
    ]
    if not entries:
        parser.error("the build compiles no such file")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        reports = list(dict.fromkeys(filter(None, pool.map(findings, entries))))
    print(*reports, f"clang-tidy: faults in {len(reports)} of {len(entries)} compilations", sep="")
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main())
