"""What holds for the findings and problems of any job."""

import os
import random
from collections import Counter

import pytest
from harness import report
from logs import BASE, DTOH, EVICTION, KIB, MIB, MS, READ, WRITE
from scenes import ADVISE, BLOCK, MPI_COPY, PAGE, Scene, by_block, saved

SEEDS = range(int(os.environ.get("PROBLEM_SEEDS", "100")))
SIZES = (512, 3 * KIB, 80 * KIB, MIB, 2 * MIB, 5 * MIB)


def lay_out(choose):
    """Small arrays lie side by side, and large ones have blocks of their own."""
    small, large = BASE, BASE + 16 * MIB
    for size in choose.choices(SIZES, k=choose.randint(2, 7)):
        yield (small if size < MIB else large), size
        small, large = small + size * (size < MIB), large + 3 * BLOCK


def pages_of(choose, address, size):
    first, end = address // PAGE, -(-(address + size) // PAGE)
    if choose.random() < 0.5:
        first = choose.randrange(first, end)
    return first * PAGE, (end - first) * PAGE


class Process(Scene):
    """It keeps track of its pages, so that no move is one that the driver could not make."""

    def __init__(self, arrays, is_named, **process):
        super().__init__(**process)
        self.on_gpu, self.is_named = set(), is_named
        for array in arrays:
            self.create(*array)

    def create(self, address, size):
        self.array(f"at{address:x}" if self.is_named else None, address, size)

    def stretches(self, span, on_gpu):
        """Those of the span that are on one side, which then change sides."""
        found = []
        for page in range(span[0], sum(span), PAGE):
            if (page in self.on_gpu) == on_gpu:
                self.on_gpu ^= {page}
                start = found.pop()[0] if found and sum(found[-1]) == page else page
                found.append((start, page + PAGE - start))
        return found

    def act(self, verb, code, array, span, access):
        if verb == "gpu":
            self.gpu(f"kernel{code}", *self.stretches(span, False), access=access)
        elif verb == "prefetch":
            for part in self.stretches(span, False):
                self.prefetch(f"load{code}", *part)
        elif verb == "advise":
            self.hint("advise", ADVISE, *span, 3 + code)
        elif verb == "replace":
            self.release(array[0])
            self.create(*array)
            if array[1] >= MIB:
                self.stretches(array, True)
        elif verb == "throttle":
            self.add(self.now, "thrashing", address=span[0], bytes=PAGE, devices=1, flags=1)
            for page in range(span[0], min(sum(span), span[0] + 50 * PAGE), PAGE):
                self.add(self.now, "throttling", address=page, duration=MS)
            self.pass_time(MS)
        elif verb == "evict":
            for block, _ in by_block(*span):
                for part in self.stretches((block // BLOCK * BLOCK, BLOCK), True):
                    self._copy(DTOH, *part, EVICTION)
        else:
            for part in self.stretches(span, True):
                self.host(f"host{code}", *part, access, callees=MPI_COPY if code == 0 else ())


def job(seed, is_named):
    choose = random.Random(seed)
    arrays = list(lay_out(choose))
    verbs = ["gpu"] * 6 + ["host"] * 5 + ["prefetch", "advise", "replace", "throttle", "evict"]
    loop = []
    for verb in ["gpu", *choose.choices(verbs, k=choose.randint(3, 12))]:
        array = choose.choice(arrays)
        access = choose.choice((READ, WRITE))
        loop.append((verb, choose.randrange(3), array, pages_of(choose, *array), access))
    ranks = choose.randint(1, 3)
    for rank in range(ranks):
        process = Process(arrays, is_named, rank=rank, ranks=ranks)
        process.act("gpu", 0, None, (BASE, 0), READ)
        for step in loop * choose.choice((2, 4, 12)):
            process.act(*step)
        yield process


def moved(figures):
    return figures["htod_bytes"] + figures["dtoh_bytes"] + figures["dtod_bytes"]


def saving_ns(claim):
    return (claim["saving"]["gpu_ns"] or 0) + claim["saving"]["host_ns"] if claim["saving"] else 0


def verdicts(result):
    sites = {row["allocation"]: row["site"] for row in result["rows"]}
    findings = [
        str((sites[f["allocation"]], f["id"], f["bytes"], f["ranges"], f["remedies"]))
        for f in result["findings"]
    ]
    problems = [
        (p["cause"], str(p["remedies"]), *sorted(findings[index] for index in p["findings"]))
        for p in result["problems"]
    ]
    return sorted(findings), sorted(problems)


@pytest.mark.parametrize("seed", SEEDS)
def test_bytes_count_once_savings_fit_the_run_and_names_change_nothing(seed, tmp_path):
    result = report(saved(job(seed, is_named=False), tmp_path))
    findings, claimed = result["findings"], Counter()
    for finding in findings:
        claimed[finding["allocation"]] += finding["bytes"]
    for row in result["rows"]:
        assert claimed[row["allocation"]] <= moved(row)
    members = sorted(index for problem in result["problems"] for index in problem["findings"])
    assert members == list(range(len(findings)))
    assert sum(p["bytes"] for p in result["problems"]) == claimed.total()

    for log in tmp_path.iterdir():
        alone = report(log)
        waits = sum(saving_ns(f) for f in alone["findings"])
        assert max(waits, saving_ns(alone)) <= alone["duration_ns"]
        for claim in (alone, *alone["problems"], *alone["findings"]):
            ends = claim["saving"] or {"low_ns": 0, "high_ns": 0}
            assert ends["low_ns"] <= saving_ns(claim) <= ends["high_ns"] <= alone["duration_ns"]
        assert all((f["cost_ns"] or 0) <= alone["duration_ns"] for f in alone["findings"])

    assert verdicts(report(saved(job(seed, is_named=True), tmp_path))) == verdicts(result)
