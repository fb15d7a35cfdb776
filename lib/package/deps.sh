#!/bin/bash
# Installs what the given make goals lack: Debian packages, and Python packages and CUDA in .deps/.
set -euo pipefail

readonly VENV=.deps/venv
readonly PRIVATE_CUDA=.deps/cuda
readonly BUILD_PACKAGES=(gcc libc6-dev zlib1g-dev libdw-dev libsqlite3-dev libiberty-dev
    libarchive-dev nettle-dev)
readonly TEST_PACKAGES=(libcmocka-dev libtrilinos-kokkos-dev libopenmpi-dev openmpi-bin
    libjemalloc2 util-linux procps git environment-modules bash-completion groff-base
    zstd dpkg-dev gfortran clang libclang-rt-dev chromium golang-go libdevel-nytprof-perl)

packages=("${BUILD_PACKAGES[@]}")
cuda_version=0 # the oldest that will do
needs_venv=false

need_collector() {
    packages+=(libunwind8)
    cuda_version=$((cuda_version > 12010 ? cuda_version : 12010))
}

need_simulator() {
    need_collector
    packages+=(g++)
    cuda_version=13000
}

need_pytest() {
    need_simulator
    needs_venv=true
}

for goal in "${@:-test}"; do
    case $goal in
    analyzer | install-analyzer | uninstall | dist | clean) ;;
    all | collector | install) need_collector ;;
    package) need_collector && packages+=(binutils dpkg-dev) ;;
    demo | sim | workloads*) need_simulator ;;
    check-gpu) need_simulator && packages+=(python3) ;;
    test-aarch64) need_pytest && packages+=({gcc,g++}-aarch64-linux-gnu qemu-user) ;;
    test-real) need_pytest && packages+=(util-linux chromium) ;;
    test-numa) need_pytest && packages+=(qemu-system-x86 cpio) ;;
    lint* | format) need_pytest && packages+=("${TEST_PACKAGES[@]}" clang-{format,tidy} shellcheck) ;;
    bench*) need_pytest && packages+=("${TEST_PACKAGES[@]}" heaptrack time) ;;
    *) need_pytest && packages+=("${TEST_PACKAGES[@]}") ;;
    esac
done

fail() {
    echo "deps: $*" >&2
    exit 1
}

has_cuda() {
    [[ $(lib/package/find-cuda.sh "$@") =~ version=([0-9]+) ]] && ((BASH_REMATCH[1] >= cuda_version))
}

needs_cuda=false
((cuda_version == 0)) || has_cuda || has_cuda $PRIVATE_CUDA || needs_cuda=true

# Lmod conflicts with Environment Modules, and serves the tests as well.
installed_packages() {
    dpkg-query -W -f '${db:Status-Status} ${Package}\n' |
        sed -n 's/^installed lmod$/environment-modules/p; s/^installed //p'
}

missing_packages() {
    comm -23 <(printf '%s\n' "$@" | sort -u) <(installed_packages | sort -u)
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "deps: no apt-get here, so system packages are up to you; docs/installing.md lists them"
        return
    fi
    local missing as_root=()
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    echo "deps: installing ${missing[*]}"
    if (($(id -u) != 0)); then
        command -v sudo >/dev/null ||
            fail "that needs root or sudo. Ask for: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    # One unreachable source must not stop us; the install says whether it mattered.
    "${as_root[@]}" apt-get -qq update || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends --no-remove "${missing[@]}" >/dev/null ||
        fail "apt-get could not install ${missing[*]}"
}

has_pip() {
    $VENV/bin/python -c 'import pip' 2>/dev/null
}

pip_install() {
    has_pip || python3 -m venv --clear $VENV || fail "python3 could not make $VENV"
    $VENV/bin/python -m pip install --quiet --disable-pip-version-check --no-compile "$@"
}

install_cuda() {
    echo "deps: installing CUDA 13 from NVIDIA's wheels into $PRIVATE_CUDA"
    local staging=$PRIVATE_CUDA-wheels
    rm -rf $staging-{headers,nvcc} $PRIVATE_CUDA
    local options=(--no-deps --only-binary :all:)
    pip_install "${options[@]}" --target $staging-headers -r lib/package/cuda-headers.txt ||
        fail "pip could not fetch the CUDA headers; install a toolkit and set CUDA_HOME"
    local toolkit=$staging-headers/nvidia/cu13
    if pip_install "${options[@]}" --target $staging-nvcc -r lib/package/cuda-nvcc.txt; then
        cp -al $staging-nvcc/nvidia/cu13/. $toolkit
    else
        echo "deps: going on without nvcc, which only workloads for a real GPU need"
    fi
    ln -s lib $toolkit/lib64 # where nvcc looks
    mv $toolkit $PRIVATE_CUDA
    rm -rf $staging-{headers,nvcc}
}

install_test_tools() {
    has_pip && cmp -s tests/requirements.txt $VENV/requirements.txt && return
    echo "deps: installing tests/requirements.txt into $VENV"
    pip_install -r tests/requirements.txt || fail "pip could not install tests/requirements.txt"
    cp tests/requirements.txt $VENV/
}

if $needs_venv || $needs_cuda; then
    packages+=(python3 python3-venv ca-certificates)
fi
install_packages "${packages[@]}"
if $needs_cuda; then install_cuda; fi
if $needs_venv; then install_test_tools; fi
