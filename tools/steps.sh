# shellcheck shell=bash
# The steps that the scripts in this folder share. They source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${QCC_BUILD:-$root/build}")
venv=$(realpath -m "${QCC_VENV:-$build/venv}")
export QCC_BUILD=$build

heading() {
    printf '\n== %s\n' "$*" >&2
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
    local folder=$1 generator=()
    shift
    if [[ ! -f $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then
        generator=(-G Ninja)
    fi
    cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=WARNING "$@" >/dev/null
}

# compile FOLDER [BUILD_OPTION...]: shows progress on a terminal, and elsewhere only a failure.
compile() {
    local folder=$1
    shift
    local command=(cmake --build "$folder" -j "$(nproc)" "$@")
    if [[ -t 2 ]]; then
        "${command[@]}" >&2
    elif ! "${command[@]}" &>"$folder/build.log"; then
        cat "$folder/build.log" >&2
        return 1
    fi
}

# install_python LIST...: installs tools/requirements/LIST.txt, unless QCC_VENV names a ready
# environment, and puts the environment first on PATH.
install_python() {
    export PATH=$venv/bin:$PATH
    if [[ -n ${QCC_VENV:-} ]]; then
        [[ -x $venv/bin/python ]] && return
        echo "error: QCC_VENV is $venv, which has no bin/python" >&2
        return 1
    fi
    local list lists=() pins=$root/tools/requirements/pins.txt
    for list in "$@"; do
        lists+=(-r "$root/tools/requirements/$list.txt")
    done
    if [[ ! -x $venv/bin/uv ]]; then
        python3 -m venv "$venv"
        "$venv/bin/python" -m pip install -q -c "$pins" uv
    fi
    # uv is much faster than pip, but has to be told of pip's mirror and the system's certificates.
    local index=${PIP_INDEX_URL:-$("$venv/bin/python" -m pip config get global.index-url 2>/dev/null)}
    "$venv/bin/uv" pip install -q --system-certs --python "$venv/bin/python" \
        ${index:+--default-index "$index"} -c "$pins" "${lists[@]}"
}
