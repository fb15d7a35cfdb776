"""Measures um-report beside its peers: analyzer.py BUILD TRACES NSYS."""

import json
import os
import shutil
import sqlite3
import struct
import subprocess
import sys
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

BUILD, TRACES = Path(sys.argv[1]), Path(sys.argv[2])
NSYS = shutil.which(sys.argv[3])
UM_REPORT, MAKE_LOG = BUILD / "bin/um-report", BUILD / "tests/bench/make_log"
DATA = BUILD / "bench"
SOURCE, REPEATS, RUNS = TRACES / "p100-mc-large-faults-allocs.sqlite", 176, 5
UM_TABLES = (
    "CUPTI_ACTIVITY_KIND_MEMCPY",
    "CUDA_UM_CPU_PAGE_FAULT_EVENTS",
    "CUDA_UM_GPU_PAGE_FAULT_EVENTS",
)
OTHER_TABLES = (
    "CUDA_GPU_MEMORY_USAGE_EVENTS",
    "CUPTI_ACTIVITY_KIND_KERNEL",
    "CUPTI_ACTIVITY_KIND_RUNTIME",
)
DEFINITIONS = {"process", "string", "module", "frame", "device", "coverage", "note", "property"}


@dataclass
class Cost:
    seconds: float
    mib: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.mib:.0f} MiB"


def run_once(command: list[str], cores: set[int]) -> Cost:
    start = time.perf_counter()
    # A child starts with its parent's peak memory, so a small program stands in between.
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%U %S %M", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    user, system, kib = map(float, result.stderr.split()[-3:])
    return Cost(time.perf_counter() - start, kib / 1024, user + system)


def measure(*command: object, cores: int = 2, runs: int = RUNS) -> Cost:
    """The best wall time, since other load only adds to it, and the peak memory."""
    allowed = set(sorted(os.sched_getaffinity(0))[:cores])
    costs = [run_once([str(word) for word in command], allowed) for _ in range(runs)]
    return Cost(
        min(c.seconds for c in costs), max(c.mib for c in costs), min(c.cpu_seconds for c in costs)
    )


def output_of(*command: object) -> bytes:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True).stdout


def repeat_in_time(target: Path) -> None:
    partial = target.with_suffix(".partial")
    shutil.copyfile(SOURCE, partial)
    with sqlite3.connect(partial) as database:
        (span,) = database.execute("SELECT max(end) FROM CUPTI_ACTIVITY_KIND_RUNTIME").fetchone()
        for table in UM_TABLES + OTHER_TABLES:
            shifts = {"start": f"+ ?1 * {span}", "end": f"+ ?1 * {span}"}
            if table in OTHER_TABLES:
                shifts["correlationId"] = "+ ?1 * 1000"
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(f'"{name}" {shifts.get(name, "")}' for name in names)
            database.execute(f"CREATE TEMP TABLE once AS SELECT * FROM {table}")
            insert = f"INSERT INTO {table} SELECT {columns} FROM once"
            database.executemany(insert, [(number,) for number in range(1, REPEATS)])
            database.execute("DROP TABLE once")
    partial.rename(target)


def seconds_to_inflate(log: Path) -> float:
    data, at, start = memoryview(log.read_bytes()), 16, time.perf_counter()
    while at < len(data):
        size, stored = struct.unpack_from("<II", data, at + 12)
        if stored:
            zlib.decompress(data[at + 44 : at + 44 + stored], bufsize=size)
        at += 44 + stored
    return time.perf_counter() - start


def show(figure: str, result: object) -> None:
    print(f"{figure:<46} {result}", flush=True)


def compare_with_nsys(database: Path, log: Path) -> Cost:
    ours = measure(UM_REPORT, log, runs=4 * RUNS)
    direct = measure(UM_REPORT, database)
    inflating = min(seconds_to_inflate(log) for _ in range(RUNS))
    show(
        "report from the log, 4.0 M events",
        f"{ours}; {ours.seconds / inflating:.1f} x zlib's inflating",
    )
    show("  on one core", measure(UM_REPORT, log, cores=1))
    show("report from the SQLite file", direct)
    if NSYS:
        peer = measure(NSYS, "stats", "-q", "-r", "um_sum", database)
        from_log, from_sqlite = peer.seconds / ours.seconds, peer.seconds / direct.seconds
        ratios = f"{from_log:.1f} x the log, {from_sqlite:.1f} x SQLite"
        show("nsys stats -r um_sum", f"{peer}; {ratios}")
        show("  CPU time", f"{peer.cpu_seconds:.2f} s; ours from SQLite {direct.cpu_seconds:.2f} s")
    else:
        show("nsys stats -r um_sum", "not measured: set NSYS, or run make bench-nsys")
    return ours


def measure_scaling(log: Path, base: Cost) -> None:
    large = DATA / "large.umlog"
    output_of(MAKE_LOG, "repeat", 10, large, log)
    cost = measure(UM_REPORT, large, runs=3)
    show("40 M events", f"{cost}; {cost.seconds / base.seconds:.1f} x the time of 4 M")
    large.unlink()
    for kind in ("short-lived", "unnamed", "live"):
        output_of(MAKE_LOG, kind, 1_000_000, large)
        cost = measure(UM_REPORT, large, runs=3)
        show(f"1 M {kind} allocations, 4 M events", f"{cost}; {cost.seconds / base.seconds:.1f} x")
        large.unlink()

    job = DATA / "job"
    job.mkdir(exist_ok=True)
    for number in range(16):
        shutil.copyfile(log, job / f"{number}.umlog")
    one, two = (measure(UM_REPORT, job, cores=cores, runs=3) for cores in (1, 2))
    show("16 logs on two cores", f"{two}; {one.seconds / two.seconds:.2f} x one core")
    shutil.rmtree(job)


def measure_log_sizes() -> None:
    for name in json.loads((TRACES / "expected.json").read_text()):
        log = DATA / "size.umlog"
        output_of(UM_REPORT, "convert", "-o", log, TRACES / name)
        lines = output_of(UM_REPORT, "dump", log).decode().splitlines()
        records = sum(line.split()[1] not in DEFINITIONS for line in lines)
        if records >= 10_000:
            # The collector compresses lightly and mixes the kinds in time order, as this copy does.
            output_of(MAKE_LOG, "repeat", 1, DATA / "recorded.umlog", log)
            sizes = [path.stat().st_size / records for path in (log, DATA / "recorded.umlog")]
            show(
                name,
                f"{sizes[0]:.2f} bytes a record converted, {sizes[1]:.2f} at the collector's level",
            )


def main() -> None:
    if not SOURCE.exists():
        print(f"The analyzer was not measured: TRACES does not hold {SOURCE.name}.")
        return
    DATA.mkdir(exist_ok=True)
    database, log = DATA / "repeated.sqlite", DATA / "repeated.umlog"
    if not database.exists():
        repeat_in_time(database)
    output_of(UM_REPORT, "convert", "-o", log, database)
    measure_scaling(log, compare_with_nsys(database, log))
    measure_log_sizes()


main()
