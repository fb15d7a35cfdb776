"""Unnamed arrays behind a helper are told apart by its callers."""

import functools
import json

import pytest
from harness import UM_REPORT, report, run, text_report
from logs import BASE, HTOD, MIB, MS, Log
from programs import ADVICE_PROGRAMS, line_of, remedy_ids
from simulated import record

FOLDER = "tests/advice/"


def line(comment):
    return FOLDER + line_of("helpers.cu", comment)


@functools.cache
def logs(shape):
    return record(ADVICE_PROGRAMS / "helpers", shape).logs


def rows(*arguments):
    return {row["allocation"]: row for row in report(*arguments)["rows"]}


def test_two_callers_are_two_rows_and_the_advice_is_for_one():
    result = report(logs("pair"))
    found = {row["allocation"]: row for row in result["rows"]}
    assert set(found) == {line("mesh"), line("errors")}
    row = found[line("errors")]
    assert (row["site"], row["caller"], row["size_bytes"]) == (
        line("the site"),
        line("errors"),
        2 * MIB,
    )
    lines = [f"{frame['file']}:{frame['line']}" for frame in row["allocation_stack"]]
    assert lines.index(line("the site")) + 1 == lines.index(line("errors"))
    assert [f["allocation"] for f in result["findings"] if f["id"] == "ping-pong"] == [
        line("errors")
    ]


def test_a_deeper_helper_is_seen_through_too():
    names = ("first vector", "second vector", "first matrix", "second matrix")
    assert set(rows(logs("deep"))) == {line(name) for name in names}


def test_two_calls_on_one_line_are_two_rows():
    found = rows(logs("one-line"))
    assert {name: row["gpu_fault_groups"] > 5 for name, row in found.items()} == {
        line("two calls"): True,
        line("two calls") + " #2": False,
    }


def test_not_every_call_path_is_a_row():
    found = rows(logs("paths"))
    assert {name: (row["instances"], row["caller"]) for name, row in found.items()} == {
        line("old values"): (16, line("old values")),
        line("new values"): (16, line("new values")),
        line("own scratch"): (16, None),
    }


@pytest.mark.parametrize("shape", ["paths", "prefetched-paths"])
def test_churn_in_a_helper_gets_a_pool_and_names_its_callers(shape):
    churn = {f["allocation"]: f for f in report(logs(shape))["findings"] if "churn" in f["id"]}
    assert remedy_ids(churn[line("own scratch")])[0] == "hoist"
    for caller in ("old values", "new values"):
        finding = churn[line(caller)]
        assert remedy_ids(finding)[0] == "pool" and "static" not in finding["advice"]
        assert f"called from {line_of('helpers.cu', caller)}" in finding["evidence"]
        assert "freed 16 times" in finding["evidence"]


def test_a_filter_takes_the_site_or_the_caller_and_shows_the_stack():
    assert len(rows("--allocation", line_of("helpers.cu", "the site"), logs("pair"))) == 2
    text = text_report("--allocation", line_of("helpers.cu", "mesh"), logs("pair"))
    assert "get_floats" in text and line_of("helpers.cu", "errors") not in text


def test_skipped_frames_move_the_site_in_logs_and_summaries(tmp_path):
    summary = tmp_path / "run.summary"
    run(UM_REPORT, "--format", "summary", "-o", summary, logs("pair"))
    assert report(summary) == report(logs("pair"))
    for source in (logs("pair"), summary):
        found = rows("--skip-frames", "nothing", "--skip-frames", "get_fl*", source)
        assert {(row["site"], row["caller"]) for row in found.values()} == {
            (line("mesh"), None),
            (line("errors"), None),
        }
    assert "empty" in run(UM_REPORT, "--skip-frames", "", summary, status=2).stderr


def through_helper(path, callers, rank=-1, shift=0):
    """One array for each (line, MiB), which moves once."""
    log = Log(rank=rank, ranks=2 if rank >= 0 else 0)
    for n, (number, mib) in enumerate(callers):
        stack = log.stack(("main", "main.c", number + shift), ("get", "get.c", 3 + shift))
        log.allocate(n, BASE + n * 16 * MIB, mib * MIB, stack=stack)
        log.migrate(MS, HTOD, BASE + n * 16 * MIB, mib * MIB)
    return log.save(path)


def test_ranks_merge_although_each_saw_only_one_caller(tmp_path):
    paths = [through_helper(tmp_path / f"{rank}.umlog", [(10 + rank, 1)], rank) for rank in (0, 1)]
    summaries = [path.with_suffix(".summary") for path in paths]
    for path, summary in zip(paths, summaries, strict=True):
        assert set(rows(path)) == {"get.c:3"}
        run(UM_REPORT, "--format", "summary", "-o", summary, path)
    assert set(rows(*paths)) == set(rows(*summaries)) == {"main.c:10", "main.c:11"}


@pytest.mark.parametrize(
    ("callers", "statuses"),
    [([(10, 1), (11, 2)], ["same", "same"]), ([(11, 2)], ["same", "vanished"])],
)
def test_diff_pairs_rows_whose_lines_have_moved(callers, statuses, tmp_path):
    base = through_helper(tmp_path / "base.umlog", [(10, 1), (11, 2)])
    new = through_helper(tmp_path / "new.umlog", callers, shift=7)
    result = json.loads(run(UM_REPORT, "diff", "--format", "json", base, new).stdout)
    assert sorted(row["status"] for row in result["rows"]) == statuses


@pytest.mark.parametrize("name", ["html", "trace"])
def test_timelines_use_the_same_rows(name):
    page = run(UM_REPORT, "--format", name, logs("pair")).stdout
    assert all(line_of("helpers.cu", caller) in page for caller in ("mesh", "errors"))
