"""Following the first remedy never makes a generated program slower, in the simulator's model."""

import os
import random

import pytest
from logs import KIB, MIB
from programs import BLOCK, HOST, Program, Step, remedy_ids
from remedies import apply, first_step

SEEDS = range(*map(int, os.environ.get("ADVICE_SEEDS", "40").split(":")))
BATCH = 40
# Each of these showed a way to do harm.
LESSONS = (111, 119, 128, 178, 216, 380, 512, 708, 1177, 1519, 1589, 1672, 1814, 2314)
LESSONS += (3457, 3582, 3711, 3729, 3736, 5321, 5560, 6995, 7286, 7653, 8988, 9342)
LESSONS += (10060, 10709, 12185, 15366, 15843, 18595, 18655, 19227, 21543)
LESSONS += (23250, 23441, 24960, 26926)
CALLS = {
    *("prefetch-to-gpu", "prefetch-to-host", "prefetch-in-tiles", "move-prefetch"),
    *("remove-prefetch", "keep-on-host", "keep-on-gpu", "trim-prefetch", "remove-advice"),
}
SIZES = (64, 96 * KIB, MIB, 2 * MIB, 3 * MIB, 4 * MIB, 6 * MIB, 10 * MIB, 18 * MIB)


def kernels_of(choose, program, name):
    """One phase of a step, as a function of the step's number."""
    arrays = choose.sample(
        sorted(program.sizes), min(len(program.sizes), choose.choice((1, 1, 2, 3)))
    )
    modes = [choose.choice("ru") for _ in arrays]
    order = choose.choice(("whole", "whole", "whole", "tiles", "backwards", "part", "window"))
    repeats, is_interleaved = choose.choice((1, 1, 2, 5)), choose.randint(0, 1)
    size = program.sizes[arrays[0]]
    tiles = [(at, min(BLOCK, size - at)) for at in range(0, size, BLOCK)]
    part = choose.choice(tiles)

    def steps(number):
        parts = {"whole": [(0, size)], "tiles": tiles, "backwards": tiles[::-1], "part": [part]}
        others = [program.span(*pair) for pair in zip(arrays[1:], modes[1:], strict=True)]
        return [
            Step(
                "kernel", (program.span(arrays[0], modes[0], *where), *others), name, is_interleaved
            )
            for where in parts.get(order, [tiles[number % len(tiles)]])
            for _ in range(repeats)
        ]

    return steps


def host_phase_of(choose, program):
    array, mode = choose.choice(sorted(program.sizes)), choose.choice("rruw")
    size = min(program.sizes[array], choose.choice((8, 256 * KIB, 4 * MIB, 32 * MIB)))
    return lambda _: [Step("host", (program.span(array, mode, size=size),))]


def generated(seed):
    choose = random.Random(seed)
    env = {
        "SIM_GPU_MIB": choose.choice((8, 12, 16, 24, 32, 128)),
        "SIM_COHERENT": int(seed % 8 == 7),
    }
    env["SIM_DEVICES"] = 1 + (seed % 8 == 3)
    program = Program(env)
    arrays = {f"a{n}": choose.choice(SIZES) for n in range(choose.randint(1, 4))}
    short_lived = {name for name in arrays if choose.random() < 0.15}
    on_gpu = {name for name in arrays if choose.random() < 0.3}

    def create(name):
        program.allocate(name, arrays[name])
        if name in on_gpu:
            program.kernel("clear", name, "w")
        else:
            program.host(name, "w")

    for name in arrays:
        create(name)
    if choose.random() < 0.2:
        program.prefetch(choose.choice(sorted(arrays)))
    phases = [kernels_of(choose, program, f"k{n}") for n in range(choose.randint(1, 3))]
    if choose.random() < 0.4:
        phases.insert(choose.randint(0, len(phases)), host_phase_of(choose, program))
    for number in range(choose.choice((1, 2, 5))):
        for place, phase in enumerate(phases):
            if env["SIM_DEVICES"] > 1:
                program.gpu(place % 2)
            program.steps += phase(number)
        for name in sorted(short_lived):
            program.free(name)
            create(name)
    if choose.random() < 0.5:
        program.host(choose.choice(sorted(arrays)), "r")
    return program.with_steps(paced(program.steps))


def paced(steps):
    """These programs compute nothing, so without pauses any gain would make other pages thrash."""
    for step in steps:
        yield from (Step("pause"), step, Step("pause")) if step.verb in ("host", "gpu") else (step,)


def first_calls(finding):
    """The first remedy if it is a call, with the prefetch the other way that goes with it. After
    "do the host's work on the GPU", the next one is taken, since that can often not be done. So it
    is after one for data that nothing writes, which nobody would apply without knowing."""
    ids = [
        remedy["id"]
        for remedy in finding["remedies"]
        if remedy["id"] != "move-step" and "nothing writes" not in (remedy["condition"] or "")
    ]
    if not ids or ids[0] not in CALLS:
        return []
    return first_step(ids)


def follow_advice(seed):
    """For each finding whose first remedy is a call: the time after it, as a share of before."""
    program = generated(seed)
    before = program.run()
    shares = {}
    for finding in before.findings:
        if first_calls(finding):
            checksum, modelled_ns = apply(program, finding, *first_calls(finding)).modelled()
            assert checksum == before.checksum
            key = (seed, finding["id"], finding["allocation"], *remedy_ids(finding))
            shares[key] = modelled_ns / before.modelled_ns
    return shares


def harm_in(outcomes):
    return {key: share for shares in outcomes for key, share in shares.items() if share > 1.05}


@pytest.mark.parametrize("start", SEEDS[::BATCH])
def test_most_programs_gain_and_no_first_remedy_makes_one_slower(start):
    outcomes = [follow_advice(seed) for seed in range(start, start + BATCH)]
    assert harm_in(outcomes) == {}
    assert sum(min(shares.values(), default=1) < 0.95 for shares in outcomes) > BATCH / 2


@pytest.mark.parametrize("seed", LESSONS)
def test_a_known_way_to_do_harm_is_avoided(seed):
    assert harm_in([follow_advice(seed)]) == {}


def healthy(seed):
    """Its arrays fit and last, and each is prefetched to whoever uses it next."""
    choose = random.Random(seed)
    program = Program({"SIM_GPU_MIB": 128, "SIM_COHERENT": seed % 2})
    places = {}
    for name in (f"a{n}" for n in range(choose.randint(1, 4))):
        program.allocate(name, choose.choice(SIZES[3:]))
        if choose.random() < 0.7:
            program.host(name, "w")
        program.prefetch(name)
        program.kernel("start", name, "w")
        places[name] = 0
    for _ in range(choose.randint(1, 30)):
        name, place = choose.choice(sorted(places)), choose.choice((0, 0, 0, HOST))
        if places[name] != place:
            program.prefetch(name, place)
        places[name] = place
        if place == HOST:
            program.host(name, choose.choice("ruw"))
        else:
            program.kernel("advance", name, choose.choice("ruw"))
    return program


@pytest.mark.parametrize("seed", range(12))
def test_a_healthy_program_gets_no_finding(seed):
    assert healthy(seed).run().findings == []
