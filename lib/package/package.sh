#!/bin/bash
# package.sh STAGE OUT VERSION MACHINE: packs the installation in STAGE/usr into the folder OUT.
set -euo pipefail
umask 022

stage=$1 version=$3 machine=$4
out=$(realpath "$2")

newest_glibc() {
    "${OBJDUMP:-objdump}" -p "${binaries[@]}" | sed -n 's/.* GLIBC_\([0-9.]*\)$/\1/p' | sort -V | tail -n 1
}

pack_tarball() {
    local name=umprof-$version-linux-$machine
    tar --create --gzip --file "$out/$name.tar.gz" --sort name --owner 0 --group 0 --numeric-owner \
        --transform "s,^usr,$name,S" usr
    echo "$out/$name.tar.gz needs glibc $(newest_glibc) or later"
}

# dpkg-shlibdeps works only in a source package's folder. Its warnings are about our own library.
linked_packages() {
    mkdir debian
    echo 'Source: umprof' >debian/control
    dpkg-shlibdeps -O -lusr/lib "${binaries[@]}" >debian/found 2>debian/log || cat debian/log >&2
    sed -n 's/^shlibs:Depends=//p' debian/found | grep . && rm -r debian
}

pack_deb() {
    local architecture depends
    architecture=$(dpkg --print-architecture)
    # Under /usr there is nothing for a module to add, and it would reorder PATH.
    rm -r usr/share/modulefiles
    gzip -9n usr/share/man/man1/*
    mkdir DEBIAN
    depends=$(linked_packages)
    find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums
    cat >DEBIAN/control <<END
Package: umprof
Version: $version
Architecture: $architecture
Maintainer: ${MAINTAINER:-umprof maintainers}
Installed-Size: $(du -sk usr | cut -f 1)
Depends: $depends
Recommends: libunwind8
Section: devel
Priority: optional
Description: profiler for CUDA Unified Memory
 It says which array moved, why, from which line and region, and what to change.
 .
 Recording needs NVIDIA's driver, and the CUPTI library of any CUDA toolkit
 from 12.1 on. Reporting needs neither.
END
    dpkg-deb --root-owner-group -Zxz --build . "$out/umprof_${version}_$architecture.deb" >/dev/null
    echo "$out/umprof_${version}_$architecture.deb needs $depends"
}

cd "$stage"
chmod -R u=rwX,go=rX,a-s .
mapfile -t binaries < <(find usr -type f -perm -u+x | sort)
"${STRIP:-strip}" --strip-debug "${binaries[@]}"
pack_tarball
if ! command -v dpkg-deb >/dev/null || ! command -v dpkg-shlibdeps >/dev/null; then
    echo "There is no .deb, as that needs Debian's dpkg-dev."
elif [[ $machine != "$(uname -m)" ]]; then
    echo "There is no .deb, as its dependencies can be found only on an $machine machine."
else
    pack_deb
fi
