"""Records that never came are noticed, and nothing is concluded from their absence."""

import sqlite3
from contextlib import closing

import pytest
from databases import CALLS, COPIES, PID, PROCESS, export
from harness import TRACES, UM_REPORT, note_codes, real_trace, report, run, text_report
from logs import (
    BASE,
    DRIVER,
    DTOH,
    HTOD,
    KIB,
    MIB,
    MS,
    NOTHING_PINNED,
    ON_DEVICE,
    ON_HOST,
    READ,
    US,
    USER,
    WRITE,
    Log,
)
from simulated import record_workload

ADVISE, DISCARD, READ_MOSTLY, PREFER, SYSTEM = 1, 3, 1, 3, 2
PAGE = 4 * KIB


@pytest.mark.parametrize(
    "workload, arguments",
    [("ping_pong", ()), ("stream_add", ("--fixed",)), ("stream_add_static", ())],
)
def test_counters_that_stay_silent_measure_nothing(workload, arguments):
    silent = record_workload(workload, *arguments, env={"SIM_NO_RECORDS": 1}).logs
    result = report("--strict", silent, status=3)
    assert "counters-unavailable" in note_codes(result) and result["verdict"] == "unknown"
    for figures in (result["totals"], *result["rows"]):
        assert figures["htod_bytes"] is figures["gpu_faults"] is figures["cpu_faults"] is None
    run(UM_REPORT, "diff", "--fail-above", "htod_bytes=10%", silent, silent, status=3)


def without_records(*prefetches, rank=-1):
    """Prefetches are (milliseconds, offset, size, location, device). The kernel runs at 5 ms."""
    log = Log(rank, 2 * (rank >= 0))
    log.add(0, "coverage", features=NOTHING_PINNED)
    log.allocate(0, BASE, 2 * MIB, "a")
    log.allocate(0, BASE + 2 * MIB, 2 * MIB, "b")
    for when, offset, size, location, device in prefetches:
        where = {"location": location, "location_id": device}
        log.add(when * MS, "call", thread=1, address=BASE + offset, bytes=size, **where)
    log.kernel(5 * MS, 5 * MS, 6 * MS, "fill")
    log.free(9 * MS, BASE)
    return log


A, B = (1, 0, 2 * MIB, ON_DEVICE, 0), (1, 2 * MIB, 2 * MIB, ON_DEVICE, 0)


@pytest.mark.parametrize(
    "prefetches, is_explained",
    [
        ((A, B), True),
        (((1, 0, 4 * MIB, ON_DEVICE, 0),), True),
        (((1, 0, MIB, ON_DEVICE, 0), (2, MIB, MIB, ON_DEVICE, 1), B), True),
        ((), False),
        ((A,), False),
        ((B,), False),
        (((1, 0, MIB, ON_DEVICE, 0), (2, 0, MIB, ON_DEVICE, 0), B), False),
        (((7, 0, 2 * MIB, ON_DEVICE, 0), B), False),
        ((A, B, (7, 0, MIB, ON_HOST, 0)), False),
        ((A, B, (7, 0, MIB, ON_DEVICE, 1)), False),
    ],
)
def test_only_prefetches_of_everything_explain_silence(prefetches, is_explained, tmp_path):
    result = report(without_records(*prefetches).save(tmp_path))
    assert result["coverage"]["complete"] == is_explained
    assert result["totals"]["htod_bytes"] == (0 if is_explained else None)
    assert result["verdict"] == ("clear" if is_explained else "unknown")


def test_they_must_explain_it_on_every_rank(tmp_path):
    without_records(A, B, rank=0).save(tmp_path / "0.umlog")
    without_records(rank=1).save(tmp_path / "1.umlog")
    result = report("--strict", "--by", "rank", tmp_path, status=3)
    assert {row["rank"]: row["htod_bytes"] for row in result["rows"]} == {0: 0, 1: None}


@pytest.mark.parametrize("prefetches, expected", [(0, None), (1, 0)])
def test_an_import_can_be_silent_too(prefetches, expected, tmp_path):
    names = ["cudaLaunchKernel_v7000", "add()", "cudaMallocManaged", "cudaMemPrefetchAsync"]
    calls = [(10 * MS, 7, 2), *[(11 * MS, 8, 3)] * prefetches, (19 * MS, 9, 0)]
    tables = {
        COPIES: [],
        "StringIds": list(enumerate(names)),
        CALLS: [(time, PROCESS | PID, correlation, name) for time, correlation, name in calls],
    }
    assert report(export(tmp_path / "run.sqlite", **tables))["totals"]["htod_bytes"] == expected


@pytest.mark.parametrize("workload", ["ping_pong", "stream_add", "oversubscription"])
@pytest.mark.parametrize("every", [2, 3])
def test_lost_records_support_no_claim(workload, every):
    logs = record_workload(workload, env={"SIM_DROP_EVERY": every}).logs
    findings = report(logs)["findings"]
    assert findings
    for finding in findings:
        assert finding["ranges"] is None and finding["id"] != "gpu-first-touch"
        assert finding["saving"] is None or finding["saving"]["kind"] == "estimate"
        assert all(remedy["bytes"] is None for remedy in finding["remedies"])
    text = " ".join(text_report("--top", 20, logs).split())
    for claim in ("only about", "only the", "only that part", "scattered", "exceeds that by"):
        assert claim not in text


