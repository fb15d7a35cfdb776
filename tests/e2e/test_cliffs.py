"""Logs of the shapes that once took too much time or memory. `make bench-cliffs` times them."""

import os
import re
from collections import Counter

import pytest
from harness import BUILD, SANITIZED, UM_REPORT, note_codes, report, run, text_report
from logs import BASE, DTOH, EVICTION, HTOD, KIB, MIB, MS, ON_DEVICE, US, USER, WRITE, Log
from views import assert_adds_up, with_traffic

KOKKOS_REGION, KOKKOS_KERNEL, NVTX_PIECE = 1, 2, 1
PAGE, BLOCK, BOUNCED = 4 * KIB, 2 * MIB, 64 * KIB


def made(folder, shape, count):
    path = folder / f"{shape}.umlog"
    run(BUILD / "tests/bench/make_cliff", shape, count, path)
    return path


def peak_mib(*arguments):
    if SANITIZED or not os.path.exists("/usr/bin/time"):
        pytest.skip("memory is measured with GNU time, and without sanitizers")
    return int(run("/usr/bin/time", "-f", "%M", UM_REPORT, *arguments).stderr.split()[-1]) / KIB


def notes_of(result, code):
    return [note["text"] for note in result["coverage"]["notes"] if note["code"] == code]


def by_region(result, metric="htod_bytes"):
    return {"/".join(row["region"] or ()): row[metric] for row in with_traffic(result)}


@pytest.mark.parametrize(
    ("shape", "count", "options"),
    [
        ("steps", 60_000, ()),
        ("steps", 60_000, ("--by", "region", "--fold-regions")),
        ("kernels", 80_000, ()),
        ("overlapping", 2_000, ("--by", "region")),
        ("overlapping", 2_000, ("--format", "html")),
    ],
)
def test_memory_follows_what_is_shown(tmp_path, shape, count, options):
    assert peak_mib(*options, made(tmp_path, shape, count)) < 48


def test_findings_join_the_steps_past_the_limit_and_rows_do_not(tmp_path):
    result = report("--by", "region", made(tmp_path, "steps", 3000))
    assert by_region(result) == {f"step {n}": BOUNCED for n in range(3000)}
    assert all("region step #)" in finding["evidence"] for finding in result["findings"][:4])
    (note,) = notes_of(result, "limit")
    assert "first 1,024 region names" in note and result["coverage"]["complete"]
    assert note_codes(report(made(tmp_path, "steps", 1024))) == set()


def test_a_late_name_without_a_number_keeps_its_place_in_findings(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "a")
    for step in range(1100):
        log.region(step * US, step * US + 9, f"step {step}")
        log.cpu_fault(step * US + 1, BASE + 4 * PAGE)
    log.region(5 * MS, log.bounce(10 * MS, BASE, PAGE, 5), "checkpoint")
    assert "region checkpoint" in report(log.save(tmp_path))["findings"][0]["evidence"]


def test_findings_join_the_kernels_past_the_limit_and_rows_do_not(tmp_path):
    result = report("--by", "kernel", made(tmp_path, "kernels", 9000))
    moved = {row["kernel"]: row["htod_bytes"] for row in result["rows"] if row["kernel"]}
    names = (f"jit::fused_{n * 2654435761 % 2**32:08x}k" for n in range(9000))
    assert moved == {f"{name}(double*, double const*, unsigned long)": BOUNCED for name in names}
    assert "(other kernels)" in result["findings"][0]["evidence"]
    assert "first 1,024 kernel names" in notes_of(result, "limit")[0]


@pytest.mark.parametrize(
    ("shape", "count"), [("steps", 1500), ("overlapping", 250), ("padded-crowd", 8)]
)
def test_neither_the_view_nor_a_summary_changes_the_findings(tmp_path, shape, count):
    log, summary = made(tmp_path, shape, count), tmp_path / "run.umsum"
    run(UM_REPORT, "--format", "summary", "-o", summary, log)
    for options in ((), ("--by", "region,kernel"), ("--by", "region", "--fold-regions")):
        assert text_report(*options, summary) == text_report(*options, log)
    assert report("--by", "region,kernel,thread", log)["findings"] == report(log)["findings"]
    run(UM_REPORT, "--format", "summary", "-o", tmp_path / "again.umsum", summary)
    assert (tmp_path / "again.umsum").read_bytes() == summary.read_bytes()


