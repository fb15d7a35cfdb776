"""Stacks hold the frames that Python itself sees. tests/real repeats this with other versions."""

import json
import sys
from pathlib import Path

import pytest
from harness import note_codes, report, run
from python_runs import HOSTS, PROGRAMS, check_training, line_of, python_stacks, record_python

STACK_MAX = 256
# A pipe would interleave the long lines of several threads.
TO_FILE = ("sh", "-c", 'exec "$@" >>"$0"')


@pytest.fixture
def python():
    if sys.implementation.name != "cpython" or not (3, 10) <= sys.version_info[:2] <= (3, 14):
        pytest.skip("the tests do not run in CPython 3.10 to 3.14")
    return Path(sys.executable)


def record_and_compare(folder, *command, **options):
    """Checks each allocation that gpu.py announced. Returns their number, and the logs."""
    output = folder / "announced"
    recording = record_python(*command, launcher=(*TO_FILE, output), **options)
    expected = dict(map(json.loads, output.read_text().splitlines()))
    recorded = {
        event["bytes"]: stack
        for log in recording.logs.glob("*.umlog")
        for event, stack in python_stacks(log, "allocate")
    }
    assert expected
    for size, stack in expected.items():
        assert recorded[size] == stack[:STACK_MAX]
    return len(expected), recording.logs


def scenario(folder, python, name):
    return record_and_compare(folder, python, PROGRAMS / "scenarios.py", name)


def own_lines(logs):
    """The lines in tests/python of each size's stack, innermost first."""
    return {
        row["size_bytes"]: [
            f"{Path(frame['file']).name}:{frame['line']}"
            for frame in row["allocation_stack"]
            if "tests/python/" in (frame["file"] or "")
        ]
        for row in report(logs)["rows"]
    }


@pytest.mark.parametrize("threads", [1, 8])
def test_sites_and_lines_are_the_users_through_ctypes(python, threads):
    check_training(python, "ctypes", threads)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("kinds_of_frame", 287),
        ("traced", 3),
        ("threads", 400),
        ("reused_addresses", 300),
        ("names", 4),
        ("recursion", 6),
        ("fork", 3),
        ("finalisation", 2),
        ("daemons", 1),
    ],
)
def test_frames_are_those_that_python_sees(tmp_path, python, name, count):
    found, logs = scenario(tmp_path, python, name)
    assert found == count
    assert "unknown-python" not in note_codes(report(logs))


def test_frames_during_start_up(tmp_path, python):
    (tmp_path / "sitecustomize.py").write_text("import gpu\ngpu.allocate()\n")
    assert record_and_compare(tmp_path, python, "-c", "pass", paths=[tmp_path])[0] == 1


def test_an_extensions_lines_lie_between_the_python_ones(tmp_path, python):
    stacks = own_lines(scenario(tmp_path, python, "extension_frames")[1])
    assert stacks[1000][:4] == [
        line_of("extension.c", "in C"),
        line_of("scenarios.py", "inner"),
        line_of("extension.c", "back to Python"),
        line_of("scenarios.py", "outer"),
    ]
    assert [line.split(":")[0] for line in stacks[7]] == ["extension.c"] * 2


def test_python_that_is_loaded_after_cuda_has_started(tmp_path, python):
    query = "import sys, sysconfig as s; print(sys.base_prefix, s.get_config_var('LDVERSION'))"
    home, version = run(python, "-c", query).stdout.split()
    libraries = [
        path
        for folder in ("lib*", "lib/*-linux-gnu")
        for path in Path(home).glob(f"{folder}/libpython{version}.so.1.0")
    ]
    if not libraries:
        pytest.skip("this Python has no shared library")
    command = (HOSTS / "embedder", libraries[0], "import gpu; gpu.allocate()")
    stacks = own_lines(record_and_compare(tmp_path, *command, env={"PYTHONHOME": home})[1])
    assert stacks.pop(1000)[1:] == [line_of("embedder.c", "into Python")]
    assert sorted(stacks) == [1, 2, 3, 4, 5]
    assert {line.split(":")[0] for stack in stacks.values() for line in stack} == {"embedder.c"}
