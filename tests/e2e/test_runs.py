"""Which runs a report is of, and that each process counts once."""

import gzip
import os
import shutil

import pytest
from databases import BEGAN, COPIES, SECOND, export, migration
from harness import UM_RECORD, UM_REPORT, report, run, text_report
from logs import MIB, MS
from simulated import SIM_BIN, sim_env
from small_runs import folder_of, job, note_of, outcome, small_run, two_ranks

LATER = 1000 * MS
OTHERS, MIXED = {"other-runs"}, {"mixed-runs"}


def summary_of(path, *arguments):
    run(UM_REPORT, "-o", path, *arguments)
    return path


def trace(path, mib, later=0):
    rows = {COPIES: [migration(12 * MS, mib * MIB)]}
    return export(path, TARGET_INFO_SESSION_START_TIME=[(BEGAN + later,)], **rows)


@pytest.fixture
def two_runs(tmp_path):
    """The earlier run has the later name and the newer files."""
    logs = folder_of(tmp_path / "logs", *job(2, 4, at=LATER, run="ant"), *job(2, 1, run="zebra"))
    for number in (0, 1):
        os.utime(logs / f"{number}.umlog", (0, 0))
    return logs


def test_a_folder_gives_its_latest_run_and_names_the_others(two_runs, tmp_path):
    assert outcome("--strict", two_runs) == (8, OTHERS)
    assert "1 other run: zebra" in " ".join(text_report(two_runs).split())
    for command in (("--format", "csv"), ("dump",), ("-o", tmp_path / "a.summary")):
        result = run(UM_REPORT, *command, two_runs)
        assert "zebra" in result.stderr and "zebra" not in result.stdout
    assert outcome(tmp_path / "a.summary") == (8, set())
    assert report(shutil.make_archive(tmp_path / "logs", "tar", two_runs)) == report(two_runs)


def test_runs_can_be_chosen_or_added(two_runs):
    assert outcome("--run", "latest", two_runs) == (8, set())
    assert outcome("--run", "zebra", two_runs) == (2, set())
    assert "zebra, ant" in run(UM_REPORT, "--run", "yak", two_runs, status=2).stderr
    assert outcome("--run", "all", two_runs) == outcome(*two_runs.iterdir()) == (10, MIXED)
    heading, *lines = text_report("--run", "all", two_runs).splitlines()
    assert "2 RUNS ADDED" in heading
    assert next(line for line in lines if line[:2] in ("! ", "- ")).startswith("! mixed-runs")
    assert "ant, zebra" in run(UM_REPORT, "--run", "all", "--format", "csv", two_runs).stderr
    both = summary_of(two_runs / "both.summary", "--run", "all", two_runs)
    assert "cannot be split" in run(UM_REPORT, "--run", "latest", both, status=2).stderr


def test_the_folders_of_a_job_give_one_run(two_runs, tmp_path):
    (node := tmp_path / "node").mkdir()
    (two_runs / "3.umlog").rename(node / "3.umlog")
    assert outcome(two_runs, node) == (8, OTHERS)
    shutil.copytree(two_runs, tmp_path / "copy")
    assert outcome(two_runs, node, tmp_path / "copy") == (8, OTHERS)


def test_the_latest_of_several_summaries_or_traces(two_runs, tmp_path):
    (summaries := tmp_path / "summaries").mkdir()
    for log in two_runs.iterdir():
        summary_of(summaries / f"{log.stem}.summary", log)
    assert outcome(summaries) == (8, OTHERS)
    assert outcome("--run", "zebra", summaries) == (2, set())
    for name, mib, later in (("a", 4, 100 * SECOND), ("b", 1, 0)):
        for rank in range(2):
            trace(tmp_path / f"traces/{name}.{rank}.sqlite", mib, later + rank)
    assert outcome(tmp_path / "traces") == (8, OTHERS)
    assert outcome("--run", "all", tmp_path / "traces") == (10, MIXED)


def test_traces_without_times_go_by_their_files_and_say_so(tmp_path):
    for name, mib in (("before", 1), ("after", 2)):
        rows = {COPIES: [migration(12 * MS, mib * MIB)], "TARGET_INFO_SESSION_START_TIME": []}
        os.utime(export(tmp_path / f"{name}.sqlite", **rows), (mib, mib))
    assert outcome(tmp_path) == (2, OTHERS)
    assert "Not every run says when it began" in note_of(report(tmp_path), "other-runs")


