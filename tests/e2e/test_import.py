"""Shapes of nsys and nvprof databases that the real traces do not cover."""

import sqlite3
import struct

import pytest
from harness import UM_REPORT, note_codes, report, run
from logs import BASE, KIB, MIB, MS

SCHEMA = """
CREATE TABLE StringIds (id, value);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (start, end, deviceId, globalPid, bytes, copyKind,
    srcDeviceId, dstDeviceId, migrationCause, virtualAddress);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, correlationId, globalPid,
    demangledName);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, globalTid, correlationId, nameId, callchainId);
CREATE TABLE CUDA_CALLCHAINS (id, symbol, module, stackDepth);
CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS (start, globalPid, address, bytes, memKind,
    memoryOperationType, name);
CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid, textId);
CREATE TABLE MPI_RANKS (globalTid, rank);
INSERT INTO StringIds VALUES (0, 'app'), (1, 'main'), (2, 'cudaLaunchKernel'), (3, 'add()'),
    (4, 'registered');
"""


def insert(database, table, *rows):
    for row in rows:
        database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)


@pytest.fixture
def trace(tmp_path):
    """Two ranks that use one address; the path has characters that mean something in a URI."""
    path = tmp_path / "job #1?%41.sqlite"
    with sqlite3.connect(path) as database:
        database.executescript(SCHEMA)
        insert(database, "CUDA_CALLCHAINS", (7, 2, 0, 0), (7, 1, 0, 1))
        for rank, pid in enumerate((500, 400)):
            process = 1 << 48 | pid << 24
            thread = process | pid
            insert(database, "MPI_RANKS", (thread, rank))
            insert(
                database,
                "CUDA_GPU_MEMORY_USAGE_EVENTS",
                (0, process, BASE, MIB, 6, 0, "_ZN3app5tableE"),
            )
            insert(
                database,
                "NVTX_EVENTS",
                (MS, 2 * MS, 59, None, thread, 4),
                (MS, 3 * MS, 60, "outer", thread, None),
                (-5, MS, 59, "before", thread, None),
            )
            insert(database, "CUPTI_ACTIVITY_KIND_RUNTIME", (MS + 1, thread, 9, 2, 7))
            insert(database, "CUPTI_ACTIVITY_KIND_KERNEL", (10 * MS, 20 * MS, 1, 9, process, 3))
            insert(
                database,
                "CUPTI_ACTIVITY_KIND_MEMCPY",
                (12 * MS, 13 * MS, 0, process, 8 * KIB, 13, 0, 1, 2, BASE),
                (11 * MS, 12 * MS, 1, process, (rank + 1) * 4 * KIB, 11, None, None, 2, BASE),
            )
    return path


def test_processes_stay_apart(trace):
    rows = report("--by", "rank,allocation", trace)["rows"]
    assert sorted((r["rank"], r["allocation"], r["kind"], r["htod_bytes"]) for r in rows) == [
        (0, "app::table", "static", 4 * KIB),
        (1, "app::table", "static", 8 * KIB),
    ]
    assert note_codes(report(trace)) == {"not-recorded"}


def test_regions_call_chains_and_moves_between_gpus(trace):
    (row,) = report("--by", "region,kernel,stack", trace)["rows"]
    assert (row["region"], row["kernel"]) == (["outer", "registered"], "add()")
    assert row["stack"] == [{"function": "main", "file": None, "line": None, "module": "app"}]
    assert row["dtod_bytes"] == 16 * KIB


def test_convert_writes_a_log_for_each_process(trace, tmp_path):
    (tmp_path / "out").mkdir()
    run(UM_REPORT, "convert", "-o", tmp_path / "out/job.umlog", trace)
    assert sorted(p.name for p in (tmp_path / "out").iterdir()) == [
        "job.400.umlog",
        "job.500.umlog",
    ]
    assert report(tmp_path / "out") == report(trace)
    assert "is an input" in run(UM_REPORT, "convert", "-o", trace, trace, status=2).stderr


def test_a_missing_column_is_named(trace):
    with sqlite3.connect(trace) as database:
        database.execute("ALTER TABLE CUPTI_ACTIVITY_KIND_MEMCPY DROP COLUMN bytes")
    assert "MEMCPY.bytes" in run(UM_REPORT, trace, status=2).stderr


def test_no_room_for_the_temporary_log(trace):
    assert "set TMPDIR" in run(UM_REPORT, trace, env={"TMPDIR": "/no/such"}, status=2).stderr


def test_nvprof_allocations_markers_and_thrashing(tmp_path):
    with sqlite3.connect(tmp_path / "run.nvvp") as database:
        database.executescript("""
            CREATE TABLE StringTable (_id_, value);
            CREATE TABLE CUPTI_ACTIVITY_KIND_MEMORY (memoryKind, address, bytes, start, end, name);
            CREATE TABLE CUPTI_ACTIVITY_KIND_MARKER (flags, timestamp, id, objectId, name);
            CREATE TABLE CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER (counterKind, value, start, end,
                address, srcId, dstId, flags, processId);
            INSERT INTO StringTable VALUES (1, 'check');
        """)
        thread = struct.pack("<III", 5, 6, 0)
        insert(database, "CUPTI_ACTIVITY_KIND_MEMORY", (5, BASE, MIB, MS, 0, 0))
        insert(
            database, "CUPTI_ACTIVITY_KIND_MARKER", (2, MS, 1, thread, 1), (4, 9 * MS, 1, thread, 0)
        )
        insert(
            database,
            "CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER",
            (5, 4 * KIB, 3 * MS, 0, BASE, 1, 77, 1, 5),
            (2, 4 * KIB, 2 * MS, 2 * MS + 9, BASE, 0, 0, 2, 5),
        )
    (row,) = report("--by", "allocation,region", tmp_path / "run.nvvp")["rows"]
    assert (row["allocation"], row["region"]) == ("#1 (1 MiB)", ["check"])
    assert (row["dtoh_bytes"], row["thrashing_events"], row["throttle_ns"]) == (4 * KIB, 1, None)
