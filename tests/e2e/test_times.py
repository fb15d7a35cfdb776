"""How long kernels and regions took."""

import csv
import io
import re
import sqlite3
from collections import Counter

import pytest
from harness import ROOT, UM_REPORT, real_trace, real_traces, report, run, text_report
from logs import BASE, HTOD, MIB, MS, Log

MEMSET = 1


def timed(**process):
    """Two steps. `solve` moves an array in the first, and `check` never moves anything."""
    log = Log(**process)
    log.allocate(0, BASE, MIB, "field")
    for start in (10 * MS, 50 * MS):
        log.region(start, start + 30 * MS, "step")
        log.region(start + MS, start + 11 * MS, "inner")
        log.kernel(start + 2 * MS, start + 3 * MS, start + 8 * MS, "solve")
        log.kernel(start + 12 * MS, start + 12 * MS, start + 13 * MS, "check")
        log.kernel(start + 14 * MS, start + 14 * MS, start + 20 * MS, None, kind=MEMSET)
    log.region(90 * MS, 94 * MS, "output")
    log.migrate(14 * MS, HTOD, BASE, MIB)
    return log


def times(result, dimension, *metrics):
    return {
        "/".join(key) if isinstance(key := row[dimension], list) else key: tuple(
            row[metric] for metric in metrics
        )
        for row in result["rows"]
    }


@pytest.fixture(params=["log", "summary"])
def source(request, tmp_path):
    path = timed().save(tmp_path)
    if request.param == "summary":
        run(UM_REPORT, "-o", path.with_suffix(".summary"), path)
    return path.with_suffix(".summary") if request.param == "summary" else path


def test_kernels_have_their_times_whether_or_not_they_move_anything(source):
    result = report("--by", "kernel", source)
    assert times(result, "kernel", "gpu_time_ns", "launches", "htod_bytes", "wall_ns") == {
        "solve": (10 * MS, 2, MIB, None),
        "check": (2 * MS, 2, 0, None),
    }
    assert (result["totals"]["gpu_time_ns"], result["totals"]["launches"]) == (12 * MS, 4)
    assert result["totals"] == report(source)["totals"]


def test_a_regions_wall_time_takes_in_inner_regions_and_its_kernel_time_does_not(source):
    assert times(
        report("--by", "region", source), "region", "wall_ns", "entries", "gpu_time_ns"
    ) == {
        "step": (60 * MS, 2, 2 * MS),
        "step/inner": (20 * MS, 2, 10 * MS),
        "output": (4 * MS, 1, 0),
    }


@pytest.mark.parametrize("by", ["allocation", "kernel,allocation", "region,kernel"])
def test_other_views_have_no_times_and_no_idle_rows(by, source):
    (row,) = report("--by", by, source)["rows"]
    assert [row[key] for key in ("gpu_time_ns", "launches", "wall_ns", "entries")] == [None] * 4


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--kernel", "check"), 2 * MS),
        (("--region", "inner"), 10 * MS),
        (("--time", "40ms:"), 6 * MS),
        (("--allocation", "field"), None),
    ],
)
def test_filters_select_kernel_time(options, expected, tmp_path):
    assert report(*options, timed().save(tmp_path))["totals"]["gpu_time_ns"] == expected


def test_a_time_filter_cuts_regions_at_its_edges(tmp_path):
    result = report("--by", "region", "--time", "30ms:55ms", timed().save(tmp_path))
    assert times(result, "region", "wall_ns", "entries")["step"] == (15 * MS, 2)


def test_times_add_up_over_ranks(tmp_path):
    for rank in range(2):
        timed(rank=rank, ranks=2).save(tmp_path / f"{rank}.umlog")
    assert report("--by", "kernel", tmp_path)["rows"][0]["gpu_time_ns"] == 20 * MS
    assert report("--rank", "1", tmp_path)["totals"]["gpu_time_ns"] == 12 * MS


def test_text_and_exports_have_the_times(source):
    assert re.search(r"^check .* 2 ms +2$", text_report("--by", "kernel", source), re.M)
    assert re.search(r"^step .* 12 ms +60 ms +2$", text_report("--by", "region", source), re.M)
    rows = csv.DictReader(io.StringIO(text_report("--by", "region", "--format", "csv", source)))
    assert {row["region"]: row["wall_ns"] for row in rows}["output"] == str(4 * MS)
    folded = text_report("--format", "folded", "--sort", "gpu_time_ns", source)
    assert f";step;inner;solve {10 * MS}\n" in folded
    assert "inclusive#wall_ns" in text_report("--format", "cali", source)


def test_sorting_by_a_time_that_the_rows_lack_is_refused(source):
    assert "--by region" in run(UM_REPORT, "--sort", "wall_ns", source, status=2).stderr


def test_a_released_summary_has_no_times():
    result = report("--by", "region", ROOT / "tests/fixtures/v1-ping-pong.summary")
    assert result["totals"]["gpu_time_ns"] is None
    assert {(row["gpu_time_ns"], row["wall_ns"]) for row in result["rows"]} == {(None, None)}


@pytest.mark.parametrize("name, _expected", real_traces())
def test_a_real_trace_has_the_times_of_its_own_kernel_table(name, _expected):
    is_nvprof = name.endswith(".nvvp")
    table = "CUPTI_ACTIVITY_KIND_" + ("CONCURRENT_KERNEL" if is_nvprof else "KERNEL")
    column = "name" if is_nvprof else "demangledName"
    with sqlite3.connect(f"file:{real_trace(name)}?immutable=1", uri=True) as database:
        sums = f"SELECT sum(end - start), count(*) FROM {table} GROUP BY {column}"
        expected = Counter(database.execute(sums))
    rows = report("--by", "kernel", real_trace(name))["rows"]
    assert Counter((r["gpu_time_ns"], r["launches"]) for r in rows if r["launches"]) == expected