@pytest.mark.parametrize(
    "logs",
    [
        [small_run(2), small_run(8, at=LATER, pid=7)],
        [small_run(2, launch=1), small_run(8, at=LATER, launch=2, command="./fixed")],
        [*job(2), *job(2, 4, at=LATER)],
        [*job(2, launch=1), *job(2, 4, at=MS, launch=2)],
        [*job(2), *(small_run(2, at=LATER - rank, rank=rank, ranks=4) for rank in range(4))],
    ],
)
def test_a_job_recorded_twice_under_one_name_is_two_runs(logs, tmp_path):
    folder = folder_of(tmp_path / "logs", *logs)
    assert outcome(folder) == outcome("--run", "run", folder) == (8, OTHERS)
    assert "run~1" in note_of(report(folder), "other-runs")
    assert outcome("--run", "run~1", folder) == (2, set())
    assert outcome(summary_of(tmp_path / "a.summary", "--run", "all", folder)) == (10, MIXED)


@pytest.mark.parametrize(
    "logs",
    [
        [small_run(1, pid=1), small_run(3, pid=2, at=MS)],
        [small_run(1, launch=1), small_run(3, pid=2, at=MS, launch=2)],
        [small_run(1, launch=1), small_run(3, at=LATER, launch=1)],
        [small_run(2, at=at, run="20240131-235959-abcdef") for at in (0, LATER)],
        [*job(2, command="./mesh"), *job(2, at=LATER)],
        [*job(2, launch=1), *job(2, at=LATER, launch=1)],
        [small_run(2, at=rank * LATER, rank=rank, ranks=2) for rank in range(2)],
    ],
)
def test_the_many_processes_of_one_run_stay_together(logs, tmp_path):
    folder = folder_of(tmp_path / "logs", *logs)
    assert outcome(folder) == outcome(summary_of(tmp_path / "a.summary", folder)) == (4, set())


@pytest.mark.parametrize("launcher", [{}, {"PMI_RANK": 0, "PMI_SIZE": 1}])
def test_a_second_recording_is_told_from_a_second_child(launcher, tmp_path):
    command = (UM_RECORD, "-o", tmp_path, "--report", "sh", "-c")
    env = sim_env({"UMPROF_RUN": "nightly"} | launcher)
    twice = run(*command, '"$0"; "$0"', SIM_BIN / "stream_add", env=env).stdout
    assert "Moved 16 MiB to GPU" in twice and "other-runs" not in twice
    once = run(*command, '"$0"', SIM_BIN / "stream_add", env=env).stdout
    assert "Moved 8 MiB to GPU" in once and "nightly~1" in once


def test_a_copied_log_counts_once(tmp_path):
    logs = two_ranks(tmp_path / "logs")
    expected, data = report(logs), (logs / "0.umlog").read_bytes()
    shutil.copytree(logs, logs / "backup")
    (logs / "0 (cut).umlog").write_bytes(data[:-60])
    (logs / "renamed.gz").write_bytes(gzip.compress(data))
    assert report(logs) == report(*logs.iterdir()) == expected


def test_a_process_in_a_summary_and_elsewhere_counts_once(tmp_path):
    logs = sorted(folder_of(tmp_path / "logs", *job(3)).iterdir())
    whole = summary_of(tmp_path / "whole.summary", *logs)
    first = summary_of(tmp_path / "first.summary", *logs[:2])
    last = summary_of(tmp_path / "last.summary", *logs[1:])
    copy = shutil.copy(whole, tmp_path / "copy.summary")
    for paths in ((whole, logs[0]), (whole, copy, first), (first, *logs[1:]), (first, last, *logs)):
        assert outcome(*paths) == (3, set())
    assert "cannot be split" in run(UM_REPORT, first, last, status=2).stderr


def test_a_trace_counts_once_beside_its_copy_log_or_summary(tmp_path):
    database = trace(tmp_path / "run.sqlite", 2)
    run(UM_REPORT, "convert", "-o", tmp_path / "run.umlog", database)
    copy = shutil.copy(database, tmp_path / "backup.sqlite")
    for other in (copy, tmp_path / "run.umlog", summary_of(tmp_path / "run.summary", database)):
        assert outcome(database, other) == (2, set())


def test_a_converted_log_does_not_stand_in_for_a_newer_trace(tmp_path):
    run(UM_REPORT, "convert", "-o", tmp_path / "a.umlog", trace(tmp_path / "a.sqlite", 1))
    (tmp_path / "a.sqlite").unlink()
    trace(tmp_path / "a.sqlite", 2, 100 * SECOND)
    assert outcome(tmp_path) == (1, {"unread-input"})


def test_a_trace_beside_recorded_logs_is_another_run(tmp_path):
    trace(two_ranks(tmp_path) / "report1.sqlite", 9)
    assert outcome("--strict", tmp_path) == (3, OTHERS)
    assert "report1.sqlite" in note_of(report(tmp_path), "other-runs")
