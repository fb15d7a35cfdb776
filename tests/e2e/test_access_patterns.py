"""The cure follows from how the data is used, and from what the platform allows."""

import re

import pytest
import situations
from harness import SANITIZED, dump, real_trace, real_traces, report, text_report
from logs import BASE, DTOH, EVICTION, HTOD, KIB, MIB, MS, ON_DEVICE, US, Log
from programs import PREFER, Program, line_of, remedy_ids
from simulated import VIRTUAL_CLOCK, record
from test_pieces import build_for_simulator

CALLS = {"prefetch-to-gpu", "prefetch-to-host", "prefetch-in-tiles"}
CALLS |= {"keep-on-host", "keep-on-gpu", "read-mostly"}
PAGEABLE, MANAGED = 1, 5


def problems_of(program):
    return report(program.run().logs)["problems"]


def causes_of(program):
    return [problem["cause"] for problem in problems_of(program)]


def line_in(problem):
    return f"player.cu:{problem['place']['line']}"


@pytest.mark.parametrize("batch", [1, 4])
def test_sparse_lookups_stay_on_the_host(batch):
    program = situations.sparse_lookups()
    program.env["SIM_FAULT_BATCH"] = batch
    problem = problems_of(program)[0]
    assert problem["remedies"] == [{"id": "keep-on-host", "bytes": None, "condition": None}]
    assert "The access is sparse" in problem["evidence"]


def test_lookups_that_fill_a_table_which_fits_are_prefetched_at_once():
    (problem,) = problems_of(situations.sparse_lookups(gpu_mib=128, size=8 * MIB))
    assert remedy_ids(problem) == ["prefetch-to-gpu"] and "sparse" not in problem["evidence"]


@pytest.mark.parametrize(("name", "expected"), real_traces())
def test_the_sweeps_of_real_gpus_are_dense(name, expected):
    assert "is sparse" not in str(report(real_trace(name))["findings"])


def test_each_launch_gets_its_own_slice():
    (problem,) = problems_of(situations.slices(is_read_back=True))
    assert set(remedy_ids(problem)) == {"prefetch-in-tiles", "prefetch-to-host"}
    assert "takes the next slice, about 4 MiB" in problem["evidence"]
    assert "what the host needs" in problem["advice"] and "\n" not in problem["advice"]


def test_so_does_each_step_of_a_real_trace():
    findings = report(real_trace("rtx2080ti-lu-parallel-nvtx-big.sqlite"))["findings"]
    large = [finding for finding in findings if finding["bytes"] > 1 << 30]
    assert len(large) == 4
    for finding in large:
        assert "prefetch-in-tiles" in remedy_ids(finding)[:2]
        assert "prefetch-to-gpu" not in remedy_ids(finding)
        assert re.search(r"slice, about 6[23]\.\d MiB", finding["evidence"])


@pytest.mark.parametrize("env", [{}, situations.GRACE_HOPPER])
def test_what_both_sides_only_read_can_be_kept_twice(env):
    problem = problems_of(situations.taking_turns(gpu_mode="r", env=env))[0]
    first, second, third = problem["remedies"][:3]
    assert first["condition"] is None and "All sides only read it" in problem["evidence"]
    assert (second["id"], third["id"]) == ("read-mostly", "keep-a-copy")
    assert "nothing writes it" in second["condition"] == third["condition"]


@pytest.mark.parametrize(
    ("modes", "deeds", "remedies"),
    [
        ("www", ["writes"] * 3, ["accumulate-per-gpu", "copy-explicitly"]),
        ("wr", ["writes", "reads"], ["copy-explicitly"]),
        ("rr", ["reads"] * 2, ["accumulate-per-gpu", "read-mostly"]),
        ("uu", ["reads"] * 2, ["accumulate-per-gpu", "read-mostly"]),
    ],
)
def test_pages_that_every_gpu_uses_are_not_split(modes, deeds, remedies):
    """An update faults as a read, so it cannot be told from one."""
    problem = problems_of(situations.on_every_gpu(modes))[0]
    assert remedy_ids(problem)[: len(remedies)] == remedies
    assert "split-by-gpu" not in remedy_ids(problem)
    assert (problem["remedies"][0]["condition"] is None) == (modes == "wr")
    told = dict(re.findall(r"GPU (\d) (\w+) it", problem["evidence"]))
    assert told == {str(device): deed for device, deed in enumerate(deeds)}
    assert ("the GPUs may all write it too" in problem["evidence"]) == ("w" not in modes)


