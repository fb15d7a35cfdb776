"""The fault stacks that are sampled with no options, with the real kernel's page-fault events."""

import os
import re
import resource
from bisect import bisect
from pathlib import Path

import pytest
from collector_hosts import warnings_of
from harness import SANITIZED, dump, report
from node_hosts import NODE, denying, marked_line, record_host, skip_unless_kernel_allows
from test_remedies import exchange, needs_mpi


@pytest.fixture(scope="module")
def perf():
    skip_unless_kernel_allows("perf")
    if "Seccomp:\t0" not in Path("/proc/self/status").read_text():
        pytest.skip("under a seccomp filter, only --fault-stacks samples")


needs_calm = pytest.mark.skipif(
    SANITIZED, reason="a sanitizer's own faults are a flood, which the default sampling sits out"
)


def sampled(*arguments, **more):
    return record_host("faults", *arguments, **more)


def faults_by(dimension, recording):
    rows = report(recording.logs, "--by", dimension)["rows"]
    return {Path(str(row[dimension])).name: row["cpu_faults"] for row in rows if row["cpu_faults"]}


def assert_whole_and_silent(recording):
    result = report(recording.logs)
    assert result["totals"]["cpu_faults"] == recording.ledger.totals()["cpu_faults"]
    assert result["coverage"]["complete"] and warnings_of(recording.result) == []
    assert dump(recording.log, "note") == dump(recording.log, "loss") == []


@needs_calm
def test_memcpy_is_blamed_on_its_caller_in_every_thread(perf):
    recording = sampled("threads", NODE / "libcopier.so")
    lines = [marked_line("faults.c", mark) for mark in ("early-thread", "late-thread", "in-pack")]
    expected = dict.fromkeys([*lines, marked_line("copier.c", "in-library")], 1)
    assert faults_by("line", recording) == expected
    assert_whole_and_silent(recording)


@needs_calm
def test_floods_are_sat_out_and_hide_no_caller_behind_another(perf):
    recording = sampled("floods")
    found = faults_by("line", recording)
    kernels = sorted(event["time"] for event in dump(recording.log, "operation"))
    turns = [bisect(kernels, fault["time"]) % 2 for fault in dump(recording.log, "cpu_fault")]
    edges = sorted(event["time"] for event in dump(recording.log, "fault_flood"))
    # A busy machine can delay the sampler past the end of a flood. Such a fault is inferred.
    writes_in_calm = sum(
        bisect(kernels, fault["time"]) % 2 == 1 and bisect(edges, fault["time"]) % 2 == 0
        for fault in dump(recording.log, "cpu_fault")
    )
    sampled_writes = found.get(marked_line("faults.c", "in-write"), 0)
    inferred = max(writes_in_calm - sampled_writes, 0)
    assert 0 < found[marked_line("faults.c", "in-send")] <= turns.count(0) + inferred
    assert sampled_writes <= turns.count(1)
    assert any(event["has_begun"] for event in dump(recording.log, "fault_flood"))
    assert_whole_and_silent(recording)


@needs_calm
def test_a_fault_gets_its_own_threads_region(perf):
    assert faults_by("region", sampled("regions")) == {"['write_output']": 1}


def test_without_samples_it_gets_none():
    recording = sampled("regions", options=["--no-fault-stacks"])
    assert faults_by("region", recording) == faults_by("thread", recording) == {"None": 1}


@pytest.mark.parametrize(
    "how",
    [
        {"options": ["--fault-stacks", "--no-fault-stacks"]},
        {"env": {"UMPROF_FAULT_STACKS": 1, "UMPROF_NO_FAULT_STACKS": 1}},
        {"launcher": denying("perf_event_open")},
        {"launcher": denying("fatal")},
        {"launcher": ("prlimit", "--memlock=0")},
        {"env": {"OMPI_COMM_WORLD_LOCAL_SIZE": 60000}},
    ],
)
def test_where_it_cannot_or_must_not_run_nothing_shows(how):
    recording = sampled("short-lived", **how)
    assert dump(recording.log, "fault_sample") == []
    assert_whole_and_silent(recording)


def test_migrations_only_measures_no_faults():
    recording = sampled("short-lived", options=["--migrations-only"])
    assert dump(recording.log, "fault_sample") == []
    assert report(recording.logs)["totals"]["cpu_faults"] is None


@pytest.mark.parametrize("ranks", [1, 4])
def test_rings_leave_half_of_the_allowance_and_pin_next_to_nothing(perf, ranks):
    shown = sampled("files", env={"OMPI_COMM_WORLD_LOCAL_SIZE": ranks}).result.stdout
    rings = re.findall(r"^(\w+)-(\w+) .*\[perf_event\]", shown, re.M)
    allowance = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) * 1024
    mapped = sum(int(end, 16) - int(start, 16) for start, end in rings)
    assert 0 < mapped <= allowance * os.cpu_count() / ranks / 2
    pinned = int(re.search(r"^VmPin:\s+(\d+) kB", shown, re.M)[1]) * 1024
    assert pinned <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] % 2**64 / 32
    assert "-> anon_inode:[perf_event]" not in shown


@needs_mpi
@needs_calm
def test_mpi_and_its_caller_are_named(perf):
    evidence = report(exchange("managed").logs)["findings"][0]["evidence"]
    assert re.search(r"The host [^.]* <- \w+.*exchange\.cu:\d+.* it is MPI", evidence), evidence
