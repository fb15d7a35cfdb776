"""umprof installs from its tarball and from a clone, and works wherever the result is moved."""

import runpy
import shutil
import sys
import tarfile
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock

import pytest
from harness import ROOT, report, run
from installations import assert_records_and_reports, files_under
from making import VERSION, make, make_here, make_variables
from manual import broken_links, manual_in
from simulated import SIM_BIN, record, sim_env

MODULE_SYSTEMS = (Path("/usr/share/modules/init/bash"), Path("/usr/share/lmod/lmod/init/bash"))
MODULES_INIT = next((path for path in MODULE_SYSTEMS if path.exists()), None)
# The quickest build; the tests of the code itself use the optimised one.
QUICK = ("-s", "-j2", "CFLAGS=-O0", "WERROR=")


def install_and_move(source, tmp_path, *goals):
    (cuda_home,) = make_variables(ROOT, "CUDA_HOME")
    settings = ("PREFIX=/opt/umprof", f"DESTDIR={tmp_path}/a stage", f"CUDA_HOME={cuda_home}")
    make(source, *QUICK, *settings, *goals)
    shutil.rmtree(source)
    (tmp_path / "work").mkdir()
    return (tmp_path / "a stage/opt/umprof").rename(tmp_path / "moved")


def test_from_the_tarball_with_the_analyzer_first_and_no_cuda_for_that(tmp_path):
    make(ROOT, "dist", f"BUILD={tmp_path}")
    with tarfile.open(tmp_path / f"umprof-{VERSION}.tar.gz") as tarball:
        names = tarball.getnames()
    assert all(name.startswith(f"umprof-{VERSION}/") for name in names)
    assert not [name for name in names if name.endswith((".o", ".pyc")) or "/.deps" in name]
    run("tar", "xf", f"umprof-{VERSION}.tar.gz", cwd=tmp_path)
    source, laptop = tmp_path / f"umprof-{VERSION}", tmp_path / "laptop"

    make(source, *QUICK, "install-analyzer", f"PREFIX={laptop}", "CUDA_HOME=/nonexistent")
    assert not (laptop / "bin/um-record").exists()
    assert "field" in run(laptop / "bin/um-report", record("ping_pong").logs).stdout

    assert_records_and_reports(install_and_move(source, tmp_path, "install"), tmp_path / "work")


def test_a_clone_has_the_sources_that_the_tarball_is_built_from(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("these sources are not a git clone")
    make(ROOT, "dist", f"BUILD={tmp_path}")
    with tarfile.open(tmp_path / f"umprof-{VERSION}.tar.gz") as tarball:
        packed = {file.name.split("/", 1)[1] for file in tarball if not file.isdir()}
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    assert "lib/launch/um_record.c" in packed and packed <= set(listing.stdout.split("\0"))


def test_uninstall_removes_what_was_installed_and_nothing_else(tmp_path):
    (tmp_path / "my tools/bin").mkdir(parents=True)
    (tmp_path / "my tools/bin/other").touch()
    home = {"HOME": tmp_path}
    make_here("install", "PREFIX=~/my tools", env=home)
    assert files_under(tmp_path / "my tools") >= {
        *("bin/um-record", "bin/um-report", "libexec/umprof/um-check", "libexec/umprof/um-names"),
        *("lib/libumprof.so", "lib/libumprof-system.so", f"share/modulefiles/umprof/{VERSION}"),
        *("share/man/man1/um-record.1", "share/man/man1/um-report.1"),
        *(f"share/bash-completion/completions/{name}" for name in ("um-record", "um-report")),
    }
    make_here("uninstall", "PREFIX=~/my tools", env=home)
    assert files_under(tmp_path) == {"my tools/bin/other"}


def test_the_installed_manual_is_whole_and_its_links_work(tmp_path):
    make_here("install-analyzer", f"PREFIX={tmp_path}")
    folder = tmp_path / "share/doc/umprof"
    pages = {str(page.relative_to(ROOT)) for page in manual_in(ROOT)}
    assert files_under(folder) == pages | {"docs/report.png"}
    assert broken_links(manual_in(folder)) == []


@pytest.mark.skipif(not MODULES_INIT, reason="neither Environment Modules nor Lmod is installed")
@pytest.mark.parametrize("is_linked", (False, True), ids=("in place", "linked"))
def test_the_modulefile_loads_and_unloads_a_moved_installation(is_linked, tmp_path):
    make_here("install", f"PREFIX={tmp_path}/first")
    prefix = (tmp_path / "first").rename(tmp_path / "second")
    modules = prefix / "share/modulefiles"
    if is_linked:
        (tmp_path / "site/umprof").mkdir(parents=True)
        (tmp_path / "site/umprof" / VERSION).symlink_to(modules / "umprof" / VERSION)
        modules = tmp_path / "site"
    script = f"""
        source {MODULES_INIT}; module use {modules}; before=$PATH
        module load umprof
        command -v um-report; echo "${{MANPATH%%:*}}"
        LD_PRELOAD=libumprof.so UMPROF_OUTPUT=logs {SIM_BIN}/ping_pong
        module unload umprof
        [[ $PATH == "$before" ]]
    """
    env = sim_env({"MANPATH": "/usr/share/man"})
    lines = run("bash", "-ec", script, env=env, cwd=tmp_path).stdout.splitlines()
    assert lines[:2] == [str(prefix / "bin/um-report"), str(prefix / "share/man")]
    assert report(tmp_path / "logs")["rows"][0]["allocation"] == "field"


@pytest.mark.parametrize("has_cuda", (True, False), ids=("+cuda", "~cuda"))
def test_the_spack_recipes_make_commands_install(has_cuda, tmp_path, monkeypatch):
    """Spack is not at hand, so a stand-in supplies the names that the recipe imports."""
    spack = ModuleType("spack.package")
    spack.MakefilePackage = object
    spack.version = spack.variant = spack.depends_on = lambda *arguments, **options: None
    monkeypatch.setitem(sys.modules, "spack.package", spack)
    recipe = runpy.run_path(ROOT / "lib/package/spack/packages/umprof/package.py")["Umprof"]()
    assert recipe.git == ROOT.as_uri()

    recipe.prefix, recipe.spec = tmp_path, MagicMock()
    recipe.spec.satisfies = lambda variant: variant == "+cuda" and has_cuda
    (recipe.spec["cuda"].prefix,) = make_variables(ROOT, "CUDA_HOME")
    make_here(*recipe.build_targets)
    make_here(*recipe.install_targets)
    assert files_under(tmp_path / "bin") == {"um-report", *["um-record"] * has_cuda}
