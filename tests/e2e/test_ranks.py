"""Merging the logs of many ranks, summaries, and um-report-mpi."""

import os
import resource
import shutil
import subprocess

import pytest
from harness import BUILD, SANITIZED, UM_REPORT, environment, note_codes, report, run, text_report
from logs import BASE, KIB, MIB, MS, Log, block, block_spans

MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--quiet", "-n")
UM_REPORT_MPI = BUILD / "bin/um-report-mpi"


def rank_log(rank, ranks=4, **options):
    log = Log(rank, ranks, **options)
    site = log.stack(("main", "app.cc", 12))
    log.add(0, "metadata", key="mesh", value=f"{rank}")
    log.allocate(0, BASE + rank * MIB, MIB, "halo", stack=site)
    if rank == 1:
        log.allocate(0, BASE - MIB, MIB, "only on one")
        log.bounce(50 * MS, BASE - MIB, 4 * KIB, 1)
    log.region(1, 40 * MS, "solve")
    log.bounce(MS, BASE + rank * MIB, 64 * KIB, 3 + rank % 3, stack=site)
    return log


def save_job(folder, ranks, size=4, **options):
    folder.mkdir(exist_ok=True)
    for rank in ranks:
        rank_log(rank, size, **options).save(folder / f"{options.get('run', '')}{rank}.umlog")
    return folder


@pytest.fixture
def job(tmp_path):
    return save_job(tmp_path / "job", range(4))


def summarise(path, *inputs):
    run(UM_REPORT, "--format", "summary", "-o", path, *inputs)
    return path


def test_rows_merge_by_name_and_site(job):
    result = report(job)
    halo, lonely = result["rows"]
    assert (halo["allocation"], halo["instances"], halo["round_trips"]) == ("halo", 4, 5)
    assert halo["htod_count"] == 4 + 5 + 6 + 4
    assert halo["ranks"]["htod_count"] == {"min": 4, "mean": 4.75, "max": 6, "max_rank": 2}
    assert lonely["ranks"]["htod_count"] == {"min": 0, "mean": 0.5, "max": 2, "max_rank": 1}
    assert result["metadata"] == {"mesh": "0"}
    assert result["coverage"] == {"complete": True, "notes": []}
    assert sorted(
        row["device"] for row in report("--by", "device", job)["rows"] if row["htod_bytes"]
    ) == [0, 2, 4, 6]  # each rank sees two
    assert "4 ranks · 4 × Simulated GPU" in text_report(job)
    assert "WORST RANK" in text_report(job)


def test_the_same_file_twice_counts_once(job):
    assert report(job, job / "0.umlog", job) == report(job)


def test_missing_ranks(tmp_path):
    job = save_job(tmp_path / "job", (0, 1, 5), size=8)
    (note,) = report(job)["coverage"]["notes"]
    assert note["code"] == "missing-ranks"
    assert "ranks 2-4, 6-7 of 8" in note["text"]
    assert "never uses CUDA" in note["text"]
    run(UM_REPORT, "--strict", job, status=3)
    assert report("--strict", "--rank", "0-1,5", job)["totals"] == report(job)["totals"]
    assert "none of the ranks" in run(UM_REPORT, "--rank", "3", job, status=2).stderr


def test_ranks_left_out_by_option_are_not_missing(tmp_path):
    for rank in (0, 2):
        log = rank_log(rank)
        log.add(0, "property", key="recorded_ranks", value="0,2")
        log.save(tmp_path / f"{rank}.umlog")
    assert report(tmp_path)["coverage"]["complete"]


def test_two_runs_in_one_folder(job):
    save_job(job, range(4), run="second")
    result = report("--run", "all", job)
    assert note_codes(result) == {"mixed-runs"}
    assert result["coverage"]["complete"]
    assert "shared-gpu" not in [finding["id"] for finding in result["findings"]]


def test_a_rank_that_measured_less_is_null_and_left_out_of_the_spread(job):
    log = Log(3, 4, counters=0b110)
    log.allocate(0, BASE, MIB, "halo", stack=log.stack(("main", "app.cc", 12)))
    log.save(job / "3.umlog")
    assert report(job)["rows"][0]["ranks"]["gpu_faults"]["min"] == 4
    assert "rank 3" in report(job)["coverage"]["notes"][0]["text"]
    assert {r["rank"]: r["gpu_faults"] for r in report("--by", "rank", job)["rows"]}[3] is None


