"""What hosts can tell about themselves: their threads, their memory, their sanitizer's verdict."""

import pytest
from collector_hosts import Log, fixed_addresses, host, same_with_collector
from harness import ROOT, SANITIZED
from simulated import record

SUPPRESSIONS = ROOT / "tests/hosts/tsan.supp"


@pytest.mark.parametrize("options", [[], ["--system-memory"], ["--fault-stacks"]])
def test_no_thread_before_cuda(options):
    recording = record(host("annotations_only"), 1000, options=options)
    assert recording.result.stdout == "1\n"
    assert len(Log(recording.log).of("push")) == 1000


def test_threads_start_rather_than_drop_annotations():
    recording = record(host("annotations_only"), 60_000, options=["--max-memory", "16MiB"])
    assert int(recording.result.stdout) > 1
    assert len(Log(recording.log).of("push")) == 60_000


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's memory would be counted")
def test_a_live_thread_costs_at_most_64_kib():
    stand_in = host("../bench/libcollector_cupti.so")
    loops = host("../bench/collector_loops")
    assert (
        0 < float(record(loops, "threads", 200, options=["--cupti", stand_in]).result.stdout) <= 64
    )


@pytest.mark.skipif(SANITIZED, reason="these hosts bring sanitizers of their own")
@pytest.mark.parametrize("options", [[], ["--system-memory", "--fault-stacks"]])
@pytest.mark.parametrize(
    ("sanitizer", "arguments", "status"),
    [("address", (), 0), ("address", ("leak",), 1), ("leak", (), 0), ("thread", (), 0)],
)
def test_sanitized_host_keeps_its_status(sanitizer, arguments, status, options):
    # The simulator is not built with the sanitizer, and works in a signal handler.
    env = {"TSAN_OPTIONS": f"report_signal_unsafe=0:atexit_sleep_ms=0:suppressions={SUPPRESSIONS}"}
    program, launcher = host(f"sanitized_{sanitizer}"), fixed_addresses()
    recording = same_with_collector(
        program, *arguments, options=options, launcher=launcher, env=env
    )
    assert recording.result.returncode == status
    log = Log(recording.log)
    assert len(log.of("allocate")) == 3
    assert any("-fsanitize" in text for text in log.notes("not-recorded")) == bool(options)
