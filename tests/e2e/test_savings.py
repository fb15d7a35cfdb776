"""What findings say that a fix would save, and what the heading makes of it."""

import json
import re
import runpy
import statistics

import pytest
from harness import ROOT, UM_REPORT, real_trace, report, run, text_report
from logs import BASE, DRIVER, DTOH, EVICTION, HTOD, KIB, MIB, MS, US, Log
from test_replay import replay

PAIRS = runpy.run_path(str(ROOT / "tests/bench/pairs.py"))
REPLAYED = ("a100-add", "rtx3070-increment", "v100-mc-small", "v100-mc-large")
MEMCPY, CALL = 2, 127 * US
LATENCY, CHUNKS, BLOCKS = 40 * US, (64, 64, 128, 256, 512, 1024), 16


def words(*arguments):
    return " ".join(text_report(*arguments).split())


def sweep(log, time, direction, work_ns_per_kib):
    """Reads an array in the driver's growing chunks, copied at 10 bytes a nanosecond."""
    address = BASE
    for kib in CHUNKS * BLOCKS:
        log.migrate(time, direction, address, 4 * KIB, duration=4 * KIB // 10)
        rest = (kib - 4) * KIB
        log.migrate(time + 410, direction, address + 4 * KIB, rest, DRIVER, duration=rest // 10)
        time += kib * KIB // 10 + LATENCY + kib * work_ns_per_kib
        address += kib * KIB
    return time


def swept(direction, work_ns_per_kib=100, run_ns=0, kernel_ns=0, **options):
    log = Log(**options)
    log.allocate(0, BASE, 2 * MIB * BLOCKS, "field")
    end = sweep(log, MS, direction, work_ns_per_kib)
    if direction == HTOD:
        log.kernel(US, MS - LATENCY, max(end, kernel_ns), "read")
    log.free(max(end, run_ns, kernel_ns) + US, BASE)
    return log


@pytest.mark.parametrize("work_ns_per_kib", [0, 100, 500])
@pytest.mark.parametrize("direction, side, other", [(HTOD, "gpu", "host"), (DTOH, "host", "gpu")])
def test_a_prefetch_saves_the_faults_and_neither_the_work_nor_the_copies(
    direction, side, other, work_ns_per_kib, tmp_path
):
    (finding,) = report(swept(direction, work_ns_per_kib).save(tmp_path))["findings"]
    faults = len(CHUNKS) * BLOCKS
    assert finding["saving"][f"{side}_ns"] == pytest.approx(faults * LATENCY - CALL, rel=0.01)
    assert (finding["saving"][f"{other}_ns"], finding["saving"]["kind"]) == (0, "estimate")


@pytest.mark.parametrize("work_ns_per_kib", [100, 1000])
def test_evicted_bytes_do_not_turn_the_programs_work_into_waiting(work_ns_per_kib, tmp_path):
    log, time, address, old = Log(), MS, BASE, BASE + 64 * MIB
    log.allocate(0, BASE, 2 * MIB * BLOCKS, "field")
    log.allocate(0, old, 2 * MIB * BLOCKS, "old")
    for block in range(BLOCKS):
        log.migrate(time, DTOH, old + block * 2 * MIB, 2 * MIB, EVICTION, duration=US)
        time += US
        for kib in CHUNKS:
            log.migrate(time, HTOD, address, kib * KIB, duration=kib * KIB // 10)
            time += kib * KIB // 10 + LATENCY + kib * work_ns_per_kib
            address += kib * KIB
    log.kernel(US, MS - LATENCY, time, "read")
    (finding,) = report(log.save(tmp_path))["findings"]
    faults = len(CHUNKS) * BLOCKS
    assert finding["saving"]["gpu_ns"] == pytest.approx(faults * LATENCY - CALL, rel=0.01)


def test_a_few_interruptions_do_not_pass_for_the_cost_of_every_fault(tmp_path):
    log, time, address = Log(), MS, BASE
    log.allocate(0, BASE, 8 * MIB, "field")
    for index, kib in enumerate(CHUNKS * 4):
        log.migrate(time, HTOD, address, kib * KIB, duration=kib * KIB // 10)
        time += kib * KIB // 10 + LATENCY + kib * 1000 + (750 * US if index in (2, 14) else 0)
        address += kib * KIB
    log.kernel(US, MS - LATENCY, time, "read")
    (finding,) = report(log.save(tmp_path))["findings"]
    assert finding["saving"]["gpu_ns"] == pytest.approx(len(CHUNKS) * 4 * LATENCY, rel=0.5)


def test_a_tiny_share_of_a_long_kernel_may_save_nothing_and_ranks_last(tmp_path):
    log = swept(HTOD, kernel_ns=2000 * MS)
    log.allocate(0, BASE + 64 * MIB, 4 * KIB, "flag")
    log.bounce(3000 * MS, BASE + 64 * MIB, 4 * KIB, 3)
    bounce, hidden = report(log.save(tmp_path))["findings"]
    assert (bounce["id"], hidden["saving"]["gpu_ns"], hidden["saving"]["low_ns"]) == (
        "ping-pong",
        None,
        0,
    )
    assert hidden["saving"]["high_ns"] == hidden["hidden_ns"] > 10 * bounce["saving"]["gpu_ns"]
    assert "probably hidden" in words("--top", "2", log.save(tmp_path))


def test_a_short_kernel_hides_no_wait(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "field")
    log.kernel(US, MS, 9 * MS, "read")
    log.migrate(2 * MS, HTOD, BASE, MIB, duration=200 * US)
    (finding,) = report(log.save(tmp_path))["findings"]
    assert finding["hidden_ns"] == 0 and finding["saving"]["gpu_ns"] is not None


def test_neither_side_waits_for_longer_than_it_had(tmp_path):
    """A fault is guessed to cost more than these kernels and the gaps between them last."""
    log, steps, turn = Log(), 10, 20 * US
    log.allocate(0, BASE, 4 * KIB, "flag")
    for step in range(steps):
        start = MS + 2 * step * turn
        log.kernel(start, start, start + turn, "poll")
        log.migrate(start + US, HTOD, BASE, 4 * KIB)
        if step < steps - 1:
            log.migrate(start + turn + US, DTOH, BASE, 4 * KIB)
    log.free(100 * MS, BASE)
    saving = report(log.save(tmp_path))["findings"][0]["saving"]
    assert 0 < saving["gpu_ns"] <= steps * turn and 0 < saving["host_ns"] <= steps * turn


def test_a_kernel_of_one_block_has_no_other_work_to_hide_a_wait_behind(tmp_path):
    log = swept(HTOD, kernel_ns=2000 * MS)
    next(fields for _, name, fields in log.events if name == "operation")["blocks"] = 1
    (finding,) = report(log.save(tmp_path))["findings"]
    assert finding["hidden_ns"] == 0 < finding["saving"]["gpu_ns"]


def test_a_hidden_wait_is_no_bound_once_records_were_lost(tmp_path):
    log = swept(HTOD, kernel_ns=2000 * MS)
    log.add(0, "loss", count=1)
    result = report(log.save(tmp_path))
    (finding,) = result["findings"]
    assert finding["saving"] is result["saving"] is None
    assert "at most" not in words(log.save(tmp_path))


def test_savings_add_up_over_ranks_and_survive_summaries(tmp_path):
    logs = [swept(DTOH, rank=rank, ranks=2).save(tmp_path / f"{rank}.umlog") for rank in range(2)]
    for log in logs:
        run(UM_REPORT, "--format", "summary", "-o", log.with_suffix(".summary"), log)
    one, both = report(logs[0]), report(*logs)
    assert both["saving"]["host_ns"] == 2 * one["saving"]["host_ns"]
    assert report(*tmp_path.glob("*.summary")) == both
    assert "saves 1.9 to 8 ms per rank" in words(*logs)


def test_a_released_summary_has_no_savings_and_its_log_has():
    summary = ROOT / "tests/fixtures/v1-ping-pong.summary"
    result = report(summary)
    assert result["saving"] is result["findings"][0]["saving"] is None
    assert set(result["explicit_copies"].values()) == {None}
    assert "saving unknown" in words(summary)
    assert "not this program's problem" not in words(summary)
    assert report(summary.with_suffix(".umlog"))["findings"][0]["saving"]["gpu_ns"] > 0


def test_a_shared_page_counts_once(tmp_path):
    log = Log()
    log.allocate(0, BASE, KIB, "a")
    log.allocate(0, BASE + KIB, KIB, "b")
    log.allocate(0, BASE + 2 * MIB, 4 * KIB, "apart")
    log.bounce(log.bounce(MS, BASE, 4 * KIB, 9), BASE + 2 * MIB, 4 * KIB, 9)
    result = report(log.save(tmp_path))
    savings = {(f["id"], f["allocation"]): f["saving"]["gpu_ns"] for f in result["findings"]}
    assert len(savings) == 3
    assert savings["false-sharing", "a"] * 2 == savings["ping-pong", "apart"]
    assert result["saving"]["gpu_ns"] == 2 * savings["ping-pong", "apart"]


@pytest.mark.parametrize(
    "run_ns, is_whole, options, share, is_dismissed",
    [
        (38 * MS, True, (), "9.8% of the 38 ms", False),
        (1900 * MS, True, (), "0.2% of the 1.9 s", True),
        (1900 * MS, False, (), "0.2% of the 1.9 s", False),
        (1900 * MS, True, ("--allocation", "field"), "0.2% of the 1.9 s", False),
    ],
)
def test_the_heading_says_whether_it_matters(
    run_ns, is_whole, options, share, is_dismissed, tmp_path
):
    log = swept(DTOH, run_ns=run_ns)
    log.kernel(US, US, 2 * US, "fill")
    path = log.save(tmp_path, ended=is_whole)
    text = words(*options, path)
    assert f"would save 1.9 to 8 ms: likely {share} since the first GPU work." in text
    assert ("Page faults and migrations are not this program's problem." in text) == is_dismissed
    assert report(path)["duration_ns"] == run_ns + US


def test_copies_of_a_few_scalars_dwarf_nothing(tmp_path):
    log = Log()
    log.kernel(MS, MS, 2 * MS, "", kind=2, bytes=768)
    assert report(log.save(tmp_path))["explicit_copies"]["bytes"] == 768
    assert "far more" not in words(log.save(tmp_path))


def test_explicit_copies_that_dwarf_migrations_are_named(tmp_path):
    log = swept(DTOH)
    log.kernel(50 * MS, 50 * MS, 150 * MS, None, kind=MEMCPY, bytes=2 << 30)
    assert "cudaMemcpy) moved 2 GiB, far more than migrations, and took 100 ms." in words(
        log.save(tmp_path)
    )
    assert "cudaMemcpy)" not in words(swept(DTOH).save(tmp_path))


def test_diff_and_html_show_savings(tmp_path):
    before, after = swept(DTOH).save(tmp_path / "a.umlog"), Log().save(tmp_path / "b.umlog")
    assert "would save 1.9 to 8 ms" in run(UM_REPORT, "diff", before, after).stdout
    saving = json.loads(run(UM_REPORT, "diff", "--format", "json", before, after).stdout)["saving"]
    assert (saving["base"], saving["new"]["host_ns"]) == (report(before)["saving"], 0)
    page = text_report("--format", "html", "-o", "-", before)
    assert "would save 1.9 to 8 ms" in page
    assert "saves 1.9 to 8 ms" in page


@pytest.mark.parametrize("pair", REPLAYED)
def test_a_trace_that_is_fed_to_the_collector_gives_about_the_same_saving(pair, tmp_path):
    name = f"pairs/{pair}.before.sqlite"
    imported = report(real_trace(name))["saving"]
    recorded = report(replay(name, tmp_path, {}, "--allocate"))["saving"]
    for side in ("gpu_ns", "host_ns"):
        assert recorded[side] == pytest.approx(imported[side], rel=0.1)


def test_estimates_are_near_what_real_gpus_gained():
    figures = PAIRS["FIGURES"]
    pairs = {figure.pair for figure in figures}
    reports = {pair: report(real_trace(f"pairs/{pair}.before.sqlite")) for pair in pairs}
    predictions = [PAIRS["predict"](reports[figure.pair], figure) for figure in figures]
    assert statistics.median(abs(p.error) for p in predictions) <= 0.35, predictions
    assert statistics.mean(p.holds for p in predictions) >= 0.85, predictions
    assert statistics.median(p.width for p in predictions) <= 4, predictions
    first, *others = reports["v100-mc-large"]["findings"]
    assert first["saving"]["host_ns"] > 300 * MS
    assert sum(finding["saving"]["low_ns"] for finding in others) < 10 * MS


def test_first_touches_on_four_real_gpus_count_once():
    """The fix gained under 10 ms by the wall clock, though each GPU gained about 7."""
    problems = report(real_trace("pairs/v100-mc-4gpu-4096.before.sqlite"))["problems"]
    touches = next(p for p in problems if p["cause"] == "gpu-first-touch")
    assert touches["saving"]["low_ns"] < 10 * MS and touches["saving"]["gpu_ns"] < 12 * MS
    assert touches["recurs"] is False


def test_the_constants_are_those_that_the_programs_give():
    header = (ROOT / PAIRS["CONSTANTS"]).read_text()
    for name, value in PAIRS["constants_without"](None).items():
        assert f"{name} = {value}," in header


def slow_at_first(run_once, usual_ms, first_ms):
    """Ten runs of some code. Only the first moves 1 MiB, which the model takes for 0.2 ms."""
    log = Log(counters=0b110)
    log.allocate(0, BASE, MIB, "field")
    for index in range(10):
        start = (1 + 200 * index) * MS
        run_once(log, start, start + (usual_ms if index else first_ms) * MS, index)
    return log


def launch(log, start, end, index, **fields):
    log.kernel(start, start, end, "solve", **fields)
    if index == 0:
        log.migrate(start + MS, HTOD, BASE, MIB, duration=100 * US)


def host_region(log, start, end, index):
    log.region(start, end, "check")
    if index == 0:
        log.migrate(start + MS, DTOH, BASE, MIB, duration=100 * US)


@pytest.mark.parametrize(("run_once", "side"), [(launch, "gpu_ns"), (host_region, "host_ns")])
def test_code_that_ran_with_and_without_traffic_shows_the_loss(run_once, side, tmp_path):
    saving = report(slow_at_first(run_once, 10, 100).save(tmp_path))["saving"]
    assert saving[side] == pytest.approx(90 * MS, rel=0.01)
    assert saving["low_ns"] < MS < 90 * MS < saving["high_ns"]
    assert report(slow_at_first(run_once, 10, 11).save(tmp_path))["saving"]["high_ns"] < MS


def test_launches_with_other_grids_are_not_compared(tmp_path):
    def shrinking(log, start, end, index):
        launch(log, start, end, index, blocks=1000 if index == 0 else 100)

    assert report(slow_at_first(shrinking, 10, 100).save(tmp_path))["saving"]["high_ns"] < MS


def test_the_fit_holds_for_two_arrays_in_one_loop_and_a_long_pause(tmp_path):
    log, time, offset, latency = Log(), MS, 0, 300 * US
    log.allocate(0, BASE, 16 * MIB, "pair")
    for index, kib in enumerate(CHUNKS * 4):
        for address, work_ns in ((BASE, 0), (BASE + 8 * MIB, 2000 * kib)):
            log.migrate(time, DTOH, address + offset, kib * KIB, duration=kib * KIB // 10)
            time += kib * KIB // 10 + latency + work_ns + (50 * MS if index == 5 and work_ns else 0)
        offset += kib * KIB
    saving = report(log.save(tmp_path))["saving"]
    assert saving["low_ns"] < 48 * latency < saving["high_ns"]


def test_a_guess_gets_a_wider_range_than_a_fit_and_neither_is_about_or_at_most(tmp_path):
    log = Log(counters=0b110)
    log.allocate(0, BASE, MIB, "field")
    for index in range(16):
        log.migrate((1 + 10 * index) * MS, DTOH, BASE + index * 64 * KIB, 64 * KIB)
    guessed, fitted = (report(one.save(tmp_path))["saving"] for one in (log, swept(DTOH)))
    assert guessed["high_ns"] / guessed["low_ns"] > 2 * fitted["high_ns"] / fitted["low_ns"]
    assert not re.search(r"saves? (about|at most)", words(log.save(tmp_path)))


def test_stalls_inside_explicit_copies_are_named():
    text = words(real_trace("gh200-lowdensity-gpufaults.sqlite"))
    assert "moved 50.5 GiB" in text
    assert "780 ms of the stall lies inside them" in text


@pytest.mark.parametrize("piece_kib", [4, 128])
def test_naming_pieces_keeps_the_saving(piece_kib, tmp_path):
    log = swept(DTOH)
    unnamed = report(log.save(tmp_path))["saving"]["host_ns"]
    for offset in range(0, 2 * MIB * BLOCKS, piece_kib * KIB):
        log.add(1, "piece", address=BASE + offset, bytes=piece_kib * KIB, name=log.string("cell"))
    assert report(log.save(tmp_path))["saving"]["host_ns"] == pytest.approx(unnamed, rel=0.05)


def test_the_total_keeps_pieces_that_are_too_small_to_tell_of(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "pool")
    log.bounce(MS, BASE, 64 * KIB, 19)
    unnamed = report(log.save(tmp_path))["saving"]["gpu_ns"]
    for step in range(1, 21):
        log.add(step * MS, "piece", address=BASE, bytes=64 * KIB, name=log.string(f"p{step}"))
    assert report(log.save(tmp_path))["saving"]["gpu_ns"] == pytest.approx(unnamed, rel=0.01)


def test_only_the_kernel_that_waits_can_hide_a_wait(tmp_path):
    beside_a_copy = swept(HTOD)
    beside_a_copy.kernel(1, 2, 2000 * MS, None, kind=MEMCPY)
    after_a_kernel = Log()
    after_a_kernel.allocate(0, BASE, 2 * MIB * BLOCKS, "field")
    after_a_kernel.kernel(1, 2, 2000 * MS, "long")
    sweep(after_a_kernel, 2100 * MS, HTOD, 100)
    for log in (beside_a_copy, after_a_kernel):
        assert report(log.save(tmp_path))["findings"][0]["hidden_ns"] == 0


@pytest.mark.parametrize("trips", [2, 50])
def test_thrashing_bounds_the_trips_before_the_flag_and_they_count_once(trips, tmp_path):
    log = Log()
    log.allocate(0, BASE, 256 * KIB, "mailbox")
    end = log.bounce(MS, BASE, 256 * KIB, trips)
    log.add(end, "thrashing", address=BASE, bytes=256 * KIB, devices=1)
    result = report(log.save(tmp_path))
    (thrashing,) = (finding for finding in result["findings"] if finding["id"] == "thrashing")
    assert thrashing["saving"]["gpu_ns"] == trips * 50 * US
    assert result["saving"]["gpu_ns"] <= result["totals"]["gpu_stall_ns"]


@pytest.mark.parametrize(("apart_ms", "expected_ms"), [(0, 10), (20, 40)])
def test_gpus_that_wait_at_once_count_once(apart_ms, expected_ms, tmp_path):
    log = Log()
    for device in range(4):
        start, address = (1 + device * apart_ms) * MS, BASE + device * 2 * MIB
        log.allocate(0, address, 2 * MIB, f"part{device}")
        log.kernel(start, start, start + 11 * MS, "fill", device=device)
        log.gpu_fault(start + US, 10 * MS, address, device=device)
        log.migrate(start + 10 * MS, HTOD, address, 2 * MIB, device=device)
    log.free(1000 * MS, BASE)
    saving = report(log.save(tmp_path))["saving"]
    assert saving["gpu_ns"] == pytest.approx(expected_ms * MS, rel=0.05)


def test_traffic_without_an_owner_gets_no_verdict(tmp_path):
    log = Log()
    sweep(log, 1000 * MS, HTOD, 100)
    assert report(log.save(tmp_path))["saving"] is None
    assert "problem" not in words(log.save(tmp_path))


def test_a_time_filter_gives_the_share_of_that_time(tmp_path):
    path = swept(DTOH, run_ns=1900 * MS).save(tmp_path)
    assert "likely 19% of that time." in words("--time", "0:20ms", path)


def test_a_share_is_of_the_run_even_where_times_count_from_1970():
    assert (
        100 * MS < report(real_trace("field/v100-ts-normalize.sqlite"))["duration_ns"] < 2000 * MS
    )
