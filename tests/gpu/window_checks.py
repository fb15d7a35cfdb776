"""Whether the counters can be switched off and on again, as a window needs."""

from __future__ import annotations

from bench import Bench, Record

MIB = 1 << 20
DTOH, RESTING = 2, 2
INSIDE, OUTSIDE, AFTER_WAIT = 2 + 8, 4, 4 + 8  # the kernels of windows.cu, and its MiB
REST_MS = 3000  # in which the collector switches off


def is_complete(report: Record) -> bool:
    return bool(report.get("coverage", {}).get("complete"))


def check_switching(bench: Bench, memory: str) -> None:
    outcome = bench.probe("windows", memory, 0, 0)
    if outcome.failure or not outcome.values("on_us"):
        bench.expect("counters off and on", False, outcome.failure or "no cuProfilerStart callback")
        return
    (disabled,), enabled = outcome.values("disable"), outcome.values("enable")[1:]
    (off_us,), (on_us,) = outcome.values("off_us"), outcome.values("on_us")
    bench.answer("counters off", f"disable gave {disabled} in {off_us / 1000:.1f} ms")
    results = f"results {outcome.values('configure')[1:] + enabled} in {on_us / 1000:.1f} ms"
    bench.expect("counters on again", disabled != 0 or enabled == [0], results)
    if memory == "managed":
        seen = sum(outcome.values("counter", kind=DTOH)) / MIB
        text = f"{seen:g} MiB to the host; {INSIDE} moved while on, and {OUTSIDE} while off"
        bench.expect("records after a switch", seen >= INSIDE, text)


def check_window(bench: Bench, memory: str) -> None:
    """Without managed memory the collector leaves the counters on, so there is no need to wait."""
    name, is_managed = f"windows-{memory}", memory == "managed"
    wait_ms = (REST_MS // 2 if bench.is_simulated else REST_MS) if is_managed else 0
    command = (bench.target / "check/windows", memory, 1, wait_ms)
    outcome = bench.record(name, "--capture-range", "cudaProfilerApi", *command)
    report = bench.report(name)
    totals = report.get("totals", {})
    launches, seen = totals.get("launches"), (totals.get("dtoh_bytes") or 0) / MIB
    rests = sum(e["event"] == "window" and e["state"] == RESTING for e in bench.events(name))
    is_right = launches == INSIDE and seen == INSIDE * is_managed and not outcome.failure
    text = f"{launches} of {INSIDE} kernels, {seen:g} MiB to the host, {rests} rests"
    bench.expect(
        "recorded windows",
        is_right and is_complete(report),
        outcome.failure or text,
    )


def check_delay(bench: Bench, memory: str) -> None:
    """A delay turns the counters on from a thread that has no context."""
    name, wait_ms = f"delay-{memory}", REST_MS // 3 if bench.is_simulated else REST_MS
    command = (bench.target / "check/windows", memory, 1, wait_ms)
    outcome = bench.record(name, "--delay", f"{wait_ms // 2}ms", *command)
    report = bench.report(name)
    seen = (report.get("totals", {}).get("dtoh_bytes") or 0) / MIB
    due = AFTER_WAIT * (memory == "managed")
    is_right = not outcome.failure and seen >= due and is_complete(report)
    text = f"{seen:g} MiB to the host, of {due} after the wait"
    bench.expect("a delay", is_right, outcome.failure or text)


def run_window_checks(bench: Bench, memory: str) -> None:
    bench.say(f"\nWindows, with {'managed' if memory == 'managed' else 'cudaMalloc'} memory")
    check_switching(bench, memory)
    check_window(bench, memory)
    check_delay(bench, memory)
