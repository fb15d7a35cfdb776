"""What the collector makes of CUPTI's callbacks and records."""

import shutil

import pytest
from collector_hosts import (
    ADDRESSES,
    ALLOCATIONS,
    CONTEXT,
    CUDA,
    OPERATIONS,
    Log,
    host,
    logs_in,
    preloading,
    recorded,
    same_with_collector,
    warnings_of,
)
from harness import BUILD, LIBUMPROF, UM_RECORD, note_codes, report, run
from simulated import CUPTI_VERSIONS, record, simulate

HOST_BYTES = 64 << 10
SCANS, PINNED = 1 << 10, 1 << 11
PREFETCH, ADVISE, ATTACH, DISCARD = range(4)
NOWHERE, DEVICE, HOST, HOST_NUMA = range(4)


def counters(*kinds):
    return sum(1 << kind for kind in kinds)


ALL_COUNTERS = counters(*range(1, 9))


def plain(env=None, options=()):
    return recorded(host("plain"), env=env, options=options, status=7)


@pytest.mark.parametrize("version", CUPTI_VERSIONS)
def test_one_build_serves_every_cupti(version):
    env = {"SIM_CUPTI": version, "SIM_COHERENT": 1, "SIM_NO_THREAD_BUFFERS": 1}
    log = plain(env, options=["--no-system-memory"])
    assert log.covered("counters") == ALL_COUNTERS
    features = CUDA | CONTEXT | ALLOCATIONS | ADDRESSES | OPERATIONS | SCANS | PINNED
    assert log.covered("features") == features
    assert log.moved()[0] == HOST_BYTES
    assert log.values("operation", "name", "correlation") == [
        ("touch", *log.values("launch", "correlation"))
    ]
    assert log.values("device", "name", "numa_node") == [
        ("Simulated GH200", -1 if version == "12.1" else 1)
    ]
    assert {"umprof.version", "architecture", "cupti.version"} <= set(log.values("property", "key"))
    assert log.values("note", "code") == (["old-cupti"] if version == "12.1" else [])
    assert not log.of("loss")


@pytest.mark.parametrize("program", ["plain", "plain_static"])
def test_preloading_alone_is_enough(program, tmp_path):
    simulate(host(program), env=preloading(LIBUMPROF), cwd=tmp_path, status=7)
    (folder,) = tmp_path.glob("umprof-*")
    (log,) = logs_in(folder)
    assert log.moved() == (HOST_BYTES, HOST_BYTES)
    assert log.values("push", "name") == ["work"]
    assert "libumprof.so" not in log.stack_files(log.of("allocate")[0]["stack"])


def test_the_drivers_variable_alone_is_enough(tmp_path):
    simulate(host("plain"), env={"CUDA_INJECTION64_PATH": LIBUMPROF}, cwd=tmp_path, status=7)
    (folder,) = tmp_path.glob("umprof-*")
    assert logs_in(folder)[0].moved() == (HOST_BYTES, HOST_BYTES)


@pytest.mark.parametrize("per_thread_streams", [0, 1])
def test_every_version_of_each_call_has_its_arguments(per_thread_streams):
    recording = record(host("driver_calls"), env={"SIM_DEVICES": 2, "SIM_PTSZ": per_thread_streams})
    a, b, stream = map(int, recording.result.stdout.split())
    log = Log(recording.log)
    assert log.values(
        "call", "kind", "address", "bytes", "argument", "location", "location_id"
    ) == [
        (PREFETCH, a, 1000, 0, DEVICE, 1),
        (PREFETCH, a, 1001, 0, HOST, 0),
        (PREFETCH, a, 1002, 0, DEVICE, 1),
        (PREFETCH, a, 1003, 0, HOST_NUMA, 0),
        (ADVISE, b, 1004, 3, HOST, 0),
        (ADVISE, b, 1005, 5, DEVICE, 1),
        (ADVISE, b, 1006, 5, DEVICE, 1),
        (ATTACH, b, 0, 4, NOWHERE, 0),
        (PREFETCH, a, 4096, 0, DEVICE, 1),
        (PREFETCH, a + 8192, 8192, 0, DEVICE, 1),
        (PREFETCH, b, 12288, 0, HOST, 0),
        (DISCARD, a, 4096, 0, NOWHERE, 0),
        (DISCARD, b, 4096, 0, NOWHERE, 0),
        (PREFETCH, b, 4096, 0, DEVICE, 1),
    ]
    default = log.of("call")[1]["queue"]
    assert default not in (0, stream)
    assert log.values("call", "queue") == [stream, default, stream, stream, 0, 0, 0, *[stream] * 7]
    assert log.values("launch", "queue") == [*[stream] * 6, default, default]
    kinds = dict(log.values("operation", "correlation", "kind"))
    assert [kinds[number] for number in log.values("launch", "correlation")] == [
        0,
        0,
        0,
        1,
        2,
        2,
        1,
        2,
    ]
    assert all("driver_calls" in log.stack_files(e["stack"]) for e in log.of("call", "launch"))
    assert log.values("free", "address") == [a, b]


