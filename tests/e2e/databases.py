"""Made-up Nsight Systems exports, with the tables and statements that nsys 2026.1 writes."""

import re
import sqlite3
from contextlib import closing

from logs import BASE, KIB, MIB, MS

KIND = "CUPTI_ACTIVITY_KIND_"
COPIES, KERNELS, CALLS = f"{KIND}MEMCPY", f"{KIND}KERNEL", f"{KIND}RUNTIME"
CPU_FAULTS, GPU_FAULTS = "CUDA_UM_CPU_PAGE_FAULT_EVENTS", "CUDA_UM_GPU_PAGE_FAULT_EVENTS"
ALLOCATIONS = "CUDA_GPU_MEMORY_USAGE_EVENTS"
SECOND = 1000 * MS
BEGAN = 1_700_000_000 * SECOND
PID = 77
PROCESS = 1 << 48 | PID << 24
BY_PREFETCH, BY_FAULT = 1, 2
COLUMNS = {
    "StringIds": "id INTEGER PRIMARY KEY, value",
    COPIES: "start, end, deviceId, globalPid, bytes, copyKind, migrationCause, virtualAddress",
    KERNELS: "start, end, deviceId, correlationId, globalPid, demangledName",
    f"{KIND}GRAPH_TRACE": "start, end, deviceId, correlationId, globalPid",
    CALLS: "start, globalTid, correlationId, nameId",
    CPU_FAULTS: "start, globalPid, address",
    GPU_FAULTS: "start, end, globalPid, deviceId, address, numberOfPageFaults",
    ALLOCATIONS: "start, globalPid, address, bytes, memKind, memoryOperationType",
    "NVTX_EVENTS": "start, end, eventType, text, globalTid",
    "DIAGNOSTIC_EVENT": "text, globalPid",
    "MPI_RANKS": "globalTid, rank",
    "TARGET_INFO_GPU": "id, name, cuDevice, computeMajor, isDiscrete, uuid",
    "TARGET_INFO_CUDA_DEVICE": "gpuId, cudaId, pid",
    "TARGET_INFO_SYSTEM_ENV": "name, value",
    "TARGET_INFO_SESSION_START_TIME": "utcEpochNs",
    "META_DATA_CAPTURE": "name, value",
    "META_DATA_EXPORT": "name, value",
}


def migration(time, size=4 * KIB, cause=BY_PREFETCH):
    return (time, time + 1000, 0, PROCESS, size, 11, cause, BASE)


def options(is_on, prefix="PROCESS_0:"):
    names = ("GPU_MEMORY_USAGE", "UVM_CPU_PAGE_FAULTS", "UVM_GPU_PAGE_FAULTS")
    return [(f"{prefix}COLLECT_{name}", str(is_on).lower()) for name in names]


def recording(**changes):
    """A run of 30 ms that prefetches 4 KiB and runs a kernel, with everything traced."""
    return {
        "StringIds": [(0, "cudaLaunchKernel_v7000"), (1, "add()")],
        ALLOCATIONS: [(10 * MS, PROCESS, BASE, MIB, 4, 0)],
        "NVTX_EVENTS": [(11 * MS, 30 * MS, 59, "step", PROCESS | PID)],
        COPIES: [migration(12 * MS)],
        CALLS: [(19 * MS, PROCESS | PID, 9, 0)],
        KERNELS: [(20 * MS, 21 * MS, 0, 9, PROCESS, 1)],
        "TARGET_INFO_GPU": [(0, "Made-up GPU", 0, 8, 1, "")],
        "TARGET_INFO_SESSION_START_TIME": [(BEGAN,)],
        "META_DATA_CAPTURE": options(True),
    } | changes


def add_rows(database, table, rows):
    marks = ",".join("?" * len(COLUMNS[table].split(",")))
    database.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


def export(path, *, lazy=True, tables="", times="", shift=0, normalize=False, **changes):
    """Saves `recording(**changes)` as nsys export would with those options."""
    rows = recording(**changes)
    rows.setdefault(
        "META_DATA_EXPORT",
        [
            ("EXPORT_PARAM_TIME_NORMALIZE", str(normalize).lower()),
            ("EXPORT_PARAM_TIME_SHIFT", str(shift)),
            ("EXPORT_PARAM_TABLES_TO_EXPORT", tables),
            ("EXPORT_PARAM_TIMES_TO_EXPORT", times),
        ],
    )
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("BEGIN")
        for table, columns in COLUMNS.items():
            is_wanted = re.fullmatch(tables.replace(" ", "|") or ".*", table, re.I)
            if not is_wanted or (lazy and not rows.get(table)):
                continue
            database.execute(f"CREATE TABLE {table} ({columns})")
            add_rows(database, table, rows.get(table, []))
            for time in {"start", "end"} & set(columns.split(", ")):
                update = f"UPDATE {table} SET {time} = {time} + ?"
                database.execute(update, (shift + normalize * BEGAN,))
    return path
