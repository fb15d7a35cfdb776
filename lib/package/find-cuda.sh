#!/bin/bash
# Prints where CUDA is, as words of the form KEY=VALUE; docs/dev/building.md gives the search order.
#
#   home=DIR  version=13000  include=DIR (one or more)  cupti=FILE  nvcc=FILE
#
# It prints nothing without a complete set of CUDA, CUPTI and NVTX3 headers, 12.1 or later.
# With an argument, it looks only in that folder.
set -u
shopt -s nullglob

readonly OLDEST_VERSION=12010
readonly PRIVATE_HOME=.deps/cuda

case $(uname -m) in
aarch64) readonly TARGETS=(targets/sbsa-linux targets/aarch64-linux) ;;
*) readonly TARGETS=(targets/x86_64-linux) ;;
esac
# The last four are the CUDA 12 wheels, which keep each component in a folder of its own.
readonly COMPONENTS=("${TARGETS[@]}" . extras/CUPTI cuda_runtime cuda_cupti cuda_nvcc nvtx)

newest_first() {
    printf '%s\n' "$@" | sort --version-sort --reverse
}

# The folders at or under $1 that could be a toolkit.
homes_under() {
    echo "$1"
    # The HPC SDK keeps several toolkits, and links cuda/include into its default one.
    local sdk
    for sdk in "$1" "$1/cuda" "$1/../cuda"; do
        local toolkits=("$sdk"/[0-9]*.[0-9]*)
        ((${#toolkits[@]})) || continue
        local toolkit
        for toolkit in "${toolkits[@]}"; do
            [[ $toolkit/include -ef $sdk/include ]] && echo "$toolkit"
        done
        newest_first "${toolkits[@]}"
    done
    local wheels
    for wheels in "$1" "$1"/lib/python3*/site-packages/nvidia; do
        printf '%s\n' "$wheels/cu13" "$wheels"
    done
}

roots() {
    if [[ -n ${CUDA_HOME:-} ]]; then
        echo "$CUDA_HOME"
    else
        local nvcc
        nvcc=$(command -v nvcc) && nvcc=$(realpath "$nvcc")
        printf '%s\n' "${CUDA_PATH:-}" "${CUDA_ROOT:-}" "${NVHPC_ROOT:-}" "${nvcc%/bin/nvcc}" \
            "${CONDA_PREFIX:-}" "${VIRTUAL_ENV:-}" /usr/local/cuda /opt/cuda /usr
    fi
    echo "$PRIVATE_HOME"
}

# The include folder of the toolkit $1 that holds the header $2.
folder_of() {
    local component
    for component in "${COMPONENTS[@]}"; do
        [[ -f $1/$component/include/$2 ]] && realpath "$1/$component/include" && return
    done
    return 1
}

cupti_of() {
    local component file
    for component in "${COMPONENTS[@]}"; do
        for file in "$1/$component"/{lib64,lib,lib/*-linux-gnu}/libcupti.so.[0-9][0-9]; do
            echo "$(realpath "${file%/*}")/${file##*/}"
            return
        done
    done
}

describe() {
    local home=$1 header folders=() version
    for header in cuda.h cupti.h nvtx3/nvToolsExt.h crt/host_defines.h; do
        folders+=("$(folder_of "$home" $header)") || return
    done
    version=$(awk '$1 == "#define" && $2 == "CUDA_VERSION" { print $3 + 0 }' "${folders[0]}/cuda.h")
    ((version >= OLDEST_VERSION)) || return
    home=$(realpath "$home")
    echo "home=$home version=$version cupti=$(cupti_of "$home")"
    [[ -x $home/bin/nvcc ]] && echo "nvcc=$home/bin/nvcc"
    # Naming /usr/include would break the C++ library's #include_next.
    printf 'include=%s\n' "${folders[@]}" | awk '!seen[$0]++ && $0 != "include=/usr/include"'
}

while read -r root; do
    [[ -d $root ]] || continue
    while read -r home; do
        describe "$home" && exit
    done < <(homes_under "$root")
done < <(if (($#)); then echo "$1"; else roots; fi)
exit 0
