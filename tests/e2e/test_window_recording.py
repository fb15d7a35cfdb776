"""um-record's windows on the simulated GPU. tests/hosts/phases.c runs the scripts."""

import pytest
from collector_hosts import (
    HOSTS,
    Log,
    host,
    preloading,
    recorded,
    start_recording,
    wait_until,
    warnings_of,
)
from harness import LIBUMPROF, SANITIZED, UM_RECORD, dump, note_codes, report, run, text_report
from simulated import VIRTUAL_CLOCK, record, record_workload, simulate

PHASES = HOSTS / "phases"
ARRAY = 2 << 20
CLOSED, OPEN, RESTING = range(3)
REGION = ("--capture-region", "solve")


def trip(name):
    """Takes an array to the GPU and back."""
    return f"host:{name} launch:{name} sync host:{name}"


def phases(script, options=REGION, env=None):
    return record(PHASES, *script.split(), options=options, env=VIRTUAL_CLOCK | (env or {}))


def moved(logs):
    """Whole arrays to the GPU and to the host, for each that moved in a complete log."""
    result = report(logs)
    assert result["coverage"]["complete"], result["coverage"]
    rows = {r["allocation"]: (r["htod_bytes"], r["dtoh_bytes"]) for r in result["rows"]}
    return {name: (up / ARRAY, down / ARRAY) for name, (up, down) in rows.items() if up or down}


def states(recording):
    return Log(recording.log).values("window", "state")


@pytest.mark.parametrize(
    ("options", "opening", "closing"),
    [
        (REGION, "push:solve", "pop"),
        (REGION, "push:outer push:solve push:solve push:inner pop pop", "pop"),
        (REGION, "start:solve", "thread:end end"),
        (REGION, "kokkos-init kokkos-push:solve", "kokkos-pop"),
        (REGION, "start:solve thread:push:solve,pop", "end"),
        (("--capture-range", "cudaProfilerApi"), "profiler:on profiler:on", "profiler:off"),
    ],
)
def test_only_the_window_counts(options, opening, closing):
    before = f"push:solver {trip('a')} pop"
    recording = phases(f"{before} {opening} {trip('b')} {closing} {trip('c')}", options)
    assert moved(recording.logs) == {"b": (1, 1)}
    assert states(recording)[:2] == [OPEN, CLOSED]
    result = report(recording.logs)
    assert {row["allocation"] for row in result["rows"]} == {"a", "b", "c"}
    assert result["window"]["openings"] == 1
    log = Log(recording.log)
    assert log.values("push", "name")[0] == "solver"
    assert min(e["time"] for e in log.of("launch", "migration")) >= log.of("window")[0]["time"]


@pytest.mark.waits
def test_delay_and_duration(tmp_path):
    go, logs = tmp_path / "go", tmp_path / "logs"
    script = f"{trip('a')} pass-seconds:70 await-file:{go} {trip('b')} pass-seconds:30 await:off"
    options = ("--delay", "1min", "--duration", "20")
    words = f"{script} {trip('c')}".split()
    with start_recording(logs, *options, PHASES, *words, env=VIRTUAL_CLOCK) as program:
        wait_until(lambda: any(dump(log, "window") for log in logs.glob("*.umlog")))
        go.touch()
        assert program.wait() == 0, program.stderr.read()
    assert moved(logs) == {"b": (1, 1)}
    window = report(logs)["window"]
    assert (window["delay_ns"], window["duration_ns"]) == (60 * 10**9, 20 * 10**9)


@pytest.mark.waits
def test_a_duration_alone_begins_with_the_program():
    recording = phases(f"{trip('a')} pass-seconds:9 await:off {trip('b')}", ("--duration", "5s"))
    assert moved(recording.logs) == {"a": (1, 1)}
    assert report(recording.logs)["window"]["recorded_ns"] == pytest.approx(5e9, rel=1e-3)
    assert recording.ledger.by("owner").keys() == {1, 2}, "the program must run on"


def test_times_choose_among_the_entries_of_a_region():
    script = " pass-seconds:10 ".join(f"push:solve {trip(name)} pop" for name in "abcd")
    recording = phases(script, (*REGION, "--delay", "5", "--duration", "12"))
    assert moved(recording.logs) == {"b": (1, 1), "c": (1, 1)}


