"""--fault-stacks, with the real kernel's page-fault event."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, dump, note_codes, report
from node_hosts import (
    NODE,
    denying,
    marked_line,
    needs_own_malloc,
    record_host,
    skip_unless_kernel_allows,
    told_blocks,
)
from simulated import SIM_LIB, record, scratch_folder, simulate

FAULT_STACKS = 1 << 5
LOST_FAULT_SAMPLES = 3
PAGE = os.sysconf("SC_PAGESIZE")


@pytest.fixture(scope="module")
def perf():
    skip_unless_kernel_allows("perf")


def sample(*arguments, options=(), **more):
    return record_host("faults", *arguments, options=["--fault-stacks", *options], **more)


def faults_by_line(recording):
    rows = report(recording.logs, "--by", "line")["rows"]
    return {Path(str(row["line"])).name: row["cpu_faults"] for row in rows if row["cpu_faults"]}


def one_fault_at(*marks):
    return {marked_line("faults.c", mark): 1 for mark in marks}


def features(recording):
    return {e["features"] & FAULT_STACKS for e in dump(recording.log, "coverage")}


@pytest.fixture(scope="module")
def threads(perf):
    return sample("threads", NODE / "libcopier.so")


def test_memcpy_is_blamed_on_its_caller_in_old_and_new_threads_and_libraries(threads):
    expected = one_fault_at("early-thread", "late-thread", "in-pack")
    assert faults_by_line(threads) == expected | {marked_line("copier.c", "in-library"): 1}
    assert FAULT_STACKS in features(threads)


def test_stacks_are_whole_without_frame_pointers(threads):
    rows = report(threads.logs, "--by", "stack")["rows"]
    stacks = [
        " ".join(f"{Path(str(frame['file'])).name}:{frame['line']}" for frame in row["stack"])
        for row in rows
        if row["cpu_faults"]
    ]
    calls = " ".join(one_fault_at("in-pack", "in-exchange", "in-main"))
    assert sum(calls in stack for stack in stacks) == 1


def test_no_fault_counts_twice(threads):
    totals = report(threads.logs)["totals"]
    assert totals["cpu_faults"] == threads.ledger.totals()["cpu_faults"] == 4


def test_only_tracked_memory_is_kept(threads):
    blocks = dump(threads.log, "allocate")
    for fault in dump(threads.log, "fault_sample"):
        assert any(0 <= fault["address"] - block["address"] < block["bytes"] for block in blocks)


def test_short_lived_allocations_keep_their_samples(perf):
    assert faults_by_line(sample("short-lived")) == {marked_line("faults.c", "in-pack"): 5}


def test_more_events_than_the_descriptor_limit(perf):
    limit = os.cpu_count() + 24
    recording = sample("crowd", launcher=("prlimit", f"--nofile={limit}"))
    assert faults_by_line(recording) == one_fault_at("early-thread", "late-thread", "in-pack")
    assert dump(recording.log, "note") == []


@pytest.mark.parametrize("ranks", [1, 4])
def test_rings_keep_to_their_share_and_take_no_descriptor_from_the_host(perf, ranks):
    shown = sample("files", env={"OMPI_COMM_WORLD_LOCAL_SIZE": ranks}).result.stdout
    rings = re.findall(r"^(\w+)-(\w+) .*\[perf_event\]", shown, re.M)
    allowance = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) * 1024
    mapped = sum(int(end, 16) - int(start, 16) for start, end in rings)
    assert 0 < mapped <= allowance * os.cpu_count() / ranks
    assert "-> anon_inode:[perf_event]" not in shown


def test_too_many_ranks_for_any_ring(perf):
    recording = sample("short-lived", env={"OMPI_COMM_WORLD_LOCAL_SIZE": 60000})
    assert "perf_event_mlock_kb" in recording.result.stderr
    assert FAULT_STACKS not in features(recording)


def test_a_refusal_is_explained_and_leaves_the_instruction():
    recording = sample("short-lived", launcher=denying("perf_event_open"))
    result = report(recording.logs, "--by", "stack")
    assert "not-recorded" in note_codes(result) and result["coverage"]["complete"]
    assert any("seccomp" in note["text"] for note in result["coverage"]["notes"])
    assert sum(row["cpu_faults"] for row in result["rows"] if row["stack"]) == 5
    assert FAULT_STACKS not in features(recording)


def test_without_libdw_the_instruction_is_left(perf):
    folder = scratch_folder()
    folder.chmod(0o755)
    (folder / "libdw.so.1").write_text("not a library")
    recording = sample("short-lived", env={"LD_LIBRARY_PATH": f"{folder}:{SIM_LIB}"})
    assert any("libdw" in note["text"] for note in dump(recording.log, "note"))
    assert report(recording.logs)["totals"]["cpu_faults"] == 5


@needs_own_malloc
def test_first_touches_before_cuda_starts(perf):
    recording = sample("before-cuda", options=["--system-memory"])
    kept = told_blocks(recording)["kept"]
    addresses = sorted(event["address"] for event in dump(recording.log, "fault_sample"))
    assert addresses == [kept.address + page * PAGE for page in range(8)]
    assert faults_by_line(recording) == {marked_line("faults.c", "first-touch"): 8}


@needs_own_malloc
def test_every_fault_of_a_burst_is_sampled_once_or_counted_as_lost(perf):
    tiny_rings = {"OMPI_COMM_WORLD_LOCAL_SIZE": 4 if PAGE > 4096 else 24}
    recording = sample("burst", options=["--system-memory"], env=tiny_rings)
    samples = Counter(event["address"] for event in dump(recording.log, "fault_sample"))
    losses = dump(recording.log, "loss")
    lost = sum(loss["count"] for loss in losses if loss["kind"] == LOST_FAULT_SAMPLES)
    assert len(samples) + lost >= 4096
    assert set(samples.values()) <= {1}


@needs_own_malloc
def test_sampling_without_cuda_writes_nothing_and_lets_the_process_end(perf):
    recording = sample("end-main-thread", options=["--system-memory"])
    assert recording.result.stdout == "done\n"
    assert list(recording.folder.rglob("*.umlog")) == []


@needs_own_malloc
@pytest.mark.parametrize(
    "host", ["busy_at_exit", "fork_before_cuda", "fork_exec", "main_thread_exit", "threads"]
)
@pytest.mark.waits
def test_awkward_hosts_notice_nothing(host):
    program = BUILD / "tests/hosts" / host
    options = ["--fault-stacks", "--system-memory", "--system-memory-min", "4KiB"]
    alone = simulate(program, status=None).result
    assert record(program, options=options, status=alone.returncode).result.stdout == alone.stdout
