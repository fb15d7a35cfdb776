"""Naming the pieces of a pool changes no total, no round trip and no kind of finding."""

import random

import pytest
from harness import report
from logs import BASE, DRIVER, DTOD, DTOH, EVICTION, FAULT, HTOD, KIB, MIB, MS, US, USER, Log

PAGE, STEPS = 4 * KIB, 60
POOLS = ((BASE, 3 * MIB), (BASE + 4 * MIB, 600 * KIB + 512), (BASE + 4 * MIB + 601 * KIB, 2 * KIB))


def add_step(log, choose, time, spots):
    address, size = choose.choice(spots)
    device, action = choose.randint(0, 1), choose.random()
    access = choose.choice((1, 1, 1, 1, 1, 2)) if len(spots) % 2 else 1
    if action < 0.45:
        log.kernel(time, time + US, time + 400 * US, "step", device=device)
        log.gpu_fault(time + 2 * US, 90 * US, address, access=access, device=device)
        if action < 0.38:
            log.migrate(time + 10 * US, HTOD, address, PAGE, device=device)
            log.migrate(time + 12 * US, HTOD, address + PAGE, size - PAGE, DRIVER, device=device)
    elif action < 0.8:
        log.cpu_fault(time, address, access)
        log.migrate(time + 10 * US, DTOH, address, size)
    elif action < 0.85:
        log.migrate(time, DTOH, address, size, EVICTION, device=device)
    elif action < 0.9:
        log.migrate(time, choose.choice((HTOD, DTOH)), address, size, USER, device=device)
    elif action < 0.98:
        log.migrate(time, DTOD, address, size, FAULT, device=device, peer=1 - device)
    else:
        log.add(time, "thrashing", address=address, bytes=size, devices=1)


def traffic(seed):
    choose, log = random.Random(seed), Log()
    for number, (base, size) in enumerate(POOLS):
        log.allocate(0, base, size, f"pool{number}")
    spots = [(BASE + 4 * MIB + 596 * KIB, 2 * PAGE)]
    for _ in range(choose.randint(1, 5)):
        base, size = choose.choice(POOLS[:2])
        pages = choose.choice((2, 16, 100))
        spots.append((base + PAGE * choose.randrange(size // PAGE - pages), pages * PAGE))
    if choose.random() < 0.3:
        log.add(1, "call", thread=1, kind=1, argument=1, address=spots[-1][0], bytes=spots[-1][1])
    for step in range(1, STEPS):
        add_step(log, choose, step * MS, spots)
    return log


def name_pieces(log, seed):
    choose = random.Random(seed)
    for base, size in POOLS:
        cuts = sorted(choose.sample(range(0, size, 64), choose.randint(2, 30)))
        for start, end in zip(cuts, [*cuts[1:], size], strict=True):
            times = sorted(choose.sample(range(2, STEPS * MS), choose.choice((0, 1, 1, 2, 40))))
            for born, died in zip(times[::2], [*times[1::2], None], strict=False):
                name = log.string(f"piece{choose.randrange(12)}")
                log.add(born, "piece", address=base + start, bytes=end - start, name=name, source=1)
                if died:
                    log.add(died, "piece_end", address=base + start, source=1)


def verdict(log, path):
    result = report(log.save(path))
    trips = max(row["round_trips"] for row in result["rows"])
    return result["totals"], trips, {finding["id"] for finding in result["findings"]}


@pytest.mark.parametrize("seed", range(60))
def test_naming_pieces_changes_nothing(seed, tmp_path):
    log = traffic(seed)
    unnamed = verdict(log, tmp_path)
    assert unnamed[2], "a run without findings shows nothing"
    name_pieces(log, seed)
    assert verdict(log, tmp_path) == unnamed
