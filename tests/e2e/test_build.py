"""What make says when something is missing, what `make deps` asks for, and `make demo`."""

import pytest
from making import first_on_path, make, make_here, source_copy, write_script
from simulated import SIM_BIN

NO_CUDA = {"CUDA_HOME": "/nonexistent"}


def test_plain_make_lists_all_that_is_missing_and_installs_nothing(tmp_path):
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden/sqlite3.h").write_text("#error hidden\n")
    result = make(source_copy(tmp_path), "-j2", "CPPFLAGS=-Ihidden", env=NO_CUDA, status=2)
    for text in ("libsqlite3-dev", "CUDA 12.1 or later", "/nonexistent", "make deps"):
        assert result.stderr.count(text) == 1, result.stderr
    assert "zlib" not in result.stderr
    assert not (tmp_path / ".deps").exists() and not list(tmp_path.glob("build/**/*.o"))


def test_a_missing_compiler_is_named(tmp_path):
    result = make(source_copy(tmp_path), "analyzer", "CC=no-such-cc", status=2)
    assert "the compiler no-such-cc" in result.stderr and "CUDA" not in result.stderr


def test_the_simulator_says_that_it_needs_cuda_13(tmp_path):
    assert "CUDA 13 headers" in make(source_copy(tmp_path), "sim", env=NO_CUDA, status=2).stderr


class FakeDebian:
    """Stand-ins for the package tools, which note what they are asked."""

    def __init__(self, folder, user_id=0):
        self.source, self.tools, self.log = source_copy(folder), folder / "tools", folder / "asked"
        self.log.touch()
        write_script(self.tools / "id", f"echo {user_id}")
        write_script(self.tools / "sudo", f'echo sudo >> {self.log}; exec "$@"')
        write_script(self.tools / "apt-get", f'echo "$@" >> {self.log}')
        write_script(self.tools / "dpkg-query", f"printf 'installed %s\\n' gcc $(< {self.log})")

    def make(self, *arguments, env=None, **options):
        return make(self.source, *arguments, env=first_on_path(self.tools) | (env or {}), **options)

    def asked(self):
        return self.log.read_text().split()


def test_deps_installs_only_what_is_missing_and_only_once(tmp_path):
    debian = FakeDebian(tmp_path)
    debian.make("-n", "deps", "clean")
    assert debian.asked() == []
    debian.make("deps", "clean", env=NO_CUDA)
    asked = debian.asked()
    assert {"libdw-dev", "--no-remove"} <= set(asked) and not {"gcc", "g++", "sudo"} & set(asked)
    assert debian.make("-s", "deps", "clean", env=NO_CUDA).stdout == ""
    assert debian.asked() == asked and not (tmp_path / ".deps").exists()


def test_deps_uses_sudo_for_other_users(tmp_path):
    debian = FakeDebian(tmp_path, user_id=1000)
    debian.make("deps", "clean")
    assert debian.asked()[0] == "sudo" and "libdw-dev" in debian.asked()


def test_goals_after_deps_see_what_it_installed(tmp_path):
    debian = FakeDebian(tmp_path)
    write_script(tmp_path / "mpicc", "echo /new/include")
    write_script(debian.tools / "apt-get", f"cp {tmp_path}/mpicc {debian.tools}")
    # The rules ask mpicc for this while they are read.
    result = debian.make(
        "-j4", "deps", "dist", "DIST_FILES=$(filter /%,$(WORKLOAD_MPI_INCLUDES))", status=2
    )
    assert "/new/include" in result.stdout


def test_a_failed_installation_stops_the_goals(tmp_path):
    debian = FakeDebian(tmp_path)
    write_script(debian.tools / "apt-get", "exit 100")
    result = debian.make("-j4", "deps", "dist", status=2)
    assert "could not install" in result.stderr and not (tmp_path / "build").exists()


def demo(folder, nvidia_smi, *arguments):
    write_script(folder / "nvidia-smi", nvidia_smi)
    env = first_on_path(folder) | {"CUDA_VISIBLE_DEVICES": "0"}
    output = make_here("demo", f"DEMO={folder}/demo", *arguments, env=env).stdout
    assert "field" in output and "ping-pong" in output
    return output


@pytest.mark.parametrize(
    "nvidia_smi, arguments",
    [("echo No devices were found; exit 6", []), ("echo 9.0", ["SIM=1"])],
    ids=["no GPU", "SIM=1"],
)
def test_the_demo_says_that_it_is_simulated(nvidia_smi, arguments, tmp_path):
    assert "SIMULATED GPU" in demo(tmp_path, nvidia_smi, *arguments)


def test_the_demo_builds_for_the_gpu_that_is_there(tmp_path):
    # This nvcc hands over the simulator's build, so that no GPU is used.
    nvcc = f'echo "$@" > {tmp_path}/arguments; cp {SIM_BIN}/ping_pong "${{@: -1}}"'
    write_script(tmp_path / "nvcc", nvcc)
    output = demo(tmp_path, "echo 8.0", f"NVCC={tmp_path}/nvcc")
    assert "on the GPU (sm_80)" in output and "SIMULATED" not in output
    assert "-arch=sm_80" in (tmp_path / "arguments").read_text().split()
