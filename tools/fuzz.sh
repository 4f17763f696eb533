#!/usr/bin/env bash
# Fuzzes the readers with libFuzzer, ASan and UBSan, one after another, and prints the counts.
# Usage: tools/fuzz.sh [SECONDS] [READER...]     default: 600 seconds for each reader
# With 0 seconds, it only replays the inputs that earlier runs have kept.
set -euo pipefail
# shellcheck source=tools/steps.sh
source "$(dirname "$0")/steps.sh"

readers=(onnx paddle pir graphdef pbtxt qir rules npy npz images statistics weights)
seconds=600
if [[ ${1:-} =~ ^(0|[1-9][0-9]*)$ ]]; then
    seconds=$1
    shift
fi
for reader in "$@"; do
    if [[ " ${readers[*]} " != *" $reader "* ]]; then
        echo "usage: tools/fuzz.sh [SECONDS] [READER...]; the readers are ${readers[*]}" >&2
        exit 2
    fi
done
(($# == 0)) || readers=("$@")

fuzz=$build/fuzz
"$root/tools/setup.sh" python test fuzz
heading "Building"
# A processor without a name gets the portable kernels alone. Clang 14 does not define the macro.
CC=clang CXX=clang++ configure "$fuzz" -DQCC_TESTS=ON -DQCC_SANITIZE=ON \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=any \
    -DCMAKE_C_FLAGS="-fsanitize=fuzzer-no-link -D__SANITIZE_ADDRESS__"
compile "$fuzz" --target fuzz

# Each reader has a folder, whose corpus grows from run to run.
unseeded=()
for reader in "${readers[@]}"; do
    [[ -d $fuzz/readers/$reader/corpus ]] || unseeded+=("$reader")
done
if ((${#unseeded[@]})); then
    heading "Making seeds: ${unseeded[*]}"
    configure "$build"
    compile "$build" --target qcc
    install_python test
    PYTHONPATH=$root/tools:$root/tests/support:$root/tests/import \
        python "$root/tests/fuzz/seeds.py" "$fuzz/readers" "${unseeded[@]}"
fi

# count PATTERN: the number in the last match in the log.
count() {
    grep -ao "$1 *[0-9]*" log | tail -n 1 | tr -dc 0-9 || true
}

heading "Fuzzing each for $seconds seconds"
length=-max_total_time=$seconds
((seconds)) || length=-runs=0
row='%-11s %9s %7s %7s  %s\n'
status=0
# shellcheck disable=SC2059
printf "$row" reader inputs corpus edges result
for reader in "${readers[@]}"; do
    cd "$fuzz/readers/$reader"
    cp "$root"/tests/fuzz/*.qir .
    result="no finding"
    if ! QCC_FUZZ_READER=$reader UBSAN_OPTIONS=print_stacktrace=1 "$fuzz/bin/fuzz" corpus \
        "$length" -timeout=60 -rss_limit_mb=3072 -malloc_limit_mb=2100 \
        -print_final_stats=1 &>log; then
        result="FAILED: see $PWD/log"
        status=1
    fi
    # shellcheck disable=SC2059
    printf "$row" "$reader" "$(count number_of_executed_units:)" "$(count corp:)" "$(count cov:)" \
        "$result"
done
exit $status