@pytest.mark.parametrize("filler", [None, "kernel", "copy"])
def test_gpus_that_share_an_array_which_nothing_has_filled_must_be_writing_it(filler):
    program = Program({"SIM_DEVICES": 2})
    program.allocate("gradient", 4 * MIB)
    program.prefetch("gradient")
    if filler == "kernel":
        program.kernel("fill", "gradient", "w")
    elif filler == "copy":
        program.allocate("table", 4 * MIB, "pinned")
        program.memcpy(program.span("gradient"), program.span("table"))
    for device in (1, 0) * 8:
        program.gpu(device)
        program.kernel("backward", "gradient", "u")
        program.pause()
    problem = problems_of(program)[0]
    assert remedy_ids(problem)[0] == "accumulate-per-gpu"
    assert ("The GPUs write the same pages" in problem["evidence"]) == (filler is None)
    assert ("read-mostly" in remedy_ids(problem)) == (filler is not None)


def test_gpus_that_keep_to_their_halves_of_one_block_are_split():
    program = Program({"SIM_DEVICES": 2})
    program.filled("mesh", 2 * MIB)
    for device in (0, 1) * 8:
        program.gpu(device)
        part = {"offset": 1100 * KIB} if device else {"size": 1100 * KIB}
        program.kernel("relax", "mesh", "w", **part)
        program.pause()
    assert remedy_ids(problems_of(program)[0])[0] == "split-by-gpu"


def test_a_range_that_joins_scattered_pages_says_so():
    program = Program()
    program.allocate("field", 16 * MIB)
    program.prefetch("field")
    for _ in range(6):
        program.kernel("step", "field")
        for offset in range(0, 16 * MIB, MIB):
            program.host("field", "r", offset, 8)
    assert "only about scattered pages within the" in problems_of(program)[0]["evidence"]


@pytest.mark.parametrize("by_memset", [False, True])
def test_a_fill_that_the_host_overwrites_is_skipped(by_memset):
    (problem,) = problems_of(situations.filled_twice(by_memset))
    assert (problem["cause"], remedy_ids(problem)) == ("overwritten-fill", ["skip-initialization"])
    assert problem["bytes"] == 4 * MIB and "overwrites every element" in problem["advice"]


@pytest.mark.parametrize(
    "how",
    [
        {"host_mode": "u"},
        {"host_size": MIB},
        {"kernels": 2},
        {"kernels": 2, "by_memset": True},
    ],
)
def test_a_result_that_may_be_needed_is_no_such_fill(how):
    causes = causes_of(situations.filled_twice(**how))
    assert causes and "overwritten-fill" not in causes


def test_a_memset_that_floods_the_gpu_is_blamed_by_its_line():
    (problem,) = problems_of(situations.flooded_by_memset())
    assert line_in(problem) == line_of("player.cu", "the memset line")
    assert line_of("player.cu", "the advice line") in problem["evidence"]
    assert "fill it on the host" in problem["advice"] and "shrink" not in problem["advice"]


def test_so_is_one_beside_device_memory_whose_pages_are_fetched_again():
    program = situations.small_gpu(32, **situations.GRACE_HOPPER)
    program.allocate("weights", 12 * MIB, "device")
    program.allocate("cache", 96 * MIB)
    program.advise("cache", PREFER)
    program.memset("cache")
    for request in range(16):
        program.kernel("attend", "cache", offset=request * 256 * KIB, size=256 * KIB)
    (problem,) = problems_of(program)
    assert remedy_ids(problem) == ["keep-on-host", "skip-initialization"]


def test_an_array_that_a_memset_only_evicts_is_not_told_to_be_filled():
    program = situations.small_gpu(16)
    program.filled("input", 16 * MIB)
    program.allocate("scratch", 12 * MIB)
    for _ in range(6):
        program.kernel("read", "input", "r")
        program.memset("scratch")
    findings = [f for f in program.run().findings if f["allocation"] == "input"]
    assert "oversubscription" in {finding["id"] for finding in findings}
    assert not any("skip-initialization" in remedy_ids(finding) for finding in findings)


