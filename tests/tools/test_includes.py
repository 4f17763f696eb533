"""Includes point only the ways that docs/architecture.md allows."""

import re

import pytest

from harness import ROOT

# The runtime's headers of pure arithmetic, which define the reference evaluator's results too.
ARITHMETIC = [f"qcc/{name}.h" for name in ("arithmetic", "functions", "sampling", "boxes")]
BELOW_TOOLS = ["runtime/", "qcc/", "ir/", "grammar/", "passes/", "codegen/", "compiler/"]
ALLOWED = {
    "runtime": ["qcc/"],
    "ir": ARITHMETIC,
    "grammar": ["ir/"],
    "passes": ["ir/", "grammar/", *ARITHMETIC],
    "codegen": ["ir/", "runtime/", "qcc/"],
    "compiler": BELOW_TOOLS,
    "tools": BELOW_TOOLS,
}


@pytest.mark.parametrize("folder", ALLOWED)
def test_includes_point_down(folder):
    includes = [
        (str(file.relative_to(ROOT)), header)
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".c", ".h", ".cu", ".cuh", ".l", ".y")
        for header in re.findall(r'^#include "([^"]*/[^"]*)"', file.read_text(), re.M)
    ]
    assert includes
    allowed = (f"{folder}/", *ALLOWED[folder])
    assert [pair for pair in includes if not pair[1].startswith(allowed)] == []
