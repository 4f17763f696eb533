#!/usr/bin/env bash
# Sets up, builds qcc, and takes a small trained network through it in float and in INT8.
set -euo pipefail
# shellcheck source=tools/steps.sh
source "$(dirname "$0")/steps.sh"
cd "$root"

if (($#)); then
    echo "usage: tools/quickstart.sh" >&2
    exit 2
fi

shown_build=$(realpath -m --relative-base=. "$build")
qcc=$shown_build/bin/qcc
demo=tools/demo
out=$shown_build/demo

# Shows a command, so that it can be copied, and runs it.
show() {
    echo "\$ $*" >&2
    "$@"
}

# Prints the number under a key of the JSON on standard input.
number() {
    grep -oP "\"$1\":\\s*\\K[-+.0-9eE]+"
}

heading "Building"
tools/setup.sh
configure "$build"
compile "$build"

heading "Compiling a network that reads digits"
mkdir -p "$out"
show "$qcc" compile $demo/digits.onnx --precision f32 -o "$out/f32" --dump-dir "$out/stages-f32"
show "$qcc" compile $demo/digits.onnx --calib $demo/calib.npz -o "$out/int8" \
    --dump-dir "$out/stages"

heading "Drawing each stage"
for graph in "$out"/stages/*.dot; do
    dot -Tsvg "$graph" -o "${graph%.dot}.svg"
done

heading "Running both bundles"
results=()
for bundle in f32 int8; do
    top1=$(show "$qcc" eval "$out/$bundle" --input $demo/eval.npz --labels $demo/labels.npy --json |
        number top1)
    median_ms=$(show "$qcc" bench "$out/$bundle" --threads 1 --json | number median_ms)
    results+=("$bundle $top1 $median_ms")
done

heading "Results on 1,000 digits that it was not trained on, on one thread"
printf '%s\n' "${results[@]}" | LC_ALL=C awk '
    NR == 1 { float_ms = $3; printf "%-6s %9s %12s %7s\n", "", "accuracy", "ms an image", "speed" }
    { printf "%-6s %8.1f%% %12.3f %6.1fx\n", $1, 100 * $2, $3, float_ms / $3 }'
cat <<END

The programs are in $shown_build/bin/, and the generated C is in $out/int8/.
The graph after each stage is in $out/stages/, as text (.qir) and as pictures (.dot, .svg).
END
