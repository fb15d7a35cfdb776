"""The aarch64 build, run by qemu-user with 64 KiB pages and pointer authentication."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from collector_hosts import Log
from harness import BUILD, ROOT, real_trace, real_traces, report, run
from simulated import (
    BYTES,
    COUNTS,
    FAULTS,
    Recording,
    assert_rows_equal_ledger,
    record,
    scratch_folder,
)
from test_replay import EVENTS, assert_gives

ARM = BUILD / "aarch64"
SYSROOT = Path(os.environ["AARCH64_SYSROOT"])
PAGE_SIZE = 65536
# pauth-impdef only picks a quicker hash for the signatures. With pages larger than the host's,
# qemu 7.2's SVE loads fault in the end of the loader's last page, where it keeps libraries' names.
QEMU = ("qemu-aarch64", "-p", PAGE_SIZE, "-cpu", "max,pauth-impdef=on,sve=off", "-L", SYSROOT)
LIBUNWIND = SYSROOT / "usr/lib/aarch64-linux-gnu/libunwind.so.8"
DEEP_STACK = ARM / "tests/aarch64/deep_stack"


def record_on_arm(program, *arguments, options=(), env=None):
    """The host's loader says that it ignores the preload; the emulated one then takes it."""
    folder = scratch_folder()
    um_record = (*QEMU, ARM / "bin/um-record", "-o", folder / "logs", *options)
    env = {"SIM_LEDGER": folder, "LD_LIBRARY_PATH": ARM / "sim/lib"} | (env or {})
    return Recording(folder, run(*um_record, *QEMU, ARM / program, *arguments, env=env))


def report_on_arm(*arguments):
    return json.loads(run(*QEMU, ARM / "bin/um-report", "--format", "json", *arguments).stdout)


@pytest.mark.parametrize(
    "file",
    ("bin/um-record", "bin/um-report", "libexec/umprof/um-check", "libexec/umprof/um-names")
    + ("lib/libumprof.so", "lib/libumprof-system.so"),
)
def test_segments_are_aligned_for_64_kib_pages(file):
    text = run("readelf", "--wide", "--file-header", "--segments", ARM / file).stdout
    segments = [line.split() for line in text.splitlines() if line.startswith("  LOAD")]
    assert "AArch64" in text and segments
    for _, offset, address, *_, alignment in segments:
        assert int(alignment, 16) == PAGE_SIZE
        assert (int(address, 16) - int(offset, 16)) % PAGE_SIZE == 0


@pytest.mark.parametrize("name", ("ping_pong", "stream_add_static", "thrashing"))
def test_a_workloads_report_equals_the_ledger(name):
    recording = record_on_arm(f"sim/bin/{name}")
    assert_rows_equal_ledger(recording, "allocation", (*BYTES, *COUNTS, *FAULTS))
    log = Log(recording.log)
    assert log.process["page_size"] == PAGE_SIZE
    assert ("architecture", "aarch64") in log.values("property", "key", "value")
    assert min(log.values("migration", "bytes")) == PAGE_SIZE


@pytest.mark.parametrize("arguments", ([], [LIBUNWIND]), ids=("libunwind at hand", "loaded"))
def test_a_stack_of_20_signed_frames_is_complete(arguments):
    assert LIBUNWIND.exists()
    recording = record_on_arm(DEEP_STACK, *arguments)
    told = json.loads(recording.result.stdout)
    assert told["is_signed"] and told["page_size"] == PAGE_SIZE
    assert (told["libunwind_frames"] > 0) == bool(arguments)
    (row,) = report("--by", "stack", "--sysroot", SYSROOT, recording.logs)["rows"]
    functions = [frame["function"] for frame in row["stack"]]
    levels = [f"level_{level}" for level in range(20, 0, -1)]
    assert functions[:22] == ["allocate", *levels, "main"]


def test_remembered_stacks_are_those_that_glibc_walks():
    log = Log(record_on_arm("tests/hosts/stacks").log)
    assert log.of("piece")
    for piece in log.of("piece"):
        walked = [int(word, 16) for word in piece["name"].split()]
        callers = [frame["pc"] for frame in log.stack(piece["stack"])][1:]
        assert callers == walked[1:]


def test_system_memory_is_tracked():
    options, env = ["--system-memory"], {"SIM_COHERENT": 1}
    logs = record_on_arm("sim/bin/remote_resident", options=options, env=env).logs
    sites = [row["site"] for row in report(logs)["rows"] if row["kind"] == "system"]
    assert any("remote_resident.cu" in site for site in sites)


@pytest.mark.parametrize("architecture", ("aarch64", "native"))
def test_a_log_gives_the_same_report_on_both_architectures(architecture):
    is_arm = architecture == "aarch64"
    logs = (record_on_arm("sim/bin/ping_pong") if is_arm else record("ping_pong")).logs
    # The emulator looks for every file in the sysroot first; --sysroot does the same natively.
    for view in ("allocation", "region,kernel", "line"):
        native = report("--by", view, "--sysroot", SYSROOT, logs)
        assert native["rows"] and native == report_on_arm("--by", view, logs)


def test_sysroot_resolves_the_sites_and_lines_of_an_aarch64_log(tmp_path):
    program = Path(shutil.copy(DEEP_STACK, tmp_path))
    logs = record_on_arm(program).logs
    copy = tmp_path / "sysroot" / program.relative_to("/")
    copy.parent.mkdir(parents=True)
    program.rename(copy)
    assert "deep_stack.c" not in json.dumps(report("--by", "allocation,line", logs))

    result = report("--by", "allocation,line", "--sysroot", tmp_path / "sysroot", logs)
    source = (ROOT / "tests/aarch64/deep_stack.c").read_text().splitlines()
    (row,) = result["rows"]
    for place, call in ((row["site"], "cudaMallocManaged("), (row["line"], "cudaMemset(")):
        file, line = place.rsplit(":", 1)
        assert file.endswith("deep_stack.c") and call in source[int(line) - 1]


@pytest.mark.parametrize("name, expected", real_traces())
def test_real_traces_import_and_replay(name, expected, tmp_path):
    trace = real_trace(name)
    assert report_on_arm(trace) == report(trace)
    run(sys.executable, EVENTS, trace, tmp_path / "events")
    logs = record_on_arm("sim/bin/replay", tmp_path / "events", env={"SIM_DEVICES": 4}).logs
    assert_gives(logs, expected)
