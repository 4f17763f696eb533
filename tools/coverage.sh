#!/usr/bin/env bash
# Runs the default tests on a build that counts lines, and fails if under 90% of ours ran.
set -euo pipefail
# shellcheck source=tools/steps.sh
source "$(dirname "$0")/steps.sh"
cd "$root"

if (($#)); then
    echo "usage: tools/coverage.sh" >&2
    exit 2
fi

counted=$build/coverage
tools/setup.sh python test
install_python test coverage

heading "Building"
rm -rf "$counted"
configure "$counted" -DQCC_TESTS=ON -DQCC_COVERAGE=ON
compile "$counted"
# The tests link bundles as users do, without --coverage, so the runtime brings the counters' code.
(cd "$counted/lib" && ar -M) <<END
open libqcc-runtime.a
addlib $("${CC:-cc}" -print-file-name=libgcov.a)
save
END

heading "Tests"
status=0
(cd "$counted" && ctest -j "$(nproc)" --output-on-failure -E cuda) || status=1
# The counters' code does not survive a failed allocation, and the Arm build has no counters.
QCC_BUILD=$counted python -m pytest -q -n "$(nproc)" --maxprocesses 4 --dist loadfile \
    -k 'not (cuda or gpu or failed_allocation or test_arm)' || status=1

heading "Lines that ran"
gcovr --root . "$counted" --exclude 'tests/|runtime/cuda/' --exclude "$build/" -j "$(nproc)" \
    --merge-mode-functions merge-use-line-min --gcov-ignore-parse-errors all \
    --txt "$counted/lines.txt" --print-summary \
    --fail-under-line 90
echo "The lines that did not run are listed in $counted/lines.txt"
exit $status
