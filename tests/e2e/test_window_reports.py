"""What a report may and may not conclude from a log that has a window."""

import json

import pytest
from harness import UM_REPORT, note_codes, report, run, text_report
from logs import (
    BASE,
    DTOH,
    EVICTION,
    HTOD,
    MIB,
    MS,
    NOTHING_PINNED,
    ON_DEVICE,
    US,
    USER,
    WRITE,
    Log,
)

CLOSED, OPEN, RESTING = range(3)
SIZE = 2 * MIB
STEP = 100 * MS


def windowed(**options):
    log = Log()
    for key, value in (options or {"capture_region": "step"}).items():
        log.add(0, "property", key=f"window.{key}", value=str(value))
    return log


def steps(log, count, rests=True):
    """Opens a window of 10 ms in each step, and yields its start."""
    for start in range(STEP, (count + 1) * STEP, STEP):
        log.add(start, "window", state=OPEN)
        yield start
        log.add(start + 10 * MS, "window", state=CLOSED)
        if rests:
            log.add(start + 50 * MS, "window", state=RESTING)


def fetch(log, time, address=BASE):
    log.kernel(time, time + US, time + 2 * MS, "use")
    log.gpu_fault(time + 2 * US, MS, address, access=WRITE)
    log.migrate(time + 3 * US, HTOD, address, SIZE, duration=200 * US)


def read_back(log, time, address=BASE):
    log.cpu_fault(time, address)
    log.migrate(time + 10 * US, DTOH, address, SIZE, duration=200 * US)


def found(result):
    assert result["coverage"]["complete"], result["coverage"]
    return {finding["id"] for finding in result["findings"]}


def bouncing(count=6, **options):
    log = windowed(**options)
    log.allocate(MS, BASE, SIZE, "a")
    for start in steps(log, count):
        fetch(log, start + MS)
        read_back(log, start + 5 * MS)
    return log


def test_one_bounce_in_each_window_is_ping_pong(tmp_path):
    result = report(bouncing().save(tmp_path))
    assert found(result) == {"ping-pong"}
    assert result["totals"]["round_trips"] == 5


def test_shares_count_only_the_time_in_windows(tmp_path):
    log = bouncing()
    log.add(1000_000 * MS, "clocks")
    path = log.save(tmp_path)
    result = report(path)
    assert result["window"] == {
        "delay_ns": None,
        "duration_ns": None,
        "capture_range": None,
        "capture_region": "step",
        "openings": 6,
        "recorded_ns": 60 * MS,
    }
    assert result["verdict"] == "worth-fixing"
    assert "window: region step (60 ms in 6 parts)" in " ".join(text_report(path).split())
    assert "window: region step" in text_report("--format", "html", "-o", "-", path)
    half = report("--time", "0:0.35", path)
    assert (half["window"]["recorded_ns"], half["totals"]["htod_bytes"]) == (30 * MS, 3 * SIZE)


@pytest.mark.parametrize("move", [fetch, read_back])
def test_moves_between_windows_are_no_lost_records(move, tmp_path):
    log = windowed()
    log.allocate(MS, BASE, SIZE, "a")
    for start in steps(log, 6):
        move(log, start + MS)
        log.cpu_fault(start + 9 * MS, BASE + 4096)
    assert found(report(log.save(tmp_path))) == {"demand-migration"}


def test_a_loss_inside_a_window_still_shows(tmp_path):
    log = windowed()
    log.allocate(MS, BASE, SIZE, "a")
    for start in steps(log, 1):
        read_back(log, start + MS)
        read_back(log, start + 8 * MS)
    assert "dropped-records" in note_codes(report(log.save(tmp_path)))


@pytest.mark.parametrize(("born", "findings"), [(MS, set()), (STEP + US, {"gpu-first-touch"})])
def test_a_first_touch_needs_an_array_that_was_watched_from_its_start(born, findings, tmp_path):
    log = windowed()
    log.allocate(born, BASE, 4 * SIZE, "a")
    for start in steps(log, 1):
        log.kernel(start + MS, start + MS, start + 9 * MS, "fill")
        for block in range(4):
            log.gpu_fault(start + (2 + block) * MS, 900 * US, BASE + block * SIZE, access=WRITE)
    assert found(report(log.save(tmp_path))) == findings


def test_an_array_that_only_the_host_uses_in_the_window_is_not_host_only(tmp_path):
    log = windowed()
    log.allocate(MS, BASE, 4 * SIZE, "a")
    for start in steps(log, 1):
        for page in range(64):
            log.cpu_fault(start + MS + page * US, BASE + page * 65536, WRITE)
    assert found(report(log.save(tmp_path))) == set()


def test_a_prefetch_may_have_been_used_between_windows(tmp_path):
    log = windowed()
    log.allocate(MS, BASE, SIZE, "a")
    for start in steps(log, 6):
        read_back(log, start + MS)
        log.add(start + 5 * MS, "call", thread=1, address=BASE, bytes=SIZE, location=ON_DEVICE)
        log.migrate(start + 6 * MS, HTOD, BASE, SIZE, cause=USER)
    assert "wasted-prefetch" not in found(report(log.save(tmp_path)))


