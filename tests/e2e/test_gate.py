"""Runs that are not like for like get no verdict, and --run picks one of several."""

import pytest
from harness import UM_REPORT, report, run, text_report
from logs import MS
from small_runs import folder_of, outcome, small_run

LATER = 1000 * MS


def job(ranks, mib=1, **process):
    return [small_run(mib, rank=rank, ranks=ranks, **process) for rank in range(ranks)]


@pytest.fixture(params=["logs", "summaries"])
def gate(request, tmp_path):
    """Returns the exit status and the words of a diff of two lists of logs."""

    def check(base, new, *options):
        sides = [folder_of(tmp_path / "base", *base), folder_of(tmp_path / "new", *new)]
        if request.param == "summaries":
            if "--time" in options or "--run" in options:
                pytest.skip("a summary has no times, and cannot be split into runs")
            for side in sides:
                run(UM_REPORT, "-o", side.with_suffix(".summary"), side)
            sides = [side.with_suffix(".summary") for side in sides]
        arguments = ("diff", "--fail-above", "htod_bytes=10%", *options, *sides)
        result = run(UM_REPORT, *arguments, status=None)
        reason = report(*arguments, status=result.returncode)["not_comparable"]
        assert (reason is not None) == (result.returncode == 3)
        assert (reason or "") in " ".join(result.stdout.split())
        return result.returncode, reason

    return check


@pytest.mark.parametrize(
    ("base", "new", "words"),
    [
        ([small_run(10), small_run(10, run="again")], [small_run(19)], "runs differ: 2 in the"),
        ([small_run()], [small_run(), small_run(run="again")], "runs differ: 1 in the"),
        ([small_run(10), small_run(10, at=LATER, pid=7)], [small_run(19)], "more processes"),
        ([small_run(10), small_run(10)], [small_run(19)], "more processes"),
        (job(4), job(2, 2), "ranks differ: 4 in the base and 2"),
        (job(2), [small_run(2)], "ranks differ: 2 in the base and 1"),
        ([small_run(9, status=0)], [small_run(1, status=1)], "exit statuses differ"),
        ([small_run(status=2)], [small_run(status=1)], "exit statuses differ"),
    ],
)
def test_runs_that_differ_get_no_verdict(base, new, words, gate):
    status, reason = gate(base, new)
    assert status == 3 and words in reason


@pytest.mark.parametrize(("mib", "expected"), [(10, 0), (19, 1)])
def test_like_runs_get_one(mib, expected, gate):
    base, new = ([*job(2, size, status=4), *job(2, size, run="b")] for size in (10, mib))
    assert gate(base, new) == (expected, None)


@pytest.mark.parametrize(
    ("option", "base", "new", "side"),
    [
        ("--region=solve", {}, {"region": "renamed"}, "the new run"),
        ("--region=solve", {"region": "renamed"}, {}, "the base"),
        ("--region=solve", {"mib": 0}, {"region": "renamed"}, "the new run"),
        ("--region=slove", {}, {}, "either run"),
        ("--kernel=advance", {}, {"kernel": "renamed"}, "the new run"),
        ("--kernel=advance", {"kernel": "renamed"}, {}, "the base"),
        ("--allocation=feild", {}, {}, "either run"),
        ("--device=1", {}, {}, "either run"),
    ],
)
def test_a_filter_that_matches_nothing_gives_no_verdict(option, base, new, side, gate):
    status, reason = gate([small_run(**base)], [small_run(**{"mib": 10, **new})], option)
    assert status == 3 and f"nothing in {side} matches {option.split('=')[0]}" in reason


@pytest.mark.parametrize(("window", "expected"), [("0:25ms", 0), ("60ms:", 3), ("1ms:5ms", 3)])
def test_a_time_filter_must_hold_some_work(window, expected, gate):
    assert gate([small_run(5)], [small_run(0)], "--time", window)[0] == expected


@pytest.mark.parametrize(
    "option", ["--region=solve", "--kernel=advance", "--device=0", "--allocation=field"]
)
@pytest.mark.parametrize(("base", "new", "expected"), [(5, 0, 0), (0, 0, 0), (0, 5, 1)])
def test_code_that_moves_nothing_still_matches(option, base, new, expected, gate):
    assert gate([small_run(base)], [small_run(new)], option) == (expected, None)


def test_the_latest_run_of_each_side_is_compared(gate):
    base = [small_run(10, run="z"), small_run(10, at=LATER, run="a")]
    assert gate(base, [small_run(19)], "--run", "latest") == (1, None)
    assert gate(base, [small_run(10)], "--run", "z") == (0, None)


def test_a_folder_of_two_runs_says_so_and_can_be_split(tmp_path):
    logs = folder_of(tmp_path, *job(2, 1, run="zebra"), *job(2, 4, at=LATER, run="ant"))
    heading, *lines = text_report(logs).splitlines()
    assert "2 RUNS ADDED" in heading
    assert next(line for line in lines if line[:2] in ("! ", "- ")).startswith("! mixed-runs")
    assert "ant, zebra" in run(UM_REPORT, "--format", "csv", logs).stderr
    assert outcome("--run", "latest", logs) == (8, set())
    assert outcome("--run", "zebra", logs) == (2, set())
    assert "zebra, ant" in run(UM_REPORT, "--run", "yak", logs, status=2).stderr
    run(UM_REPORT, "-o", logs / "both.summary", logs)
    refusal = run(UM_REPORT, "--run", "latest", logs / "both.summary", status=2).stderr
    assert "cannot be split" in refusal
