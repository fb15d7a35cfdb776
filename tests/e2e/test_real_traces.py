"""Imports of real GPU traces against their known answers."""

import pytest
from harness import UM_REPORT, note_codes, real_trace, real_traces, report, run, text_report
from views import VIEWS, assert_adds_up


def finding_ids(result):
    return [finding["id"] for finding in result["findings"]]


@pytest.mark.parametrize(("name", "expected"), real_traces())
def test_totals_and_allocations(name, expected):
    result = report("--by", "instance", real_trace(name))
    for metric in ("htod_bytes", "htod_count", "dtoh_bytes", "dtoh_count"):
        assert result["totals"][metric] == expected["totals"].get(metric, 0)
    for metric in ("cpu_faults", "gpu_faults", "gpu_fault_groups", "gpu_stall_ns"):
        assert result["totals"][metric] == expected["totals"].get(metric)

    keys = ("address", "size_bytes", "htod_bytes", "dtoh_bytes")
    rows = [[row[key] for key in keys] for row in result["rows"] if row["kind"] == "managed"]
    answers = [[row[key] for key in keys] for row in expected.get("allocations", [])]
    assert sorted(rows) == sorted(answers)


@pytest.mark.parametrize(("name", "expected"), real_traces())
def test_every_view_adds_up_and_survives_conversion(name, expected, tmp_path):
    log = tmp_path / "converted.umlog"
    run(UM_REPORT, "convert", "-o", log, real_trace(name))
    assert report(log) == report(real_trace(name))
    for view in VIEWS:
        assert_adds_up(report("--by", view, log))
    for view in ("allocation", "region,allocation", "kernel,stack"):
        text = text_report("--by", view, log, env={"COLUMNS": "100"})
        assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("rtx4060-add.sqlite", "--cuda-memory-usage=true"),
        ("rtx4060-add.sqlite", "--cuda-um-cpu-page-faults=true"),
        ("rtx4060-add.sqlite", "--cuda-um-gpu-page-faults=true"),
        ("t4-dli-oldschema-noaddr.sqlite", "2021.5"),
    ],
)
def test_what_was_not_recorded_names_the_remedy(name, flag):
    coverage = report(real_trace(name))["coverage"]
    assert coverage["complete"]
    assert any(n["code"] == "not-recorded" and flag in n["text"] for n in coverage["notes"])


def test_loss_that_only_nsys_diagnostics_show():
    trace = real_trace("v100-mc-4gpu-threaded-truncated.sqlite")
    assert "dropped-records" in note_codes(report(trace))
    assert "Events fetch failed" in run(UM_REPORT, "--strict", trace, status=3).stdout


def test_real_ping_pong():
    trace = real_trace("rtx2080ti-lu-nvtx-cpufaults.sqlite")
    result = report(trace)
    assert "ping-pong" in finding_ids(result)
    assert result["totals"]["round_trips"] in (372, 373)  # one page moves 746 times
    faults = {
        row["stack"][0]["function"]: row["cpu_faults"]
        for row in report("--by", "stack", trace)["rows"]
        if row["stack"]
    }
    assert faults["__c_mcopy16_avx"] == 1355


@pytest.mark.parametrize("name", ["rtx4060-add.sqlite", "v100-mc-2gpu-prefetch-allocs.sqlite"])
def test_one_way_traffic_is_no_ping_pong(name):
    assert "ping-pong" not in finding_ids(report(real_trace(name)))


def test_a_prefetched_run_has_no_findings():
    assert finding_ids(report(real_trace("v100-mc-2gpu-prefetch-allocs.sqlite"))) == []


def test_grace_hopper_reuse_and_unmanaged_faults():
    result = report(real_trace("gh200-lowdensity-gpufaults.sqlite"))
    assert finding_ids(result) == ["allocation-churn"]
    assert "Prefetch" not in result["findings"][0]["advice"]
    assert {"unmanaged-faults", "remote-access"} <= note_codes(result)


def test_faults_go_to_their_kernels():
    rows = report("--by", "kernel", real_trace("p100-mc-large-faults-allocs.sqlite"))["rows"]
    assert sum(row["gpu_fault_groups"] for row in rows if row["kernel"]) == 6233
    rows = report("--by", "kernel", real_trace("rtx2080ti-lu-nvtx-cpufaults.sqlite"))["rows"]
    assert [row["htod_bytes"] for row in rows if not row["kernel"]] == [0]
    assert any(row["kernel"] == "[memset]" and row["htod_bytes"] for row in rows)