def test_sparse_rows_that_stay_and_are_used_again_stay_on_the_gpu(tmp_path):
    """They arrive while a large, dense array fills the GPU, and that gets its own remedy."""
    log, dense, table = Log(), BASE, BASE + 1024 * MIB
    log.allocate(0, dense, 128 * MIB, "dense")
    log.allocate(0, table, 40 * MIB, "table")
    log.kernel(MS, MS, 66 * MS, "set_up")
    for step in range(84):
        time = (2 + step + (step >= 64)) * MS
        address = dense + step * 2 * MIB if step < 64 else table + (step - 64) * 2 * MIB
        log.gpu_fault(time, 500 * US, address)
        if step >= 32:
            log.migrate(time + US, DTOH, dense + (step - 32) * 2 * MIB, 2 * MIB, EVICTION, 99 * US)
        log.migrate(time + 200 * US, HTOD, address, 2 * MIB if step < 64 else 256 * KIB)
    log.kernel(66 * MS, 66 * MS + US, 88 * MS, "update")
    for step in range(88, 188):
        log.kernel(step * MS, step * MS, step * MS + 50 * US, "update")
    problems = {p["allocations"][0]: p for p in report(log.save(tmp_path))["problems"]}
    assert problems["dense"]["allocations"] == ["dense"]
    assert remedy_ids(problems["dense"])[0] == "prefetch-in-tiles"
    assert "is sparse" in problems["table"]["evidence"]
    assert all(remedy["condition"] for remedy in problems["table"]["remedies"])


def test_idle_prefetches_show_in_a_pool_that_another_line_prefetched_whole(tmp_path):
    log = Log()
    log.allocate(0, BASE, 1024 * MIB, "pool")
    at_start, in_loop = (log.stack(("main", "app.cc", line)) for line in (5, 9))
    call = {"thread": 1, "address": BASE, "location": ON_DEVICE, "duration": 50 * US}
    log.add(US, "call", bytes=1024 * MIB, stack=at_start, **call)
    for step in range(1, 40):
        log.add(step * MS, "call", bytes=MIB, stack=in_loop, **call)
        log.kernel(step * MS + 60 * US, step * MS + 70 * US, step * MS + 90 * US, "triad")
    (problem,) = report(log.save(tmp_path))["problems"]
    assert (problem["cause"], problem["place"]["line"]) == ("idle-prefetch", 9)


def test_prefetches_that_move_nothing_are_counted_and_timed():
    outcome = situations.prefetched_for_every_launch().run()
    (problem,) = report(outcome.logs)["problems"]
    assert line_in(problem) == line_of("player.cu", "the prefetch line")
    assert "199 calls moved nothing" in problem["evidence"]
    calls = dump(*outcome.logs.iterdir(), "call")
    assert all(3900 <= call["duration"] < 9000 for call in calls)
    assert problem["saving"]["host_ns"] == sum(call["duration"] for call in calls[1:])


def prefetched_piece_by_piece():
    program = Program(VIRTUAL_CLOCK)
    program.allocate("pool", 8 * MIB)
    for offset in range(0, 8 * MIB, 128 * KIB):
        program.prefetch("pool", offset=offset, size=128 * KIB)
        program.kernel("make", "pool", "w", offset=offset, size=128 * KIB)
    return program


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(situations.prefetched_for_every_launch(launches=8), id="few"),
        pytest.param(situations.prefetched_for_every_launch(host_every=4), id="often needed"),
        pytest.param(prefetched_piece_by_piece(), id="they create pages"),
    ],
)
def test_other_prefetches_are_not_idle(program):
    assert "idle-prefetch" not in causes_of(program)


def test_lost_records_make_no_prefetch_idle(tmp_path):
    log = Log()
    log.allocate(0, BASE, MIB, "x")
    for step in range(1, 40):
        call = {"address": BASE, "bytes": MIB, "location": ON_DEVICE, "duration": 50 * US}
        log.add(step * MS, "call", thread=1, **call)
        log.kernel(step * MS + 60 * US, step * MS + 70 * US, step * MS + 90 * US, "triad")
    assert report(log.save(tmp_path))["findings"][0]["id"] == "idle-prefetch"
    log.add(0, "loss", count=9)
    assert report(log.save(tmp_path))["findings"] == []


def test_a_pageable_copy_is_named_with_its_line_and_its_array():
    outcome = situations.read_into_a_pool().run()
    (problem,) = report(outcome.logs)["problems"]
    assert (problem["cause"], problem["allocations"]) == ("pageable-copy", ["pool"])
    assert line_in(problem) == line_of("player.cu", "the copy line")
    assert "copies from pageable memory into it" in problem["evidence"]
    copies = [o for o in dump(*outcome.logs.iterdir(), "operation") if o["bytes"]]
    assert {(copy["source"], copy["destination"]) for copy in copies} == {(PAGEABLE, MANAGED)}


