"""--system-memory: the allocator hooks, and residency on this machine's own kernel."""

import ctypes.util
import os
import sys
from pathlib import Path

import pytest
from harness import BUILD, LIBUMPROF, UM_RECORD, dump, report, run
from node_hosts import (
    MIB,
    NODE,
    denying,
    needs_own_malloc,
    record_host,
    skip_unless_kernel_allows,
    told_blocks,
)
from simulated import record

SYSTEM = 2
JEMALLOC = ctypes.util.find_library("jemalloc")


def track(*arguments, options=(), **more):
    return record_host(*arguments, options=["--system-memory", *options], **more)


def system_blocks(recording):
    return [event for event in dump(recording.log, "allocate") if event["kind"] == SYSTEM]


def assert_tracked_as_told(recording):
    tracked = sorted((block["address"], block["bytes"]) for block in system_blocks(recording))
    assert tracked == sorted(block[:2] for block in told_blocks(recording).values())


def assert_all_freed(recording):
    freed = [event["serial"] for event in dump(recording.log, "free")]
    assert sorted(freed) == sorted(e["serial"] for e in dump(recording.log, "allocate"))


@pytest.fixture(scope="module", params=["glibc", "jemalloc"])
def allocator(request):
    if request.param == "jemalloc" and not JEMALLOC:
        pytest.skip("jemalloc is not installed")
    return {"LD_PRELOAD": JEMALLOC} if request.param == "jemalloc" else {}


@pytest.fixture(scope="module")
def everything(allocator):
    return track("blocks", "everything", env=allocator)


@needs_own_malloc
def test_each_large_block_of_the_program_is_tracked_once_and_nothing_else(everything):
    assert_tracked_as_told(everything)
    assert_all_freed(everything)
    assert dump(everything.log, "note") == []


@needs_own_malloc
def test_rows_have_sites_and_traffic(everything):
    rows = report(everything.logs, "--by", "instance")["rows"]
    by_block = {(int(r["address"], 16), r["size_bytes"]): r for r in rows if r["kind"] == "system"}
    for name, block in told_blocks(everything).items():
        row = by_block[block[:2]]
        if "mmap" not in name and name != "mremap":
            assert Path(row["site"]).name == f"blocks.cc:{block.line}", name
        assert row["bytes_by_cause"]["access_counter"] == (2 * MIB if name == "before-cuda" else 0)


@needs_own_malloc
def test_failed_allocations_behave_as_without_us(allocator):
    recording = track("blocks", "failures", env=allocator)
    assert system_blocks(recording)[-1]["address"] == told_blocks(recording)["survivor"].address
    assert len(system_blocks(recording)) - len(dump(recording.log, "free")) == 1


@needs_own_malloc
def test_threads_and_forks(allocator):
    recording = track("blocks", "churn", env=allocator)
    assert len(system_blocks(recording)) == 1000
    assert_all_freed(recording)


@needs_own_malloc
def test_the_minimum_is_an_option():
    recording = track("blocks", "everything", options=["--system-memory-min", "17MiB"])
    assert sorted(block["bytes"] for block in system_blocks(recording)) == [17 * MIB, 64 * MIB]


@needs_own_malloc
def test_a_process_without_cuda_writes_nothing():
    recording = track("blocks", "no-cuda")
    assert "realloc" in told_blocks(recording)
    assert list(recording.folder.rglob("*.umlog")) == []
    (message,) = recording.result.stderr.splitlines()
    assert "left no log" in message


@needs_own_malloc
def test_cxx_loaded_by_a_c_program_still_gets_its_operators():
    script = """if True:
        import ctypes
        everywhere = ctypes.CDLL(None)
        new = everywhere._ZnwmRKSt9nothrow_t
        new.restype = ctypes.c_void_p
        assert new(ctypes.c_size_t(1 << 62), None) is None
        everywhere._ZdlPv(ctypes.c_void_p(new(ctypes.c_size_t(1 << 21), None)))
    """
    run(UM_RECORD, "--system-memory", sys.executable, "-c", script)


