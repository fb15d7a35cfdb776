"""Measures what recording adds to a program, against a CUPTI that does nothing.

Usage: collector.py BUILD
"""

import glob
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
LOOPS = BUILD / "tests/bench/collector_loops"
STAND_IN = BUILD / "tests/bench/libcollector_cupti.so"
RECORD_RATES = (2e6, 5e6, 8e6)
STARTS = 300
TOUCHED_MIB, TOUCH_ROUNDS = 1024, 21


def figures(command: list[object], env: dict[str, str] | None = None) -> list[float]:
    words = [str(word) for word in command]
    output = subprocess.run(words, env=os.environ | (env or {}), stdout=subprocess.PIPE, check=True)
    return [float(word) for word in output.stdout.split()]


def recorded(*command: object) -> tuple[list[float], bool]:
    """The command's figures under um-record, and whether its log holds every event."""
    with tempfile.TemporaryDirectory() as folder:
        recorder = [BUILD / "bin/um-record", "--quiet", "--cupti", STAND_IN, "-o", folder]
        result = figures([*recorder, *command])
        reporter = [BUILD / "bin/um-report", "--format", "json", folder]
        report = json.loads(subprocess.run(reporter, stdout=subprocess.PIPE, check=True).stdout)
    return result, all(note["code"] != "dropped-records" for note in report["coverage"]["notes"])


def show_added_cost(title: str, loop: str, threads: int = 1) -> None:
    show_cost_in(title, LOOPS, loop, threads)


def show_cost_in(title: str, *command: object) -> None:
    bare, _ = figures([*command])
    (caller, writer), is_complete = recorded(*command)
    caveat = "" if is_complete else "; not valid, as events were dropped"
    print(
        f"{title}: {caller - bare:.0f} ns added, and {writer:.0f} ns on the writer thread{caveat}"
    )


def show_window_costs() -> None:
    inside, outside = ("--duration", "1h"), ("--delay", "1h")
    for loop in ("allocate", "launch", "nvtx", "kokkos"):
        bare, _ = figures([LOOPS, loop, 1])
        within, without = (recorded(*way, LOOPS, loop, 1)[0][0] - bare for way in (inside, outside))
        print(f"{loop}: {within:.0f} ns added inside a window, and {without:.0f} ns outside")
    bare, _ = figures([LOOPS, "nvtx", 1])
    (caller, _), _ = recorded("--capture-region", "exchange_halo", LOOPS, "nvtx", 1)
    print(f"NVTX push and pop that open and close the window: {caller - bare:.0f} ns added")


def show_heaptrack() -> None:
    title = "heaptrack, malloc and free, 20 frames"
    libraries = glob.glob("/usr/lib*/heaptrack/libheaptrack_preload.so")
    if not libraries:
        print(f"{title}: not measured, as heaptrack is not installed")
        return
    bare, _ = figures([LOOPS, "malloc", 1])
    with tempfile.TemporaryDirectory() as folder:
        env = {"LD_PRELOAD": libraries[0], "DUMP_HEAPTRACK_OUTPUT": f"{folder}/trace"}
        tracked, _ = figures([LOOPS, "malloc", 1], env)
    print(f"{title}: {tracked - bare:.0f} ns added")


def show_hooks_cost() -> None:
    bare, _ = figures([LOOPS, "malloc", 1])
    (hooked, _), _ = recorded("--system-memory", LOOPS, "malloc", 1)
    print(f"a small malloc and free, where malloc memory is tracked: {hooked - bare:.0f} ns added")


def show_record_rates() -> None:
    for rate in RECORD_RATES:
        (reached, cost), is_complete = recorded(LOOPS, "records", rate)
        outcome = "none dropped" if is_complete else "some dropped"
        print(f"UM records at {reached / 1e6:.1f} M a second: {outcome}, {cost:.0f} ns of CPU each")


def show_thread_memory() -> None:
    (bare,), ((taken,), _) = figures([LOOPS, "threads", 200]), recorded(LOOPS, "threads", 200)
    print(f"a live thread that has had 17 stacks: {taken - bare:.0f} KiB added")


def show_first_touch_cost() -> None:
    """Compares runs that follow one another, since the machine's speed drifts."""
    modes = {"by default": [], "with --fault-stacks": ["--fault-stacks"]}
    rounds = [
        [recorded(*options, LOOPS, "touch", TOUCHED_MIB)[0] for options in modes.values()]
        + [recorded("--no-fault-stacks", LOOPS, "touch", TOUCHED_MIB)[0]]
        for _ in range(TOUCH_ROUNDS)
    ]
    for mode, title in enumerate(modes):
        wall, cpu = (
            statistics.median(runs[mode][clock] / runs[-1][clock] - 1 for runs in rounds)
            for clock in range(2)
        )
        print(f"fault stacks {title}, first touches: {wall:+.1%} time, {cpu:+.1%} CPU time")


def start_milliseconds(env: dict[str, str]) -> float:
    start = time.perf_counter()
    os.waitpid(os.posix_spawnp("true", ["true"], env), 0)
    return (time.perf_counter() - start) * 1e3


def show_start_cost() -> None:
    plain = dict(os.environ)
    preloaded = plain | {"LD_PRELOAD": str(BUILD / "lib/libumprof.so")}
    added = [start_milliseconds(preloaded) - start_milliseconds(plain) for _ in range(STARTS)]
    print(f"preloading into a process without CUDA: {statistics.median(added):.2f} ms added")


def main() -> None:
    show_added_cost("managed allocate and free, 20 frames", "allocate")
    show_heaptrack()
    show_hooks_cost()
    show_added_cost("kernel launch, 20 frames", "launch")
    show_added_cost("kernel launch, 256 stacks of 28 frames in turn", "launch_sites")
    show_added_cost("that first launch, with 512 B that point to 8 of 10,000 arrays", "scan")
    show_added_cost("the same, with 64 of them", "scan_full")
    show_added_cost("the same, with 8 others each time", "scan_new")
    title = f"kernel launch, 30 frames of Python {platform.python_version()}"
    show_cost_in(title, sys.executable, Path(__file__).with_name("collector_python.py"), STAND_IN)
    for name in ("NVTX", "Kokkos"):
        show_added_cost(f"{name} push and pop, one thread", name.lower())
        show_added_cost(f"{name} push and pop, two threads at once", name.lower(), threads=2)
    clock, _ = figures([LOOPS, "clock", 1])
    print(f"two readings of the clock, which each pair includes: {clock:.0f} ns")
    show_window_costs()
    show_record_rates()
    show_thread_memory()
    show_first_touch_cost()
    show_start_cost()


if __name__ == "__main__":
    main()
