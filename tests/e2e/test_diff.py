"""um-report diff and its gate."""

import json

import pytest
from harness import UM_REPORT, run, text_report
from logs import BASE, HTOD, MIB, MS, Log


def save(path, moved, first_line=10, metadata="small", log=None, **options):
    """`moved` is MiB by name; a number in place of a name is an unnamed site of that function."""
    log = log or Log()
    log.add(0, "metadata", key="mesh", value=metadata)
    log.region(1, 90 * MS, "solve")
    log.kernel(2, MS, 80 * MS, "_Z4axpyv")
    for index, (name, size) in enumerate(moved.items()):
        site = log.stack(("setup()", f"{path.parent}/app.cc", first_line + index))
        address = BASE + index * 256 * MIB
        log.allocate(0, address, 256 * MIB, name if isinstance(name, str) else None, stack=site)
        for part in range(size):
            log.migrate(2 * MS + part, HTOD, address + part * MIB, MIB)
    return log.save(path, **options)


def diff(*arguments, status=0):
    return json.loads(run(UM_REPORT, "diff", "--format", "json", *arguments, status=status).stdout)


@pytest.fixture
def base(tmp_path):
    return save(tmp_path / "base.umlog", {1: 10, 2: 20, "halo": 60, "gone": 10})


def test_rows_match_across_moved_lines_and_folders(base, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    moved = {1: 10, 2: 25, "fresh": 3, "halo": 60}
    new = save(tmp_path / "elsewhere/new.umlog", moved, first_line=99, metadata="large")
    result = diff(base, new)
    assert [(row["allocation"].split("/")[-1], row["status"]) for row in result["rows"]] == [
        ("gone", "vanished"),
        ("app.cc:100", "changed"),
        ("fresh", "new"),
        ("app.cc:99", "same"),
        ("halo", "same"),
    ]
    assert [result["rows"][1][side]["htod_bytes"] for side in ("base", "new")] == [
        20 * MIB,
        25 * MIB,
    ]
    assert result["metadata"] == {"mesh": {"base": "small", "new": "large"}}
    text = text_report("diff", base, new)
    assert "mesh: small -> large" in text
    assert ["app.cc:100", "changed", "25", "MiB", "+5", "MiB"] in [
        line.split()[:6] for line in text.splitlines()
    ]


@pytest.mark.parametrize(("by", "name"), [("region", ["solve"]), ("kernel", "axpy()")])
def test_by_region_and_kernel(by, name, base, tmp_path):
    (row,) = diff("--by", by, base, save(tmp_path / "new.umlog", {"halo": 7}))["rows"]
    assert (row[by], row["base"]["htod_count"], row["new"]["htod_count"]) == (name, 100, 7)


@pytest.mark.parametrize(
    ("limits", "status"),
    [
        (["htod_bytes=10%"], 0),
        (["htod_bytes=9.9%"], 1),
        (["htod_bytes=10MiB"], 0),
        (["htod_bytes=10 MB"], 1),
        (["htod_count=10", "copy_ns=10us", "dtoh_bytes=0%"], 0),
        (["htod_count=10", "bytes_by_cause.fault=1M"], 1),
    ],
)
def test_thresholds_against_a_saved_summary(limits, status, base, tmp_path):
    summary = tmp_path / "base.summary"
    run(UM_REPORT, "--format", "summary", "-o", summary, base)
    new = save(tmp_path / "new.umlog", {"halo": 110})
    options = [f"--fail-above={limit}" for limit in limits]
    assert (
        "FAIL" in run(UM_REPORT, "diff", *options, summary, new, status=status).stdout
    ) == status
    run(UM_REPORT, "diff", *options, new, summary, status=0)


def test_any_growth_from_zero_passes_a_percentage(tmp_path, base):
    diff("--fail-above", "htod_bytes=500%", save(tmp_path / "idle.umlog", {}), base, status=1)


def test_missing_data_is_never_an_improvement(base, tmp_path):
    cut = save(tmp_path / "cut.umlog", {"halo": 1}, ended=False)
    diff(base, cut, status=0)
    for pair in ((base, cut), (cut, base)):
        result = diff("--fail-above", "htod_bytes=10%", *pair, status=3)
        assert result["thresholds"] == [
            {"metric": "htod_bytes", "limit": "10%", "verdict": "unknown"}
        ]
    blind = save(tmp_path / "blind.umlog", {"halo": 1}, log=Log(counters=0b110))
    diff("--fail-above", "htod_bytes=10%", base, blind, status=0)
    diff("--fail-above", "gpu_stall_ns=10%", base, blind, status=3)


def test_a_metric_that_one_rank_did_not_measure_cannot_pass(base, tmp_path):
    (tmp_path / "job").mkdir()
    save(tmp_path / "job/0.umlog", {"halo": 1}, log=Log(0, 2))
    save(tmp_path / "job/1.umlog", {"halo": 1}, log=Log(1, 2, counters=0b110))
    diff("--fail-above", "gpu_faults=10%", base, tmp_path / "job", status=3)


@pytest.mark.parametrize(
    "limit", ["htod_bytes", "bytes=1", "htod_bytes=5ms", "copy_ns=-1", "cpu_faults=1,5"]
)
def test_bad_limits(limit, base):
    assert (
        "--fail-above" in run(UM_REPORT, "diff", "--fail-above", limit, base, base, status=2).stderr
    )


def test_fewer_recorded_ranks_or_a_mistyped_filter_cannot_pass(base, tmp_path):
    (tmp_path / "job").mkdir()
    for rank in range(2):
        save(tmp_path / f"job/{rank}.umlog", {"halo": 2}, log=Log(rank, 2))
    subset = Log(0, 2)
    subset.add(0, "property", key="recorded_ranks", value="0")
    runs = (tmp_path / "job", save(tmp_path / "subset.umlog", {"halo": 3}, log=subset))
    diff("--fail-above", "htod_bytes=10%", *runs, status=3)
    diff("--fail-above", "htod_bytes=10%", "--rank", "0", *runs, status=1)
    diff("--fail-above", "htod_bytes=10%", "--allocation", "hallo", base, base, status=3)


def test_a_new_site_among_old_ones_and_a_large_change_of_time(tmp_path):
    for name, sizes, stall in (("base", (2, 3), MS), ("new", (1, 2, 3), 9 * MS)):
        log = Log()
        for line, size in enumerate(sizes, 1):
            site = log.stack(("main", "app.cc", line))
            log.allocate(0, BASE + size * 4 * MIB, size * MIB, stack=site)
        log.gpu_fault(MS, stall, BASE + 12 * MIB)
        log.save(tmp_path / name)
    rows = diff(tmp_path / "base", tmp_path / "new")["rows"]
    assert {row["size_bytes"] // MIB: row["status"] for row in rows} == {
        1: "new",
        2: "same",
        3: "changed",
    }


def test_text_compares_copy_time_where_stalls_were_not_measured(base, tmp_path):
    copies_only = save(tmp_path / "copies.umlog", {"halo": 1}, log=Log(counters=0b11))
    for path, shown, absent in ((base, "STALL", "COPY"), (copies_only, "COPY", "STALL")):
        (header,) = [
            line for line in text_report("diff", path, path).splitlines() if "STATUS" in line
        ]
        assert shown in header and absent not in header
