"""Files that released versions wrote. Never remake them; add new ones beside them.

v1-ping-pong is the collector's recording of that workload on the simulated GPU. v1-every-event is
synthetic, and has each type of record. v1-h200-plain is the recording of the GPU check's
`plain 100` on a real H200, with driver 580.178.04 and CUPTI 13.0. It uses cudaMalloc memory alone.
Those are from umprof 0.1. v1-0.2-python is umprof 0.2's recording of a script on a simulated GPU of
16 MiB. It takes 8 MiB with cudaMalloc, uses two arrays of 6 MiB in turn, and exits with status 4.
The files of 0.3 are its recordings of cg_solve and halo_vector there, with `--duration 100s`.
"""

import pytest
from harness import ROOT, dump, report, text_report
from logs import KIB, MIB
from small_runs import note_of
from views import KERNEL_TIMES, REGION_TIMES, flat

TIMES = (*KERNEL_TIMES, *REGION_TIMES, "in_place_ns")
FIXTURES = ROOT / "tests/fixtures"


@pytest.mark.parametrize("suffix", ["umlog", "summary"])
def test_version_1_recording(suffix):
    path = FIXTURES / f"v1-ping-pong.{suffix}"
    result = report("--strict", "--by", "allocation,region", path)
    rows = {
        (row["allocation"], *row["region"]): (row["htod_bytes"], row["dtoh_bytes"])
        for row in result["rows"]
    }
    assert rows == {
        ("field", "step", "advance"): (28 * MIB, 0),
        ("field", "step", "diagnose"): (0, 32 * MIB),
    }
    totals = result["totals"]
    assert (totals["round_trips"], totals["cpu_faults"], totals["gpu_faults"]) == (7, 96, 400)
    assert result["findings"][0]["id"] == "ping-pong"


@pytest.mark.parametrize("suffix", ["umlog", "summary"])
def test_version_1_with_every_event(suffix):
    result = report("--strict", FIXTURES / f"v1-every-event.{suffix}")
    traffic = {k: v for k, v in flat(result["totals"]).items() if k not in TIMES}
    assert traffic == {
        "htod_bytes": 3 * MIB + 336 * KIB,
        "htod_count": 11,
        "dtoh_bytes": 2 * MIB + 268 * KIB,
        "dtoh_count": 8,
        "dtod_bytes": MIB,
        "dtod_count": 1,
        "cpu_faults": 9,
        "gpu_faults": 9,
        "gpu_fault_groups": 9,
        "gpu_stall_ns": 450_000,
        "copy_ns": 20_000,
        "thrashing_events": 1,
        "throttle_ns": 500_000,
        "remote_map_bytes": 4 * KIB,
        "round_trips": 4,
        "bytes_by_cause.fault": MIB + 604 * KIB,
        "bytes_by_cause.driver_prefetch": 0,
        "bytes_by_cause.user_prefetch": 2 * MIB,
        "bytes_by_cause.eviction": 2 * MIB,
        "bytes_by_cause.access_counter": MIB,
        "bytes_by_cause.unknown": 0,
        "lower_bounds": ["cpu_faults"],
    }
    rows = {row["allocation"]: row for row in result["rows"]}
    assert set(rows) == {"pool", "halo", "flag", "heap", "app.cc:10", "(unattributed)"}
    assert rows["heap"]["residency"]["to_gpu_bytes"] == 8 * MIB
    assert result["metadata"] == {"mesh": "64"}


def test_all_37_record_types_of_version_1_are_read():
    assert len({event["event"] for event in dump(FIXTURES / "v1-every-event.umlog")}) == 37


def test_recording_from_a_real_gpu_is_complete():
    result = report("--strict", FIXTURES / "v1-h200-plain.umlog")
    assert result["coverage"] == {"complete": True, "notes": []}
    assert result["duration_ns"] == 346_959_665
    assert result["explicit_copies"] == {"bytes": 4, "duration_ns": 1759, "gpu_stall_ns": 0}
    assert (result["rows"], result["findings"]) == ([], [])