def test_names_come_back_from_the_temporary_file_or_stay_in_memory(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "a")
    names = [f"{n} {'x' * 30_000}" for n in range(200)]
    for number, name in enumerate(names):
        log.region(number * MS, number * MS + 9, name)
        log.cpu_fault(number * MS + 1, BASE)
    path = log.save(tmp_path, block_size=100)
    for folder in (tmp_path, tmp_path / "absent"):
        result = report("--by", "region", path, env={"TMPDIR": folder})
        assert by_region(result, "cpu_faults") == dict.fromkeys(names, 1)


def test_overlapping_ranges_keep_their_whole_paths(tmp_path):
    log = made(tmp_path, "overlapping", 300)
    result = report("--by", "region", log)
    paths = ("/".join(f"request {n}" for n in range(max(i - 99, 0), i + 1)) for i in range(300))
    assert by_region(result) == dict.fromkeys(paths, BOUNCED)
    assert "first 16,384 paths" in notes_of(result, "limit")[0]
    # The first range is the outermost for 100 steps, whether or not their rows are shown.
    tree = text_report("--by", "region", "--top", 1, "--region", "request 0", log)
    assert re.search(r"^request 0 +6\.[23] MiB", tree, re.MULTILINE)


def test_threads_that_leave_a_range_open_get_a_few_notes(tmp_path):
    result = report("--by", "region,thread", made(tmp_path, "threads", 500))
    assert {(*row["region"], row["thread"], row["cpu_faults"]) for row in result["rows"]} == {
        (f"worker {n}", n + 2, 1) for n in range(500)
    }
    notes = notes_of(result, "unbalanced-regions")
    assert len(notes) == 9 and "(threads: 492)" in notes[-1]


def test_a_leaked_region_leaves_kernels_their_labels(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "a")
    for step in range(600):
        time = step * MS
        log.region(time, None, "step", kind=KOKKOS_REGION)
        log.region(time + 1, time + 3, "axpy", kind=KOKKOS_KERNEL)
        log.kernel(time + 2, time + US, time + 9 * US, "cuda_parallel_launch")
        log.kernel(time + 4, time + 10 * US, time + 19 * US, "plain")
        log.migrate(time + 2 * US, HTOD, BASE, PAGE)
        log.migrate(time + 12 * US, HTOD, BASE, 2 * PAGE)
    rows = report("--by", "kernel", log.save(tmp_path))["rows"]
    assert {row["kernel"]: row["htod_bytes"] // PAGE for row in rows} == {
        "axpy": 600,
        "plain": 1200,
    }


def log_of_regions(path, names):
    log = Log()
    log.allocate(0, BASE, MIB, "a")
    log.region(0, len(names) * MS, "run 7")
    for number, name in enumerate(names):
        log.region(number * MS + 1, number * MS + 9, name)
        log.migrate(number * MS + 2, DTOH, BASE, PAGE)
    return log.save(path)


def test_regions_fold_on_request(tmp_path):
    names = {
        "step #": ["step 1", "step 20", "step 0x1f"],
        "t=# iter#": ["t=0.25 iter3", "t=1e-05 iter4"],
        "H2D #": ["H2D 1"],
        "3D solve.": ["3D solve."],
    }
    log = log_of_regions(tmp_path, [name for alike in names.values() for name in alike])
    options = ("--by", "region", "--fold-regions")
    result = report(*options, log)
    assert by_region(result, "dtoh_count") == {f"run #/{k}": len(v) for k, v in names.items()}
    assert_adds_up(result)
    assert report(*options, "--region", "step #", log)["totals"]["dtoh_count"] == 3
    assert len(with_traffic(report("--by", "region", log))) == 7


def test_diff_pairs_folded_regions(tmp_path):
    base = log_of_regions(tmp_path / "base.umlog", ["step 1", "step 2"])
    new = log_of_regions(tmp_path / "new.umlog", ["step 11", "step 12", "step 13"])
    row, _ = report("diff", "--by", "region", "--fold-regions", base, new)["rows"]
    assert row["region"] == ["run #", "step #"]
    assert (row["base"]["dtoh_count"], row["new"]["dtoh_count"]) == (2, 3)