def test_explicit_copies_keep_their_bytes():
    """The host makes two ordinary copies and one between GPUs, each of 64 bytes."""
    recording = record(host("driver_calls"), env={"SIM_DEVICES": 2})
    assert report(recording.logs)["explicit_copies"]["bytes"] == 3 * 64


@pytest.mark.parametrize("pool_kind", [5, 3])
def test_variables_and_managed_pools_are_recorded_once(pool_kind):
    recording = record(host("other_memory"), env={"SIM_POOL_KIND": pool_kind})
    log = Log(recording.log)
    assert log.values("allocate", "kind", "name", "bytes") == [
        (3, None, HOST_BYTES),
        (1, "counters", HOST_BYTES),
        (0, None, 2 * HOST_BYTES),
        (0, None, 3 * HOST_BYTES),
    ]
    assert log.values("free", "serial") == [s for s in log.values("allocate", "serial") if s]
    assert log.values("allocate", "is_pooled") == [0, 0, 1, 1]
    rows = [r for r in report(recording.logs, "--by", "instance")["rows"] if r["kind"] != "pinned"]
    ledger = recording.ledger.by("owner")
    assert sorted((row["size_bytes"], row["kind"], row["htod_bytes"]) for row in rows) == [
        (number * HOST_BYTES, kind, ledger[number]["htod_bytes"])
        for number, kind in enumerate(("static", "managed", "managed"), start=1)
    ]


def test_cudamalloc_and_its_relatives_are_recorded_with_sizes_and_sites():
    log = recorded(host("other_memory"))
    sizes = (HOST_BYTES, HOST_BYTES, 4 * 512, 2 * HOST_BYTES)
    expected = [(size, is_freed) for size in sizes for is_freed in (0, 1)]
    assert log.values("device_memory", "bytes", "is_freed") == expected
    stacks = log.values("device_memory", "stack")
    assert stacks[::2] == stacks[1::2] and len(set(stacks) - {0}) == len(sizes)


def test_plain_device_memory_gives_operations_and_a_true_zero():
    recording = same_with_collector(host("other_memory"), "plain")
    log = Log(recording.log)
    assert log.values("operation", "kind") == [1, 0]
    assert log.values("allocate", "kind") == [3] and not log.of("migration")
    result = report(recording.logs)
    assert result["coverage"]["complete"] and result["totals"]["htod_bytes"] == 0


@pytest.mark.parametrize(
    ("env", "accepted", "attempts"),
    [
        ({"SIM_COUNTERS": "1,2,3,4,5"}, counters(1, 2, 3, 4), 2),
        ({"SIM_COUNTERS": "1,2"}, counters(1, 2), 3),
        ({"SIM_SINGLE_SCOPE": 1}, ALL_COUNTERS, 4),
        ({"SIM_CONFIGURE_LATE": 1}, ALL_COUNTERS, 7),
    ],
)
def test_falls_back_and_logs_what_it_got(env, accepted, attempts):
    log = plain(env)
    assert log.covered("counters") == accepted
    assert [result == 0 for result in log.values("configure", "result")] == [False] * (
        attempts - 1
    ) + [True]
    assert log.values("note", "code") == ([] if accepted == ALL_COUNTERS else ["not-recorded"])
    assert log.moved() == (HOST_BYTES, HOST_BYTES)


def test_refusal_is_noted_where_nothing_is_allocated():
    log = recorded(host("other_memory"), "plain", env={"SIM_CONFIGURE_RESULT": 28})
    assert len(log.notes("counters-unavailable")) == 1


