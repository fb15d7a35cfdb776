#!/bin/bash
# Says what a part of the build lacks, before the compiler says it less clearly.
# Usage: require.sh 'collector|analyzer|simulator ...' COMPILER [FLAG...], with CUDA_VERSION set.
set -u

parts=" $1 "
shift
compiler=("$@")
missing=()

needs_header() {
    echo "#include <$1>" | "${compiler[@]}" -E -x c - >/dev/null 2>&1 ||
        missing+=("$1 (Debian: $2; Red Hat: $3)")
}

if ! command -v "${compiler[0]}" >/dev/null; then
    missing+=("the compiler ${compiler[0]} (Debian: gcc and g++; Red Hat: gcc and gcc-c++)")
elif [[ $parts != " simulator " ]]; then
    needs_header zlib.h zlib1g-dev zlib-devel
    needs_header elfutils/libdwfl.h libdw-dev elfutils-devel
    needs_header nettle/sha2.h nettle-dev nettle-devel
    needs_header libiberty/demangle.h libiberty-dev binutils-devel
    [[ $parts == *analyzer* ]] && needs_header sqlite3.h libsqlite3-dev sqlite-devel
    [[ $parts == *analyzer* ]] && needs_header archive.h libarchive-dev libarchive-devel
fi
if [[ $parts == *collector* && -z $CUDA_VERSION ]]; then
    missing+=("the CUDA, CUPTI and NVTX3 headers of CUDA 12.1 or later${CUDA_HOME:+, which are not all in $CUDA_HOME}"
        "  (load a CUDA module or set CUDA_HOME; \`make analyzer\` needs no CUDA)")
fi
if [[ $parts == *simulator* ]] && ((CUDA_VERSION < 13000)); then
    missing+=("the CUDA 13 headers, for the simulated GPU")
fi

((${#missing[@]} == 0)) && exit
{
    echo "umprof cannot be built without:"
    printf '  %s\n' "${missing[@]}"
    echo "\`make deps\` installs what is missing; see docs/installing.md."
} >&2
exit 1
