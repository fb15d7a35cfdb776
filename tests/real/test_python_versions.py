"""Python stacks under each CPython that `make test-real` has fetched."""

import os

import pytest
from harness import ROOT, report, run
from python_runs import PROGRAMS, check_training, python_stacks, record_python
from real import REAL
from test_python_stacks import *  # noqa: F403 (they run again, with the fixture below)

FETCHED = os.environ.get("REAL_PYTHON_VERSIONS", "3.10 3.14").split()
UNKNOWN = {"3.9": "a CPython older than 3.10", "3.13t": "a free-threaded build of CPython 3.13"}


@pytest.fixture(params=[version for version in FETCHED if version not in UNKNOWN])
def python(request):
    return REAL / f"python-{request.param}/bin/python{request.param}"


def test_the_layout_is_that_of_the_headers(tmp_path, python):
    sources = (ROOT / "tests/real/python_layout.c", ROOT / "lib/stacks/python_layout.c")
    headers = python.parents[1] / "include" / python.name
    run("cc", "-I", ROOT, "-isystem", headers, *sources, "-o", tmp_path / "check")
    assert run(tmp_path / "check").stdout == f"checked {python.name.removeprefix('python')}\n"


@pytest.mark.parametrize("threads", [1, 8])
def test_sites_and_lines_are_the_users_through_cuda_bindings(python, threads):
    check_training(python, "bindings", threads, [python.parents[1] / "bindings/site-packages"])


@pytest.mark.parametrize("version", UNKNOWN)
def test_an_unknown_interpreter_gets_native_frames_and_a_note(version):
    if version not in FETCHED:
        pytest.skip(f"Python {version} is fetched only with REAL_PYTHONS=all")
    interpreter = REAL / f"python-{version}/bin/python{version}"
    recording = record_python(interpreter, PROGRAMS / "train.py", "ctypes", 8)
    allocations = python_stacks(recording.log, "allocate")
    assert len(allocations) == 8 * 81
    assert all(event["stack"] and not frames for event, frames in allocations)
    notes = report(recording.logs)["coverage"]["notes"]
    (note,) = [note for note in notes if note["code"] == "unknown-python"]
    assert UNKNOWN[version] in str(note)
