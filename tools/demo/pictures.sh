#!/usr/bin/env bash
# Remakes docs/stage.svg and docs/report.png from the demo's network. Needs a build and chromium.
set -euo pipefail
# shellcheck source=tools/steps.sh
source "$(dirname "$0")/../steps.sh"
cd "$root"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$build/bin/qcc" compile tools/demo/digits.onnx --calib tools/demo/calib.npz -o "$scratch/digits" \
    --report "$scratch/report.html" --dump-dir "$scratch/stages"
dot -Tsvg "$scratch"/stages/*-fuse-qdq.dot -o docs/stage.svg
# Chromium's sandbox does not start as root.
chromium --headless --no-sandbox --disable-gpu --disable-background-networking --hide-scrollbars \
    --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$scratch/profile" --log-level=3 \
    --window-size=1200,860 --screenshot=docs/report.png "file://$scratch/report.html"