@pytest.mark.parametrize("skew", [0, 2_000_000, -2_000_000])
def test_work_belongs_to_where_it_was_launched(skew):
    """On the virtual clock, nothing runs before the program waits for it."""
    script = "host:a host:b host:c host:d launch:a prefetch:c push:solve launch:b prefetch:d pop"
    late = phases(f"{script} launch:e sync", env={"SIM_CLOCK_SKEW_NS": skew})
    assert moved(late.logs) == {"b": (1, 0), "d": (1, 0)}
    early = phases("host:a launch:a push:solve sync host:a pop", env={"SIM_CLOCK_SKEW_NS": skew})
    assert moved(early.logs) == {"a": (0, 1)}


@pytest.mark.parametrize("work", ["launch", "prefetch"])
@pytest.mark.waits
def test_the_counters_stay_on_for_unfinished_work(work):
    recording = phases(f"host:a new-stream push:solve {work}:a pop sleep-ms:1300 sync await:off")
    assert moved(recording.logs) == {"a": (1, 0)}


@pytest.mark.waits
def test_a_record_shows_that_work_is_over_where_the_program_never_waits():
    script = "host:a host:b push:solve launch:a prefetch:b pop launch:c await:off"
    recording = record(PHASES, *script.split(), options=REGION)
    assert moved(recording.logs) == {"a": (1, 0), "b": (1, 0)}


TWO_WINDOWS = f"push:solve {trip('a')} pop REST {trip('a')} launch:a sync push:solve host:a pop"


@pytest.mark.waits
def test_the_counters_come_back_for_the_next_window():
    recording = phases(TWO_WINDOWS.replace("REST", "await:off"))
    assert moved(recording.logs) == {"a": (1, 2)}
    assert states(recording)[:4] == [OPEN, CLOSED, RESTING, OPEN]
    assert Log(recording.log).moved() == (ARRAY, 2 * ARRAY)


def test_a_refusal_to_switch_off_only_costs_time(tmp_path):
    go, logs = tmp_path / "go", tmp_path / "logs"
    script = TWO_WINDOWS.replace("REST", f"await-file:{go} pass-seconds:1")
    script = script.replace("sync push:solve", "sync pass-seconds:1 push:solve")
    env = VIRTUAL_CLOCK | {"SIM_DISABLE_RESULT": 999}
    with start_recording(logs, *REGION, PHASES, *script.split(), env=env) as program:
        wait_until(lambda: any(dump(log, "note") for log in logs.glob("*.umlog")))
        go.touch()
        assert program.wait() == 0, program.stderr.read()
    assert moved(logs) == {"a": (1, 2)}
    assert "refused to switch the counters off" in " ".join(text_report(logs).split())


@pytest.mark.waits
def test_a_refusal_to_switch_on_again_makes_the_log_incomplete():
    recording = phases(TWO_WINDOWS.replace("REST", "await:off"), env={"SIM_REENABLE_RESULT": 999})
    assert not report(recording.logs)["coverage"]["complete"]
    assert "on again" in warnings_of(recording.result)[0]


def test_a_refusal_in_the_first_window_makes_the_log_incomplete():
    recording = phases(f"host:a push:solve {trip('a')} pop", env={"SIM_ENABLE_RESULT": 28})
    assert "counters-unavailable" in note_codes(report(recording.logs))


def test_a_region_that_is_entered_often_does_not_switch_the_counters_each_time():
    recording = phases("host:a " + "push:solve pop " * 5000)
    log = Log(recording.log)
    assert report(recording.logs)["window"]["openings"] == 5000
    assert len(log.of("configure")) <= 1 + log.values("window", "state").count(RESTING) < 50


def test_a_thread_that_ends_inside_the_region_closes_it():
    recording = phases(f"host:a thread:push:solve {trip('a')}")
    assert moved(recording.logs) == {}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (REGION, "no NVTX or Kokkos region"),
        (("--capture-range", "cudaProfilerApi"), "did not call cudaProfilerStart"),
        (("--delay", "1h"), "--delay"),
    ],
)
def test_a_window_that_never_opened(options, cause):
    recording = phases(f"push:other {trip('a')} pop", options)
    result = report(recording.logs)
    assert (result["verdict"], result["window"]["openings"]) == ("unknown", 0)
    assert result["totals"]["htod_bytes"] is result["totals"]["launches"] is None
    assert note_codes(result) == {"window"}
    text = " ".join(text_report(recording.logs).split())
    assert "NEVER OPENED" in text and "No verdict: the window never opened" in text
    assert cause in text
    assert not Log(recording.log).of("configure", "launch", "operation")


