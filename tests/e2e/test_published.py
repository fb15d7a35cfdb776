"""The simulator ranks remedies as real GPUs did, and our first remedy is one that helped there.

Each figure is a time that the workload's source names the publisher of: milliseconds for the
stencil (two 512 MiB grids on a GH200) and the products (an A100), and seconds for each GiB of the
stream.
"""

from itertools import permutations

import pytest
from harness import report
from programs import remedy_ids
from simulated import VIRTUAL_CLOCK, record, simulate

GH200 = {"SIM_COHERENT": 1, "SIM_PAGE_SIZE": 65536}
PCIE = {"SIM_GPU_MIB": 16}
NVLINK = PCIE | GH200 | {"SIM_ACCESS_COUNTERS": 1}

# The workload, its machine and fixed words, a phase, and that phase's time under each remedy.
MEASURED = [
    (
        ("stencil", GH200, "", "start"),
        {"": 168, "prefetch": 82.5, "prefer-gpu": 7.4, "prefer-gpu prefetch": 3.0}
        | {"pinned": 7.7, "device": 0.86},
    ),
    (
        ("stencil", GH200, "", "later"),
        {"": 0.35, "prefetch": 0.35, "prefer-gpu": 0.35, "device": 0.35}
        | {"pinned": 3.8, "malloc": 15.9, "malloc-on-gpu": 0.36},
    ),
    (
        ("stencil", GH200, "mixed", "later"),
        {"": 71, "prefetch": 71, "prefer-gpu": 2.8, "pinned": 3.8}
        | {"malloc": 8.2, "malloc-on-gpu": 2.4},
    ),
    (
        ("stream", PCIE, "", "all"),
        {"": 2.17, "accessed-by": 0.45, "prefer-host": 2.24, "tiles": 0.64},
    ),
    (
        ("stream", PCIE, "", "last"),
        {"": 0.46, "accessed-by": 0.09, "prefer-host": 0.087, "tiles": 0.13},
    ),
    (
        ("stream", NVLINK, "", "all"),
        {"": 3.34, "accessed-by": 3.24, "prefer-host": 0.96, "tiles": 2.69}
        | {"prefer-host accessed-by": 0.079},
    ),
    (
        ("stream", NVLINK, "", "last"),
        {"": 1.01, "accessed-by": 1.06, "prefer-host": 0.016, "tiles": 0.59},
    ),
    (("gemm", {}, "", "after-read"), {"": 494, "read-mostly": 191}),
    (("gemm", {}, "output", "first"), {"": 870, "read-mostly": 6586}),
    (("gemm", {}, "output", "after-read"), {"": 327, "read-mostly": 6264}),
]


def modelled(workload, env, words, phase):
    printed = simulate(f"published_{workload}", *words.split(), env=VIRTUAL_CLOCK | env)
    return int(dict(line.split() for line in printed.result.stdout.splitlines())[phase])


@pytest.mark.parametrize(("experiment", "times"), MEASURED, ids=lambda value: str(value)[:60])
def test_the_simulator_agrees_wherever_the_hardware_differs_twofold(experiment, times):
    workload, env, words, phase = experiment
    ours = {remedy: modelled(workload, env, f"{words} {remedy}", phase) for remedy in times}
    pairs = [(a, b) for a, b in permutations(times, 2) if 2 * times[a] <= times[b]]
    assert pairs and [(a, b) for a, b in pairs if ours[a] >= ours[b]] == [], ours


def first_problem(workload, env, *words):
    logs = record(f"published_{workload}", *words, env=VIRTUAL_CLOCK | env).logs
    return report(logs)["problems"][0]


@pytest.mark.parametrize(
    ("workload", "env", "words", "remedy"),
    [
        ("stencil", GH200, "", "prefetch-to-gpu"),
        ("stencil", GH200, "mixed", "keep-on-gpu"),
        ("stencil", GH200, "mixed prefetch", "keep-on-gpu"),
        ("stencil", GH200, "pinned", "use-device"),
        ("stream", PCIE, "", "keep-on-host"),
        ("stream", PCIE, "tiles", "keep-on-host"),
        ("stream", NVLINK, "", "keep-on-host"),
        ("stream", NVLINK, "accessed-by", "keep-on-host"),
        ("stream", NVLINK, "tiles", "keep-on-host"),
    ],
)
def test_the_first_remedy_is_one_that_helped(workload, env, words, remedy):
    assert remedy_ids(first_problem(workload, env, *words.split()))[0] == remedy


def test_read_mostly_is_offered_for_the_input_and_not_for_the_output():
    """A call that followed no read by the host took 135 ms, which is what move-step gives."""
    assert remedy_ids(first_problem("gemm", {}))[:2] == ["move-step", "read-mostly"]
    remedies = remedy_ids(first_problem("gemm", {}, "output"))
    assert remedies[0] == "move-step" and not {"read-mostly", "keep-a-copy"} & set(remedies)
    assert remedy_ids(first_problem("gemm", {}, "output", "read-mostly")) == ["remove-advice"]
