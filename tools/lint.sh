#!/usr/bin/env bash
# Runs the linters on all code, and fails at the end if any of them did.
# Usage: tools/lint.sh [format] [shell] [python] [tidy]     default: all
set -euo pipefail
# shellcheck source=tools/steps.sh
source "$(dirname "$0")/steps.sh"
cd "$root"

linters=(format shell python tidy)
for linter in "$@"; do
    if [[ " ${linters[*]} " != *" $linter "* ]]; then
        echo "usage: tools/lint.sh [format] [shell] [python] [tidy]" >&2
        exit 2
    fi
done
(($# == 0)) || linters=("$@")

failed=()
check() {
    "$@" || failed+=("$1")
}

# list PATTERN...: sets `files` to the matching files that git does not ignore.
list() {
    mapfile -d '' files < <(git ls-files -z --cached --others --exclude-standard "$@")
    wait $!
}

tools/setup.sh python test lint
install_python lint
for linter in "${linters[@]}"; do
    heading "Lint: $linter"
    case $linter in
    format)
        list '*.c' '*.h' '*.cu' '*.cuh' '*.cpp'
        check clang-format --dry-run --Werror "${files[@]}"
        ;;
    shell)
        list '*.sh' .ci/run
        check shellcheck "${files[@]}"
        ;;
    python)
        list '*.py'
        check ruff check -q "${files[@]}"
        check ruff format -q --check "${files[@]}"
        # Tests need no annotations, so they are held to mypy's ordinary rules.
        list 'tests/*.py'
        check mypy --cache-dir .mypy_cache/tests "${files[@]}"
        list '*.py' ':!tests'
        check mypy --strict "${files[@]}" tests/conftest.py tests/support/harness.py
        ;;
    tidy)
        # The grammar's build writes headers that other files include.
        configure "$build" -DQCC_TESTS=ON
        compile "$build" --target qcc-grammar qcc-passes
        check tools/tidy.py "$build"
        ;;
    esac
done
if ((${#failed[@]})); then
    echo "error: these found faults: ${failed[*]}" >&2
    exit 1
fi
