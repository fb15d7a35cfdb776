"""Which callers, thread and region a CPU fault gets where only some faults were sampled."""

import pytest
from harness import note_codes, report, text_report
from logs import BASE, DTOH, KIB, MIB, MS, US, USUAL_FEATURES, Log

LOOP, ENTRY, OWN_CODE = 0x5100, 0x5000, 0x9000
BARE = ("libc.so.6+0x5100", None)
STEP = 64 * KIB
FAULT_STACKS = 1 << 5


class Sampled(Log):
    """memcpy's instructions have no names, as where libc's binary is absent."""

    def __init__(self, **coverage):
        super().__init__(**coverage)
        self.add(0, "module", id=1, start=ENTRY, end=0x6000, path="/absent/libc.so.6")
        self.add(0, "module", id=2, start=OWN_CODE, end=0xA000, path="app")
        self.add(0, "module", id=3, path="libgomp.so.1")
        self.allocate(0, BASE, 8 * MIB, "a")
        self.allocate(0, BASE + 8 * MIB, 8 * MIB, "b")

    def frame(self, caller, **fields):
        self.frames += 1
        self.add(0, "frame", id=self.frames, caller=caller, **fields)
        return self.frames

    def sample(self, time, offset, caller, pc=LOOP, thread=1):
        stack = self.frame(caller, pc=pc, module=1 + (pc == OWN_CODE), is_exact=1)
        self.add(time, "fault_sample", thread=thread, address=BASE + offset, stack=stack)

    def fault(self, time, offset, line=None, through=(), pc=LOOP):
        """It has a sample if it has a line."""
        if line:
            frames = [("pack", "app.c", line), *((name, None, 0) for name in through)]
            self.sample(time - 10 * US, offset, self.stack(*frames), pc)
        self.cpu_fault(time, BASE + offset, pc=pc)
        self.migrate(time + US, DTOH, BASE + offset, STEP)


@pytest.fixture
def log():
    return Sampled()


@pytest.fixture
def lines(log, tmp_path):
    def by_line():
        rows = report("--by", "line", log.save(tmp_path))["rows"]
        return {(row["line"], row.get("inferred_from")): row["cpu_faults"] for row in rows}

    return by_line


def inferred(line):
    return (f"app.c:{line}", "cpu-samples")


def exact(line):
    return (f"app.c:{line}", None)


@pytest.mark.parametrize("delay, line", [(20 * MS, exact(7)), (200 * MS, BARE)])
def test_a_thread_that_is_descheduled_in_a_fault_keeps_its_sample(delay, line, tmp_path):
    log = Sampled(features=USUAL_FEATURES | FAULT_STACKS)
    log.sample(MS, 0, log.stack(("pack", "app.c", 7)))
    log.fault(10 * MS, MIB, line=9)
    log.fault(MS + delay, 0)
    rows = report("--by", "line", log.save(tmp_path))["rows"]
    assert {(row["line"], row.get("inferred_from")) for row in rows} == {exact(9), line}


def test_only_what_is_inferred_is_marked(log, lines, tmp_path):
    log.fault(100 * MS, 0, line=7)
    assert lines() == {exact(7): 1}
    assert "inferred" not in text_report("--by", "line", log.save(tmp_path))
    log.fault(10 * MS, 0)
    assert lines() == {inferred(7): 2}
    assert "app.c:7 (inferred)" in text_report("--by", "line", log.save(tmp_path))
    result = report("--by", "stack", log.save(tmp_path))
    marks = {tuple(frame.get("inferred_from") for frame in r["stack"]) for r in result["rows"]}
    assert marks == {(None, None), (None, "cpu-samples")}
    assert "inferred-caller" in note_codes(result)


def test_a_second_caller_counts_however_late_it_shows(log, lines):
    log.fault(10 * MS, 0, line=7)
    log.fault(20 * MS, 0)
    log.fault(9000 * MS, 0, line=8)
    assert lines() == {exact(7): 1, BARE: 1, exact(8): 1}


@pytest.mark.parametrize("apart", [MIB, 8 * MIB])
def test_callers_are_told_apart_by_their_pages(log, lines, apart):
    for step, (first, second) in enumerate([(7, 8), (None, None)], 1):
        log.fault(step * 100 * MS, 0, line=first)
        log.fault(step * 100 * MS + 50 * MS, apart, line=second)
    assert lines() == {inferred(7): 2, inferred(8): 2}


