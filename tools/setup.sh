#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing, and does nothing if none are.
# Usage: tools/setup.sh [python] [test] [lint] [fuzz]     each word adds to what the build needs
set -euo pipefail

packages=(gcc libc6-dev make cmake ninja-build pkg-config flex bison protobuf-c-compiler
    libprotobuf-c-dev graphviz libgraphviz-dev libjansson-dev libjpeg-dev libpng-dev libzip-dev
    libyaml-dev libdnnl-dev)
for group in "$@"; do
    case $group in
    python) packages+=(python3 python3-venv ca-certificates time) ;;
    test)
        packages+=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
        packages+=(g++ libcmocka-dev libsimde-dev openmpi-bin)
        packages+=(dpkg-dev file git groff-base zsh)
        ;;
    fuzz) packages+=(clang libclang-rt-dev libomp-dev) ;;
    lint) packages+=(git clang-tidy libomp-dev shellcheck) ;;
    *)
        echo "usage: tools/setup.sh [python] [test] [lint] [fuzz]" >&2
        exit 2
        ;;
    esac
done

# Ubuntu has Chromium only as a snap, so there the tests of the HTML report are skipped.
if [[ " $* " == *" test "* ]] && grep -qsx ID=debian /etc/os-release; then
    packages+=(chromium chromium-driver)
fi

fail() {
    echo "error: $*" >&2
    exit 1
}

install_missing() {
    local package missing=() as_root=()
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
        -o DPkg::Lock::Timeout=120 --no-install-recommends "${missing[@]}" >/dev/null ||
        fail "apt-get could not install: ${missing[*]}"
}

check_compiler() {
    local compiler
    read -ra compiler <<<"${CC:-cc}"
    [[ $(uname -m) != x86_64 ]] || "${compiler[@]}" -mavxvnni -E - </dev/null &>/dev/null ||
        fail "${compiler[*]} cannot build AVX-VNNI code: install gcc 11 or later and set CC to it"
}

if command -v apt-get >/dev/null; then
    install_missing
else
    echo "There is no apt-get here, so going on as if these were installed: ${packages[*]}" >&2
fi
check_compiler
