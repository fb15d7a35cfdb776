"""Checks that use only cudaMalloc and pinned memory, and so are safe on any GPU."""

from __future__ import annotations

from collections import Counter
from statistics import median

from bench import ALL_KINDS, Bench, Outcome
from scans import SCANNED, kernels_of

LAUNCHES = 100
TIMED_LAUNCHES = 5000
KIND_NAMES = (
    *("host to GPU", "GPU to host", "CPU faults", "GPU faults"),
    *("thrashing", "throttling", "remote maps", "GPU to GPU"),
)
STAGES = {
    "injection": "InitializeInjection",
    "init": "CU_INIT_FINISHED",
    "context": "CONTEXT_CREATED",
}


def configure_result(outcome: Outcome) -> str:
    results = [
        f"{step} gave {outcome.values(step)[0]}"
        for step in ("configure", "enable")
        if outcome.values(step)
    ]
    return ", ".join([*results, *filter(None, [outcome.failure])]) or "never reached"


def check_injection(bench: Bench) -> None:
    outcome = bench.probe("plain", LAUNCHES)
    subscribed = outcome.values("subscribe")
    text = f"CUPTI {outcome.values('version')}, subscribe gave {subscribed} {outcome.failure}"
    bench.expect("injection", subscribed == [0] and not outcome.failure, text)
    calls = sum(call["name"].startswith("cuLaunch") for call in outcome.of("callback"))
    bench.expect("driver callbacks", calls == LAUNCHES, f"{calls} for {LAUNCHES} launches")
    kernels, late = len(outcome.of("kernel")), len(outcome.of("kernel", at_exit=1))
    bench.expect("kernel records", kernels == LAUNCHES, f"{kernels} of {LAUNCHES}")
    flushed = outcome.values("flush")
    bench.expect("flush at exit", flushed == [0], f"gave {flushed}, and {late} kernel records")


def check_configuring(bench: Bench) -> None:
    for kind, name in zip(ALL_KINDS, KIND_NAMES):  # noqa: B905 (strict needs Python 3.10)
        bench.answer(f"counter {name}", configure_result(bench.probe("plain", 2, kinds=kind)))
    for stage, name in STAGES.items():
        bench.answer(f"all at {name}", configure_result(bench.probe("plain", 2, stage=stage)))


def check_collector(bench: Bench) -> None:
    outcome = bench.record("plain", bench.target / "check/plain", LAUNCHES)
    events = bench.events("plain")
    kernels = [event for event in events if event["event"] == "operation" and event["kind"] == 0]
    launches = Counter(e["correlation"] for e in events if e["event"] == "launch" and e["stack"])
    matched = sum(launches[kernel["correlation"]] == 1 for kernel in kernels)
    text = f"{matched} of {LAUNCHES} kernels have their launch and its stack {outcome.failure}"
    bench.expect("collector", matched == LAUNCHES and not outcome.failure, text)
    coverage = bench.report("plain").get("coverage", {})
    notes = " ".join(note["text"] for note in coverage.get("notes", []))
    is_complete = bool(coverage.get("complete"))
    bench.expect("log", is_complete, "complete" if is_complete else notes or "there is no report")


def check_devices(bench: Bench) -> None:
    """Settles whether DEVICE records come to a tool that the driver loads while it starts."""
    events = bench.events("plain")
    devices = [e for e in events if e["event"] == "device" and e["uuid"] and e["memory_bytes"]]
    asked = any(e["event"] == "property" and e["key"] == "devices_from" for e in events)
    names = ", ".join(sorted({device["name"] for device in devices})) or "none"
    bench.expect("devices", bool(devices), f"{names}, from {'the driver' if asked else 'CUPTI'}")


def check_device_memory(bench: Bench) -> None:
    outcome = bench.record("device_memory", bench.target / "check/device_memory")
    events = [e for e in bench.events("device_memory") if e["event"] == "device_memory"]
    seen = [(event["bytes"] >> 20, event["is_freed"]) for event in events if event["stack"]]
    expected = [(mib, is_freed) for mib in (2, 4, 6, 8, 10) for is_freed in (0, 1)]
    text = f"{len(seen)} of {len(expected)} allocations and frees {outcome.failure}"
    bench.expect("device memory", seen == expected and not outcome.failure, text)


def check_scans(bench: Bench) -> None:
    """Settles whether CUPTI shows cubins, graph nodes and functors' copies as we take it to."""
    outcome = bench.record("passed", bench.target / "check/passed")
    kernels = kernels_of(bench.events("passed"))
    told = [line.split(":") for line in outcome.output.splitlines()]
    is_whole = len(kernels) == len(told) > 0 and not outcome.failure
    bench.expect("scans", is_whole, f"{len(kernels)} of {len(told)} kernels {outcome.failure}")
    for (way, addresses), kernel in zip(told, kernels):  # noqa: B905 (strict needs Python 3.10)
        expected = {int(word) for word in addresses.split()}
        text = f"{len(expected & set(kernel.arrays))} of {len(expected)} pinned buffers"
        if kernel.outcome != SCANNED:
            text = f"unscanned, with outcome {kernel.outcome}"
        bench.expect(f"scan, {way}", set(kernel.arrays) == expected, text)


def measure_launches(bench: Bench) -> None:
    command = (bench.target / "check/plain", TIMED_LAUNCHES)
    ways = {
        "alone": lambda: bench.run(*command),
        "recorded": lambda: bench.record("launches", *command),
        "without stacks": lambda: bench.record("launches", "--no-launch-stacks", *command),
    }
    for name, way in ways.items():
        outcomes = [way() for _ in range(3)]
        failure = max(outcome.failure for outcome in outcomes)
        cost = failure or f"{median(int(outcome.output) for outcome in outcomes):.0f} ns"
        bench.answer(f"a launch, {name}", cost)


def run_plain_checks(bench: Bench) -> None:
    bench.say("\nWith cudaMalloc and pinned memory (a CUPTI result of 0 is success)")
    check_injection(bench)
    check_configuring(bench)
    check_collector(bench)
    check_devices(bench)
    check_device_memory(bench)
    check_scans(bench)
    measure_launches(bench)
