"""What findings say, and when they keep quiet. Workloads show each one whole."""

import pytest
from harness import report, text_report
from logs import BASE, DTOH, HTOD, KIB, MIB, MS, ON_DEVICE, ON_HOST, READ, US, USER, WRITE, Log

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
    for part in ("3 times", "448 KiB", "in step", "memcpy <- exchange(int)", "exchange.cc:131"):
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


def test_read_mostly_is_offered_only_where_both_sides_only_read(tmp_path):
    def is_offered(log):
        (finding,) = findings(log, tmp_path).values()
        return "read-mostly" in [remedy["id"] for remedy in finding["remedies"]]

    log = bouncing(gpu_access=READ)
    log.cpu_fault(100, BASE, WRITE)  # initialisation
    assert is_offered(log)
    log.cpu_fault(100 * MS, BASE, WRITE)
    assert not is_offered(log)
    assert not is_offered(bouncing(gpu_access=READ, host_access=0))
    assert not is_offered(bouncing(gpu_access=READ, kind=2))


def test_false_sharing_names_every_allocation_on_the_page(tmp_path):
    log = Log()
    for index, name in enumerate(("count", "flag", "norm")):
        log.allocate(0, BASE + 512 * index, 8, name)
    log.allocate(0, BASE + 4 * KIB, 8, "elsewhere")
    log.bounce(MS, BASE, 4 * KIB, 6)
    result = report(log.save(tmp_path))
    (problem,) = result["problems"]
    assert problem["cause"] == "false-sharing"
    assert sorted(problem["allocations"]) == ["count", "flag", "norm"]
    found = {finding["allocation"]: finding for finding in result["findings"]}
    assert "flag shares a bouncing page with count and norm." in found["flag"]["evidence"]
    assert sum(f["cost_ns"] for f in found.values()) == pytest.approx(6 * 50 * US, abs=100)


def test_text_hides_findings_under_one_percent(tmp_path):
    log = bouncing(3)
    log.allocate(0, BASE + 2 * MIB, MIB, "large")
    log.kernel(99 * MS, 99 * MS, 201 * MS, "large")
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


def test_the_host_side_is_the_library_call_that_the_user_made(tmp_path):
    log = Log()
    log.allocate(0, BASE, 64 * KIB, "halo")
    frames = (("exchange_halo", "app.c", 9), ("PMPI_Isend", None, 0), ("memcpy", None, 0))
    log.bounce(MS, BASE, 64 * KIB, 3, stack=log.stack(*frames))
    assert (
        "PMPI_Isend <- exchange_halo (app.c:9)" in findings(log, tmp_path)["ping-pong"]["evidence"]
    )


@pytest.mark.parametrize(("advised", "is_harmful"), [(BASE, True), (BASE + MIB, False)])
def test_advice_is_harmful_only_where_it_applies(advised, is_harmful, tmp_path):
    log = Log()
    log.allocate(0, BASE, 2 * MIB, "table")
    log.add(1, "call", kind=ADVISE, argument=READ_MOSTLY, address=advised, bytes=MIB)
    log.bounce(MS, BASE, 64 * KIB, 5)
    assert ("harmful-advice" in findings(log, tmp_path)) == is_harmful


def test_filters_do_not_hide_what_a_finding_rests_on(tmp_path):
    log = bouncing(gpu_access=READ)
    log.cpu_fault(950 * MS, BASE, WRITE)
    path = log.save(tmp_path)
    assert [f["id"] for f in report("--time", ":50ms", path)["findings"]] == ["ping-pong"]
    assert "over the whole run" in report("--kernel", "step", path)["findings"][0]["evidence"]


@pytest.mark.parametrize(
    ("work", "is_wasted"), [({}, False), ({"device": 1}, True), ({"kind": 2}, True), (None, False)]
)
def test_only_a_kernel_on_that_gpu_can_have_used_a_prefetch(work, is_wasted, tmp_path):
    """With no `work`, the log is cut after the launch and before its kernel's record."""
    log = Log()
    log.allocate(0, BASE, MIB, "a")
    log.migrate(MS, HTOD, BASE, MIB, USER)
    log.kernel(2 * MS, 2 * MS, 3 * MS, "k", **(work or {}))
    if work is None:
        log.events.pop()
    log.migrate(4 * MS, DTOH, BASE, MIB)
    result = report(log.save(tmp_path, ended=work is not None))
    assert ("wasted-prefetch" in [finding["id"] for finding in result["findings"]]) == is_wasted


def test_pieces_of_a_pool_are_not_told_to_use_a_pool(tmp_path):
    log = Log()
    log.allocate(0, BASE, 2 * MIB, "pool")
    for step in range(1, 20):
        log.add(step * MS, "piece", address=BASE, bytes=MIB, name=log.string("scratch"), source=1)
        log.migrate(step * MS + 1, HTOD, BASE, MIB)
        log.migrate(step * MS + 500 * US, DTOH, BASE, MIB)
        log.add(step * MS + 900 * US, "piece_end", address=BASE, source=1)
    found = findings(log, tmp_path)
    assert set(found) == {"ping-pong"}
    assert "scratch bounces between host and GPU 18 times" in found["ping-pong"]["evidence"]