def test_migrations_only():
    log = plain(options=["--migrations-only"])
    assert log.covered("counters") == counters(1, 2, 8)
    assert log.moved() == (HOST_BYTES, HOST_BYTES) and not log.of("cpu_fault", "gpu_fault")
    assert "--migrations-only" in log.notes("not-recorded")[0]
    assert report(log.path)["totals"]["gpu_faults"] is None


def test_launch_stacks_can_be_turned_off():
    log = plain(options=["--no-launch-stacks"])
    assert log.values("launch", "stack") == [0]
    assert all(log.values("allocate", "stack"))


def test_cuptis_drops_are_counted():
    kinds = ("migration", "cpu_fault", "gpu_fault")
    log = plain({"SIM_DROP_EVERY": 2})
    assert log.losses()[0] > 0
    assert len(log.of(*kinds)) + log.losses()[0] == len(plain().of(*kinds))


def test_fatal_error_marks_the_log():
    recording = same_with_collector(host("plain"), env={"SIM_FATAL_AFTER": 1})
    assert len(warnings_of(recording.result)) == 1
    assert "truncated" in note_codes(report(recording.logs))


def test_remembered_stacks_are_those_that_glibc_walks(tmp_path):
    run(UM_RECORD, "-o", tmp_path, host("stacks"))
    (log,) = logs_in(tmp_path)
    assert len(log.of("piece")) == 4 * (16 + 48 + 3 * 16 + 1)
    for piece in log.of("piece"):
        walked = [int(word, 16) for word in piece["name"].split()]
        callers = [frame["pc"] for frame in log.stack(piece["stack"])][1:]
        # The innermost frames differ: they call different functions, and a sanitizer adds its own.
        assert callers == walked[-len(callers) :] and len(walked) - len(callers) <= 2
    assert max(len(log.stack(stack)) for stack in log.values("piece", "stack")) > 20


def record_scripted(*arguments):
    stand_in = BUILD / "tests/bench/libcollector_cupti.so"
    return record(host("scripted"), *arguments, options=["--cupti", stand_in])


@pytest.fixture(scope="module")
def scripted():
    """The log of tests/hosts/scripted.c, and the number of launch calls that it made."""
    recording = record_scripted()
    return Log(recording.log), int(recording.result.stdout)


def test_every_launch_call_is_seen_with_its_stream(scripted):
    log, calls = scripted
    assert calls == 52 and log.values("launch", "queue") == [0x5000] * calls


def test_address_that_is_given_out_again_before_its_free_returns(scripted):
    events = [e for e in scripted[0].of("allocate", "free") if e["address"] == 0x10000]
    assert [(e["event"], e["serial"]) for e in events] == [
        ("allocate", 1),
        ("allocate", 2),
        ("free", 1),
        ("free", 2),
    ]


def test_memory_that_only_records_tell_of(scripted):
    events = [e for e in scripted[0].of("allocate", "free") if e["address"] != 0x10000]
    assert [(e["time"], e["event"], e["address"], e.get("name")) for e in events] == [
        (10, "allocate", 0x20000, "in two contexts"),
        (13, "free", 0x20000, None),
        (20, "allocate", 0x30000, None),
        (21, "free", 0x30000, None),
    ]


def test_odd_records_are_kept_or_counted(scripted):
    log = scripted[0]
    assert log.values("other_counter", "kind", "value") == [(42, 7)]
    assert log.values("operation", "name", "is_unfinished") == [("running", 1)]
    assert log.losses() == {0: 2}, "one kernel without times, and one incomplete record"


def test_second_context_does_not_wait_for_the_counters(scripted):
    assert scripted[0].values("configure", "result") == [0]


def test_records_that_another_tool_takes_are_missed(scripted):
    assert scripted[0].notes("truncated") == []
    recording = record_scripted("taken")
    (note,) = Log(recording.log).notes("truncated")
    assert "Another tool" in note and note in recording.result.stderr


def test_relative_cupti_path_outlasts_a_change_of_folder():
    options = ["--cupti", "bench/libcollector_cupti.so"]
    command = (shutil.which("env"), "-C", "/", host("scripted"))
    log = recorded(*command, options=options, cwd=BUILD / "tests", env=preloading())
    assert log.covered("counters") == ALL_COUNTERS
