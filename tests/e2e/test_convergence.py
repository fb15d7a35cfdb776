"""Following the first problem's first remedy, round after round, comes to an end."""

import os
import random
from collections import Counter
from dataclasses import replace

import pytest
from harness import TRACKS_BY_DEFAULT, report
from logs import KIB, MIB
from programs import BLOCK, Program, Step, remedy_ids
from remedies import apply, first_step
from simulated import VIRTUAL_CLOCK
from test_advice_property import paced

SEEDS = range(*map(int, os.environ.get("CONVERGENCE_SEEDS", "60").split(":")))
LESSONS = (3392, 3499, 4445, 4631, 4937, 5989, 8780, 8818)
ROUNDS = 4
MACHINES = ({}, {}, {"SIM_COHERENT": 1, "SIM_PAGE_SIZE": 65536}, {"SIM_DEVICES": 2})

pytestmark = pytest.mark.skipif(
    not TRACKS_BY_DEFAULT, reason="a coherent machine is clear only where malloc is tracked"
)


def sweep(choose, program, name, size):
    program.filled(name, size)
    mode, repeats = choose.choice("ru"), choose.choice((1, 1, 2, 5))
    tile, is_prefetched = choose.choice((size, BLOCK, 2 * BLOCK)), choose.random() < 0.35

    def step():
        for at in range(0, size, tile):
            part = {"offset": at, "size": min(tile, size - at)}
            if is_prefetched:
                program.prefetch(name, **part)
            for _ in range(repeats):
                program.kernel(f"sweep_{name}", name, mode, **part)

    return step


def lookups(choose, program, name, size):
    program.filled(name, 3 * size)
    return lambda: program.kernel(f"gather_{name}", name, "s")


def turns_with_host(choose, program, name, size):
    program.filled(name, size)
    gpu, host = choose.choice(("rr", "ur", "wr", "rw", "uu"))
    host_size, is_prefetched = choose.choice((8, 256 * KIB, size)), choose.random() < 0.3

    def step():
        if is_prefetched:
            program.prefetch(name)
        program.kernel(f"advance_{name}", name, gpu)
        program.host(name, host, size=min(size, host_size))

    return step


def on_both_gpus(choose, program, name, size):
    program.filled(name, min(size, 4 * MIB))
    modes = choose.choice(("rr", "ww", "wr"))

    def step():
        for device in (1, 0):
            program.gpu(device)
            program.kernel(f"share_{name}", name, modes[device])

    return step


def temporary(choose, program, name, size):
    def step():
        program.allocate(name, min(size, 4 * MIB))
        program.kernel(f"make_{name}", name, "w")
        program.free(name)

    return step


def idle_prefetches(choose, program, name, size):
    program.filled(name, min(size, BLOCK))

    def step():
        for _ in range(12):
            program.prefetch(name)
            program.kernel(f"offload_{name}", name, "r")

    return step


def generated(seed):
    """One or two habits, each on an array of its own."""
    choose = random.Random(seed)
    machine = MACHINES[seed % len(MACHINES)]
    program = Program(VIRTUAL_CLOCK | machine | {"SIM_GPU_MIB": choose.choice((12, 16, 32, 128))})
    habits = [sweep, sweep, lookups, turns_with_host, temporary, idle_prefetches]
    habits += [on_both_gpus] * 3 * ("SIM_DEVICES" in machine)
    steps = [
        choose.choice(habits)(choose, program, name, choose.choice((1, 4, 6, 10, 18)) * MIB)
        for name in ("a", "b")[: choose.randint(1, 2)]
    ]
    for _ in range(choose.choice((4, 6, 12))):
        for step in steps:
            step()
    return program.with_steps(paced([*program.steps, Step("pause")]))


def is_written(program, array):
    uses = [step for step in program.steps if step.uses(array) and step.verb in ("kernel", "host")]
    return any(span.mode in "uw" for step in uses[1:] for span in step.spans if span.array == array)


def first_that_holds(program, claim, array):
    """A user knows whether anything writes an array, and skips a remedy whose condition fails."""
    fails = "nothing writes" if is_written(program, array) else "add to it"
    return first_step([r["id"] for r in claim["remedies"] if fails not in (r["condition"] or "")])


def follow(program, result):
    problem = result["problems"][0]
    wanted = first_that_holds(program, problem, problem["allocations"][0])
    for finding in (result["findings"][index] for index in problem["findings"]):
        if wanted[:1] == first_that_holds(program, finding, finding["allocation"])[:1]:
            ids = [remedy for remedy in wanted if remedy in remedy_ids(finding)]
            program = apply(program, finding, *ids)
    return program, (problem["cause"], *sorted(problem["allocations"]), *wanted)


def rounds_of(seed):
    """The remedies that were followed. It fails unless each helps, and they end."""
    program = generated(seed)
    states, followed, before = [Counter(program.steps)], [], None
    while True:
        outcome = program.run()
        result = report(outcome.logs)
        assert not before or outcome.modelled_ns <= 1.05 * before.modelled_ns, followed
        if result["verdict"] == "clear" or "no safe remedy is left" in outcome.text:
            return followed
        assert len(followed) < ROUNDS and result["problems"], (followed, outcome.text)
        program, remedy = follow(program, result)
        assert remedy not in followed, (followed, "repeats")
        followed.append(remedy)
        state = Counter(replace(step) for step in program.steps)
        assert state not in states, (followed, "changes nothing")
        for earlier, later in zip(states, states[1:], strict=False):
            added = later - earlier
            assert not added or added & state or not calls_in(added), (followed, "undoes")
        states.append(state)
        before = outcome


def calls_in(steps):
    return all(step.verb in ("prefetch", "advise") for step in steps)


@pytest.mark.parametrize("start", SEEDS[::20])
def test_every_program_ends_clear_or_with_no_safe_remedy(start):
    rounds = [rounds_of(seed) for seed in range(start, start + 20)]
    assert sum(map(bool, rounds)) > len(rounds) * 3 / 4, "most programs must have needed advice"


@pytest.mark.parametrize("seed", LESSONS)
def test_a_known_way_to_go_astray_is_avoided(seed):
    assert len(rounds_of(seed)) <= ROUNDS