def test_default_runs_do_not_load_the_hooks():
    assert "libumprof-system" not in run(UM_RECORD, "cat", "/proc/self/maps").stdout
    assert " malloc" not in run("nm", "-D", "--defined-only", LIBUMPROF).stdout


@needs_own_malloc
def test_a_view_or_region_outside_any_allocation_gets_one():
    recording = track("pieces")
    assert_tracked_as_told(recording)
    assert_all_freed(recording)
    rows = {row["allocation"]: row for row in report(recording.logs)["rows"]}
    assert {"grid", "on-heap"} <= set(rows) and not {"small", "on-device"} & set(rows)
    assert sum(row["htod_bytes"] for row in rows.values() if row["kind"] == "system") == 3 * MIB
    assert (rows["grid"]["kind"], rows["grid"]["htod_bytes"]) == ("system", 2 * MIB)


@needs_own_malloc
def test_hooks_that_are_not_loaded_are_noted():
    recording = record("/usr/bin/env", "UMPROF_SYSTEM_MEMORY=1", NODE / "pieces")
    assert any("LD_PRELOAD" in note["text"] for note in dump(recording.log, "note"))
    assert told_blocks(recording)["grid"].address in {
        b["address"] for b in system_blocks(recording)
    }


@needs_own_malloc
def test_an_allocator_in_front_of_the_hooks_is_noted():
    if not JEMALLOC:
        pytest.skip("jemalloc is not installed")
    script = f'LD_PRELOAD={JEMALLOC}:$LD_PRELOAD exec "$0" everything'
    recording = record("/bin/sh", "-c", script, NODE / "blocks", options=["--system-memory"])
    assert any("allocator comes before" in note["text"] for note in dump(recording.log, "note"))
    assert {block["bytes"] // MIB for block in system_blocks(recording)} == {12, 2, 9, 13}


@needs_own_malloc
@pytest.mark.parametrize("launcher", [(), denying("move_pages")], ids=["move_pages", "numa_maps"])
def test_residency_tells_touched_from_untouched(launcher):
    skip_unless_kernel_allows("move_pages")
    recording = track("blocks", "residency", launcher=launcher, env={"SIM_NUMA_NODE": 1000})
    slices = dump(recording.log, "residency")
    last = [piece for piece in slices if piece["time"] == slices[-1]["time"]]
    start = told_blocks(recording)["half-touched"].address
    assert [piece["address"] for piece in last] == [start + 2 * MIB * i for i in range(16)]
    assert sum(piece["host_bytes"] for piece in last) == pytest.approx(16 * MIB, rel=0.05)
    assert not any(piece["gpu_bytes"] for piece in slices)
    (row,) = (row for row in report(recording.logs)["rows"] if row["kind"] == "system")
    assert row["residency"]["host_share"] > 0 == row["residency"]["gpu_share"]


@needs_own_malloc
def test_residency_can_be_switched_off():
    recording = track("blocks", "residency", options=["--residency-interval", "0"])
    assert system_blocks(recording) and dump(recording.log, "residency") == []


@pytest.mark.parametrize("coherent, addressing, node", [(1, "ats", 1), (0, "none", -1)])
def test_the_platform_is_logged(coherent, addressing, node):
    recording = record_host("faults", "short-lived", env={"SIM_COHERENT": coherent})
    properties = dump(recording.log, "property")
    assert [p["value"] for p in properties if p["key"] == "addressing"] == [addressing]
    assert [device["numa_node"] for device in dump(recording.log, "device")] == [node]


@needs_own_malloc
def test_the_real_kokkos_labels_its_host_views():
    program = BUILD / "tests/hosts/kokkos_host"
    if not program.exists():
        pytest.skip("Kokkos is not installed")
    recording = record(program, options=["--system-memory", "--system-memory-min", "4KiB"])
    if os.sysconf("SC_PAGESIZE") > 8000:
        pytest.skip("the Views are smaller than a page")
    views = [row for row in report(recording.logs)["rows"] if row["allocation"] in ("a", "b")]
    assert [(row["kind"], row["instances"]) for row in views] == [("system", 1)] * 2
