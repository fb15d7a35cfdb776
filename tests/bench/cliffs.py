"""Checks um-report on the logs that strain it most, at two sizes: cliffs.py BUILD.

Exits with 1 if a limit is passed. UM_REPORT names another binary to measure.
"""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

BUILD = Path(sys.argv[1])
UM_REPORT = os.environ.get("UM_REPORT", str(BUILD / "bin/um-report"))
MAKE_CLIFF, DATA = BUILD / "tests/bench/make_cliff", BUILD / "bench"
RUNS, SECONDS_MIN = 5, 3
# Ten times the events may take this much longer, as tables outgrow the processor's caches.
LINEAR_GROWTH = 20
CLOCK_STEP_S = 0.01


@dataclass(frozen=True)
class Cliff:
    title: str
    shape: str
    counts: tuple[int, int]
    options: tuple[str, ...] = ()
    mib: float | None = None  # at both sizes
    seconds: float | None = None  # at the first size
    seconds_at_most: float | None = None  # at both sizes
    twice_that_of: str | None = None  # another shape, at both sizes
    events: float = 1  # for each one of that shape; the time is compared for each event


class Cost(NamedTuple):
    seconds: float
    mib: float


MILLION, EVICTIONS, MIGRATIONS = (100_000, 1_000_000), (150_000, 1_500_000), (50, 500)
BY_REGION = ("--by", "region")
CLIFFS = (
    Cliff('ranges named "step N"', "steps", MILLION, mib=128),
    Cliff("  by region, folded", "steps", MILLION, (*BY_REGION, "--fold-regions"), mib=128),
    Cliff("distinct kernel names", "kernels", MILLION, mib=128),
    Cliff("ranges, 100 open, by region", "overlapping", (2_000, 20_000), BY_REGION, mib=128),
    Cliff("  as HTML", "overlapping", (2_000, 20_000), ("--format", "html"), mib=128),
    Cliff("threads that leave a range open", "threads", (50_000, 500_000)),
    Cliff("migrations of 4,096 allocations", "crowd", MIGRATIONS),
    Cliff("  from one line, with padding", "padded-crowd", MIGRATIONS),
    Cliff("evictions, 4,000 prefetches queued", "queued", EVICTIONS, twice_that_of="evictions"),
    Cliff("  with their arrivals", "queued-tiles", EVICTIONS, twice_that_of="tiles", events=1.5),
    Cliff("GiB that move both ways in blocks", "huge", (102, 1_024), mib=200),
    Cliff("  as HTML, folded", "steps", MILLION, ("--format", "html", "--fold-regions"), mib=128),
    Cliff("pieces, and prefetches of their pool", "pool", (10_000, 100_000), seconds=2),
    Cliff("cudaMalloc paths, with evictions", "device-paths", (10_000, 100_000)),
    Cliff("Python call paths", "python-paths", (20_000, 200_000), seconds_at_most=5),
)


def run_once(log: Path, options: tuple[str, ...]) -> Cost:
    command = ["/usr/bin/time", "-f", "%U %S %M", UM_REPORT, *options, str(log)]
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    user, system, kib = map(float, result.stderr.split()[-3:])
    return Cost(max(user + system, CLOCK_STEP_S), kib / 1024)


def measure(cliff: Cliff, count: int) -> dict[str, Cost]:
    """By shape, the median CPU time of all threads, and the peak memory.

    The shapes take turns, so that a slow spell of the machine falls on both.
    """
    shapes = [shape for shape in (cliff.shape, cliff.twice_that_of) if shape]
    logs = {shape: DATA / f"{shape}.umlog" for shape in shapes}
    for shape, log in logs.items():
        subprocess.run([MAKE_CLIFF, shape, str(count), log], check=True)
    runs: dict[str, list[Cost]] = {shape: [] for shape in shapes}
    while len(own := runs[cliff.shape]) < RUNS or sum(c.seconds for c in own) < SECONDS_MIN:
        for shape, log in logs.items():
            runs[shape].append(run_once(log, cliff.options))
    for log in logs.values():
        log.unlink()
    return {
        shape: Cost(statistics.median(c.seconds for c in costs), max(c.mib for c in costs))
        for shape, costs in runs.items()
    }


def check(cliff: Cliff) -> bool:
    measured = [measure(cliff, count) for count in cliff.counts]
    costs = [by_shape[cliff.shape] for by_shape in measured]
    growth = costs[1].seconds / costs[0].seconds
    limits = {f"{growth:.1f} x the time": growth <= LINEAR_GROWTH}
    if cliff.mib:
        limits[f"limit {cliff.mib} MiB"] = all(cost.mib <= cliff.mib for cost in costs)
    if cliff.seconds:
        limits[f"limit {cliff.seconds} s"] = costs[0].seconds <= cliff.seconds
    if cliff.seconds_at_most:
        limits[f"limit {cliff.seconds_at_most} s"] = costs[1].seconds <= cliff.seconds_at_most
    for count, by_shape in zip(cliff.counts, measured, strict=True):
        if cliff.twice_that_of:
            ratio = by_shape[cliff.shape].seconds / by_shape[cliff.twice_that_of].seconds
            limits[f"{ratio:.1f} x without at {count:,}"] = ratio <= 2 * cliff.events
    figures = "".join(
        f"{count:>10,}:{cost.seconds:6.2f} s {cost.mib:4.0f} MiB"
        for count, cost in zip(cliff.counts, costs, strict=True)
    )
    verdicts = "; ".join(text + ("" if holds else " MISSED") for text, holds in limits.items())
    print(f"{cliff.title:<38}{figures}  {verdicts}", flush=True)
    return all(limits.values())


if __name__ == "__main__":
    DATA.mkdir(exist_ok=True)
    missed = [cliff for cliff in CLIFFS if not check(cliff)]
    sys.exit(1 if missed else 0)