def halo(is_lossy, ended=True):
    log = Log()
    log.allocate(0, BASE, 16 * MIB, "field")
    log.bounce(MS, BASE + MIB, MIB, 9, gpu_access=READ)
    log.add(0, "loss", count=is_lossy)
    return log.encode(ended=ended)


def test_advice_for_all_of_an_array_has_a_condition_where_only_a_part_was_seen(tmp_path):
    (tmp_path / "run.umlog").write_bytes(halo(is_lossy=True))
    finding = report(tmp_path / "run.umlog")["findings"][0]
    conditions = {remedy["id"]: remedy["condition"] for remedy in finding["remedies"]}
    assert "all of it" in conditions["prefetch-to-gpu"] and "read-mostly" not in conditions


def test_a_log_that_was_only_cut_short_keeps_its_ranges(tmp_path):
    (tmp_path / "run.umlog").write_bytes(halo(is_lossy=False, ended=False))
    assert report(tmp_path / "run.umlog")["findings"][0]["ranges"] == [
        {"offset": MIB, "bytes": MIB}
    ]


def played(*steps, kind=0):
    """A step each 100 us. A migration is (direction, cause), and may add an offset."""
    log = Log()
    log.allocate(0, BASE, 2 * MIB, "a", kind=kind)
    for number, step in enumerate(steps, 1):
        time = number * 100 * US
        if step == "host":
            log.cpu_fault(time, BASE, WRITE)
        elif step == "kernel":
            log.kernel(time, time, time + 50 * US, "k")
        elif step == "reallocate":
            log.free(time, BASE)
            log.allocate(time + 1, BASE, 2 * MIB, "a")
        elif isinstance(step, dict):
            log.add(time, "call", thread=1, address=BASE, bytes=2 * MIB, **step)
        else:
            direction, cause, offset = (*step, 0)[:3]
            log.migrate(time, direction, BASE + offset, PAGE, cause)
    return log


IN, OUT, BESIDE = (HTOD, 2), (DTOH, 2), (DTOH, DRIVER, PAGE)
COPIES_KEPT = {"kind": ADVISE, "argument": READ_MOSTLY}
GPU_PREFERRED = {"kind": ADVISE, "argument": PREFER, "location": ON_DEVICE}


@pytest.mark.parametrize(
    "steps, is_lost",
    [
        (("host", "kernel", IN, "host", OUT), False),
        (("host", "kernel", "host", OUT), True),
        ((COPIES_KEPT, "host", "kernel", "host", OUT), True),
        (("host", "kernel", IN, "host", OUT, BESIDE), True),
        (("host", "kernel", (DTOH, USER)), True),
        (("kernel", "host", OUT, "kernel", "host", OUT), True),
        (("host", "kernel", IN, "host", "kernel", IN), True),
        # The GPU made the page, also where the host's clock is early or two threads fault.
        (("kernel", "host", OUT, BESIDE), False),
        (("host", "kernel", OUT, BESIDE), False),
        (("kernel", "host", "kernel", "host", OUT), False),
        (("host", "reallocate", "kernel", "host", OUT), False),
        (("host", {"kind": DISCARD}, "kernel", "host", OUT), False),
        ((COPIES_KEPT, "kernel", "host", OUT, "kernel", "host", OUT), False),
        ((COPIES_KEPT, "host", "kernel", IN, "host", "kernel", IN), False),
        ((GPU_PREFERRED, "host", "kernel", (DTOH, USER)), False),
    ],
)
def test_the_page_table_shows_a_loss_only_where_nothing_else_explains_it(steps, is_lost, tmp_path):
    result = report(played(*steps).save(tmp_path))
    assert note_codes(result) == ({"dropped-records"} if is_lost else set())
    assert result["coverage"]["complete"] != is_lost


def test_malloc_memory_moves_unseen_and_shows_no_loss(tmp_path):
    log = played("kernel", OUT, "kernel", OUT, kind=SYSTEM)
    assert report(log.save(tmp_path))["coverage"]["complete"]


def test_no_real_trace_is_said_to_have_lost_records_unless_its_tool_says_so():
    paths = [*TRACES.glob("**/*.sqlite"), *TRACES.glob("*.nvvp")] or [real_trace("any")]
    lossy = [path.name for path in paths if "dropped-records" in note_codes(report(path))]
    assert lossy == ["v100-mc-4gpu-threaded-truncated.sqlite"]


@pytest.mark.parametrize(
    "name", ["v100-matmul-nvtx-cpufaults.sqlite", "rtx2080ti-lu-nvtx-cpufaults.sqlite"]
)
@pytest.mark.parametrize("half", [0, 1])
def test_a_real_trace_without_half_of_its_migrations_is_found_out(name, half, tmp_path):
    path = tmp_path / name
    path.write_bytes(real_trace(name).read_bytes())
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"DELETE FROM {COPIES} WHERE copyKind = 11 AND rowid % 2 = {half}")
    assert "dropped-records" in note_codes(report("--strict", path, status=3))