def test_another_array_or_a_far_page_gets_no_caller(log, lines):
    log.fault(10 * MS, 0, line=7)
    log.fault(11 * MS, 8 * MIB)
    log.fault(12 * MS, 6 * MIB)
    assert lines() == {exact(7): 1, BARE: 2}


def test_one_line_can_reach_the_copy_by_several_ways(log, lines, tmp_path):
    log.fault(10 * MS, 0, line=7, through=["MPI_Send", "MPIDI_eager"])
    log.fault(20 * MS, 0, line=7, through=["MPI_Send", "MPIDI_rendezvous"])
    log.fault(30 * MS, 0)
    assert lines() == {inferred(7): 3}
    rows = report("--by", "stack", log.save(tmp_path))["rows"]
    assert ["MPI_Send", "pack"] in [[f["function"] for f in row["stack"][1:]] for row in rows]


@pytest.mark.parametrize("direction", [1, -1])
def test_in_a_flood_only_a_sweep_has_callers(log, lines, direction):
    log.add(5 * MS, "fault_flood", has_begun=1)
    for index in range(5):
        log.fault(10 * MS + index * 100 * US, MIB + direction * index * STEP, line=7 * (index == 2))
    assert lines() == {inferred(7): 5}
    log.fault(11 * MS, MIB + direction * 5 * STEP, pc=ENTRY)  # a new call
    log.fault(12 * MS, MIB + direction * 6 * STEP)
    log.kernel(20 * MS, 20 * MS, 21 * MS, "k")
    log.fault(30 * MS, MIB + direction * 2 * STEP)
    assert lines() == {inferred(7): 5, ("libc.so.6+0x5000", None): 1, BARE: 2}


def test_a_sweep_in_a_flood_does_not_take_the_caller_of_an_earlier_one(log, lines):
    log.fault(MS, 0, line=7)
    log.add(5 * MS, "fault_flood", has_begun=1)
    log.fault(10 * MS, 0)
    log.fault(10 * MS + 100 * US, STEP, line=8)
    assert lines() == {exact(7): 1, BARE: 1, exact(8): 1}


def test_what_follows_a_kernel_is_not_hidden_by_a_flood(log, lines):
    log.add(5 * MS, "fault_flood", has_begun=1)
    log.fault(10 * MS, 0, line=7)
    log.kernel(20 * MS, 20 * MS, 30 * MS, "k")
    log.fault(30 * MS + 100 * US, 0)
    assert lines() == {inferred(7): 2}


def test_a_fault_does_not_take_the_sample_of_the_next(log, lines):
    log.fault(10 * MS, 0)
    log.fault(11 * MS, 0, line=7)
    log.fault(100 * MS, 0, line=8)
    assert lines() == {BARE: 1, exact(7): 1, exact(8): 1}


def test_faults_in_the_users_code_stay_in_one_row(log, tmp_path):
    log.fault(10 * MS, 0, line=7, pc=OWN_CODE)
    log.fault(20 * MS, 0, pc=OWN_CODE)
    (row,) = report("--by", "stack", log.save(tmp_path))["rows"]
    assert (len(row["stack"]), row["cpu_faults"]) == (1, 2)


def test_a_sample_is_no_fault(tmp_path):
    log = Sampled(counters=0b110)
    log.sample(MS, 0, 0)
    assert report(log.save(tmp_path))["totals"]["cpu_faults"] is None


@pytest.mark.parametrize(("module", "region"), [(3, ["solve"]), (0, None)])
def test_only_openmp_threads_work_in_anothers_region(log, tmp_path, module, region):
    log.region(MS, 90 * MS, "solve")
    log.sample(10 * MS, 0, log.frame(0, module=module, function=log.string("start")), thread=5)
    log.cpu_fault(10 * MS, BASE, pc=LOOP)
    log.cpu_fault(50 * MS, BASE + 8 * MIB, pc=LOOP)
    rows = report("--by", "thread,region", log.save(tmp_path))["rows"]
    assert {row["thread"]: row["region"] for row in rows} == {5: region, None: region}
