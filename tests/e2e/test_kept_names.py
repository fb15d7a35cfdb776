"""A log keeps its names, and adding them costs the program nothing but a moment at its exit."""

import ctypes
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from collector_hosts import (
    host,
    preloading,
    record_without_names,
    size_before_names,
    start_recording,
    wait_until,
    warnings_of,
)
from harness import SANITIZED, UM_RECORD, UM_REPORT, dump, environment, note_codes, report, run
from logs import block, block_spans
from simulated import record, sim_env
from test_pieces import build_for_simulator
from test_symbols import PROGRAMS, SITE

VIEWS = (
    *(("--by", by) for by in ("allocation,stack", "line")),
    *(("--format", name) for name in ("html", "trace", "summary")),
)
THREE_ARRAYS = """#include "tests/sim/sim.h"
static char *make_last(void) { void *p; cudaMallocManaged(&p, LAST << 20, 1); return p; }
int main(void) {
    void *first, *second;
    cudaMallocManaged(&first, 8 << 20, 1);
    cudaMallocManaged(&second, 8 << 20, 1);
    cudaSimTouch(first, 2 << 20, 0);
    cudaSimTouch(second, 4 << 20, 0);
    cudaSimTouch(make_last(), 6 << 20, 0);
    cudaDeviceSynchronize();
    for (void **p = &first; *p; *p = 0) *(volatile char *)*p = *(volatile char *)second;
}
"""


def test_the_c_librarys_frames_are_named_without_reading_its_dwarf():
    log = record(host("endings"), "return", status=5).log
    (libc,) = (module["id"] for module in dump(log, "module") if "/libc.so" in module["path"])
    symbols = dump(log, "symbol")
    assert {symbol["line"] for symbol in symbols if symbol["module"] == libc} == {0}
    assert all(symbol["line"] > 0 for symbol in symbols if symbol["function"] == "main")


def private(tmp_path, file):
    return Path(shutil.copy(file, tmp_path))


def everything(logs):
    return [run(UM_REPORT, *view, logs, text=False, errors=None).stdout for view in VIEWS]


def is_named(log):
    return "no-symbols" not in note_codes(report(log)) and bool(dump(log, "symbol"))


def job(rank, size):
    return {"PMI_RANK": rank, "PMI_SIZE": size, "PMI_JOBID": 7}


@pytest.mark.parametrize("name", ["program", "without_id"])
def test_rebuilding_deleting_and_moving_change_no_report(name, tmp_path):
    files = [private(tmp_path, PROGRAMS / file) for file in (name, "lib100.so", "lib200.so")]
    recording = record(*files)
    before = everything(recording.log)
    assert list(recording.logs.iterdir()) == [recording.log]
    shutil.copy(PROGRAMS / "rebuilt", files[0])
    files[1].unlink()
    shutil.copy(PROGRAMS / "lib100.so", files[2])
    assert everything(recording.log) == before
    assert SITE in {row["site"] for row in report(private(tmp_path, recording.log))["rows"]}


def test_kept_names_are_those_that_the_binaries_give(tmp_path):
    log = record(PROGRAMS / "program", PROGRAMS / "lib100.so").log
    data, size = log.read_bytes(), size_before_names(log)
    bare = tmp_path / log.name
    bare.write_bytes(data[: size - 44] + block(255, len(block_spans(data[:size])) - 1, b""))
    assert not dump(bare, "symbol")
    by = ("--by", "allocation,stack")
    assert report(*by, bare)["rows"] == report(*by, log)["rows"]


def test_children_and_local_folders(tmp_path):
    program = private(tmp_path, PROGRAMS / "program")
    script = '"$0" & "$0"; wait; rm "$0"'
    options = {"options": ["--local-dir", tmp_path / "local"], "env": preloading()}
    logs = record(Path("/bin/sh"), "-c", script, program, **options).logs
    assert [report(log)["rows"][0]["site"] for log in logs.iterdir()] == [SITE, SITE]


@pytest.mark.parametrize(
    ("ending", "number"), [("abort", signal.SIGABRT), ("kill", signal.SIGKILL)]
)
@pytest.mark.waits
def test_a_program_that_is_replaced_while_it_runs_and_then_dies(ending, number, tmp_path):
    program, logs = private(tmp_path, host("sudden_end")), tmp_path / "logs"
    with start_recording(logs, program, ending, tmp_path / "go") as process:
        try:
            wait_until(
                lambda: "migration" in run(UM_REPORT, "dump", *logs.glob("*"), status=None).stdout
            )
            program.unlink()
        finally:
            (tmp_path / "go").touch()
        process.communicate(timeout=100)
    assert process.returncode == -number
    assert is_named(*logs.iterdir()) and note_codes(report(logs)) == {"truncated"}


def test_a_kill_while_names_are_added_damages_nothing(tmp_path):
    log = record(PROGRAMS / "program").log
    data, size = log.read_bytes(), size_before_names(log)
    ended = data[: size - 44] + block(255, len(block_spans(data[:size])) - 1, b"")
    totals = report(log)["totals"]
    for written in (1, 11, 44, 100, len(data) - size):
        (tmp_path / "cut.umlog").write_bytes(ended + data[size : size + written])
        assert report("--strict", tmp_path / "cut.umlog")["totals"] == totals


