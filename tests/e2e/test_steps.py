"""Whether a problem happens once or in every step, and problems inside --region."""

import pytest
from harness import report, text_report
from logs import BASE, MIB, US, WRITE
from scenes import Scene

FIELD, STEPS = (BASE, 4 * MIB), 40


def looping(each_step, region=None, inner_launches=1):
    scene = Scene()
    scene.array("field", *FIELD)
    scene.host("initialise", *FIELD, WRITE, moves=False)
    for step in range(STEPS):
        start = scene.pass_time(US)
        each_step(scene, step)
        for _ in range(inner_launches):
            scene.gpu("smooth")
        scene.gpu("norm")
        if region:
            scene.region(start, scene.pass_time(US), region.format(step))
    return scene


def only_problem(scene, folder, *options):
    (problem,) = report(*options, scene.save(folder))["problems"]
    return problem


def fetch_at_first(scene, step):
    scene.gpu("solve", *([FIELD] if step == 0 else []))


def bounce(scene, _step):
    scene.gpu("solve", FIELD)
    scene.host("check", *FIELD)


def test_a_first_use_is_once_and_its_prefetch_goes_before_the_loop(tmp_path):
    problem = only_problem(looping(fetch_at_first), tmp_path)
    assert problem["recurs"] is False
    assert problem["steps"] == {"count": STEPS, "affected": 1, "low_ns": None, "high_ns": None}
    assert f"once, in the first of {STEPS} launches" in problem["evidence"]
    assert "once, before the loop" in problem["advice"]


@pytest.mark.parametrize("region", [None, "step", "step {}"])
@pytest.mark.parametrize("inner_launches", [1, 7])
def test_bouncing_is_in_each_step_with_or_without_regions(region, inner_launches, tmp_path):
    problem = only_problem(looping(bounce, region, inner_launches), tmp_path)
    steps = problem["steps"]
    assert (problem["recurs"], steps["count"], steps["affected"]) == (True, STEPS, STEPS)
    assert steps["high_ns"] == problem["saving"]["high_ns"] // STEPS
    assert f"in each of {STEPS} steps; each loses" in problem["evidence"]


def test_a_region_is_the_step_where_an_inner_loop_has_more_kernels(tmp_path):
    def solve(scene, step):
        bounce(scene, step)
        for name in ("dot", "axpy", "spmv", "scale") * 3:
            scene.gpu(name)

    assert only_problem(looping(solve, "step"), tmp_path)["steps"]["count"] == STEPS


def test_every_fourth_step_is_counted_as_such(tmp_path):
    def now_and_then(scene, step):
        scene.gpu("solve", *([FIELD] if step % 4 == 0 else []))
        if step % 4 == 3:
            scene.host("write", *FIELD)

    assert f"in 10 of {STEPS} steps" in only_problem(looping(now_and_then), tmp_path)["evidence"]


@pytest.mark.parametrize(("step_of_read", "recurs"), [(STEPS // 2, None), (STEPS - 1, False)])
def test_one_read_in_the_middle_may_come_again_and_one_at_the_end_does_not(
    step_of_read, recurs, tmp_path
):
    def read_once(scene, step):
        if step == 0:
            scene.prefetch("load", *FIELD)
        scene.gpu("solve")
        if step == step_of_read:
            scene.host("write", *FIELD)

    assert only_problem(looping(read_once), tmp_path)["recurs"] is recurs


def two_phases():
    """Each phase bounces an array of its own. In the second, the host's half has its own region."""
    scene, other = Scene(), (BASE + 8 * MIB, MIB)
    scene.array("field", *FIELD)
    scene.array("tally", *other)
    start = scene.pass_time(US)
    scene.gpu("relax", FIELD)
    scene.take_turns(6, FIELD, kernel="relax")
    scene.region(start, scene.pass_time(US), "setup")
    start = scene.pass_time(US)
    for _ in range(8):
        scene.gpu("count", other)
        reading = scene.pass_time(US)
        scene.host("print", *other)
        scene.region(reading, scene.pass_time(US), "output")
    scene.region(start, scene.pass_time(US), "solve")
    return scene


def test_each_of_two_loops_recurs(tmp_path):
    assert [p["recurs"] for p in report(two_phases().save(tmp_path))["problems"]] == [True, True]


@pytest.mark.parametrize("as_summary", [False, True])
def test_a_region_has_only_its_own_problems_and_their_share_of_its_time(as_summary, tmp_path):
    path = two_phases().save(tmp_path)
    if as_summary:
        text_report("-o", tmp_path / "run.summary", path)
        path = tmp_path / "run.summary"
    (solve,) = report("--region", "solve", path)["problems"]
    assert (solve["allocations"], solve["bytes"]) == (["tally"], 16 * MIB)
    (output,) = report("--region", "output", path)["problems"]
    assert (output["cause"], output["bytes"], output["saving"]["gpu_ns"]) == (
        "ping-pong",
        8 * MIB,
        0,
    )
    assert "in count" in output["evidence"]
    text = " ".join(text_report("--region", "output", path).split())
    wall_ns = report("--by", "region", "--region", "output", path)["rows"][0]["wall_ns"]
    assert f"likely {output['saving']['host_ns'] / wall_ns:.0%} of the" in text
    assert "in that region" in text and "whole run" not in text


def test_one_of_very_many_numbered_regions_can_be_selected(tmp_path):
    scene = Scene()
    scene.array("flag", BASE, 4096)
    for step in range(1200):
        start = scene.pass_time(US)
        scene.gpu("solve", (BASE, 4096))
        scene.host("check", BASE, 4096)
        scene.region(start, scene.pass_time(US), f"step {step}")
    assert only_problem(scene, tmp_path, "--region", "step 1100")["bytes"] == 2 * 4096
