"""On the virtual clock, a log's times come from the cost model alone."""

import os
import signal
import subprocess
import time

import pytest
from harness import UM_RECORD, dump, environment
from simulated import (
    BYTES,
    SIM_BIN,
    VIRTUAL_CLOCK,
    WORKLOAD_ENV,
    assert_rows_equal_ledger,
    record_workload,
    sim_env,
)

# The collector's timer, which stays on the real clock, decides when these are written.
BY_THE_TIMER = {"clocks", "device", "property"}


def timeline(log):
    """The times, kinds, durations and sizes of the events; addresses and ids differ by run."""
    events = [event for event in dump(log) if event["event"] not in BY_THE_TIMER]
    return sorted(
        (event["time"], event["event"], event.get("duration", 0), event.get("bytes", 0))
        for event in events
    )


def record_with_interruptions(name, folder):
    """Stops the program again and again, for longer than queued work would wait."""
    # LeakSanitizer traces the program at its exit, which these signals would disturb.
    env = environment(
        sim_env(VIRTUAL_CLOCK | WORKLOAD_ENV[name] | {"LSAN_OPTIONS": "detect_leaks=0"})
    )
    with subprocess.Popen([UM_RECORD, "-o", folder, SIM_BIN / name], env=env) as process:
        while process.poll() is None:
            os.kill(process.pid, signal.SIGSTOP)
            time.sleep(0.025)
            os.kill(process.pid, signal.SIGCONT)
            time.sleep(0.005)
    assert process.returncode == 0
    (log,) = folder.glob("*.umlog")
    return log


@pytest.mark.parametrize("name", ("stream_add", "oversubscription", "thrashing"))
def test_a_program_that_is_held_up_gives_the_same_events_at_the_same_times(name, tmp_path):
    expected = timeline(record_workload(name, env=VIRTUAL_CLOCK).log)
    assert {"process", "allocate", "operation", "migration", "exit"} <= {e[1] for e in expected}
    assert timeline(record_with_interruptions(name, tmp_path)) == expected


def test_threads_keep_their_own_regions_in_whichever_order_they_run():
    assert_rows_equal_ledger(record_workload("streams", env=VIRTUAL_CLOCK), "region", BYTES)


def test_the_host_and_the_gpu_never_act_at_the_same_instant():
    log = record_workload("thrashing", env=VIRTUAL_CLOCK).log
    host = {event["time"] for event in dump(log, "push", "pop", "launch", "allocate", "free")}
    driver = dump(log, "operation", "migration", "cpu_fault", "gpu_fault", "throttling")
    edges = {event["time"] + offset for event in driver for offset in (0, event.get("duration", 0))}
    assert host and edges and not host & edges
