"""Real GPUs' records, fed through CUPTI's entry points into the collector, keep their figures."""

import shutil
import sys

import pytest
from harness import ROOT, real_trace, real_traces, report, run
from simulated import BYTES, COUNTS, FAULTS, SIM_BIN, record, simulate

EVENTS = ROOT / "tests/sim/replay/events.py"


def replay(name, folder, env, *options, program="replay"):
    run(sys.executable, EVENTS, *options, real_trace(name), folder / "events")
    return record(program, folder / "events", env={"SIM_DEVICES": 4} | env).logs


def traffic(rows):
    keys = ("address", "size_bytes", "htod_bytes", "dtoh_bytes")
    return sorted(tuple(row[key] for key in keys) for row in rows)


def assert_gives(logs, expected):
    result = report("--by", "instance", logs)
    assert result["coverage"]["complete"], result["coverage"]
    for metric in (*BYTES, *COUNTS, *FAULTS, "gpu_stall_ns"):
        assert result["totals"][metric] == expected["totals"].get(metric, 0), metric
    managed = [row for row in result["rows"] if row["kind"] in ("managed", "static")]
    assert traffic(managed) == traffic(expected.get("allocations", []))


@pytest.mark.parametrize("name, expected", real_traces())
def test_a_replayed_trace_gives_the_vendors_figures(name, expected, tmp_path):
    program = tmp_path / "replay"
    shutil.copy(SIM_BIN / "replay", program)
    logs = replay(name, tmp_path, {}, program=program)
    assert_gives(logs, expected)
    before = report(logs)
    program.unlink()
    assert_gives(logs, expected)
    assert report(logs) == before


@pytest.mark.parametrize("name", ("nvprof-t4-gemm.nvvp", "v100-mc-2gpu-prefetch-allocs.sqlite"))
def test_old_records_with_the_other_cpu_id_give_the_same_kernels_and_devices(name, tmp_path):
    def traffic_by_kernel(path):
        rows = report("--by", "kernel,device", path)["rows"]
        return sorted((str(r["kernel"]), r["htod_bytes"], r["dtoh_bytes"]) for r in rows)

    logs = replay(name, tmp_path, {"SIM_CUPTI": "12.1", "SIM_CPU_ID": 0})
    assert traffic_by_kernel(logs) == traffic_by_kernel(real_trace(name))


def test_bad_input_to_the_replay_tools_is_named(tmp_path):
    notes = tmp_path / "notes"
    notes.write_text("neither a database nor an event file, but long enough to be either\n")
    assert "not a database" in run(sys.executable, EVENTS, notes, tmp_path / "out", status=2).stderr
    assert "line 1 is not an event" in simulate("replay", notes, status=2).result.stderr
