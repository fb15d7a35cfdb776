"""The simulator itself: it behaves like the driver, and is as strict and awkward as it claims."""

import json
import os
import platform
import re
import sys
from pathlib import Path

import pytest
from harness import real_trace, run
from simulated import BREACH_STATUS, CUPTI_VERSIONS, PAGE_SIZES, simulate

KIB = 1024
HTOD, CPU_FAULT, GPU_FAULT = 1, 3, 4
KERNEL, COUNTER = 10, 25
JUNK = 0xA5A5A5A5
CUDA_HOME = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))

# A process of its own, so that NVIDIA's library meets neither the simulator nor a sanitizer.
WALK_WITH_REAL_CUPTI = """
import ctypes, sys
cupti, data = ctypes.CDLL(sys.argv[1]), open(sys.argv[2], "rb").read()
buffer, record = (ctypes.c_uint64 * (len(data) // 8)).from_buffer_copy(data), ctypes.c_void_p()
step = cupti.cuptiActivityGetNextRecord
while (result := step(buffer, ctypes.c_size_t(len(data)), ctypes.byref(record))) == 0:
    print(record.value - ctypes.addressof(buffer))
sys.exit(result != 12)
"""

needs_small_pages = pytest.mark.skipif(4096 not in PAGE_SIZES, reason="the host's pages are larger")


def probe(*arguments, env=None):
    lines = simulate("probe", *arguments, env=env).result.stdout.splitlines()
    return [json.loads(line) for line in lines]


def counters(records, kind):
    return sorted((r for r in records if r.get("counter") == kind), key=lambda r: r["start"])


