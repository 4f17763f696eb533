#!/usr/bin/env bash
# Builds the CUDA runtime, checks each kernel and model against the CPU's bytes, and times the models
# beside a cuBLAS baseline. It needs a GPU, the CUDA Toolkit and CMake; see docs/cuda-kernels.md.
set -euo pipefail
# shellcheck source=tools/steps.sh
source "$(dirname "$0")/steps.sh"

usage="usage: tools/gpu_proof.sh [OPTION...] [BUNDLE...]
  BUNDLE          a folder from qcc compile, for either target
  --batch N       the batch that follows batch 1 (64)
  --side N        of the built-in networks' images (224)
  --seconds S     to time each figure for (1)
  --profile       also show each step's algorithm and time
  --only-bundles  leave out the built-in networks
  --emulated      use the tests' emulation in place of a GPU; its times mean nothing"

fail() {
    echo "error: $2" >&2
    exit "$1"
}

emulated=OFF folder=$build/gpu-proof options=() weights=()
while (($#)); do
    case $1 in
    --help) echo "$usage" && exit ;;
    --emulated) emulated=ON folder=$build/gpu-proof-emulated ;;
    --profile | --only-bundles) options+=("$1") ;;
    --batch | --side | --seconds)
        (($# > 1)) || fail 2 "$1 needs a value"
        options+=("$1" "$2")
        shift
        ;;
    -*) fail 2 "unknown option $1"$'\n'"$usage" ;;
    *)
        found=("$1"/*.weights)
        [[ ${#found[@]} == 1 && -f ${found[0]%.weights}.c ]] ||
            fail 1 "$1 is not a bundle: it needs one NAME.weights and its NAME.c"
        weights+=("${found[0]}")
        ;;
    esac
    shift
done
command -v cmake >/dev/null || fail 1 "CMake 3.18 or later is needed"

heading "Build"
cmake -S "$root/tests/cuda/proof" -B "$folder" --log-level=WARNING \
    -DQCC_PROOF_EMULATED=$emulated >/dev/null
compile "$folder"
bundles=()
for i in "${!weights[@]}"; do
    "${CC:-cc}" -shared -fPIC -I"$root/runtime/include" "${weights[i]%.weights}.c" \
        -o "$folder/bundle$i.so"
    bundles+=("${weights[i]}" "$folder/bundle$i.so")
done

heading "Device"
"$folder/gpu-proof" "${options[@]}" --only-device

# The models run even if a kernel fails, since a first visit to a GPU should tell all it can.
status=0
heading "Kernels against the CPU"
(cd "$folder" && ctest -j "$(nproc)" --output-on-failure --no-tests=error) || status=1
heading "Models against the CPU, and their speed"
"$folder/gpu-proof" "${options[@]}" "${bundles[@]}" || status=1

((status == 0)) || fail 1 "some checks failed; see above"
heading "All checks passed"
