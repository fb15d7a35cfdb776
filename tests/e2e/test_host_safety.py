"""Awkward programs and surroundings: the host behaves the same, and the log is still right."""

import os
import signal
import sys
from pathlib import Path

import pytest
from collector_hosts import (
    ALLOCATIONS,
    CUDA,
    Log,
    fixed_addresses,
    host,
    logs_in,
    preloading,
    same_with_collector,
    start_recording,
    wait_until,
    warnings_of,
)
from harness import BUILD, LIBUMPROF, ROOT, SANITIZED, UM_RECORD, UM_REPORT, note_codes, report, run
from simulated import record, sim_env, simulate

HOST_BYTES = 64 << 10
PLUGINS = ("libplugin_a.so", "libplugin_b.so")


def assert_every_allocation_is_freed(log):
    made = log.values("allocate", "serial", "address")
    assert made and len(set(made)) == len(made)
    assert sorted(log.values("free", "serial", "address")) == sorted(made)


@pytest.mark.parametrize(
    ("program", "arguments", "rounds"),
    [
        ("plain", (), 1),
        ("plain_static", (), 1),
        ("fork_child", (), 2),
        ("cancellation", ("libcxx_frames.so",), 1),
        ("exceptions", (), 3),
        ("busy_at_exit", (), 1),
    ],
)
def test_host_behaves_the_same_and_is_fully_recorded(program, arguments, rounds):
    recording = same_with_collector(host(program), *map(host, arguments))
    assert warnings_of(recording.result) == []
    log = Log(recording.log)
    assert log.moved() == (rounds * HOST_BYTES, rounds * HOST_BYTES)
    assert_every_allocation_is_freed(log)
    assert report(recording.logs)["coverage"]["complete"]


def test_threads_that_race_for_addresses_and_end():
    log = Log(same_with_collector(host("threads")).log)
    assert_every_allocation_is_freed(log)
    names = log.values("push", "name")
    assert (names.count("thread"), names.count("destructor")) == (3 * 4 * 50, 3 * 4)
    assert len(log.of("pop")) == len(log.of("launch")) == len(log.of("operation")) == len(names)
    assert len(set(log.values("push", "thread"))) == 3 * 4


@pytest.mark.skipif(
    SANITIZED, reason="ThreadSanitizer has a build of its own, made by the plain one"
)
@pytest.mark.parametrize(
    ("program", "arguments"),
    [
        ("threads", ()),
        ("busy_at_exit", ()),
        ("cancellation", ("libcxx_frames.so",)),
        ("unloading", PLUGINS),
    ],
)
def test_no_data_race(program, arguments, tmp_path):
    tsan, suppressions = BUILD / "tsan", ROOT / "tests/hosts/tsan.supp"
    command = [tsan / "tests/hosts" / name for name in (program, *arguments)]
    env = {
        "LD_LIBRARY_PATH": BUILD / "sim/lib",
        # The simulated GPU does its work in a signal handler.
        "TSAN_OPTIONS": f"report_signal_unsafe=0:atexit_sleep_ms=0:suppressions={suppressions}",
    }
    launcher = fixed_addresses()
    result = run(*launcher, tsan / "bin/um-record", "-o", tmp_path, *command, env=env, status=None)
    assert "ThreadSanitizer" not in result.stderr
    assert result.returncode == (3 if program == "busy_at_exit" else 0), result.stderr
    assert logs_in(tmp_path)[0].of("allocate")


def test_child_that_starts_cuda_after_a_fork_has_its_own_log():
    logs = logs_in(same_with_collector(host("fork_before_cuda")).logs)
    parent, child = sorted(logs, key=lambda log: log.covered("features"))
    assert parent.values("mark", "name") == ["registered in the parent"]
    assert child.values("mark", "name")[0] == "registered in the parent"
    assert (parent.moved(), child.moved()) == ((0, 0), (HOST_BYTES, HOST_BYTES))
    assert parent.process["run"] == child.process["run"]


def test_exec_inherits_no_descriptor_and_overwrites_no_log():
    logs = logs_in(same_with_collector(host("fork_exec")).logs)
    assert len(logs) == 3
    assert len({log.process["pid"] for log in logs}) == 2
    assert len({log.process["run"] for log in logs}) == 1
    assert {"child", "successor"} <= {name for log in logs for name in log.values("push", "name")}


@pytest.mark.skipif(SANITIZED, reason="the leak check cannot stop a process with no main thread")
def test_process_ends_with_its_last_own_thread():
    recording = same_with_collector(host("main_thread_exit"))
    assert Log(recording.log).values("mark", "name") == ["main", "last thread"]
    assert "truncated" not in note_codes(report(recording.logs))


def test_hooks_are_no_cancellation_points():
    recording = same_with_collector(host("pending_cancellation"))
    assert recording.result.stdout == "steps: 2\n"
    assert Log(recording.log).values("mark", "name") == ["afterwards"]


