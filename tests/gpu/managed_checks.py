"""What only a GPU can settle about CUPTI's Unified Memory records, and the workloads."""

from __future__ import annotations

from statistics import median

from bench import NOT_AVAILABLE, Bench, Outcome
from plain_checks import STAGES, configure_result

MIB = 1 << 20
HTOD, DTOH, CPU_FAULT, REMOTE_MAP = 1, 2, 3, 7
TRIP_BYTES = 4 * MIB

# The finding that each workload is written to give; None where it only has to be recorded.
WORKLOADS = {
    "stream_add": "demand-migration",
    "ping_pong": "ping-pong",
    "cg_solve": "ping-pong",
    "streams": None,
    "thrashing": "thrashing",
    "read_only_sharing": "ping-pong",
    "false_sharing": "false-sharing",
    "gpu_first_touch": "gpu-first-touch",
    "wasted_prefetch": "wasted-prefetch",
    "allocation_churn": "allocation-churn",
    "harmful_advice": "harmful-advice",
    "gpu_bounce": "gpu-bounce",
    "remote_resident": "remote-resident",
}


def moved(outcome: Outcome, kind: int) -> int:
    return sum(outcome.values("counter", kind=kind))


def distinct(outcome: Outcome, kind: int, *fields: str) -> str:
    seen = {tuple(record[name] for name in fields) for record in outcome.of("counter", kind=kind)}
    lines = (" ".join(f"{name} {row[i]}" for i, name in enumerate(fields)) for row in sorted(seen))
    return outcome.failure or "; ".join(lines) or "no record"


def unless_unavailable(outcome: Outcome, text: str) -> str:
    return "not available here" if outcome.status == NOT_AVAILABLE else outcome.failure or text


def ask_about_records(bench: Bench) -> None:
    for stage, name in STAGES.items():
        trip = bench.probe("managed", "round-trip", stage=stage)
        flow = f"{len(trip.of('counter'))} records"
        bench.answer(f"flow from {name}", f"{configure_result(trip)}; {flow}")
    bench.answer("ids, host to GPU", distinct(trip, HTOD, "source", "destination"))
    bench.answer("ids, GPU to host", distinct(trip, DTOH, "source", "destination"))
    bench.answer("CPU fault flags", distinct(trip, CPU_FAULT, "flags"))
    wide = [pc >> 32 != 0 for pc in trip.values("counter", kind=CPU_FAULT)]
    bench.answer("CPU fault instructions", f"{sum(wide)} of {len(wide)} are wider than 32 bits")
    late = len(trip.of("counter", at_exit=1))
    text = f"{moved(trip, DTOH)} of the last {TRIP_BYTES} bytes came; {late} records at exit"
    bench.expect("last records", moved(trip, DTOH) >= TRIP_BYTES, text)
    mapped = bench.probe("managed", "remote-map")
    bench.answer("GPU 0 maps the host", distinct(mapped, REMOTE_MAP, "source", "destination"))


def ask_about_callbacks(bench: Bench) -> None:
    calls = bench.probe("managed", "calls")
    for prefix in ("cuMemAllocManaged", "cuMemAdvise", "cuMemPrefetch", "cuLaunch"):
        ids = [call["id"] for call in calls.of("callback") if call["name"].startswith(prefix)]
        bench.expect(f"one {prefix}", len(ids) == 1, f"callback ids {ids} {calls.failure}")


def ask_about_memory(bench: Bench) -> None:
    for scenario in ("variable", "pool"):
        outcome = bench.probe("managed", scenario)
        kinds = f"memory kinds {sorted(set(outcome.values('memory')))}"
        bench.answer(f"managed {scenario}", unless_unavailable(outcome, kinds))
    for scenario, subject in (("second-gpu", "a second GPU"), ("system", "malloc memory")):
        outcome = bench.probe("managed", scenario)
        text = f"records for {moved(outcome, HTOD)} of {TRIP_BYTES} bytes to the GPU"
        bench.answer(subject, unless_unavailable(outcome, text))


def measure_storm(bench: Bench) -> None:
    mebibytes, trips = (2, 2) if bench.is_simulated else (256, 20)
    arguments = ("storm", mebibytes, trips)
    storm = bench.probe("managed", *arguments)
    text = f"records for {moved(storm, DTOH)} of {mebibytes * trips * MIB} bytes to the host"
    dropped = sum(storm.values("dropped"))
    bench.answer("fault storm", storm.failure or f"{text}; {dropped} reported as dropped")
    command = (bench.target / "check/managed", *arguments)
    alone = median(bench.run(*command).seconds for _ in range(3))
    bench.answer("the storm, alone", f"{alone:.2f} s")
    for options in ((), ("--no-fault-stacks",), ("--migrations-only",), ("--fault-stacks",)):
        outcomes = [bench.record("".join(("storm", *options)), *options, *command) for _ in "123"]
        seconds = median(outcome.seconds for outcome in outcomes)
        cost = max(o.failure for o in outcomes) or f"{seconds:.2f} s ({seconds / alone - 1:+.0%})"
        bench.answer(" ".join(("recorded", *options)), cost)


def run_workload(bench: Bench, name: str, finding: str | None, *arguments: str) -> None:
    program = bench.target / "bin" / name
    options = ("--system-memory",) if finding == "remote-resident" else ()
    env = {"SIM_GPU_MIB": "8"} if finding == "oversubscription" else {}
    if not program.exists():
        bench.answer(name, "not built", "skipped")
        return
    for mode in ((), ("--fixed",)):
        label = "".join((name, *mode))
        outcome = bench.record(label, *options, program, *arguments, *mode, env=env)
        if "it needs" in outcome.failure:
            bench.answer(name, outcome.failure, "skipped")
            return
        report = bench.report(label)
        is_complete = bool(report.get("coverage", {}).get("complete"))
        found = sorted({entry["id"] for entry in report.get("findings", [])})
        text = f"{'complete' if is_complete else 'incomplete'}; {', '.join(found) or 'no finding'}"
        # A real driver may move pages otherwise than the workload's author expected.
        if finding and (finding in found) == bool(mode):
            text += f" (expected {'no ' if mode else ''}{finding})"
        subject = " ".join((name, *mode))
        bench.expect(subject, is_complete and not outcome.failure, outcome.failure or text)


def run_managed_checks(bench: Bench, oversubscribes: bool) -> None:
    bench.say("\num-record --check")
    check = bench.run(bench.build / "bin/um-record", "--check")
    bench.say((check.output + check.errors).rstrip())
    bench.failures += check.status != 0
    bench.say("\nCUPTI's Unified Memory records")
    ask_about_records(bench)
    ask_about_callbacks(bench)
    ask_about_memory(bench)
    measure_storm(bench)
    bench.say("\nWorkloads")
    for name, finding in WORKLOADS.items():
        run_workload(bench, name, finding)
    if oversubscribes:
        run_workload(bench, "oversubscription", "oversubscription", "--fill-gpu")
    else:
        bench.answer("oversubscription", "it can hang a shared GPU; OVERSUBSCRIBE=1", "skipped")