def test_names_that_the_disk_refuses_leave_a_whole_log(tmp_path):
    """A log's size varies a little, so only um-names has the limit, which the program lifts."""
    options = ("--no-fault-stacks",)
    limit = size_before_names(record(PROGRAMS / "program", options=options).log) + 100
    result = run(
        *("prlimit", f"--fsize={limit}:unlimited", UM_RECORD, *options, "-o", tmp_path),
        *("prlimit", "--fsize=unlimited", PROGRAMS / "program"),
        env=sim_env(),
    )
    (warning,) = warnings_of(result)
    assert "cannot add names" in warning and "File too large" in warning
    assert report("--strict", tmp_path)["rows"][0]["site"] == SITE


def test_a_log_that_reached_its_cap_has_names_within_it():
    log = record(host("plain"), 3000, options=["--max-size", "16KiB"], status=7).log
    assert log.stat().st_size <= 16 << 10 and is_named(log)


class Openings:
    """Counts how often a file is opened. Closes are watched too, or equal events would merge."""

    def __init__(self, path):
        libc = ctypes.CDLL(None)
        self.queue = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        assert libc.inotify_add_watch(self.queue, bytes(path), 0x20 | 0x10) > 0

    def count(self):
        events = os.read(self.queue, 1 << 16)
        os.close(self.queue)
        return events[4::16].count(0x20)


@pytest.mark.parametrize("size", [4, 40])
def test_a_job_resolves_each_binary_once(size, tmp_path):
    """Only naming opens the debug file. The ranks of the first 32 logs end together, and then the
    rest, which on a busy machine would give up waiting for them."""
    program, logs = private(tmp_path, host("sudden_end")), tmp_path / "logs"
    debug = tmp_path / "sudden_end.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-debug", program)
    openings = Openings(debug)
    command = ("--migrations-only", program, "_exit")  # the same stacks in all
    gates = [tmp_path / f"go{rank}" for rank in range(size)]
    ranks = [start_recording(logs, *command, gates[n], env=job(n, size)) for n in range(size)]
    try:
        wait_until(lambda: sum(log.stat().st_size > 16 for log in logs.glob("*")) == size)
        listed = [dump(logs / name, "process")[0]["rank"] for name in os.listdir(logs)]
        for group in (listed[:32], listed[32:]):
            for rank in group:
                gates[rank].touch()
            for rank in group:
                ranks[rank].communicate(timeout=100)
    finally:
        for gate in gates:
            gate.touch()
    assert {process.returncode for process in ranks} == {5}
    assert openings.count() == 1
    debug.unlink()
    program.unlink()
    (row,) = report(logs)["rows"]
    assert row["instances"] == size and row["site"].startswith("tests/hosts/")
    assert len(list(logs.iterdir())) == size


def test_a_rank_goes_on_when_the_one_that_it_waits_for_dies(tmp_path):
    turn = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(turn, fcntl.LOCK_EX)
    with start_recording(tmp_path, PROGRAMS / "program", env=job(1, 2)) as process:
        wait_until(lambda: run(UM_REPORT, "dump", *tmp_path.iterdir(), status=None).returncode == 0)
        assert process.poll() is None and not dump(*tmp_path.iterdir(), "symbol")
        os.close(turn)
        process.communicate(timeout=100)
    assert process.returncode == 0 and is_named(*tmp_path.iterdir())


LOOKS_AT_ITSELF = """
import os, signal, sys
try:
    children = os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    children = None
status = [line for line in open("/proc/self/status") if line.startswith(("Sig", "Shd"))][1:]
print(children, status, sorted(os.listdir("/proc/self/fd")), sys.stdin.readline())
print(os.getpid(), flush=True)
os.close(int(sys.argv[1]))
sys.stdin.readline()
"""


@pytest.mark.skipif(SANITIZED, reason="Python is not linked with the sanitizer")
@pytest.mark.parametrize("adopts_orphans", [False, True])
def test_the_program_has_its_own_pid_signals_descriptors_and_no_child(adopts_orphans, tmp_path):
    def inherit():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
        ctypes.CDLL(None).prctl(36, int(adopts_orphans))  # PR_SET_CHILD_SUBREAPER

    def seen(*launcher):
        reader, writer = os.pipe()
        with subprocess.Popen(
            [*launcher, sys.executable, "-S", "-c", LOOKS_AT_ITSELF, str(writer)],
            env=environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[writer],
            preexec_fn=inherit,
            bufsize=0,
        ) as process:
            os.close(writer)
            process.stdin.write(b"input\n")
            assert os.read(reader, 1) == b""
            os.close(reader)
            *state, pid = process.communicate()[0].splitlines()
        assert int(pid) == process.pid
        return state

    assert seen(UM_RECORD, "-o", tmp_path) == seen()


@pytest.mark.skipif(SANITIZED, reason="this program is built without the sanitizer")
@pytest.mark.parametrize("recorder", [record, record_without_names])
def test_diff_pairs_the_rows_after_a_rebuild_in_place(recorder, tmp_path):
    logs = []
    for comment, last in (("", 6), ("/* a fix */\n", 10)):
        (tmp_path / "app.c").write_text(comment + THREE_ARRAYS)
        program = build_for_simulator(tmp_path, "gcc", f"-DLAST={last}", "app.c")
        logs.append(recorder(program).logs)
    for _ in ("the second binary is there", "neither is"):
        rows = json.loads(run(UM_REPORT, "diff", "--format", "json", *logs).stdout)["rows"]
        faults = [[(row[side] or {}).get("gpu_faults") for side in ("base", "new")] for row in rows]
        assert len({base for base, _ in faults}) == len(rows) == 3
        assert all(base == new for base, new in faults)
        program.unlink(missing_ok=True)
