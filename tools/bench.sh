#!/usr/bin/env bash
# Sets up, builds, and compares qcc with ONNX Runtime and OpenVINO. See --help.
set -euo pipefail
# shellcheck source=tools/steps.sh
source "$(dirname "$0")/steps.sh"

"$root/tools/setup.sh" python
configure "$build"
compile "$build" --target qcc qcc-runtime
install_python export bench
PYTHONPATH=$root/tools exec python -m bench "$@"