def test_the_profiler_calls_do_nothing_unless_asked_for():
    recording = phases(f"{trip('a')} profiler:on profiler:off {trip('b')}", ())
    assert moved(recording.logs) == {"a": (1, 1), "b": (1, 1)}
    assert report(recording.logs)["window"] is None


@pytest.mark.parametrize("bad", ["UMPROF_DELAY=soon", "UMPROF_CAPTURE_RANGE=cudaProfilerApi"])
def test_variables_do_the_same_with_a_plain_preload(bad, tmp_path):
    env = preloading(LIBUMPROF) | {"UMPROF_OUTPUT": tmp_path, "UMPROF_CAPTURE_REGION": "solve"}
    env |= dict([bad.split("=")])
    script = f"{trip('a')} push:solve {trip('b')} pop"
    warnings = warnings_of(simulate(PHASES, *script.split(), env=env).result)
    assert moved(tmp_path) == {"b": (1, 1)}
    assert [line.split()[2] for line in warnings] == [f"{bad}:"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--delay", "-1"), "--delay: expected a time"),
        (("--delay", "9999999999h"), "--delay: expected a time"),
        (("--duration", "0"), "--duration: expected a time above zero"),
        (("--capture-range", "nvtx"), "an NVTX range takes --capture-region"),
        (("--capture-region", ""), "--capture-region needs a value"),
        (("--capture-range", "cudaProfilerApi", *REGION), "when a capture region is given"),
    ],
)
def test_bad_options_are_refused(options, message):
    assert message in run(UM_RECORD, *options, "true", status=2).stderr


@pytest.mark.parametrize("options", [(), ("--fault-stacks",)])
def test_fault_sampling_rests_too(options):
    if SANITIZED:
        pytest.skip("a sanitizer's own faults are a flood, in which samples are skipped or lost")
    script = f"{trip('a')} push:solve {trip('b')} pop await:off sleep-ms:100 {trip('c')}"
    script += f" push:solve {trip('d')} pop"
    log = Log(record(PHASES, *script.split(), options=(*REGION, *options)).log)
    if not log.of("fault_sample"):
        pytest.skip("perf_event_open is not allowed here")
    names = {address // ARRAY: name for address, name in log.values("name", "address", "name")}
    assert {names[at // ARRAY] for at in log.values("fault_sample", "address")} == {"b", "d"}


@pytest.mark.waits
def test_counters_that_come_back_silent_give_no_all_clear():
    script = f"push:solve {trip('a')} pop await:off push:solve pass-seconds:9 {trip('a')} pop"
    result = report(phases(script, env={"SIM_NO_RECORDS": 3}).logs)
    assert (result["coverage"]["complete"], result["verdict"]) == (True, "unknown")


def test_a_region_of_a_whole_program_has_the_traffic_that_the_simulator_counted():
    recording = record_workload("cg_solve", options=("--capture-region", "exchange_halo"))
    inside = [e for e in recording.ledger.entries if "exchange_halo" in (e["region"] or ())]
    totals = report(recording.logs)["totals"]
    for metric in ("htod_bytes", "dtoh_bytes", "cpu_faults"):
        assert totals[metric] == sum(entry.get(metric, 0) for entry in inside), metric
    assert 0 < totals["dtoh_bytes"]


@pytest.mark.parametrize("name", ["solve", "second"])
def test_regions_and_sections_of_the_real_kokkos(name):
    log = recorded(host("kokkos_host"), options=("--capture-region", name), env=preloading())
    assert log.values("window", "state")[:2] == [OPEN, CLOSED]


def test_threads_that_enter_the_region_together_share_one_window():
    log = recorded(host("threads"), options=("--capture-region", "thread"))
    changes = [state for state in log.values("window", "state") if state != RESTING]
    assert changes == [OPEN, CLOSED] * (len(changes) // 2)
    assert report(log.path)["totals"]["launches"] >= log.values("push", "name").count("thread") > 0
