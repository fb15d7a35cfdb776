"""The records that serve one fault are booked together, which must change no figure."""

import random

import pytest
from harness import report
from logs import BASE, DRIVER, DTOH, FAULT, HTOD, KIB, MIB, MS, READ, US, WRITE, Log
from scenes import ADVISE, BLOCK, PAGE, READ_MOSTLY, Scene


class Batches(Scene):
    """A host event between two records keeps them from being one batch."""

    def __init__(self, chance, is_cut):
        super().__init__()
        self.chance, self.is_cut = chance, is_cut

    def cpu_fault(self, time, address, *access, **fields):
        self.faulted = address + self.chance.randrange(16) * PAGE
        super().cpu_fault(time, self.faulted, *access, **fields)

    def _fetch(self, direction, address, size, **where):
        faulted = self.faulted if direction == DTOH else address + self.chance.randrange(16) * PAGE
        edges = (address, faulted, faulted + PAGE, address + size)
        self.pass_time(10 * US)
        for start, end, cause in zip(edges, edges[1:], (DRIVER, FAULT, DRIVER), strict=False):
            if start < end:
                self.add(self.now - 1 if self.is_cut else 0, "name", thread=1, address=PAGE)
                self._copy(direction, start, end - start, cause, **where)
        self.pass_time(10 * US)


def job(seed, is_cut):
    chance = random.Random(seed)
    scene = Batches(chance, is_cut)
    scene.array("alone", BASE, 2 * BLOCK)
    scene.array("left", BASE + 2 * BLOCK, 100 * KIB)
    scene.array("right", BASE + 2 * BLOCK + 100 * KIB, 300 * KIB)
    scene.array("ragged", BASE + 3 * BLOCK, BLOCK + 72 * KIB)
    if seed % 4 == 0:
        scene.hint("advise", ADVISE, BASE, 128 * KIB, READ_MOSTLY)
    for _ in range(60):
        start = BASE + chance.randrange(5) * BLOCK + chance.randrange(3) * 64 * KIB
        span, access = (start, chance.choice((64, 128, 256)) * KIB), chance.choice((READ, WRITE))
        if chance.random() < 0.5:
            scene.gpu(chance.choice(("step", "pack")), span, access=access)
        else:
            scene.host("exchange", *span, access, moves=chance.random() < 0.8)
    return scene


@pytest.mark.parametrize("seed", range(8))
def test_a_report_is_the_same_with_and_without_batches(seed, tmp_path):
    whole, cut = (
        report(job(seed, is_cut).save(tmp_path), "--by", "allocation,cause,kernel")
        for is_cut in (False, True)
    )
    assert whole["totals"]["round_trips"] > 0
    assert whole == cut


def padding_first(log):
    log.allocate(0, BASE + 32 * KIB, 32 * KIB, "a")
    log.gpu_fault(MS - US, 100 * US, BASE + 32 * KIB)


def kernel_ends(log):
    log.allocate(0, BASE, 2 * MIB, "a")
    log.kernel(2 * US, 2 * US, MS + 5500, "short", stream=2)


def fault_starts(log):
    log.allocate(0, BASE, 2 * MIB, "a")
    log.gpu_fault(MS + 6 * US, 100 * US, BASE + 32 * KIB)


@pytest.mark.parametrize("complicate", [padding_first, kernel_ends, fault_starts])
def test_what_happens_inside_a_batch_counts_as_it_would_without(complicate, tmp_path):
    reports = []
    for is_cut in (False, True):
        log = Log()
        log.kernel(US, US, 2 * MS, "long")
        for start, offset, kib, cause, duration in (
            (MS, 0, 32, DRIVER, 5 * US),
            (MS + 5 * US, 32, 4, FAULT, US),
            (MS + 6 * US, 36, 12, DRIVER, 4 * US),
        ):
            log.add(start - 1 if is_cut else 0, "name", thread=1, address=PAGE)
            log.migrate(start, HTOD, BASE + offset * KIB, kib * KIB, cause, duration)
        complicate(log)
        reports.append(report(log.save(tmp_path), "--by", "allocation,cause,kernel"))
    assert reports[0] == reports[1]


@pytest.mark.parametrize(
    "options, faulted, added",
    [
        ((), (2, 8 * KIB, 2 * US), (4, 120 * KIB, 14 * US)),
        (("--time", ":2003us"), (2, 8 * KIB, 2 * US), (3, 68 * KIB, 9 * US)),
        (("--time", "1001us:"), (2, 8 * KIB, 2 * US), (3, 112 * KIB, 12 * US)),
    ],
)
def test_each_record_keeps_its_cause_and_its_time(options, faulted, added, tmp_path):
    log = Log()
    log.allocate(0, BASE, 2 * MIB, "a")
    for start, address in ((MS, BASE), (2 * MS, BASE + 64 * KIB)):
        log.migrate(start, HTOD, address, 8 * KIB, DRIVER, 2 * US)
        log.migrate(start + 2 * US, HTOD, address + 8 * KIB, 4 * KIB, FAULT, US)
        log.migrate(start + 3 * US, HTOD, address + 12 * KIB, 52 * KIB, DRIVER, 5 * US)
    rows = report(log.save(tmp_path), "--by", "cause", *options)["rows"]
    figures = {row["cause"]: (row["htod_count"], row["htod_bytes"], row["copy_ns"]) for row in rows}
    assert figures == {"fault": faulted, "driver_prefetch": added}