def test_a_summary_gives_the_same_reports(job, tmp_path):
    summary = summarise(tmp_path / "job.summary", job)
    for options in ((), ("--by", "rank"), ("--by", "allocation,rank"), ("--allocation", "h*")):
        assert report(*options, summary) == report(*options, job)
    for by in ("region,allocation", "kernel", "stack", "line", "cause,device"):
        from_logs = report("--by", by, job)
        for row in from_logs["rows"]:
            del row["ranks"]
        assert report("--by", by, summary) == from_logs
    assert report("--rank", "1", summary)["totals"] == report("--rank", "1", job)["totals"]


def test_summaries_merge_with_each_other_and_with_logs(job, tmp_path):
    first = summarise(tmp_path / "first", job / "0.umlog", job / "3.umlog")
    second = summarise(tmp_path / "second", job / "2.umlog")
    merged = summarise(tmp_path / "merged", second, job / "1.umlog", first)
    assert merged.read_bytes() == summarise(tmp_path / "whole", job).read_bytes()
    assert report(merged, job) == report(job)


def test_a_summary_section_of_a_later_version_is_skipped(job, tmp_path):
    summary = summarise(tmp_path / "job.summary", job)
    data = summary.read_bytes()
    spans = block_spans(data)
    summary.write_bytes(
        data[: spans[-1][1]] + block(99, len(spans) - 1, b"?") + block(255, len(spans), b"")
    )
    assert report(summary) == report(job)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (("--time", "0:1"), "no times"),
        (("--by", "instance"), "no instances"),
        (("--by", "thread"), "no threads"),
        (("--by", "rank,kernel"), "only for allocations"),
        (("--format", "trace"), "no timeline"),
        (("--format", "html"), "no timeline"),
        (("dump",), "no events"),
    ],
)
def test_what_a_summary_cannot_give(options, reason, job, tmp_path):
    summary = summarise(tmp_path / "job.summary", job)
    assert reason in run(UM_REPORT, *options, summary, status=2).stderr


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory would be measured")
def test_4096_logs_with_few_descriptors_and_little_memory(tmp_path):
    job = save_job(tmp_path / "job", range(4096), size=4096)
    process = subprocess.Popen(
        [UM_REPORT, "--strict", "-o", tmp_path / "report", job],
        env=environment(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    assert usage.ru_maxrss < 512 * KIB
    assert "4096 ranks" in (tmp_path / "report").read_text()
    assert report(job)["rows"][0]["htod_count"] == sum(4 + rank % 3 for rank in range(4096))


@pytest.mark.skipif(SANITIZED, reason="Open MPI leaks")
@pytest.mark.skipif(not shutil.which("mpirun"), reason="MPI is not installed")
class TestMpi:
    @pytest.mark.parametrize(
        ("ranks", "options"),
        [
            (3, ()),
            (5, ("--format", "summary")),
            (2, ("--format", "json", "--by", "instance,stack,thread")),
        ],
    )
    def test_output_is_byte_identical(self, ranks, options, tmp_path):
        job = save_job(tmp_path / "job", (0, 1, 2, 4), size=5)
        (job / "empty.umlog").touch()
        run(UM_REPORT, *options, "-o", tmp_path / "serial", job)
        run(*MPIRUN, ranks, UM_REPORT_MPI, *options, "-o", tmp_path / "parallel", job)
        assert (tmp_path / "parallel").read_bytes() == (tmp_path / "serial").read_bytes()

    def test_a_failure_on_another_rank_is_reported_once(self, job):
        (job / "1.umlog").write_bytes((job / "1.umlog").read_bytes()[:12])
        logs = sorted(job.iterdir())
        result = run(*MPIRUN, 2, UM_REPORT_MPI, *logs, status=2)
        assert result.stderr == run(UM_REPORT, *logs, status=2).stderr


def test_a_row_seen_only_by_a_rank_that_measured_nothing_is_null(job):
    log = Log(3, 4, counters=0)
    log.allocate(0, BASE, MIB, "unseen")
    log.save(job / "3.umlog")
    assert report("--allocation", "unseen", job)["rows"][0]["htod_bytes"] is None


def test_a_rank_filter_keeps_device_numbers(job):
    rows = report("--by", "rank,device", job)["rows"]
    (row,) = (row for row in rows if row["rank"] == 2 and row["htod_bytes"])
    assert row in report("--by", "rank,device", "--rank", 2, "--device", row["device"], job)["rows"]
