#!/bin/bash
# Unpacks Debian's arm64 libraries into the folder $1, without root and without touching dpkg's state.
set -euo pipefail

readonly PACKAGES=(zlib1g-dev libdw-dev libsqlite3-dev nettle-dev libiberty-dev libarchive-dev
    libunwind8 libstdc++6)
sysroot=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists,cache/archives}/partial
touch "$work/status"

arm64_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
        -o APT::Sandbox::User="$(id -un)" -o Dir::State::Lists="$work/lists" \
        -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache" "$@"
}

# One unreachable source must not stop us; the download says whether it mattered.
arm64_apt update || true
arm64_apt install --download-only --no-install-recommends "${PACKAGES[@]}"

rm -rf "$sysroot"
mkdir -p "$sysroot"
for package in "$work"/cache/archives/*.deb; do
    dpkg-deb --extract "$package" "$sysroot"
done
# Absolute links would lead out to the host's files.
find "$sysroot" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$sysroot$(readlink "$link")" "$link"
done
[[ -e $sysroot/lib ]] || ln -s usr/lib "$sysroot/lib"