def test_stacks_name_the_plugin_that_was_loaded_at_the_time():
    log = Log(same_with_collector(host("unloading"), *map(host, PLUGINS)).log)
    expected, seen = None, []
    for event in log.of("push", "allocate"):
        if event["thread"] != log.process["pid"]:
            continue
        if event["event"] == "push" and event["name"].startswith("plugin"):
            expected = f"libplugin_{event['name'][-1]}.so"
        elif event["event"] == "allocate" and set(log.stack_files(event["stack"])) & set(PLUGINS):
            assert expected in log.stack_files(event["stack"])
            seen.append(expected)
    assert len(seen) == 10 * 4 and set(seen) == set(PLUGINS)
    assert len(log.of("module_gone")) >= 9


def test_host_that_reuses_every_descriptor_keeps_its_file(tmp_path):
    recording = same_with_collector(host("descriptors"), tmp_path / "file")
    assert (tmp_path / "file").read_text() == "host's"
    log = Log(recording.log)
    assert log.moved() == (2 * HOST_BYTES, 2 * HOST_BYTES)
    assert all("descriptors" in log.stack_files(stack) for stack in log.values("allocate", "stack"))


def test_static_destructors_run_after_the_exit_handlers():
    recording = same_with_collector(host("static_destructors"))
    assert "static destructor" in Log(recording.log).values("mark", "name")
    assert report(recording.logs)["coverage"]["complete"]


def test_device_reset_frees_its_allocations_and_loses_nothing():
    recording = same_with_collector(host("device_reset"))
    log = Log(recording.log)
    assert_every_allocation_is_freed(log)
    assert [event["event"] for event in log.of("allocate", "free")] == ["allocate", "free"] * 4
    assert log.moved()[0] == recording.ledger.totals()["htod_bytes"] == 3 * HOST_BYTES


def test_python_host():
    script = ROOT / "tests/hosts/python_host.py"
    recording = same_with_collector(Path(sys.executable), script, env=preloading())
    assert recording.result.returncode == 4
    assert Log(recording.log).moved() == (HOST_BYTES, HOST_BYTES)


def test_without_libunwind_stacks_are_the_same(tmp_path):
    (tmp_path / "libunwind.so.8").write_text("not a library")
    env = {"LD_LIBRARY_PATH": f"{tmp_path}:{BUILD / 'sim/lib'}"}
    without = Log(same_with_collector(host("plain"), env=env).log)
    assert not any("libunwind" in path for path in without.values("module", "path"))
    usual = Log(record(host("plain"), status=7).log)
    files = [
        [log.stack_files(s) for s in log.values("allocate", "stack")] for log in (without, usual)
    ]
    assert files[0] == files[1] and files[0][0][-1] == "plain"


def test_unwritable_folder(tmp_path):
    (tmp_path / "logs").write_text("a file")
    (warning,) = same_with_collector(host("plain"), folder=tmp_path).result.stderr.splitlines()
    assert str(tmp_path / "logs") in warning and "Not a directory" in warning


@pytest.mark.parametrize("room", [0, 3000])
def test_full_disk(room):
    env = preloading(host("libbad_disk.so")) | {"DISK_BYTES": room}
    recording = same_with_collector(host("plain"), 1000, env=env)
    (warning,) = recording.result.stderr.splitlines()
    assert "No space left" in warning
    assert room == 0 or "truncated" in note_codes(report(recording.logs))


def test_file_size_limit_raises_no_signal(tmp_path):
    bare = simulate(host("plain"), 1000, status=7).result
    command = (UM_RECORD, "-o", tmp_path, host("plain"), 1000)
    result = run("prlimit", "--fsize=3000", *command, env=sim_env(), status=7)
    assert result.stdout == bare.stdout
    assert len(warnings_of(result)) == 1 and "File too large" in result.stderr
    assert "truncated" in note_codes(report(tmp_path))


def test_warning_to_a_dead_pipe_raises_no_signal():
    reader, writer = os.pipe()
    os.close(reader)
    script = f'exec "$@" 2>&{writer}'
    launcher = ("bash", "-c", script, "bash")
    env = {"SIM_CONFIGURE_RESULT": 28}
    same_with_collector(host("plain"), launcher=launcher, env=env, pass_fds=[writer])
    os.close(writer)


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"UMPROF_CUPTI": "/nowhere/libcupti.so"}, "/nowhere/libcupti.so"),
        ({"UMPROF_CUPTI": "libz.so.1"}, "cuptiGetVersion"),
        ({"SIM_SUBSCRIBE_RESULT": 39}, "another tool"),
        ({"SIM_SUBSCRIBE_RESULT": 15}, "--cupti"),
    ],
)
def test_without_cupti_annotations_are_still_recorded(env, words):
    recording = same_with_collector(host("plain"), env=env)
    log = Log(recording.log)
    (note,) = log.notes("counters-unavailable")
    assert words in note and warnings_of(recording.result) == [f"umprof: {note}"]
    assert (log.covered("features"), log.covered("counters")) == (CUDA, 0)
    assert log.values("push", "name") == ["work"]


