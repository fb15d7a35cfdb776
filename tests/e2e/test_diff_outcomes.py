"""diff says whether a change worked."""

import sqlite3

import pytest
from harness import TRACES, UM_REPORT, real_trace, report, run, text_report
from logs import BASE, MIB, MS, US
from scenes import Scene

ARRAYS = {"field": (BASE, 4 * MIB), "tally": (BASE + 8 * MIB, 4 * MIB)}


def version(path, kernel_ms=2, counters=0b111111110, **bounced_mib):
    """Six steps, in each of which so much of each named array bounces."""
    scene = Scene(counters=counters)
    for name, span in ARRAYS.items():
        scene.array(name, *span)
        scene.prefetch("load", *span)
    scene.gpu("start")
    for _ in range(6):
        start = scene.pass_time(US)
        for name, mib in bounced_mib.items():
            scene.take_turns(1, (ARRAYS[name][0], mib * MIB), host=f"read_{name}", kernel=name)
        launched = scene.pass_time(kernel_ms * MS)
        scene.kernel(launched, launched, scene.now, "solve")
        scene.region(start, scene.pass_time(US), "step")
    return scene.save(path)


@pytest.fixture
def base(tmp_path):
    return version(tmp_path / "base.umlog", field=4)


def statuses(*arguments):
    return [(p["status"], *p["allocations"]) for p in report("diff", *arguments)["problems"]]


@pytest.mark.parametrize(
    ("after", "expected", "word"),
    [
        ({}, [("gone", "field")], "Gone"),
        ({"field": 1}, [("smaller", "field")], "Smaller"),
        ({"field": 4}, [("still-there", "field")], "Still there"),
        ({"tally": 4}, [("gone", "field"), ("new", "tally")], "New"),
    ],
)
def test_each_problem_has_its_fate(after, expected, word, base, tmp_path):
    new = version(tmp_path / "new.umlog", **after)
    assert statuses(base, new) == expected
    assert f"\n{word}: " in text_report("diff", base, new)


def test_a_problem_is_not_gone_where_the_new_run_could_not_show_it(base, tmp_path):
    new = version(tmp_path / "new.umlog")
    new.write_bytes(new.read_bytes()[:-44])
    assert statuses(base, new) == [("unknown", "field")]


def test_the_prediction_stands_beside_the_change_in_its_kernel_and_region(base, tmp_path):
    new = version(tmp_path / "new.umlog", field=1)
    (problem,) = report("diff", base, new)["problems"]
    assert problem["saving"] == report(base)["problems"][0]["saving"]
    assert problem["remaining"] == report(new)["problems"][0]["saving"]
    (kernel,), (region,) = problem["kernels"], problem["regions"]
    assert kernel["kernel"] == "field" and region["region"] == ["step"]
    assert kernel["gpu_time_ns"]["new"] < kernel["gpu_time_ns"]["base"] / 2
    assert region["wall_ns"]["new"] < region["wall_ns"]["base"]
    lines = text_report("diff", base, new).splitlines()
    assert lines[0].startswith("Run time:") and any(x.startswith("Kernel time:") for x in lines[:3])


def test_fewer_bytes_and_slower_kernels_are_plain_and_fail_a_gate_on_time(base, tmp_path):
    pinned = version(tmp_path / "new.umlog", kernel_ms=20)
    opening = " ".join(text_report("diff", base, pinned).split("\n\n")[0].split())
    assert (
        "! Fewer bytes move, but kernels are slower. Most of all: solve 12 ms -> 120 ms" in opening
    )
    run(UM_REPORT, "diff", "--fail-above", "htod_bytes=0", base, pinned)
    for limit in ("gpu_time_ns=10%", "duration_ns=10%", "wall_ns=50ms"):
        run(UM_REPORT, "diff", "--fail-above", limit, base, pinned, status=1)
        run(UM_REPORT, "diff", "--fail-above", limit, pinned, base)


@pytest.mark.parametrize(
    ("option", "value", "limit"),
    [
        ("--allocation", "field", "gpu_time_ns=1%"),
        ("--kernel", "solve", "wall_ns=1%"),
        ("--region", "step", "duration_ns=1%"),
    ],
)
def test_a_filter_that_cannot_select_a_time_gives_no_verdict(option, value, limit, base):
    run(UM_REPORT, "diff", option, value, "--fail-above", limit, base, base, status=3)


def test_a_row_whose_shown_figures_are_equal_is_not_changed(tmp_path):
    paths = []
    for faults in (1, 2):
        scene = Scene()
        scene.array("field", BASE, MIB)
        for page in range(faults):
            scene.cpu_fault(scene.pass_time(US), BASE + page * 4096)
        scene.gpu("solve", (BASE, MIB))
        paths.append(scene.save(tmp_path / f"{faults}.umlog"))
    assert "(1 unchanged)" in text_report("diff", *paths)
    assert report("diff", *paths)["rows"][0]["status"] == "changed"


@pytest.mark.parametrize(
    "pair",
    sorted(path.name.split(".")[0] for path in TRACES.glob("pairs/*.after.sqlite")) or ["none"],
)
def test_a_real_pair_gives_its_kernels_true_change(pair):
    paths = [real_trace(f"pairs/{pair}.{side}.sqlite") for side in ("before", "after")]
    rows = report("diff", "--by", "kernel", *paths)["rows"]
    query = (
        "SELECT value, sum(end - start) FROM CUPTI_ACTIVITY_KIND_KERNEL"
        " JOIN StringIds ON id = demangledName GROUP BY value"
    )
    for side, path in zip(("base", "new"), paths, strict=True):
        with sqlite3.connect(f"file:{path}?immutable=1", uri=True) as database:
            expected = dict(database.execute(query))
        ran = [row for row in rows if row[side] and row[side]["launches"]]
        assert {row["kernel"]: row[side]["gpu_time_ns"] for row in ran} == expected