def test_each_operation_on_a_real_gpu_has_its_launch_and_stack():
    events = dump(FIXTURES / "v1-h200-plain.umlog")
    launches = [e["correlation"] for e in events if e["event"] == "launch" and e["stack"]]
    operations = [e["correlation"] for e in events if e["event"] == "operation"]
    assert len(set(operations)) == 101
    assert sorted(launches) == sorted(operations)


@pytest.mark.parametrize("suffix", ["umlog", "summary"])
def test_release_0_2_with_python_frames_and_device_memory(suffix):
    path = FIXTURES / f"v1-0.2-python.{suffix}"
    result = report("--strict", path)
    rows = {
        row["allocation"]: (row["site"], row["htod_bytes"], row["dtoh_bytes"])
        for row in result["rows"]
    }
    assert rows == {
        "/app/solve.py:20": ("/app/solve.py:10", 24 * MIB, 22 * MIB),
        "/app/solve.py:21": ("/app/solve.py:10", 24 * MIB, 18 * MIB),
    }
    assert "status 4" in note_of(result, "program-failed")
    finding = result["findings"][0]
    assert finding["remedies"][0] == {
        "id": "free-device-memory",
        "bytes": 4 * MIB,
        "condition": None,
    }
    assert "(cudaMalloc) allocated in <module> (solve.py:19)" in finding["evidence"]
    assert finding["saving"]["gpu_ns"] > 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("v1-ping-pong", {"field": {"ping-pong", "gpu-first-touch"}}),
        (
            "v1-0.2-python",
            {
                f"/app/solve.py:{line}": {"oversubscription", "demand-migration"}
                for line in (20, 21)
            },
        ),
        (
            "v1-every-event",
            {
                "app.cc:10": {"false-sharing"},
                "flag": {"false-sharing"},
                "halo": {"ping-pong", "thrashing"},
                "heap": {"remote-resident"},
                "pool": {"oversubscription", "wasted-prefetch"},
            },
        ),
    ],
)
def test_a_summary_of_format_1_keeps_its_findings_in_the_new_format(name, expected, tmp_path):
    old, new = FIXTURES / f"{name}.summary", tmp_path / "new.summary"
    result, found = report(old), {}
    for finding in result["findings"]:
        found.setdefault(finding["allocation"], set()).add(finding["id"])
    assert found == expected
    text_report("--format", "summary", "-o", new, old)
    assert report(new) == result


@pytest.mark.parametrize("name", ["v1-0.3-cg.umlog", "v2-0.3-cg.summary"])
def test_release_0_3_with_names_times_and_a_window(name):
    result = report("--strict", FIXTURES / name)
    expected = {"htod_bytes": 71380992, "dtoh_bytes": 49475584, "cpu_faults": 385}
    expected |= {"gpu_stall_ns": 22869257, "gpu_time_ns": 130087221, "round_trips": 23}
    assert {key: result["totals"][key] for key in expected} == expected
    assert (result["window"]["duration_ns"], result["window"]["recorded_ns"]) == (10**11, 214282378)
    first = result["problems"][0]
    assert (first["cause"], first["allocations"]) == ("ping-pong", ["halo_send", "halo_recv"])
    assert "swap_planes (cg_solve.cu:75" in first["evidence"]
    kernels = {row["kernel"]: row for row in report("--by", "kernel", FIXTURES / name)["rows"]}
    assert (kernels["spmv"]["launches"], kernels["spmv"]["gpu_time_ns"]) == (24, 37803304)


@pytest.mark.parametrize(("name", "count"), [("cg", 4022), ("halo", 423)])
def test_every_record_of_release_0_3_is_read(name, count):
    assert len(dump(FIXTURES / f"v1-0.3-{name}.umlog")) == count
