"""However the program ends, it does end, and its records and status reach the log."""

import sys
from pathlib import Path

import pytest
from collector_hosts import (
    Log,
    host,
    preloading,
    same_with_collector,
    size_before_names,
    warnings_of,
)
from harness import ROOT, SANITIZED, note_codes, report
from simulated import record

HOST_BYTES = 64 << 10


def note(result, code):
    (text,) = (note["text"] for note in result["coverage"]["notes"] if note["code"] == code)
    return text


@pytest.mark.parametrize("way", ["return", "_exit", "_Exit", "quick_exit"])
def test_every_way_to_exit_keeps_the_records_and_the_status(way):
    recording = same_with_collector(host("endings"), way)
    assert Log(recording.log).values("exit", "status") == [5]
    result = report("--strict", recording.logs)
    assert result["totals"]["htod_bytes"] == HOST_BYTES
    assert "status 5" in note(result, "program-failed")


def test_children_that_exit_do_not_end_the_parents_log():
    recording = same_with_collector(host("endings"), "children")
    log = Log(recording.log)
    assert (log.moved()[0], log.values("exit", "status")) == (2 * HOST_BYTES, [0])
    assert "program-failed" not in note_codes(report(recording.logs))


def test_status_where_a_librarys_constructor_started_cuda():
    env = preloading(host("libearly_cuda.so"))
    log = Log(record(host("endings"), "return", env=env, status=5).log)
    assert (log.moved()[0], log.values("exit", "status")) == (HOST_BYTES, [5])


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own exit handler allocates")
def test_exit_from_a_signal_handler_200_times():
    kept = 0
    for _ in range(200):
        result = report(record(host("endings"), "handler", status=5, timeout=60).logs)
        kept += result["coverage"]["complete"] and result["totals"]["htod_bytes"] == HOST_BYTES
    assert kept >= 195


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own exit handler allocates")
def test_exit_from_a_handler_that_interrupted_the_hosts_malloc():
    """Against the stand-in CUPTI, since the simulator itself needs malloc at exit."""
    stand_in = host("../bench/libcollector_cupti.so")
    for _ in range(20):
        options = {"options": ["--cupti", stand_in], "env": {"SIM_LEDGER": ""}, "timeout": 60}
        recording = record(host("endings"), "handler-in-malloc", status=5, **options)
        assert "truncated" not in note_codes(report(recording.logs))


@pytest.mark.waits
def test_a_flush_that_never_returns_is_given_up():
    recording = same_with_collector(host("endings"), "return", env={"SIM_FLUSH_HANGS": 1})
    log = Log(recording.log)
    (text,) = log.notes("truncated")
    assert "last records" in text and warnings_of(recording.result) == [f"umprof: {text}"]
    assert log.values("push", "name") == ["work"] and log.values("exit", "status") == [5]


def workers(*arguments):
    script = ROOT / "tests/hosts/workers.py"
    return report(record(Path(sys.executable), script, *arguments, env=preloading()).logs)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_workers_keep_their_data(method):
    result = workers(method, "join")
    assert result["coverage"]["complete"] and result["totals"]["htod_bytes"] == 8 << 20


def test_terminated_workers_are_named_as_such():
    text = note(workers("fork", "terminate"), "truncated")
    assert "terminated" in text and "close() and join()" in text


@pytest.mark.skipif(SANITIZED, reason="the host and the sanitizer both replace write")
@pytest.mark.waits
def test_descriptor_taken_between_the_writers_check_and_its_write(tmp_path):
    recording = record(host("descriptor_race"), tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == b""
    assert report("--strict", recording.logs)["totals"]["htod_bytes"] == 2 * HOST_BYTES


def test_writers_warning_reaches_stderr_after_the_host_has_reused_it(tmp_path):
    room = size_before_names(record(host("descriptors"), tmp_path / "file").log) * 4 // 5
    env = preloading(host("libbad_disk.so")) | {"DISK_BYTES": room}
    (warning,) = warnings_of(record(host("descriptors"), tmp_path / "file", env=env).result)
    assert "No space left" in warning and (tmp_path / "file").read_text() == "host's"