@pytest.mark.parametrize("page_size", PAGE_SIZES)
def test_a_sweep_of_one_block_gives_the_drivers_sequence(page_size):
    expected = {
        4096: [4, 60, 4, 60, 4, 124, 4, 252, 4, 508, 4, 1020],
        65536: [64, 64, 64, 64, 64, 192, 64, 448, 64, 960],
    }
    records = probe("sweep", env={"SIM_PAGE_SIZE": page_size})
    assert [r["value"] // KIB for r in counters(records, HTOD)] == expected[page_size]
    assert len(counters(records, GPU_FAULT)) == len(counters(records, CPU_FAULT)) == 6


@needs_small_pages
def test_adding_two_arrays_gives_the_counts_of_a_real_rtx_4060():
    answers = json.loads(real_trace("expected.json").read_text())
    expected = answers["rtx4060-add.sqlite"]["totals"]
    totals = simulate("stream_add").ledger.totals()
    assert {metric: totals[metric] for metric in expected} == expected


@needs_small_pages
def test_adding_two_arrays_gives_the_textbook_counts():
    totals = simulate("stream_add").ledger.totals()
    assert (totals["htod_count"], totals["dtoh_count"], totals["cpu_faults"]) == (48, 24, 36)
    totals = simulate("stream_add", "--fixed").ledger.totals()
    assert (totals["htod_count"], totals["gpu_fault_groups"]) == (4, 0)


def test_copies_lie_inside_their_faults_and_faults_inside_their_kernel():
    records = probe("sweep")
    (kernel,) = (r for r in records if r["kind"] == KERNEL)
    faults = counters(records, GPU_FAULT)
    assert kernel["start"] <= faults[0]["start"] and faults[-1]["end"] <= kernel["end"]
    for copy in counters(records, HTOD):
        assert any(f["start"] <= copy["start"] and copy["end"] <= f["end"] for f in faults)


@pytest.mark.parametrize("cpu_id", (-1, 0))
def test_records_come_out_of_order_with_junk_in_undefined_fields(cpu_id):
    records = probe("sweep", env={"SIM_CPU_ID": cpu_id})
    assert [r for r in records if r.get("counter") == HTOD] != counters(records, HTOD)
    assert {r["source"] for r in counters(records, HTOD)} == {cpu_id % 2**32}
    assert {r["destination"] for r in counters(records, GPU_FAULT)} == {JUNK}


def test_a_running_kernel_holds_records_back_until_a_forced_flush():
    records = probe("running-kernel")
    plain = records.index({"flushed": "plain"})
    assert COUNTER in {r["kind"] for r in records[:plain]}
    assert KERNEL not in {r["kind"] for r in records[:plain]}
    assert [r["end"] for r in records if r.get("name") == "spin"] == [0]
    assert records[-1] == {"flushed": "forced"}


def test_every_record_of_a_pool_obeys_the_variables():
    records = probe("pool", env={"SIM_CORRELATION": 0, "SIM_POOL_KIND": 3})
    assert [(r["memory"], r["correlation"]) for r in records if r.get("is_async")] == [(3, 0)] * 2


def test_a_launch_during_a_forced_flush_holds_nothing_back():
    records = probe("launch-during-flush")
    assert sum(r.get("is_async", 0) for r in records[: records.index({"flushed": "both"})]) == 2


@pytest.mark.parametrize(
    "scenario, message",
    [
        ("configure-early", "before cuInit"),
        ("configure-while-enabled", "while they are enabled"),
        ("kind-zero", "kind 0"),
        ("enable-unconfigured", "not configured"),
        ("disable-unflushed", "unflushed"),
        ("cuda-in-callback", "a CUDA call inside a callback"),
        ("forked-child", "forked child"),
        ("no-subscription", "before cuptiSubscribe"),
        ("flush-in-buffer-callback", "inside a buffer callback"),
        ("flush-in-stream-destroy", "while a stream is destroyed"),
        ("misaligned-buffer", "aligned"),
        ("one-buffer", "given again"),
        ("flush-early", "before the first context"),
        ("late-thread-buffers", "after the buffer callbacks"),
        ("custom-clock", "custom clock"),
        ("serial-kernels", "serialise"),
        ("finalize", "cuptiFinalize"),
    ],
)
def test_a_breach_of_the_contract_fails_the_test(scenario, message):
    assert message in simulate("probe", scenario, status=BREACH_STATUS).result.stderr


def test_a_call_after_error_39_fails_the_test():
    env = {"SIM_SUBSCRIBE_RESULT": 39}
    assert "error 39" in simulate("probe", "sweep", env=env, status=BREACH_STATUS).result.stderr


def test_synchronising_in_an_api_callback_is_allowed():
    assert len(counters(probe("synchronise-in-callback"), GPU_FAULT)) == 6


@pytest.mark.parametrize(
    "version, counter_bytes, kernel_bytes",
    [
        *zip(
            CUPTI_VERSIONS,
            (64, 64, 104, 104, 104, 104),
            (208, 208, 208, 216, 224, 248),
            strict=True,
        )
    ],
)
def test_records_have_the_sizes_of_each_release(version, counter_bytes, kernel_bytes, tmp_path):
    records = probe("sweep", tmp_path / "buffer", env={"SIM_CUPTI": version})
    ends = [r["offset"] for r in records[1:]] + [(tmp_path / "buffer").stat().st_size]
    sizes = {r["kind"]: end - r["offset"] for r, end in zip(records, ends, strict=True)}
    assert (sizes[COUNTER], sizes[KERNEL]) == (counter_bytes, kernel_bytes)


def test_the_real_cupti_steps_through_a_simulated_buffer(tmp_path):
    library = CUDA_HOME / "lib64/libcupti.so.13"
    if not library.exists():
        pytest.skip(f"NVIDIA's libcupti for {platform.machine()} is not in CUDA_HOME")
    header = (CUDA_HOME / "include/cupti_version.h").read_text()
    version = int(re.search(r"#define CUPTI_API_VERSION (\d+)", header)[1])
    env = {"SIM_CUPTI": "13.0" if version < 130100 else "13.1"}
    records = probe("sweep", tmp_path / "buffer", env=env)
    assert len({r["kind"] for r in records}) == 6
    walk = run(sys.executable, "-c", WALK_WITH_REAL_CUPTI, library, tmp_path / "buffer")
    assert [int(line) for line in walk.stdout.split()] == [r["offset"] for r in records]


def test_a_cyclic_sweep_that_does_not_fit_misses_every_time():
    totals = simulate("oversubscription", env={"SIM_GPU_MIB": 8}).ledger.totals()
    assert totals["htod_bytes"] == 4 * 12 * KIB * KIB
    assert totals["bytes_by_cause.eviction"] == totals["htod_bytes"] - 8 * KIB * KIB


def test_a_coherent_gpu_maps_what_it_evicts():
    env = {"SIM_GPU_MIB": 8, "SIM_COHERENT": 1}
    totals = simulate("oversubscription", env=env).ledger.totals()
    assert totals["htod_bytes"] == 12 * KIB * KIB
    assert totals["remote_map_bytes"] == totals["bytes_by_cause.eviction"] == 4 * KIB * KIB


@pytest.mark.parametrize("coherent, throttles", [(0, 10), (1, 0)])
def test_a_thrashing_page_is_throttled_and_then_pinned(coherent, throttles):
    totals = simulate("thrashing", env={"SIM_COHERENT": coherent}).ledger.totals()
    assert totals["thrashing_events"] == 1
    assert totals["throttle_ns"] == throttles * 500_000
    assert totals["remote_map_bytes"] == PAGE_SIZES[0]


def test_slow_ping_pong_is_not_flagged_by_the_driver():
    assert simulate("ping_pong").ledger.totals()["thrashing_events"] == 0


def test_read_mostly_pages_are_copied_once():
    totals = simulate("read_only_sharing", "--fixed").ledger.totals()
    assert (totals["htod_bytes"], totals["dtoh_bytes"]) == (4 * KIB * KIB, 0)


def test_unsubscribing_frees_the_slot_and_ends_the_callbacks():
    (line,) = (record for record in probe("unsubscribe") if "results" in record)
    assert line["results"] == [0, 0, 0] and line["before"] > 0 and line["after"] == 0