REMEDIES = {
    **{1: "--check", 15: "--check", 999: "--check", 28: "--system-memory", 29: "Pascal"},
    **{30: "CUDA_VISIBLE_DEVICES", 31: "MPS", 33: "virtual", 35: "NVreg", 39: "another tool"},
    **{40: "virtual", 41: "confidential", 42: "mining", 43: "MIG", 44: "SLI", 45: "WSL"},
}


@pytest.mark.parametrize(
    ("variable", "code"),
    [*(("SIM_CONFIGURE_RESULT", code) for code in REMEDIES), ("SIM_ENABLE_RESULT", 28)],
)
def test_each_refusal_of_the_counters_has_its_remedy(variable, code):
    recording = same_with_collector(host("plain"), env={variable: code})
    log = Log(recording.log)
    (note,) = log.notes("counters-unavailable")
    assert f"error {code}" in note and REMEDIES[code] in note
    assert len(warnings_of(recording.result)) == 1
    assert log.covered("counters") == 0 and log.covered("features") & ALLOCATIONS
    assert log.of("operation")


def test_another_injected_tool_is_left_alone():
    other = host("libcxx_frames.so")
    recording = same_with_collector(host("plain"), env={"CUDA_INJECTION64_PATH": other})
    assert recording.result.stderr.count(str(other)) == 1
    assert str(other) in Log(recording.log).notes("counters-unavailable")[0]


@pytest.mark.parametrize(
    ("ending", "status"),
    [("kill", -signal.SIGKILL), ("abort", -signal.SIGABRT), ("_exit", 5), ("MPI_Abort", 5)],
)
@pytest.mark.waits
def test_sudden_end_leaves_a_log_that_reads(ending, status, tmp_path):
    program, launcher, env = host("sudden_end"), (), {}
    if ending == "MPI_Abort":
        program, launcher = host("sudden_end_mpi"), ("mpirun", "--allow-run-as-root", "-n", "1")
        env = {
            "OMPI_MCA_btl": "self",
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_odls_base_sigkill_timeout": 0,
        }
    logs = tmp_path / "logs"
    with start_recording(logs, program, ending, tmp_path / "go", launcher=launcher, env=env) as job:
        # With no help from the host, the timer must bring the records to the disk.
        def has_migrations():
            dumped = run(UM_REPORT, "dump", *logs.glob("*.umlog"), status=None).stdout
            return "migration" in dumped

        try:
            wait_until(has_migrations)
        finally:
            (tmp_path / "go").touch()
        job.communicate(timeout=100)
    assert job.returncode == status
    result = report(logs)
    # mpirun kills a rank that has aborted, unless the rank is quicker.
    codes = {"truncated"} if status < 0 else {"program-failed", "truncated"}
    assert codes & note_codes(result)
    assert result["totals"]["htod_bytes"] == HOST_BYTES


def test_stalled_disk_blocks_nobody_and_costs_counters_first(tmp_path):
    done = tmp_path / "done"
    env = preloading(host("libbad_disk.so")) | {"DISK_WAITS_FOR": done}
    recording = record(host("flood"), done, options=["--max-memory", "1MiB"], env=env)
    assert SANITIZED or int(recording.result.stdout) < 12 << 10, (
        "KiB of growth; uncapped it is 60 MiB"
    )
    log = Log(recording.log)
    assert len(log.of("allocate")) == 1001 and len(log.of("free")) == 1000
    assert len(log.of("migration")) + log.losses()[1] == 1000 * 1000
    assert len(log.of("push")) == len(log.of("pop")) == 100_001 - log.losses()[2]
    assert log.losses()[1] > 0 and log.losses()[2] > 0
    assert "dropped-records" in note_codes(report(recording.logs))


def test_process_without_cuda_gets_no_thread_and_no_file(tmp_path):
    command = ("grep", "Threads", "/proc/self/status")
    result = run(*command, env=preloading(LIBUMPROF), cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("Threads:\t1\n", "")
    assert list(tmp_path.iterdir()) == []


def test_nvcc_program_without_a_driver(tmp_path):
    program = BUILD / "cuda/bin/stream_add"
    if not program.exists():
        pytest.skip("this build has no programs from nvcc")
    env = {"CUDA_VISIBLE_DEVICES": ""}
    bare = run(program, env=env, status=None)
    result = run(UM_RECORD, "--quiet", "-o", tmp_path, program, env=env, status=bare.returncode)
    assert (result.stdout, result.stderr) == (bare.stdout, bare.stderr)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer brings its own libraries and symbols")
def test_library_needs_and_exports_little():
    dynamic = run("readelf", "-d", LIBUMPROF).stdout
    needed = {line.split("[")[1].split(".")[0] for line in dynamic.splitlines() if "NEEDED" in line}
    assert {name for name in needed if not name.startswith("ld-")} <= {
        "libc",
        "libz",
        "libdl",
        "libpthread",
    }
    assert "NODELETE" in dynamic
    symbols = run("nm", "-D", "--defined-only", "-j", LIBUMPROF).stdout.split()
    others = {
        s for s in symbols if not s.startswith(("InitializeInjection", "kokkosp_", "umprof_"))
    }
    assert others == {"_exit", "_Exit", "quick_exit"}
