"""Each workload's report says what the simulator's own ledger says."""

from collections import Counter

import pytest
from harness import BUILD, ROOT, note_codes, report, run
from simulated import (
    BYTES,
    COUNTS,
    CUPTI_VERSIONS,
    FAULTS,
    METRICS,
    PAGE_SIZES,
    WORKLOAD_ENV,
    assert_rows_equal_ledger,
    figures,
    record_workload,
)

DIMENSIONS = (
    *("allocation", "instance", "region", "kernel", "stack", "line", "cause", "device"),
    *("rank", "thread", "region,allocation", "kernel,cause,device"),
)
# A migration that covers two rows counts in both.
ADDITIVE = tuple(metric for metric in METRICS if metric not in COUNTS)
PER_ALLOCATION = (*BYTES, *COUNTS, *FAULTS, "thrashing_events", "throttle_ns")


@pytest.mark.parametrize("page_size", PAGE_SIZES)
@pytest.mark.parametrize("mode", ([], ["--fixed"]), ids=("plain", "fixed"))
@pytest.mark.parametrize("name", WORKLOAD_ENV)
def test_allocations_equal_the_ledger(name, mode, page_size):
    recording = record_workload(name, *mode, env={"SIM_PAGE_SIZE": page_size})
    assert_rows_equal_ledger(recording, "allocation", PER_ALLOCATION)


@pytest.mark.parametrize("version", CUPTI_VERSIONS)
@pytest.mark.parametrize("name", ("streams", "thrashing", "gpu_bounce"))
def test_every_cupti_release_gives_the_same_answer(name, version):
    variant = CUPTI_VERSIONS.index(version) % 2
    env = {"SIM_CUPTI": version, "SIM_CPU_ID": -variant, "SIM_PTSZ": variant}
    recording = record_workload(name, env=env)
    assert_rows_equal_ledger(recording, "allocation", PER_ALLOCATION)
    assert_rows_equal_ledger(recording, "region", BYTES)


@pytest.mark.parametrize("name", WORKLOAD_ENV)
def test_every_view_adds_up_and_regions_and_kernels_equal_the_ledger(name):
    recording = record_workload(name)
    for dimension in DIMENSIONS:
        result = report("--by", dimension, recording.logs)
        summed = sum((Counter(figures(row, ADDITIVE)) for row in result["rows"]), Counter())
        assert dict(summed) == figures(result["totals"], ADDITIVE), dimension
        assert "ambiguous-kernel" not in note_codes(result)
    for dimension in ("region", "kernel"):
        assert_rows_equal_ledger(recording, dimension, (*BYTES, *FAULTS, "gpu_stall_ns"))


@pytest.mark.parametrize("name", ("stream_add", "stream_add_static"))
def test_sites_are_the_lines_that_allocate(name):
    lines = (ROOT / "workloads/stream_add.cu").read_text().splitlines()
    rows = report(record_workload(name).logs)["rows"]
    assert {row["allocation"] for row in rows} == {"x", "y"}
    for row in rows:
        file, line = row["site"].rsplit(":", 1)
        assert file.endswith("stream_add.cu")
        assert f"MANAGED_ARRAY(float, {row['allocation']}," in lines[int(line) - 1]


def test_overlapping_kernels_keep_the_totals_and_are_noted():
    recording = record_workload("streams", env={"SIM_OVERLAP": 1})
    assert_rows_equal_ledger(recording, "allocation", PER_ALLOCATION)
    result = report("--by", "kernel", recording.logs)
    assert "ambiguous-kernel" in note_codes(result)
    for metric in BYTES:
        assert sum(row[metric] for row in result["rows"]) == result["totals"][metric]


def test_100000_allocations_at_one_address_each_get_their_own_traffic():
    recording = record_workload("short_lived", env={"SIM_PAGE_SIZE": 65536}, timeout=600)
    rows = report("--by", "instance", recording.logs)["rows"]
    assert len(rows) == len(recording.ledger.allocations) == 100_000
    assert len({row["address"] for row in rows}) == 1
    # Neighbours in time differ in size, and each moves exactly its own size once.
    assert all((row["dtoh_bytes"], row["dtoh_count"]) == (row["size_bytes"], 1) for row in rows)
    sizes = Counter(allocation["size_bytes"] for allocation in recording.ledger.allocations)
    assert Counter(row["size_bytes"] for row in rows) == sizes


def test_a_reused_address_is_not_ping_pong():
    recording = record_workload("short_lived", "--faults")
    assert len({allocation["address"] for allocation in recording.ledger.allocations}) == 1
    assert_rows_equal_ledger(recording, "allocation", PER_ALLOCATION)
    result = report(recording.logs)
    (row,) = (row for row in result["rows"] if row["allocation"] == "message")
    assert (row["instances"], row["round_trips"]) == (50, 0)
    assert "ping-pong" not in {finding["id"] for finding in result["findings"]}


@pytest.mark.parametrize("name", sorted(WORKLOAD_ENV.keys() - {"stream_add_static"}))
def test_nvcc_builds_the_same_source_for_a_real_gpu(name):
    program = BUILD / "cuda/bin" / name
    if not program.exists():
        pytest.skip("`make workloads-cuda` has not built it: no nvcc, no Kokkos, or a sanitizer")
    assert ".nv_fatbin" in run("readelf", "--sections", "--wide", program).stdout
    assert b"sm_90" in program.read_bytes()