def test_the_room_of_a_gpu_that_was_filled_unseen_is_not_guessed(tmp_path):
    log = windowed()
    log.allocate(MS, BASE, 512 * SIZE, "a")
    log.add(STEP, "window", state=OPEN)
    for turn in range(16):
        time = STEP + (1 + 3 * turn) * MS
        log.migrate(time + 2 * US + 500, DTOH, BASE + (turn + 1) % 2 * SIZE, SIZE, cause=EVICTION)
        fetch(log, time, BASE + turn % 2 * SIZE)
    result = report(log.save(tmp_path))
    assert "oversubscription" in found(result)
    (problem,) = (p for p in result["problems"] if p["cause"] == "oversubscription")
    assert "2.0 MiB" not in problem["evidence"] + problem["advice"]


@pytest.mark.parametrize(("offset", "findings"), [(MS, {"allocation-churn"}), (60 * MS, set())])
def test_only_frees_inside_the_window_are_churn(offset, findings, tmp_path):
    log = windowed()
    stack = log.stack(("main", "app.cu", 7))
    for start in steps(log, 40):
        log.allocate(start + offset, BASE, SIZE, stack=stack)
        if offset < 10 * MS:
            fetch(log, start + offset + MS)
        log.free(start + offset + 5 * MS, BASE)
    assert found(report(log.save(tmp_path))) == findings


def test_read_mostly_is_not_advised_where_writes_may_have_gone_unseen(tmp_path):
    log = windowed()
    log.allocate(MS, BASE, SIZE, "a")
    for start in steps(log, 1):
        log.bounce(start + MS, BASE, SIZE, trips=4, gpu_access=1)
    problem = report(log.save(tmp_path))["problems"][0]
    assert problem["cause"] == "ping-pong"
    assert "read-mostly" not in json.dumps(problem["remedies"][0])


@pytest.mark.parametrize(
    ("records_at", "verdict"),
    [((), "unknown"), ((STEP + 20 * MS,), "unknown"), ((2 * STEP + 20 * MS,), "clear")],
)
def test_a_silent_window_is_clear_only_if_the_counters_worked(records_at, verdict, tmp_path):
    """The first step's record says nothing about counters that were switched on again."""
    log = windowed()
    log.add(0, "coverage", features=NOTHING_PINNED)
    log.allocate(MS, BASE, SIZE, "a")
    for start in steps(log, 2):
        log.kernel(start + MS, start + MS, start + 9 * MS, "use")
    for time in records_at:
        read_back(log, time)
    result = report(log.save(tmp_path))
    assert found(result) == set()
    assert (result["verdict"], result["totals"]["dtoh_bytes"]) == (verdict, 0)


def test_work_that_outlasts_the_counters_makes_the_log_incomplete(tmp_path):
    log = windowed()
    for start in steps(log, 1):
        log.kernel(start + MS, start + MS, start + 90 * MS, "long")
    assert "dropped-records" in note_codes(report(log.save(tmp_path)))


def test_a_summary_keeps_the_window(tmp_path):
    path, summary = bouncing(delay_ns=STEP).save(tmp_path), tmp_path / "run.umsum"
    run(UM_REPORT, "--format", "summary", "-o", summary, path)
    assert report(summary) == report(path)
    assert report(summary)["window"]["delay_ns"] == STEP


def test_the_gate_compares_only_equal_windows(tmp_path):
    base = bouncing().save(tmp_path / "base.umlog")
    same = bouncing(5).save(tmp_path / "same.umlog")
    gate = (UM_REPORT, "diff", "--fail-above", "htod_bytes=10%")
    assert "window: region step" in " ".join(run(*gate, base, same).stdout.split())
    whole = Log()
    whole.allocate(0, BASE, SIZE, "a")
    whole.bounce(MS, BASE, SIZE, trips=2)
    for name, other in (("whole", whole), ("other", bouncing(capture_region="other"))):
        path = other.save(tmp_path / f"{name}.umlog")
        result = json.loads(run(*gate, "--format", "json", base, path, status=None).stdout)
        assert "the windows differ" in result["not_comparable"]
        assert result["thresholds"][0]["verdict"] == "unknown"
        assert result["window"]["base"]["capture_region"] == "step"


def test_kernel_and_region_times_follow_the_window(tmp_path):
    log = windowed()
    log.region(0, 10 * STEP, "main")
    for start in steps(log, 3, rests=False):
        log.kernel(start - MS, start, start + 2 * MS, "before")
        log.kernel(start + 9 * MS, start + 12 * MS, start + 17 * MS, "inside")
        log.region(start + 4 * MS, start + 30 * MS, "across")
        log.region(start + 40 * MS, start + 50 * MS, "between")
    path = log.save(tmp_path)
    rows = report("--by", "kernel", path)["rows"]
    assert [(r["kernel"], r["launches"], r["gpu_time_ns"]) for r in rows] == [
        ("inside", 3, 15 * MS)
    ]
    result = report("--by", "region", path)
    assert {r["region"][-1]: (r["entries"], r["wall_ns"]) for r in result["rows"]} == {
        "main": (1, 30 * MS),
        "across": (3, 18 * MS),
    }
    assert result["window"]["recorded_ns"] == 45 * MS