def test_each_allocation_of_a_crowded_block_has_its_exact_share(tmp_path):
    result = report(made(tmp_path, "crowd", 40))
    figures = ("htod_bytes", "dtoh_bytes", "htod_count", "dtoh_count", "round_trips")
    assert Counter(tuple(row[name] for name in figures) for row in result["rows"]) == {
        (20 * 512, 20 * 512, 20, 20, 19): 4096
    }
    # Rounding each migration's time for each owner would leave them 40 ns apart.
    times = [row["copy_ns"] for row in result["rows"]]
    assert max(times) - min(times) < 16
    assert_adds_up(result)
    assert result["findings"][0]["id"] == "false-sharing"


@pytest.mark.parametrize("in_pool", [False, True])
def test_small_allocations_keep_their_shares_as_their_neighbours_change(tmp_path, in_pool):
    log, size = Log(), 64 * KIB

    def make(time, offset, name):
        if in_pool:
            fields = {"name": log.string(name), "source": NVTX_PIECE}
            log.add(time, "piece", address=BASE + offset, bytes=500, **fields)
        else:
            log.allocate(time, BASE + offset, 500, name)

    if in_pool:
        log.allocate(0, BASE, size, "pool")
    for offset in range(0, size, 512):
        make(1, offset, {0: "first", 512: "old"}.get(offset, "rest"))
    time = log.bounce(10 * MS, BASE, size, 4)
    log.migrate(time, DTOH, BASE, size)
    make(time + MS, 512, "new")
    time = log.bounce(time + 10 * MS, BASE, size, 2)
    log.migrate(time, DTOH, BASE, size)
    time = log.bounce(time + MS, BASE + 8 * PAGE, PAGE, 9)
    log.migrate(time, DTOH, BASE + 8 * PAGE, PAGE)
    log.gpu_fault(time + MS, 9 * US, BASE, access=WRITE)
    log.migrate(time + MS + US, HTOD, BASE, size)
    result = report(log.save(tmp_path))
    rows = {row["allocation"]: row for row in result["rows"]}
    assert {name: (row["htod_bytes"], row["htod_count"]) for name, row in rows.items()} == {
        "first": (9 * 500, 9),
        "old": (5 * 500, 5),
        "new": (4 * 500, 4),
        "rest": ((9 * 126 + 10 * 8) * 500, 19),
        "pool" if in_pool else "(unattributed)": ((9 * 128 + 10 * 8) * 12, 19),
    }
    assert (rows["first"]["round_trips"], rows["rest"]["round_trips"]) == (8, 18)
    assert_adds_up(result)


def test_an_array_that_the_host_wants_is_not_told_to_pad_for_its_neighbours(tmp_path):
    log, start, end = Log(), 28 * KIB - 512, 36 * KIB + 512
    log.allocate(0, BASE + start, end - start, "cut")
    for offset in (*range(0, start, 512), *range(end, 64 * KIB, 512)):
        log.allocate(0, BASE + offset, 512, "rest")
    for trip in range(30):
        time = log.bounce((2 * trip + 1) * MS, BASE, 64 * KIB, 0)
        log.cpu_fault(time, BASE + (32 * KIB if trip % 3 else 0))
        log.migrate(time + US, DTOH, BASE, 64 * KIB)
    # The host wants it on most trips, so padding would not help. With twice the trips it would.
    findings = report("--allocation", "cut", log.save(tmp_path))["findings"]
    (bounces,) = (finding for finding in findings if finding["id"] == "ping-pong")
    assert "pad" not in [remedy["id"] for remedy in bounces["remedies"]]


def test_queued_prefetches_each_get_their_own_migration_and_eviction(tmp_path):
    log, count = Log(), 5000
    log.allocate(0, BASE, 2 * count * BLOCK, "a")
    sites = [log.stack(("main", "a.cu", line)) for line in range(1, 6)]
    for number in range(count):
        tile, time = BASE + number * BLOCK, (number + 3000) * 100 * US
        call = {"address": tile, "bytes": BLOCK, "location": ON_DEVICE}
        log.add(number * 100 * US, "call", thread=1, stack=sites[number % 5], **call)
        log.migrate(time, DTOH, tile + count * BLOCK, BLOCK, EVICTION, duration=number % 5 + 1)
        log.migrate(time + US, HTOD, tile, BLOCK, USER, duration=10 * (number % 5 + 1))
    result = report("--by", "line", log.save(tmp_path))
    assert {row["line"]: row["copy_ns"] for row in result["rows"]} == {
        f"a.cu:{line}": 11 * line * count // 5 for line in range(1, 6)
    }
    assert note_codes(result) == set()
