"""The collector with several contexts and GPUs, and with frees that wait for their stream."""

import pytest
from collector_hosts import Log, host, recorded
from harness import report
from simulated import assert_rows_equal_ledger, record

HOST_BYTES = 64 << 10
BLOCK_BYTES = 2 << 20
PREFETCH, ADVISE, ATTACH, DISCARD = range(4)
TWO_GPUS = {"SIM_DEVICES": 2}


def traffic(recording):
    rows = report(recording.logs, "--by", "instance")["rows"]
    return sorted((row["size_bytes"] or 0, row["htod_bytes"]) for row in rows)


@pytest.mark.parametrize(("case", "ended"), [("destroy", [1]), ("release", [1, 2])])
def test_a_context_is_flushed_before_it_ends_and_takes_only_its_own_memory(case, ended):
    """The host itself checks the flush. Its Nth allocations have N times BLOCK_BYTES."""
    recording = record(host("contexts"), case)
    log = Log(recording.log)
    assert sorted(log.values("free", "serial")) == ended
    assert all(
        log.of("allocate")[1]["time"] < time < log.of("allocate")[2]["time"]
        for time in log.values("free", "time")
    )
    freed = [
        size for size, is_freed in log.values("device_memory", "bytes", "is_freed") if is_freed
    ]
    assert sorted(freed) == [number * BLOCK_BYTES for number in ended]
    assert [size for size, _ in traffic(recording)] == [n * BLOCK_BYTES for n in (1, 2, 3)]
    assert_rows_equal_ledger(recording, "kernel", ["htod_bytes"])


def test_the_runtimes_batches_and_other_launches_are_seen_on_their_stream():
    recording = record(host("contexts"), "runtime_calls")
    log, stream = Log(recording.log), int(recording.result.stdout)
    assert log.values("call", "kind", "bytes", "queue") == [
        (ATTACH, 0, stream),
        *((kind, HOST_BYTES, stream) for kind in (PREFETCH, DISCARD, DISCARD, PREFETCH)),
    ]
    assert log.values("launch", "queue") == [stream] * 2
    assert log.values("operation", "correlation") == log.values("launch", "correlation")
    assert report(recording.logs)["totals"]["bytes_by_cause"]["user_prefetch"] == HOST_BYTES


@pytest.mark.parametrize("per_thread_streams", [0, 1])
def test_each_gpus_default_stream_is_a_queue_of_its_own(per_thread_streams):
    env = TWO_GPUS | {"SIM_PTSZ": per_thread_streams}
    log = recorded(host("contexts"), "default_streams", env=env)
    first, second = log.values("launch", "queue")
    assert first != second and log.values("call", "queue") == [first, second]


def test_a_current_managed_pool_is_followed_by_its_calls():
    """Only the calls give stacks, and memory records of kind 3 do not say that it is managed."""
    log = recorded(host("pending_free"), "own_stream", env=TWO_GPUS | {"SIM_POOL_KIND": 3})
    ((size, is_pooled, stack),) = log.values("allocate", "bytes", "is_pooled", "stack")
    assert (size, is_pooled) == (BLOCK_BYTES, 1) and "pending_free" in log.stack_files(stack)


def test_a_launch_on_several_gpus_is_on_a_stream_of_its_own_and_owns_all_its_kernels():
    recording = record(host("contexts"), "multi_device", env=TWO_GPUS)
    log = Log(recording.log)
    launch = log.of("launch")[0]
    assert launch["queue"] == int(recording.result.stdout)
    assert "contexts" in log.stack_files(launch["stack"])
    assert sorted(log.values("operation", "device", "correlation")) == [
        (device, launch["correlation"]) for device in (0, 1)
    ]
    assert set(recording.ledger.by("device")) >= {0, 1}
    assert_rows_equal_ledger(recording, "kernel", ["htod_bytes"])


WAITS = ("device", "stream", "named", "current", "reset", "device_created", "stream_created")


@pytest.mark.parametrize(
    "way",
    [f"{gpu}_{wait}" for gpu in ("own", "other") for wait in WAITS]
    + ["earlier_wait", "failed_wait_created"],
)
def test_a_pending_free_ends_only_at_a_wait_that_covers_it(way):
    recording = record(host("pending_free"), way, env=TWO_GPUS)
    log = Log(recording.log)
    (freed,), (marker,) = log.values("free", "time"), log.values("device_memory", "time")
    assert (freed < marker) == way.startswith("own")
    assert traffic(recording) == [(BLOCK_BYTES, BLOCK_BYTES)]


@pytest.mark.parametrize("correlation", [0, 2])
def test_pools_are_recorded_once_without_correlation_ids(correlation):
    recording = record(host("other_memory"), env={"SIM_CORRELATION": correlation})
    log = Log(recording.log)
    assert log.values("allocate", "bytes") == [n * HOST_BYTES for n in (1, 1, 2, 3)]
    assert log.values("free", "serial") == [s for s in log.values("allocate", "serial") if s]
    ledger = recording.ledger.by("owner")
    managed = [(n * HOST_BYTES, ledger[n]["htod_bytes"]) for n in (1, 2, 3)]
    assert traffic(recording) == [(HOST_BYTES, 0), *managed]
