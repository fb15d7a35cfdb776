"""Runs that the tests of the exports and of the HTML report share."""

import functools

from harness import UM_REPORT, run
from logs import BASE, DTOH, EVICTION, HTOD, KIB, MIB, MS, US, USER, Log
from simulated import record_workload, scratch_folder

HOSTILE = (
    '</script><img src=x onerror="alert(1)"><!--',
    "=cmd|' /C calc'!A0",
    'a,b;c "quoted" \\ x=y',
    "two\nlines\r\tand 12",
    b"bad \xff\xfe bytes",
    "@DATA@ $& 名前",
)
HOSTILE_TEXTS = tuple(
    label.decode(errors="backslashreplace") if isinstance(label, bytes) else label
    for label in HOSTILE
)
FILTERS = (
    (),
    ("--allocation", "halo"),
    ("--region", "solve"),
    ("--kernel", "pack"),
    ("--rank", "1"),
    ("--device", "1"),
    ("--time", "2ms:12ms"),
    ("--allocation", "nothing"),
)


def export(name, *arguments, **options):
    """The bytes of one format."""
    options = {"text": False, "errors": None} | options
    return run(UM_REPORT, "--format", name, *arguments, **options).stdout


@functools.cache
def workload(name, *arguments):
    return record_workload(name, *arguments).logs


def job_log(rank):
    """Two arrays that share a migration; `halo` gets its name only after its traffic."""
    log = Log(rank=rank, ranks=2)
    log.add(0, "metadata", key="problem.size", value="200")
    log.add(0, "thread_name", thread=1, name="main thread")
    halo, mesh = BASE, BASE + MIB
    log.allocate(US, halo, MIB)
    log.allocate(US, mesh, 4 * MIB, "mesh")
    log.region(MS // 2, 9 * MS, "solve")
    log.region(MS // 2 + US, 8 * MS, "exchange")
    stack = log.stack(("main", "app.cc", 5), ("send(int, char*)", "app.cc", 40))
    log.bounce(MS, halo, 64 * KIB, 3 + rank, stack=stack)
    log.add(9 * MS + US, "mark", thread=1, name=log.string("checkpoint"))
    log.kernel(10 * MS, 10 * MS + US, 11 * MS, "pack", stack=stack, device=1)
    log.gpu_fault(10 * MS + 2 * US, 301 * US, halo, device=1)
    log.migrate(10 * MS + 3 * US, HTOD, mesh - 128 * KIB, 512 * KIB, duration=99 * US, device=1)
    log.migrate(10 * MS + 9 * US, DTOH, mesh + 2 * MIB, 2 * MIB, EVICTION, 200 * US, device=1)
    log.migrate(14 * MS, HTOD, BASE + 64 * MIB, 4 * KIB, USER)
    log.add(15 * MS, "name", thread=1, address=halo, name=log.string("halo"))
    log.free(16 * MS, halo)
    return log


@functools.cache
def job():
    folder = scratch_folder()
    for rank in range(2):
        job_log(rank).save(folder / f"{rank}.umlog")
    return folder


@functools.cache
def hostile():
    """Each label names an allocation, a region, a kernel, a frame, a marker and a setting."""
    log = Log()
    for i, label in enumerate(HOSTILE):
        start, address = (i + 1) * 10 * MS, BASE + i * 2 * MIB
        log.add(0, "metadata", key=label, value=label)
        log.add(0, "thread_name", thread=1, name=label)
        log.allocate(US, address, MIB, label)
        log.region(start - US, start + 9 * MS, label)
        log.add(start, "mark", thread=1, name=log.string(label))
        log.bounce(start, address, MIB, 4, stack=log.stack((label, label, 1)))
        log.kernel(start + 7 * MS, start + 7 * MS, start + 8 * MS, label)
        log.migrate(start + 7 * MS + US, HTOD, address, 4 * KIB)
    log.add(0, "metadata", key="spot.metrics", value="mine")
    return log.save(scratch_folder())


@functools.cache
def partial():
    """A truncated log that counted only migrations."""
    log = Log(counters=1 << HTOD | 1 << DTOH)
    log.allocate(US, BASE, MIB, "array")
    log.migrate(MS, HTOD, BASE, MIB)
    return log.save(scratch_folder(), ended=False)


@functools.cache
def sampled():
    """System memory whose upper half moves to the GPU after 50 ms."""
    log = Log(features=0b11011111)
    log.allocate(US, BASE, 128 * MIB, "grid", kind=2)
    for sweep in range(1, 11):
        for part in range(64):
            side = "gpu_bytes" if sweep > 5 and part >= 32 else "host_bytes"
            where = {"address": BASE + part * 2 * MIB, "bytes": 2 * MIB, side: 2 * MIB}
            log.add(sweep * 10 * MS, "residency", **where)
    log.kernel(MS, 2 * MS, 110 * MS, "sweep")
    return log.save(scratch_folder())


@functools.cache
def crowded():
    """Thousands of short-lived arrays, regions and kernels, each with a long name of its own."""
    log = Log()
    for i in range(6000):
        time, address, name = (i + 1) * 20 * US, BASE + i % 7 * 2 * MIB, f"{i} {'<!' * 60}"
        log.region(time, time + 15 * US, name)
        log.allocate(time, address, MIB, name)
        log.kernel(time + US, time + US, time + 9 * US, name)
        log.gpu_fault(time + 2 * US, 5 * US, address)
        log.migrate(time + 3 * US, HTOD, address, 64 * KIB)
        log.free(time + 12 * US, address)
    return log.save(scratch_folder())


@functools.cache
def inferred():
    """Of the callers of `memcpy`, samples gave `fill` and an OpenACC data region gave `solve`."""
    log = Log()
    log.allocate(US, BASE, MIB, "array")
    for number, (function, inference) in enumerate([("solve", 2), ("fill", 1), ("memcpy", 0)]):
        names = {"function": log.string(function), "file": log.string("app.c")}
        log.add(0, "frame", id=number + 1, caller=number, line=1, inference=inference, **names)
    log.bounce(MS, BASE, MIB, 2, stack=3)
    return log.save(scratch_folder())
