"""Passing a limit gives a note, and reaching it gives none."""

import re

import pytest
from collector_hosts import host
from harness import BUILD, ROOT, report, run
from logs import BASE, DTOH, EVICTION, HTOD, KIB, MIB, MS, ON_DEVICE, US, USER, Log
from simulated import record

PAGE, NVTX_PIECE, ADVISE, READ_MOSTLY = 4 * KIB, 1, 1, 1


def limit_notes(path, *options):
    coverage = report(*options, path)["coverage"]
    assert coverage["complete"]
    return [note["text"] for note in coverage["notes"] if note["code"] == "limit"]


def running_kernels(log, count):
    for number in range(count):
        log.kernel(number, US + number, MS, "k")


def pending_prefetches(log, count):
    log.kernel(0, 20 * MS, 21 * MS, "k")
    for number in range(count):
        log.add(1 + number, "call", thread=1, address=BASE, bytes=PAGE, location=ON_DEVICE)


def prefetches_before_the_first_moves(log, count):
    for number in range(count):
        log.add(1, "call", thread=1, address=BASE + number * PAGE, bytes=PAGE, location=ON_DEVICE)
    log.migrate(20 * MS, HTOD, BASE, PAGE, USER)


def open_faults(log, count):
    for number in range(count):
        log.gpu_fault(1 + number, MS, BASE)


def nested_pieces(log, count):
    for number in range(count):
        log.add(1 + number, "piece", address=BASE, bytes=MIB - number * PAGE, source=NVTX_PIECE)


def advised_ranges(log, count):
    for number in range(count):
        call = {"kind": ADVISE, "argument": READ_MOSTLY, "bytes": PAGE}
        log.add(1, "call", thread=1, address=BASE + 2 * number * PAGE, **call)


def ranges_of_a_row(log, count):
    for number in range(count):
        log.allocate(10 * number * MS, BASE + 1024 * MIB, 4 * MIB, "b")
        log.migrate(10 * number * MS + US, HTOD, BASE + 1024 * MIB + number * PAGE, PAGE)
        log.free(10 * number * MS + MS, BASE + 1024 * MIB)


def calls_on_one_line(log, count):
    names = {"function": log.string("main"), "file": log.string("a.cu"), "line": 1}
    for number in range(1, count + 1):
        log.add(0, "frame", id=number, pc=number, **names)
        log.allocate(number, BASE + (1024 + number) * MIB, MIB, stack=number)


def devices(log, count):
    for number in range(2, count):
        log.add(0, "device", device=number, numa_node=-1)


def evicting_gpus(log, count):
    log.migrate(MS, DTOH, BASE, PAGE, EVICTION, device=count - 1)


def one_record(log, mib):
    log.migrate(MS, HTOD, BASE, mib * MIB)


def one_name(log, length):
    log.region(1, 2, "x" * length)


@pytest.mark.parametrize(
    ("build", "limit", "words"),
    [
        (running_kernels, 4096, "4,096 kernels and copies"),
        (pending_prefetches, 4096, "4,096 prefetch and advice calls"),
        (prefetches_before_the_first_moves, 4096, "4,096 prefetch and advice calls"),
        (open_faults, 1024, "1,024 GPU faults"),
        (nested_pieces, 16, "more than 16 deep"),
        (advised_ranges, 64, "advice for more than 64 ranges"),
        (ranges_of_a_row, 256, "256 different ranges"),
        (calls_on_one_line, 64, "64 different calls"),
        (devices, 4096, "4,096 GPUs"),
        (evicting_gpus, 32, "numbered 32 or higher"),
        (one_record, 64, "larger than 64 MiB"),
        (one_name, 64 * KIB - 1, "limit of 64 KiB"),
    ],
)
def test_a_limit_of_the_analyzer(tmp_path, build, limit, words):
    notes = []
    for count in (limit, limit + 1):
        log = Log()
        log.allocate(0, BASE, 128 * MIB, "a")
        log.cpu_fault(0, BASE)
        build(log, count)
        notes.append(limit_notes(log.save(tmp_path)))
    assert notes[0] == [] and len(notes[1]) == 1 and words in notes[1][0]


@pytest.mark.parametrize("lost", [0, 1])
def test_the_launches_that_may_be_pending(tmp_path, lost):
    path = tmp_path / "run.umlog"
    run(BUILD / "tests/bench/make_cliff", "pending", 262_144 + lost, path)
    notes = limit_notes(path)
    assert len(notes) == lost and all("262,144 launches" in note for note in notes)
    rows = report("--by", "line", path)["rows"]
    assert [row["line"] for row in rows] == [None if lost else "app.cc:1"]


@pytest.mark.parametrize(
    ("what", "within", "past", "words"),
    [("frames", 50, 300, "256 frames"), ("frees", 256, 260, "256 calls of cudaFreeAsync")],
)
def test_a_limit_of_the_collector(what, within, past, words):
    assert limit_notes(record(host("limits"), what, within).logs) == []
    (note,) = limit_notes(record(host("limits"), what, past).logs)
    assert words in note


def test_the_table_states_each_limit_of_the_pass():
    table = (ROOT / "docs/dev/limits.md").read_text()
    header = (ROOT / "analyze/names/limits.h").read_text()
    for name, number, shift in re.findall(r"(\w+) = (\d+)(?: << (\d+))?,", header):
        assert re.search(rf"\| {int(number) << int(shift or 0):,} \|.*`{name}`", table), name
