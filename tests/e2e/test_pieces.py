"""umprof.h, and the same two calls in Fortran and Python."""

import shutil
import sys

import pytest
from harness import ROOT, SANITIZED, report, run
from logs import MIB
from simulated import SIM_LIB, record, simulate
from test_advice_code import INCLUDES

SOURCES = ROOT / "tests/pieces"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")

pytestmark = pytest.mark.skipif(SANITIZED, reason="these programs are built without the sanitizer")
needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="gfortran is not installed")


def build_for_simulator(folder, *command):
    libraries = (SIM_LIB / "libcudart.so.13", f"-Wl,-rpath,{SIM_LIB}", "-ldl")
    run(
        *command,
        "-O1",
        "-g",
        f"-I{ROOT}",
        *INCLUDES,
        "-x",
        "none",
        *libraries,
        "-o",
        "program",
        cwd=folder,
    )
    return folder / "program"


def fortran_program(folder):
    sources = (ROOT / "lib/include/umprof.f90", SOURCES / "pool.f90")
    return build_for_simulator(folder, "gfortran", "-std=f2008", "-Wall", "-Werror", *sources)


def assert_named(program, *arguments, site=None, **options):
    assert simulate(program, *arguments, **options).result.stderr == ""
    rows = {
        row["allocation"]: row
        for row in report(record(program, *arguments, **options).logs)["rows"]
    }
    middle = rows.pop("middle")
    assert [row["htod_bytes"] for row in (middle, *rows.values())] == [2 * MIB, 10 * MIB]
    assert not site or site in middle["site"]


@pytest.mark.parametrize("way", ["-DWITH_NVTX", "-DUMPROF_WITHOUT_NVTX"])
@pytest.mark.parametrize(
    "compiler", [("gcc", "-std=c99"), ("g++", "-x", "c++", "-std=c++11")], ids=str
)
def test_the_header_names_a_range_until_it_ends(compiler, way, tmp_path):
    assert_named(
        build_for_simulator(tmp_path, *compiler, *STRICT, way, SOURCES / "pool.c"), site="pool.c:"
    )


def test_the_header_compiles_out(tmp_path):
    program = build_for_simulator(tmp_path, "gcc", *STRICT, "-DNVTX_DISABLE", SOURCES / "pool.c")
    assert len(report(record(program).logs)["rows"]) == 1


@needs_fortran
def test_fortran_names_a_range_until_it_ends(tmp_path):
    assert_named(fortran_program(tmp_path), site="pool.f90:")


@needs_fortran
def test_two_arrays_in_one_allocate_statement_are_two_rows(tmp_path):
    logs = record(fortran_program(tmp_path), options=["--system-memory"]).logs
    rows = {row["size_bytes"]: row for row in report(logs)["rows"] if row["kind"] == "system"}
    site = rows[3 * MIB]["site"]
    assert {size: row["allocation"] for size, row in rows.items()} == {
        3 * MIB: site,
        5 * MIB: f"{site} #2",
    }


def test_python_names_a_range_until_it_ends():
    env = {"PYTHONPATH": ROOT / "lib/include", "PYTHONDONTWRITEBYTECODE": 1}
    assert_named(sys.executable, SOURCES / "pool.py", env=env)


def test_pieces_without_a_name_are_named_after_their_callers():
    env = {"PYTHONPATH": ROOT / "lib/include", "PYTHONDONTWRITEBYTECODE": 1}
    rows = report(record(sys.executable, SOURCES / "pool.py", "more", env=env).logs)["rows"]
    lines = (SOURCES / "pool.py").read_text().splitlines()
    callers = {row["caller"]: row["htod_bytes"] for row in rows if row["caller"]}
    assert {lines[int(at.split(":")[-1]) - 1].strip(): moved for at, moved in callers.items()} == {
        "take(0)": 2 * MIB,
        "take(4 * MIB)": 2 * MIB,
    }
