"""What findings say, and when they keep quiet. Workloads show each one whole."""

import pytest
from harness import report, text_report
from logs import BASE, DTOH, HTOD, KIB, MIB, MS, ON_DEVICE, ON_HOST, READ, US, WRITE, Log

ADVISE, READ_MOSTLY, PREFER, ACCESSED_BY = 1, 1, 3, 5


def findings(log, tmp_path):
    return {finding["id"]: finding for finding in report(log.save(tmp_path))["findings"]}


def bouncing(trips=5, kind=0, properties=(), **access):
    log = Log()
    for key, value in dict(properties).items():
        log.add(0, "property", key=key, value=value)
    log.allocate(0, BASE, 64 * KIB, "halo", kind=kind)
    log.region(1, 900 * MS, "solve")
    host = log.stack(("exchange(int)", "src/exchange.cc", 131), ("memcpy", None, 0))
    log.bounce(MS, BASE, 64 * KIB, trips, stack=host, **access)
    return log


def call(log, location, kind=0, argument=0):
    fields = {"kind": kind, "argument": argument, "location": location}
    log.add(1, "call", thread=1, address=BASE, bytes=64 * KIB, **fields)


def test_ping_pong_needs_three_round_trips(tmp_path):
    assert findings(bouncing(2), tmp_path) == {}
    finding = findings(bouncing(3), tmp_path)["ping-pong"]
    assert (finding["allocation"], finding["cost_ns"]) == ("halo", 3 * 50 * US)
    for part in ("3 times", "192 KiB", "in step", "memcpy <- exchange(int)", "exchange.cc:131"):
        assert part in finding["evidence"]


def test_cost_is_copy_time_where_stall_was_not_measured(tmp_path):
    log = bouncing(4)
    log.events = [event for event in log.events if event[1] != "gpu_fault"]
    assert findings(log, tmp_path)["ping-pong"]["cost_ns"] == 2 * 4 * US


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ({"cupti.version": "26"}, "cudaMemPrefetchAsync(ptr, bytes, cudaCpuDeviceId, stream);"),
        ({"cupti.version": "130001"}, "(ptr, bytes, {cudaMemLocationTypeHost, 0}, 0, stream);"),
        ({"cupti.version": "130001", "cuda.version": "12.4"}, "(ptr, bytes, device, stream);"),
        ({"addressing": "ats"}, "cudaMemAdviseSetAccessedBy, cudaCpuDeviceId);"),
        ({"addressing": "ats", "coherent_mode": "driver"}, "cudaMemPrefetchAsync"),
    ],
)
def test_the_fix_suits_the_platform_and_cuda_version(properties, expected, tmp_path):
    assert expected in findings(bouncing(properties=properties), tmp_path)["ping-pong"]["advice"]


def test_a_call_that_is_already_made_is_not_advised(tmp_path):
    log = bouncing(properties={"cupti.version": "26"})
    call(log, ON_DEVICE)
    advice = findings(log, tmp_path)["ping-pong"]["advice"]
    assert "cudaCpuDeviceId" in advice
    assert "device, stream" not in advice
    call(log, ON_HOST)
    assert "cudaMemPrefetchAsync" not in findings(log, tmp_path)["ping-pong"]["advice"]

    log = bouncing(properties={"addressing": "ats"})
    call(log, ON_DEVICE, ADVISE, PREFER)
    advice = findings(log, tmp_path)["ping-pong"]["advice"]
    assert "SetAccessedBy" in advice
    assert "SetPreferredLocation" not in advice


def test_read_only_sharing(tmp_path):
    log = bouncing(gpu_access=READ)
    log.cpu_fault(100, BASE, WRITE)  # initialisation
    assert list(findings(log, tmp_path)) == ["read-only-sharing", "ping-pong"]
    log.cpu_fault(100 * MS, BASE, WRITE)
    assert list(findings(log, tmp_path)) == ["ping-pong"]
    assert list(findings(bouncing(gpu_access=READ, host_access=0), tmp_path)) == ["ping-pong"]
    assert list(findings(bouncing(gpu_access=READ, kind=2), tmp_path)) == ["ping-pong"]


def test_false_sharing_names_every_allocation_on_the_page(tmp_path):
    log = Log()
    for index, name in enumerate(("count", "flag", "norm")):
        log.allocate(0, BASE + 512 * index, 8, name)
    log.allocate(0, BASE + 4 * KIB, 8, "elsewhere")
    log.bounce(MS, BASE, 4 * KIB, 6)
    first, *others = report(log.save(tmp_path))["findings"]
    assert first["id"] == "false-sharing"
    assert "count shares a bouncing page with flag and norm." in first["evidence"]
    assert first["cost_ns"] == pytest.approx(6 * 50 * US, abs=100)
    assert {finding["id"] for finding in others} == {"ping-pong"}


def test_text_hides_findings_under_one_percent(tmp_path):
    log = bouncing(3)
    log.allocate(0, BASE + 2 * MIB, MIB, "large")
    log.gpu_fault(100 * MS, 100 * MS, BASE + 2 * MIB)
    log.migrate(101 * MS, HTOD, BASE + 2 * MIB, MIB)
    assert list(findings(log, tmp_path)) == ["demand-migration", "ping-pong"]
    text = text_report(log.save(tmp_path))
    assert "demand-migration" in text
    assert "ping-pong" not in text
    assert "ping-pong" in text_report("--allocation", "halo", log.save(tmp_path))


def test_a_large_array_that_returns_once_is_demand_migration_throughout(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "matrix")
    end = log.bounce(MS, BASE, MIB, 1)
    log.migrate(end, DTOH, BASE, MIB)
    (finding,) = findings(log, tmp_path).values()
    assert "matrix moves 4 MiB by page faults" in finding["evidence"]
