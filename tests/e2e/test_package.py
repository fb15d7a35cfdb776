"""The tarball and the Debian package work when they are unpacked far from the checkout."""

import os
import platform
import re
import shutil
import tarfile

import pytest
from harness import ROOT, run
from installations import assert_records_and_reports, files_under
from making import VERSION, make_here

TOP = f"umprof-{VERSION}-linux-{platform.machine()}"
needs_dpkg = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is missing")


@pytest.fixture
def packed(tmp_path):
    """The folder of the packages, and what make said. They are made under a private umask."""
    umask = os.umask(0o077)
    try:
        words = make_here("-s", "package", f"PACKAGES={tmp_path}/out").stdout
    finally:
        os.umask(umask)
    (tmp_path / "work").mkdir()
    return tmp_path / "out", words


def test_the_tarball_has_one_folder_that_works_anywhere(packed, tmp_path):
    tarball = packed[0] / f"{TOP}.tar.gz"
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()
    assert {member.name.split("/")[0] for member in members} == {TOP}
    modes = {(member.uid, member.mode) for member in members if not member.issym()}
    assert modes == {(0, 0o644), (0, 0o755)}
    run("tar", "xf", tarball, cwd=tmp_path)
    prefix = (tmp_path / TOP).rename(tmp_path / "moved")
    assert files_under(prefix) >= {
        *("include/umprof.h", "share/doc/umprof/README.md", f"share/modulefiles/umprof/{VERSION}"),
    }
    assert_records_and_reports(prefix, tmp_path / "work")


@needs_dpkg
def test_the_deb_lies_under_usr_and_depends_on_what_it_links(packed, tmp_path):
    architecture = run("dpkg", "--print-architecture").stdout.strip()
    deb, root = packed[0] / f"umprof_{VERSION}_{architecture}.deb", tmp_path / "root"
    run("dpkg-deb", "--extract", deb, root)
    assert [path.name for path in root.iterdir()] == ["usr"]
    assert_records_and_reports(root / "usr", tmp_path / "work")

    binaries = [root / name for name in files_under(root) if os.access(root / name, os.X_OK)]
    linked = set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", *binaries).stdout))
    depends = run("dpkg-deb", "--field", deb, "Depends").stdout.split(",")
    provided = [
        {os.path.basename(path) for path in run("dpkg", "-L", entry.split()[0]).stdout.split()}
        for entry in depends
    ]
    assert linked - set().union(*provided) == {"libumprof.so"}
    assert all(files & linked for files in provided)


def test_the_manual_names_the_glibc_of_a_debian_12_build(packed):
    if platform.libc_ver() != ("glibc", "2.36"):
        pytest.skip("the manual's figure is for a build on Debian 12")
    (version,) = re.findall(r"needs glibc (\S+)", packed[1])
    assert f"glibc {version} or later" in (ROOT / "docs/installing.md").read_text()
