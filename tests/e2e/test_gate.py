"""Runs that are not like for like get no verdict, nor do filters that cannot see a metric."""

import pytest
from harness import UM_REPORT, report, run
from logs import BASE, DTOH, EVICTION, HTOD, MIB, MS, USER
from small_runs import folder_of, job, small_run

LATER = 1000 * MS


@pytest.fixture(params=["logs", "summaries"])
def gate(request, tmp_path):
    """Returns the exit status and the words of a diff of two lists of logs."""

    def check(base, new, *options, metric="htod_bytes"):
        sides = [folder_of(tmp_path / "base", *base), folder_of(tmp_path / "new", *new)]
        if request.param == "summaries":
            if "--time" in options or "--run" in options:
                pytest.skip("a summary has no times, and cannot be split into runs")
            for side in sides:
                choice = [option for option in options if option == "--run=all"]
                run(UM_REPORT, *choice, "-o", side.with_suffix(".summary"), side)
            sides = [side.with_suffix(".summary") for side in sides]
        arguments = ("diff", "--fail-above", f"{metric}=10%", *options, *sides)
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
        ([small_run(10), small_run(10, at=LATER, pid=7)], [small_run(19)], "runs differ: 2 in the"),
        ([*job(2, 10), *job(2, 10, pid=7)], job(2, 19), "more processes"),
        (job(4), job(2, 2), "ranks differ: 4 in the base and 2"),
        (job(2), [small_run(2)], "ranks differ: 2 in the base and 1"),
        ([small_run(9, status=0)], [small_run(1, status=1)], "exit statuses differ"),
        ([small_run(status=2)], [small_run(status=1)], "exit statuses differ"),
    ],
)
def test_runs_that_differ_get_no_verdict(base, new, words, gate):
    status, reason = gate(base, new, "--run=all")
    assert status == 3 and words in reason


@pytest.mark.parametrize(("mib", "expected"), [(10, 0), (19, 1)])
def test_like_runs_get_one(mib, expected, gate):
    base, new = ([*job(2, size, status=4), *job(2, size, run="b")] for size in (10, mib))
    assert gate(base, new, "--run=all") == (expected, None)


@pytest.mark.parametrize("again", [{}, {"at": LATER}, {"at": LATER, "run": "again"}])
def test_a_copy_or_an_earlier_run_does_not_raise_the_base(again, gate):
    assert gate([small_run(10), small_run(10, **again)], [small_run(19)]) == (1, None)


@pytest.mark.parametrize("process", [{}, {"status": 1}, {"rank": 0}, {"rank": 0, "ranks": 1}])
@pytest.mark.parametrize(("mib", "expected"), [(6, 0), (7, 1)])
def test_a_pool_may_use_fewer_workers(process, mib, expected, gate):
    base = [small_run(4, pid=pid, **process) for pid in (1, 2, 3)]
    assert gate(base, [small_run(mib, pid=pid, **process) for pid in (1, 2)]) == (expected, None)


def evicting_run(times):
    log = small_run(times)
    log.migrate(23 * MS, DTOH, BASE + 32 * MIB, times * MIB, EVICTION, duration=times)
    return log


def host_run(times):
    log = small_run()
    for step in range(times):
        log.cpu_fault((31 + step) * MS, BASE + step * MIB)
        log.migrate((31 + step) * MS + 1, DTOH, BASE + step * MIB, MIB)
        log.migrate((31 + step) * MS + 9, HTOD, BASE + step * MIB, MIB, USER)
    return log


@pytest.mark.parametrize(
    ("option", "metric"),
    [
        ("--device=0", "cpu_faults"),
        *(("--kernel=advance", metric) for metric in ("cpu_faults", "dtoh_bytes", "dtoh_count")),
        ("--kernel=advance", "bytes_by_cause.user_prefetch"),
    ],
)
def test_a_filter_that_cannot_select_the_metric_gives_no_verdict(option, metric, gate):
    assert gate([host_run(1)], [host_run(3)], metric=metric) == (1, None)
    status, reason = gate([host_run(1)], [host_run(3)], option, metric=metric)
    assert status == 3 and f"{option.split('=')[0]} cannot select" in reason


def test_a_filter_still_selects_what_it_can(gate):
    assert gate([host_run(1)], [host_run(3)], "--device=0", metric="dtoh_bytes") == (1, None)
    assert gate([host_run(1)], [host_run(3)], "--region=solve", metric="cpu_faults") == (1, None)
    assert gate([evicting_run(1)], [evicting_run(3)], "--kernel=advance", metric="dtoh_bytes") == (
        1,
        None,
    )


def test_an_allocation_whose_migrations_cannot_be_seen_gives_no_verdict(gate):
    blind = small_run(0, features=0b10111)
    blind.migrate(22 * MS, HTOD, 0, 9 * MIB)
    status, reason = gate([small_run()], [blind], "--allocation=field")
    assert status == 3 and "no addresses" in reason
    system = small_run(features=0b1011111)
    system.allocate(0, BASE + 128 * MIB, MIB, "heap", kind=2)
    status, reason = gate([system], [system], "--allocation=heap")
    assert status == 3 and "not measured" in reason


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
