#!/usr/bin/env bash
# Sets up, builds, and runs the C tests, the same under sanitizers, a test matrix and the Python tests.
# Usage: tools/test.sh [--long]
set -euo pipefail
# shellcheck source=tools/steps.sh
source "$(dirname "$0")/steps.sh"
cd "$root"

case $* in
"") requirements=(test) ;;
--long) requirements=(test export) ;;
*)
    echo "usage: tools/test.sh [--long]" >&2
    exit 2
    ;;
esac

# test_c FOLDER [CMAKE_OPTION...]
test_c() {
    configure "$@" -DQCC_TESTS=ON -DQCC_WERROR=ON
    compile "$1"
    (cd "$1" && ctest -j "$(nproc)" --output-on-failure --no-tests=error --timeout 600)
}

heading "Set-up"
tools/setup.sh python test

heading "C tests"
# Fewer GPUs than by default, to save time: sm_86 and sm_89 compile the same source as sm_80.
export CUDAARCHS="${CUDAARCHS:-75-real;80-real;90}"
test_c "$build" -DQCC_CUDA=AUTO

heading "C tests under AddressSanitizer and UndefinedBehaviorSanitizer"
test_c "$build/sanitize" -DQCC_SANITIZE=ON

heading "Test matrix"
"$build/bin/qcc" test tools/matrices/demo.json -o "$build/test-results"

heading "Python tests"
install_python "${requirements[@]}"
python -m pytest -q -n "$(nproc)" --maxprocesses 4 --dist loadfile "$@"

heading "All tests passed in $SECONDS s"
