"""NVIDIA's own libcuda starts the collector, on a machine with no GPU."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from collector_hosts import logs_in
from harness import BUILD, ROOT, report, run
from real import REAL, file_of, includes

# As root, libcuda would create /dev/nvidiactl.
UNPRIVILEGED = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups") * (os.geteuid() == 0)
API_VERSIONS = {"12.1": "18", "12.6": "24", "13.5": "130501"}


@pytest.fixture(scope="module")
def stage():
    """A copy of all that the tests run, in a folder that any user can reach."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("bin", "lib", "libexec"):
            shutil.copytree(BUILD / part, folder / part, symlinks=True)
        shutil.copy(REAL / "driver/libcuda.so.1", folder)
        shutil.copy(file_of("13.1", "lib/libcudart.so.13"), folder)
        for release in API_VERSIONS:
            shutil.copy(file_of(release, "lib/libcupti.so.1?"), folder / f"libcupti-{release}.so")
        source = ("cc", "-g", *includes("13.1"), ROOT / "tests/real/first_call.c")
        static = (file_of("13.1", "lib/libcudart_static.a"), "-lstdc++")
        run(*source, *static, "-ldl", "-lrt", "-pthread", "-o", folder / "static")
        run(*source, folder / "libcudart.so.13", "-o", folder / "shared")
        walker = ("-D_GNU_SOURCE", "-shared", "-fPIC", ROOT / "tests/real/libwalker.c")
        run("cc", *walker, "-ldl", "-o", folder / "libwalker.so")
        run("chmod", "-R", "a+rX", folder)
        folder.chmod(0o777)
        yield folder


def run_there(stage, *command, status=7, **env):
    return run(
        *UNPRIVILEGED, *command, env={"LD_LIBRARY_PATH": stage} | env, cwd=stage, status=status
    )


@pytest.mark.parametrize("runtime", ["static", "shared"])
@pytest.mark.parametrize("release", API_VERSIONS)
def test_it_injects_the_collector_which_loads_cupti_and_finds_no_gpu(stage, release, runtime):
    logs = stage / f"logs-{release}-{runtime}"
    options = ("-o", logs, "--cupti", stage / f"libcupti-{release}.so")
    result = run_there(stage, "bin/um-record", *options, f"./{runtime}")
    assert result.stdout == run_there(stage, f"./{runtime}").stdout != "0\n"
    (log,) = logs_in(logs)
    assert dict(log.values("property", "key", "value"))["cupti.version"] == API_VERSIONS[release]
    (note,) = log.values("note", "text")
    assert "no GPU" in note and "CUPTI" not in result.stderr
    assert report(logs)["totals"]["htod_bytes"] is None


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_stacks_pass_through_the_driver_and_the_runtime(stage, runtime):
    logs, walker = stage / f"stacks-{runtime}", stage / "libwalker.so"
    env = {"LD_PRELOAD": stage / "lib/libumprof.so", "CUDA_INJECTION64_PATH": walker}
    run_there(stage, f"./{runtime}", UMPROF_OUTPUT=logs, **env)
    (log,) = logs_in(logs)
    (piece,) = log.of("piece")
    walked = [int(word, 16) for word in piece["name"].split()]
    assert [frame["pc"] for frame in log.stack(piece["stack"])][1:] == walked[1:]
    assert {"libcuda.so.1", runtime} <= set(log.stack_files(piece["stack"]))


def test_the_check_says_that_there_is_no_gpu(stage):
    output = run_there(stage, "bin/um-record", "--check", status=1).stdout
    assert "GPU" in output and "CUPTI" not in output
