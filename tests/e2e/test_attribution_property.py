"""Seeded random runs against a naive reading of the attribution rules."""

import random
from collections import Counter
from dataclasses import dataclass

import pytest
from harness import report
from logs import BASE, DRIVER, DTOH, FAULT, HTOD, KIB, MS, US, Log
from views import VIEWS, assert_adds_up

PAGE, PAGES, SPAN, NOBODY = 4 * KIB, 24, 200 * MS, "(unattributed)"


@dataclass
class Life:
    name: str
    base: int
    end: int
    born: int
    died: int


class Run:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.log = Log()
        # Distinct times, so that no rule depends on how ties are broken.
        self.times = iter(self.random.sample(range(1, SPAN), 2000))
        self.lives, self.kernels, self.regions, self.migrations, self.faults = [], [], [], [], []
        self.add_allocations()
        self.add_work()
        self.add_traffic()

    def sorted_times(self, count):
        return sorted(next(self.times) for _ in range(count))

    def add_allocations(self):
        base = BASE
        while base < BASE + PAGES * PAGE:
            room = 512 * self.random.randint(1, 40)
            times = self.sorted_times(2 * self.random.randint(0, 3))
            for born, died in zip(times[::2], times[1::2], strict=True):
                size = self.random.randint(1, room)
                self.lives.append(Life(f"a{len(self.lives)}", base, base + size, born, died))
                self.log.allocate(born, base, size, self.lives[-1].name)
                self.log.free(died, base)
            base += room

    def add_work(self):
        for thread in (1, 2):
            times = self.sorted_times(8)
            for start, end in ((0, 7), (1, 4), (2, 3), (5, 6)):
                self.regions.append((thread, times[start], times[end], f"r{thread}{start}"))
                self.log.region(times[start], times[end], f"r{thread}{start}", thread)
        for index in range(30):
            launched, start = self.sorted_times(2)
            end = start + self.random.randint(US, 20 * MS)
            thread, device = self.random.choice((1, 2)), self.random.randint(0, 1)
            path = tuple(n for t, s, e, n in self.regions if t == thread and s < launched < e)
            self.kernels.append((start, end, device, f"k{index}", path or None))
            self.log.kernel(launched, start, end, f"k{index}", thread, device=device)

    def add_traffic(self):
        for _ in range(300):
            time, device = next(self.times), self.random.randint(0, 1)
            address = BASE + PAGE * self.random.randrange(PAGES)
            if self.random.random() < 0.3:
                duration = self.random.randint(1, 4 * MS)
                self.faults.append((time, time + duration, device, address))
                self.log.gpu_fault(time, duration, address, device=device)
            else:
                size, direction = PAGE * self.random.randint(1, 4), self.random.choice((HTOD, DTOH))
                self.migrations.append((time, device, direction, address, size))
                cause = self.random.choice((FAULT, DRIVER))
                self.log.migrate(time, direction, address, size, cause, device=device)

    def owners(self, time, address, size):
        """Bytes by owner, in address order."""
        lives = [a for a in self.lives if a.base < address + size and address < a.end]
        near = [a for a in lives if a.born <= time < a.died] or sorted(
            (a for a in lives if a.born - 5 * MS <= time <= a.died + 5 * MS),
            key=lambda a: max(a.born - time, time - a.died),
        )
        edges = {min(max(e, address), address + size) for a in near for e in (a.base, a.end)}
        edges = sorted(edges | {address, address + size})
        shares = Counter()
        for start, end in zip(edges, edges[1:], strict=False):
            shares[next((a.name for a in near if a.base <= start < a.end), NOBODY)] += end - start
        return shares

    def page_owner(self, time, address):
        shares = self.owners(time, address, PAGE)
        return max((name for name in shares if name != NOBODY), key=shares.get, default=NOBODY)

    def stalls(self):
        stalls, covered = Counter(), Counter()
        for start, end, device, address in sorted(self.faults):
            time = max(0, end - max(start, covered[device]))
            covered[device] = max(covered[device], end)
            moved = Counter()
            for when, where, _, first, size in sorted(self.migrations):
                if where == device and start <= when < end:
                    moved.update(self.owners(when, first, size))
            moved = moved or Counter({self.page_owner(start, address): 1})
            shares = Counter({name: time * size // moved.total() for name, size in moved.items()})
            shares[max(moved, key=moved.get)] += time - shares.total()
            stalls.update(shares)
        return stalls

    def round_trips(self):
        trips, away = Counter(), set()
        for time, _, direction, address, size in sorted(self.migrations):
            for life in self.lives:
                if life.name not in self.owners(time, address, size):
                    continue
                first, last = max(address, life.base), min(address + size, life.end) - 1
                for page in ((life.name, p) for p in range(first // PAGE, last // PAGE + 1)):
                    trips[page] += direction == HTOD and page in away
                    (away.add if direction == DTOH else away.discard)(page)
        names = {name for name, _ in trips}
        return Counter({n: max(c for (name, _), c in trips.items() if name == n) for n in names})


def column(result, key, metric):
    figures = Counter()
    for row in result["rows"]:
        figures[tuple(row[key]) if isinstance(row[key], list) else row[key]] += row[metric]
    return +figures


@pytest.mark.parametrize("seed", range(25))
def test_random_run(seed, tmp_path):
    run = Run(seed)
    log = run.log.save(tmp_path, block_size=17, shuffle=run.random)
    by_allocation = report(log)
    for direction, metric in ((HTOD, "htod_bytes"), (DTOH, "dtoh_bytes")):
        expected = Counter()
        for time, _, way, address, size in run.migrations:
            expected.update(run.owners(time, address, size) if way == direction else {})
        assert column(by_allocation, "allocation", metric) == expected
    faults = Counter(run.page_owner(start, address) for start, _, _, address in run.faults)
    assert column(by_allocation, "allocation", "gpu_fault_groups") == faults
    assert column(by_allocation, "allocation", "gpu_stall_ns") == +run.stalls()
    assert column(by_allocation, "allocation", "round_trips") == +run.round_trips()

    # Outside kernels a migration goes with its fault, so only a lower bound is simple there.
    by_work = report("--by", "kernel,region", log)
    kernels = Counter()
    for time, device, direction, _, size in run.migrations:
        running = [k for k in run.kernels if k[2] == device and k[0] <= time <= k[1]]
        if running and direction == HTOD:
            kernels[max(running)[3]] += size
    assert kernels <= column(by_work, "kernel", "htod_bytes")
    regions = {name: path for *_, name, path in run.kernels}
    for row in by_work["rows"]:
        assert not row["kernel"] or tuple(row["region"] or ()) == (regions[row["kernel"]] or ())

    for view in VIEWS:
        result = report("--by", view, log)
        assert result["totals"] == by_allocation["totals"]
        assert_adds_up(result)
    assert_adds_up(report("--by", "kernel", "--allocation", "a1*", "--time", "50ms:150ms", log))
