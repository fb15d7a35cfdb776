"""The build and the collector find CUDA wherever NVIDIA's packages put it."""

import os
import platform
import shutil
import sys
from typing import NamedTuple

import pytest
from collector_hosts import preloading
from harness import report, run
from making import NO_CUDA_HINTS, first_on_path, make_variables, source_copy, write_script
from simulated import SIM_LIB, record

TARGET = "targets/sbsa-linux" if platform.machine() == "aarch64" else "targets/x86_64-linux"
SDK = "hpc_sdk/24.5"
WHEELS = "venv/lib/python3.11/site-packages/nvidia"
CONDA_WHEELS = WHEELS.replace("venv", "conda")


class Layout(NamedTuple):
    """Folders that hold include/. `variable` is how the user's environment names `root`."""

    variable: str
    root: str
    home: str
    cuda: str
    cupti: str
    nvtx: str = ""
    crt: str = ""
    lib: str = "lib"


def toolkit(variable, root, home):
    return Layout(variable, root, home, f"{home}/{TARGET}", f"{home}/extras/CUPTI", lib="lib64")


def flat(variable, root, home, folder=""):
    return Layout(variable, root, home, f"{home}/{folder}", f"{home}/{folder}")


def split_wheels(variable, root):
    parts = (f"{WHEELS}/{name}" for name in ("cuda_runtime", "cuda_cupti", "nvtx", "cuda_nvcc"))
    return Layout(variable, root, WHEELS, *parts)


LAYOUTS = {
    "toolkit": toolkit("CUDA_HOME", "cuda", "cuda"),
    "toolkit-in-CUDA_PATH": toolkit("CUDA_PATH", "cuda", "cuda"),
    "toolkit-on-PATH": toolkit("PATH", "cuda/bin", "cuda"),
    "toolkit-with-cupti-in-targets": flat("CUDA_ROOT", "cuda", "cuda", TARGET),
    "hpc-sdk": toolkit("NVHPC_ROOT", SDK, f"{SDK}/cuda/12.4"),
    "hpc-sdk-in-CUDA_HOME": toolkit("CUDA_HOME", f"{SDK}/cuda", f"{SDK}/cuda/12.4"),
    "hpc-sdk-on-PATH": toolkit("PATH", f"{SDK}/compilers/bin", f"{SDK}/cuda/12.4"),
    "conda": flat("CONDA_PREFIX", "conda", "conda", TARGET),
    "conda-flat": flat("CONDA_PREFIX", "conda", "conda"),
    "wheels-13": flat("VIRTUAL_ENV", "venv", f"{WHEELS}/cu13"),
    "wheels-13-in-conda": flat("CONDA_PREFIX", "conda", f"{CONDA_WHEELS}/cu13"),
    "wheels-12": split_wheels("VIRTUAL_ENV", "venv"),
    "wheels-12-in-CUDA_HOME": split_wheels("CUDA_HOME", WHEELS),
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


def lay_out(base, layout, version=12040):
    """Makes the files. Returns the environment, the include folders and the library."""
    headers = {
        "cuda.h": layout.cuda,
        "cupti.h": layout.cupti,
        "nvtx3/nvToolsExt.h": layout.nvtx or layout.cuda,
        "crt/host_defines.h": layout.crt or layout.cuda,
    }
    for header, folder in headers.items():
        path = base / folder / "include" / header
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#define CUDA_VERSION {version}\n")
    library = base / layout.cupti / layout.lib / "libcupti.so.12"
    library.parent.mkdir(exist_ok=True)
    shutil.copy(SIM_LIB / "libcupti.so.13", library)
    write_script(base / layout.home / "bin/nvcc", "")
    if layout.variable == "PATH":
        write_script(base / layout.root / "nvcc", "")
        env = first_on_path(base / layout.root)
    else:
        # Without this machine's own nvcc.
        folders = os.environ["PATH"].split(":")
        path = ":".join(folder for folder in folders if not shutil.which("nvcc", path=folder))
        env = {"PATH": f"{path}:/usr/bin", layout.variable: base / layout.root}
    includes = {str(base / folder / "include") for folder in headers.values()}
    return NO_CUDA_HINTS | env, includes, library


@each_layout
def test_the_build_finds_headers_cupti_and_nvcc(layout, tmp_path):
    env, includes, library = lay_out(tmp_path, layout)
    names = ("CUDA_CPPFLAGS", "REAL_CUPTI", "NVCC", "CUDA_HOME")
    flags, cupti, nvcc, home = make_variables(source_copy(tmp_path), *names, env=env)
    assert set(flags.split()) == {"-isystem", *includes}
    assert (cupti, home, nvcc) == (str(library), str(tmp_path / layout.home), f"{home}/bin/nvcc")


@each_layout
def test_the_collector_finds_cupti(layout, tmp_path):
    probe = run(sys.executable, "-c", "import ctypes; ctypes.CDLL('libcupti.so.12')", status=None)
    if probe.returncode == 0:
        pytest.skip("this machine has a libcupti.so.12 on the loader's path, which comes first")
    env, _, library = lay_out(tmp_path, layout)
    # With a driver of this age the collector wants CUPTI 12, which only the layout has.
    driver = shutil.copy(SIM_LIB / "libcuda.so.1", tmp_path / "libcuda.so.550.54")
    env |= preloading(driver) | {"LD_DEBUG": "libs", "SIM_CUPTI": "12.6"}
    recording = record("stream_add_static", env=env)
    started = [line.split()[-1] for line in recording.result.stderr.splitlines() if "init:" in line]
    assert [os.path.realpath(path) for path in started if "libcupti" in path] == [str(library)]
    assert report(recording.logs)["totals"]["htod_bytes"] > 0


def test_the_sdks_default_toolkit_comes_first_and_then_the_newest(tmp_path):
    for release in ("11.8", "12.9", "12.10"):
        layout = toolkit("NVHPC_ROOT", SDK, f"{SDK}/cuda/{release}")
        env, _, _ = lay_out(tmp_path, layout, 11080 if release == "11.8" else 12090)
    source, cuda = source_copy(tmp_path), tmp_path / SDK / "cuda"
    assert make_variables(source, "CUDA_HOME", env=env) == [str(cuda / "12.10")]
    (cuda / "12.9/include").symlink_to(f"{TARGET}/include")
    (cuda / "include").symlink_to("12.9/include")
    assert make_variables(source, "CUDA_HOME", env=env) == [str(cuda / "12.9")]


def test_a_cuda_12_toolkit_keeps_its_nvcc_beside_the_private_headers(tmp_path):
    env, _, library = lay_out(tmp_path, LAYOUTS["toolkit"])
    _, (private,), _ = lay_out(tmp_path, flat("CUDA_HOME", "", ".deps/cuda"), 13000)
    values = make_variables(source_copy(tmp_path), "CUDA_CPPFLAGS", "NVCC", "REAL_CUPTI", env=env)
    assert values == [f"-isystem {private}", str(tmp_path / "cuda/bin/nvcc"), str(library)]


def test_a_toolkit_that_is_too_old_is_not_replaced_by_another(tmp_path):
    env, _, _ = lay_out(tmp_path, LAYOUTS["toolkit"], 12000)
    assert make_variables(source_copy(tmp_path), "CUDA_CPPFLAGS", env=env) == [""]