@pytest.mark.parametrize(("arrays", "causes"), [(2, []), (6, ["pageable-copy"])])
def test_a_lines_copies_count_over_all_the_arrays_that_it_loads(arrays, causes):
    program = Program(VIRTUAL_CLOCK)
    program.allocate("staging", 2 * MIB, "host")
    program.host("staging", "w")
    for name in (f"column{number}" for number in range(arrays)):
        program.allocate(name, 2 * MIB)
        program.prefetch(name)
        program.memcpy(program.span(name), program.span("staging"))
        program.kernel("decode", name, "r")
    result = report(program.run().logs)
    assert [problem["cause"] for problem in result["problems"]] == causes
    assert (result["verdict"] == "clear") == (not causes)


@pytest.mark.parametrize("how", [{"staging": "pinned"}, {"target": "device"}, {"size": 64}])
def test_other_copies_are_no_problem_of_unified_memory(how):
    assert report(situations.read_into_a_pool(**how).run().logs)["verdict"] == "clear"


def test_a_prefetch_that_overrides_the_preferred_location_is_trimmed():
    problem = problems_of(situations.prefetched_layers(is_advised=True))[0]
    assert remedy_ids(problem) == ["trim-prefetch"]
    assert line_of("player.cu", "the prefetch line") in problem["advice"]


def test_an_array_that_outlives_the_churn_of_its_line_is_no_part_of_it():
    program = situations.temporaries()
    lasting = Program()
    lasting.filled("table", 4 * MIB)
    lasting.kernel("sum", "table", "r")
    problems = problems_of(lasting.with_steps(lasting.steps + program.steps))
    assert {p["cause"]: p["allocations"] for p in problems} == {
        "allocation-churn": ["scratch"],
        "demand-migration": ["table"],
    }


@pytest.mark.parametrize(
    "situation",
    [
        situations.input_read_once,
        situations.lookup_table,
        situations.scalar_read_back,
        situations.two_gpus,
    ],
)
def test_no_call_is_advised_where_the_platform_refuses_it(situation):
    program = situation()
    program.env["SIM_NO_CONCURRENT_ACCESS"] = 1
    outcome = program.run()
    findings = outcome.findings
    assert findings[0]["remedies"] and not any(CALLS & set(remedy_ids(f)) for f in findings)
    assert not re.search("cudaMemPrefetch|cudaMemAdvise", outcome.text)


@pytest.mark.parametrize("situation", [situations.barely_too_large, situations.sparse_lookups])
def test_nor_is_device_memory_advised_there_for_what_does_not_fit(situation):
    program = situation()
    program.env["SIM_NO_CONCURRENT_ACCESS"] = 1
    findings = program.run().findings
    assert findings and not any({*CALLS, "use-device"} & set(remedy_ids(f)) for f in findings)


def test_a_trace_from_windows_says_so():
    trace = real_trace("field/windows-rtx3060-managed.sqlite")
    assert "no_concurrent_managed_access" in str(dump(trace, "property"))


A_VIEW = """#include "tests/sim/sim.h"
#include <dlfcn.h>
struct space { char name[64]; };
int main(void) {
    void *data;
    cudaMallocManaged(&data, 1 << 20, 1);
    void (*announce)(struct space, const char *, void *, uint64_t) =
        dlsym(RTLD_DEFAULT, "kokkosp_allocate_data");
    announce((struct space){SPACE}, "rho", data, (1 << 20) - 128);
    cudaSimTouch(data, 1 << 20, 0);
    return cudaDeviceSynchronize();
}
"""


@pytest.mark.skipif(SANITIZED, reason="this program is built without the sanitizer")
@pytest.mark.parametrize(("space", "is_managed"), [("Cuda", True), ("CudaUVM", False)])
def test_cuda_space_is_no_cure_where_it_is_managed(space, is_managed, tmp_path):
    (tmp_path / "view.c").write_text(A_VIEW.replace("SPACE", f'"{space}"'))
    program = build_for_simulator(tmp_path, "gcc", "-D_GNU_SOURCE", "view.c")
    logs = record(program, env={"SIM_NO_CONCURRENT_ACCESS": 1}).logs
    advice = report(logs)["findings"][0]["advice"]
    assert ("(Kokkos::CudaSpace)" in advice) != is_managed == ("unmanaged View" in advice)


def test_hiding_gpus_from_a_rank_comes_with_its_warning(tmp_path):
    for rank in range(2):
        log = Log(rank, 2, uuid="ab" * 15)
        log.kernel(MS, MS, 2 * MS, "push")
        log.save(tmp_path / f"{rank}.umlog")
    assert re.search("--gpus-per-task=1.*GPU-aware.*Cray", " ".join(text_report(tmp_path).split()))
