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
        self.causes, self.idle_faults = {}, []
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
                cause = self.causes[time] = self.random.choice((FAULT, DRIVER))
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

    def companion(self, time, direction):
        """The allocation that padding moves with: the last to move, or else the next."""
        moves = [(t, way, self.owners(t, at, size)) for t, _, way, at, size in self.migrations]
        owned = sorted((t, way, shares) for t, way, shares in moves if set(shares) != {NOBODY})
        near = [m for m in owned if m[0] < time][-1:] + [m for m in owned if m[0] > time]
        for when, way, shares in near:
            if way == direction and abs(when - time) <= MS:
                return max((name for name in shares if name != NOBODY), key=shares.get)
        return NOBODY

    def payers(self, time, address, size):
        """Who bears the time of a move to the GPU, as bytes."""
        shares = self.owners(time, address, size)
        del shares[NOBODY]
        if shares:
            return {name: size * part / shares.total() for name, part in shares.items()}
        is_padding = self.causes[time] == DRIVER
        return {self.companion(time, HTOD) if is_padding else NOBODY: size}

    def stalls(self):
        """Also notes the faults that moved nothing, which count as a use of their page's owner."""
        stalls, covered = Counter(), Counter()
        for start, end, device, address in sorted(self.faults):
            time = max(0, end - max(start, covered[device]))
            covered[device] = max(covered[device], end)
            moved = Counter()
            for when, where, direction, first, size in sorted(self.migrations):
                if where == device and direction == HTOD and start <= when < end:
                    moved.update(self.payers(when, first, size))
            if time and not moved:
                self.idle_faults.append((end, self.page_owner(start, address)))
            moved = moved or Counter({self.page_owner(start, address): 1})
            stalls.update({name: time * size / moved.total() for name, size in moved.items()})
        return +stalls

    def round_trips(self):
        """A page's history ends when a new allocation first uses it, unless another still does."""
        trips, away, used, most = Counter(), set(), [], Counter()
        lives = {life.name: life for life in self.lives}

        def use(time, life):
            if life in used:
                return
            kept = {p for a in used if a.born <= time < a.died for p in pages_of(a.base, a.end)}
            whole = range(-(-life.base // PAGE), life.end // PAGE)
            for page in pages_of(life.base, life.end):
                if page in whole or page not in kept:
                    trips[page] = 0
                    away.discard(page)
            used.append(life)

        for time, *event in sorted(self.migrations + self.idle_faults):
            names = event if len(event) == 1 else self.owners(time, *event[2:])
            owners = [lives[name] for name in names if name != NOBODY]
            for life in owners:
                use(time, life)
            if len(event) == 1 or not owners:
                continue
            _, direction, address, size = event
            for page in pages_of(address, address + size):
                if direction == HTOD and page in away:
                    trips[page] += 1
                    for name in set(self.owners(time, address, size)) - {NOBODY}:
                        if page in pages_of(lives[name].base, lives[name].end):
                            most[name] = max(most[name], trips[page])
                (away.add if direction == DTOH else away.discard)(page)
        return most


def pages_of(base, end):
    return range(base // PAGE, (end - 1) // PAGE + 1)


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
    stalls = column(by_allocation, "allocation", "gpu_stall_ns")
    assert dict(stalls) == pytest.approx(dict(run.stalls()), rel=2e-3, abs=100)
    assert stalls.total() == round(run.stalls().total())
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
