"""The right answer in each situation: what is said, what is advised, and what must not be."""

import pytest
import situations
from harness import note_codes, real_trace, report, text_report
from logs import BASE, KIB, MIB, MS, Log
from node_hosts import skip_unless_kernel_allows
from programs import HOST, Program, Step, line_of, remedy_ids
from remedies import apply
from simulated import PAGE_SIZES
from test_findings import bouncing
from test_remedies import exchange, needs_mpi
from test_workload_findings import rank_variables


def by_id(outcome):
    return {finding["id"]: finding for finding in reversed(outcome.findings)}


def all_remedies(findings):
    return {remedy for finding in findings for remedy in remedy_ids(finding)}


def test_an_array_updated_in_place_is_ping_pong_and_read_mostly_is_never_first():
    findings = situations.taking_turns().run().findings
    assert findings[0]["id"] == "ping-pong"
    safe = [remedy["id"] for remedy in findings[0]["remedies"] if not remedy["condition"]]
    assert safe == ["move-step", "prefetch-to-gpu", "prefetch-to-host"]
    assert "cudaMemPrefetchAsync" in findings[0]["advice"].partition("\n")[2]
    for finding in findings:
        assert remedy_ids(finding)[0] != "read-mostly"
        assert "ReadMostly" not in finding["advice"].partition("\n")[2]
    assert "nothing writes it" in findings[0]["remedies"][1]["condition"]


def test_an_array_that_the_host_writes_is_prefetched_both_ways_and_then_left_in_peace():
    program = situations.taking_turns(host_mode="w")
    finding = program.run().findings[0]
    assert remedy_ids(finding) == ["move-step", "prefetch-to-gpu", "prefetch-to-host"]
    assert apply(program, finding, "prefetch-to-gpu", "prefetch-to-host").run().findings == []


def test_the_host_is_told_to_map_gpu_memory_only_where_it_can():
    driver_managed = situations.GRACE_HOPPER | {"SIM_NUMA_NODE": -1}
    assert "keep-on-gpu" not in all_remedies(
        situations.taking_turns(env=driver_managed).run().findings
    )


@pytest.mark.parametrize(("numa_node", "is_advised"), [(-1, False), (1, True)])
def test_an_earlier_log_shows_that_by_the_missing_numa_node(numa_node, is_advised, tmp_path):
    log = bouncing(properties={"addressing": "ats", "cupti.version": "130001"})
    log.add(0, "device", device=0, memory_bytes=1 << 30, numa_node=numa_node, name="GH200")
    assert ("keep-on-gpu" in all_remedies(report(log.save(tmp_path))["findings"])) == is_advised


def test_what_does_not_fit_is_read_in_place_or_prefetched_in_tiles():
    (finding,) = situations.too_large().run().findings
    assert remedy_ids(finding) == ["keep-on-host", "prefetch-in-tiles"]
    for words in ("does not fit", "16 MiB of it was evicted", "exceeds that by 16 MiB"):
        assert words in finding["evidence"]


def test_arrays_that_each_fit_are_prefetched_before_use_and_that_is_the_end_of_it():
    program = situations.arrays_in_turn()
    outcome = program.run()
    for finding in outcome.findings:
        assert remedy_ids(finding)[0] == "prefetch-to-gpu"
        program = (
            apply(program, finding, "prefetch-to-gpu")
            if finding["id"] == "oversubscription"
            else program
        )
    assert "exceeds that by 6 MiB" in outcome.text
    assert program.run().findings == []


@pytest.mark.parametrize("page_size", PAGE_SIZES)
def test_only_the_excess_is_left_on_the_host(page_size):
    program = situations.barely_too_large()
    program.env["SIM_PAGE_SIZE"] = page_size
    findings = program.run().findings
    assert findings[0]["remedies"][0] == {"id": "keep-on-host", "bytes": 4 * MIB, "condition": None}
    assert "exceeds that by 2 MiB" in findings[0]["evidence"]
    assert f"(char *)array.data + {22 * MIB}, {4 * MIB}," in findings[0]["advice"]
    assert "prefetch-to-gpu" not in all_remedies(findings)


def test_the_excess_is_left_once_and_leaves_out_what_never_comes_back():
    program = situations.small_gpu(24)
    names = [f"layer{n}" for n in range(13)]
    for name in ("setup", *names):
        program.filled(name, 12 * MIB if name == "setup" else 2 * MIB)
    for name in ("setup", *names * 5):
        program.kernel("apply", name, "r")
    remedies = [remedy for finding in program.run().findings for remedy in finding["remedies"]]
    assert sum(remedy["bytes"] for remedy in remedies if remedy["id"] == "keep-on-host") == 4 * MIB


def test_the_line_whose_device_memory_takes_the_room_is_named():
    finding = situations.crowded_by_device_memory().run().findings[0]
    line = line_of("player.cu", "the device line")
    assert "22 MiB of device memory" in finding["evidence"] and line in finding["evidence"]
    assert finding["remedies"][0]["bytes"] == 6 * MIB and line in finding["advice"]


def test_device_memory_that_was_freed_is_not_blamed():
    program = situations.arrays_in_turn()
    early = Program()
    early.allocate("staging", 8 * MIB, "device")
    early.free("staging")
    assert "free-device-memory" not in all_remedies(
        program.with_steps(early.steps + program.steps).run().findings
    )


@pytest.mark.parametrize("size", [8, MIB])
def test_a_scalar_is_copied_or_pinned(size):
    finding = situations.scalar_read_back(size).run().findings[0]
    assert remedy_ids(finding) == ["copy-explicitly", "use-pinned"]
    assert finding["ranges"] == (None if size == 8 else [{"offset": 0, "bytes": 64 * KIB}])


@needs_mpi
def test_a_libc_copy_in_a_rank_is_likely_mpi():
    finding = report(exchange("managed", "--no-fault-stacks").logs)["findings"][0]
    assert "likely MPI's. um-record --fault-stacks shows the call." in finding["evidence"]
    assert "move-step" not in remedy_ids(finding)


@pytest.mark.parametrize(
    ("rank", "caller", "is_mpi"), [(0, (), True), (-1, (), False), (0, ("pack",), False)]
)
def test_a_copy_outside_mpi_is_not(rank, caller, is_mpi, tmp_path):
    log = Log(rank=rank, ranks=rank + 1)
    log.allocate(0, BASE, MIB, "halo")
    frames = [(name, "app.c", 4) for name in caller]
    log.bounce(MS, BASE, MIB, 4, stack=log.stack(*frames, ("memcpy", None, 0)))
    finding = report(log.save(tmp_path))["findings"][0]
    assert remedy_ids(finding)[0] == ("use-pinned" if is_mpi else "move-step")


@needs_mpi
def test_a_pool_gets_the_offsets_that_mpi_touches_and_no_advice_for_all_of_it():
    skip_unless_kernel_allows("perf")
    result = report(exchange("pool", "--fault-stacks").logs)
    finding = result["findings"][0]
    assert finding["ranges"] == [{"offset": 8 * MIB, "bytes": 4 * MIB}]
    assert remedy_ids(finding) == ["use-pinned", "use-device"]
    for words in ("it is MPI", "(exchange.cu:", "looks like a pool"):
        assert words in finding["evidence"]
    assert "pool" in note_codes(result) and result["coverage"]["complete"]
    for finding in result["findings"]:
        assert all(0 < remedy["bytes"] <= 12 * MIB for remedy in finding["remedies"])
        assert ", bytes" not in finding["advice"]


def test_an_array_that_two_gpus_share_is_not_prefetched_whole():
    findings = situations.two_gpus().run().findings
    assert "prefetch-in-tiles" in all_remedies(findings)
    assert "prefetch-to-gpu" not in all_remedies(findings)


def test_scattered_pages_are_not_prefetched():
    program = Program()
    program.filled("sparse", 64 * MIB)
    for offset in range(0, 64 * MIB, 2 * MIB):
        program.kernel("probe", "sparse", "r", offset=offset, size=8)
    (finding,) = program.run().findings
    assert remedy_ids(finding) == ["keep-on-host"] and "sparse" in finding["evidence"]
    for _ in range(40):
        program.kernel("probe", "sparse", "r", size=8)
    (finding,) = program.run().findings
    assert finding["remedies"] == [] and "scattered" in finding["advice"]


def test_memory_that_no_gpu_touches_is_host_only():
    (finding,) = situations.never_on_gpu().run().findings
    assert (finding["id"], finding["allocation"]) == ("host-only", "checkpoint")


def test_churn_that_no_gpu_touches_is_cured_by_host_memory():
    program = Program()
    for _ in range(12):
        program.filled("sorted", 2 * MIB)
        program.free("sorted")
    assert [(f["id"], remedy_ids(f)[0]) for f in program.run().findings] == [
        ("allocation-churn", "use-host"),
    ]


@pytest.mark.parametrize("env", [{"SIM_COUNTERS": "1,2,3"}, {"SIM_DROP_EVERY": 7}])
def test_host_only_needs_a_log_in_which_a_gpus_use_would_show(env):
    program = situations.never_on_gpu()
    program.env |= env
    assert "host-only" not in by_id(program.run())


def test_memory_that_a_gpu_maps_or_that_a_filter_cuts_is_not_host_only():
    program = Program()
    program.filled("mapped", 4 * MIB)
    program.advise("mapped", "5")
    program.kernel("sum", "mapped", "r")
    assert program.run().findings == []
    assert report("--time", ":60s", situations.never_on_gpu().run().logs)["findings"] == []


def test_memory_put_on_the_gpu_for_the_host_is_not_prefetched_again():
    (finding,) = situations.put_on_gpu_for_the_host().run().findings
    for line in ("the advice line", "the prefetch line"):
        assert line_of("player.cu", line) in finding["evidence"]
    assert remedy_ids(finding) == ["remove-advice", "use-pinned", "use-host"]
    assert "if no kernel uses it, allocate it on the host" in finding["advice"]


def test_churn_is_judged_by_count_and_a_row_shows_it():
    outcome = situations.temporaries(is_prefetched=True).run()
    (finding,) = outcome.findings
    assert (finding["id"], finding["saving"], finding["cost_ns"]) == (
        "allocation-churn",
        None,
        None,
    )
    assert (
        "COUNT" in outcome.text
        and "2 MiB 12 " in outcome.text
        and "allocation-churn" in outcome.text
    )


def test_a_cuda_pool_that_causes_no_faults_is_no_churn(tmp_path):
    log = Log()
    for step in range(1, 30):
        log.allocate(step * MS, BASE, MIB, "scratch", is_pooled=1)
        log.free(step * MS + 1, BASE)
    assert report(log.save(tmp_path))["findings"] == []


def test_overlapping_lifetimes_get_a_pool_and_no_code():
    findings = [
        f for f in situations.overlapping_temporaries().run().findings if "churn" in f["id"]
    ]
    assert [remedy_ids(finding)[0] for finding in findings] == ["pool", "pool"]
    assert all("\n" not in finding["advice"] for finding in findings)


@pytest.mark.parametrize(
    "size, device_size, remedies",
    [(8, 0, ["hoist", "pool"]), (20, 0, ["pool", "hoist"]), (8, 20, ["pool", "hoist"])],
)
def test_temporaries_that_fit_only_in_turn_share_a_pool(size, device_size, remedies):
    program = situations.small_gpu(32)
    if device_size:
        program.allocate("workspace", device_size * MIB, "device")
    for name in "pq" * 8:
        program.allocate(name, size * MIB)
        program.kernel(f"make_{name}", name, "w")
        program.free(name)
    before = program.run()
    result = report(before.logs)
    assert result["totals"]["bytes_by_cause"]["eviction"] == 0
    first, second = result["problems"][0]["remedies"]
    assert [first["id"], second["id"]] == remedies and first["condition"] is None
    assert ("has room" in (second["condition"] or "")) == (first["id"] == "pool")
    for finding in result["findings"]:
        program = apply(program, finding, first["id"])
    assert program.run().modelled_ns < before.modelled_ns / 2


def test_a_temporary_that_the_host_fills_is_not_hoisted_first():
    program = Program()
    for _ in range(12):
        program.filled("batch", 4 * MIB)
        program.kernel("infer", "batch", "r")
        program.free("batch")
    before = program.run()
    (finding,) = before.findings
    assert remedy_ids(finding)[:3] == ["prefetch-to-gpu", "use-device", "hoist"]
    assert "moving it both ways" in finding["remedies"][2]["condition"]
    after = apply(program, finding, "prefetch-to-gpu").run()
    assert after.modelled_ns < before.modelled_ns < apply(program, finding, "hoist").modelled()[1]
    assert [remedy_ids(left)[0] for left in after.findings] == ["use-device"]


def growing_vector(is_reserved):
    program, step = Program(), 256 * KIB
    if is_reserved:
        program.allocate("vector", 16 * step)
    for count in range(1, 17):
        name = "vector" if is_reserved else f"block{count}"
        if not is_reserved:
            program.allocate(name, count * step)
        if count > 1 and not is_reserved:
            program.host(f"block{count - 1}", "r")
            program.host(name, "w", size=(count - 1) * step)
            program.free(f"block{count - 1}")
        program.host(name, "w", (count - 1) * step, step)
        program.kernel("update", name, size=count * step)
    return program


def test_a_vector_that_grows_is_reserved_first():
    before = growing_vector(False).run()
    problem = report(before.logs)["problems"][0]
    assert (problem["cause"], remedy_ids(problem)) == ("allocation-churn", ["hoist", "pool"])
    assert "final size once" in problem["advice"]
    assert growing_vector(True).modelled()[1] < 0.8 * before.modelled_ns


@pytest.mark.parametrize("maker, first", [("host", "prefetch-to-gpu"), ("kernel", "pool")])
def test_blocks_that_grow_but_are_not_copied_by_the_host_are_no_vector(maker, first):
    program = Program()
    for count in range(16):
        program.allocate(f"block{count}", 4 * MIB + count * 4 * KIB)
        if maker == "host":
            program.host(f"block{count}", "w")
        program.kernel("step", f"block{count}", "r" if maker == "host" else "w")
        if count > 0:
            program.free(f"block{count - 1}")
    problem = report(program.run().logs)["problems"][0]
    assert remedy_ids(problem)[0] == first and "final size" not in problem["advice"]


def test_batches_of_a_large_array_are_prefetched_beside_the_small_one_that_each_uses():
    program = situations.small_gpu(16)
    program.filled("data", 32 * MIB)
    program.filled("weights", 4 * MIB)
    for offset in [*range(0, 32 * MIB, 4 * MIB)] * 3:
        spans = (program.span("data", "r", offset, 4 * MIB), program.span("weights", "u"))
        program.steps.append(Step("kernel", spans, "train"))
    before = program.run()
    finding = before.findings[0]
    assert (finding["allocation"], finding["id"]) == ("data", "oversubscription")
    assert apply(program, finding, remedy_ids(finding)[0]).modelled()[1] < 0.9 * before.modelled_ns


def test_pages_that_come_again_in_each_launch_are_no_slices():
    program = Program()
    program.allocate("x", 8 * MIB)
    for _ in range(6):
        program.host("x", "w")
        program.prefetch("x", size=2 * MIB)
        program.kernel("update", "x")
        program.prefetch("x", HOST)
    (finding,) = program.run().findings
    assert "slice" not in finding["evidence"] and remedy_ids(finding) == ["prefetch-to-gpu"]
    assert finding["ranges"] == [{"offset": 2 * MIB, "bytes": 6 * MIB}]


def test_a_prefetch_that_drags_an_array_between_gpus_is_named():
    finding = situations.dragged().run().findings[0]
    assert "dragged" in finding["evidence"]
    assert line_of("player.cu", "the prefetch line") in finding["evidence"]
    assert remedy_ids(finding) == ["split-by-gpu", "remove-prefetch"]


@pytest.mark.parametrize(("ranks", "gpus", "recorded"), [(4, 1, 4), (3, 2, 3), (8, 2, 2)])
def test_too_few_gpus_are_mentioned_and_not_shared_out(ranks, gpus, recorded):
    program = situations.temporaries()
    program.env |= {"SIM_RANKS_PER_GPU": ranks, "SIM_DEVICES": gpus}
    outcome = program.run([rank_variables(rank, ranks) for rank in range(recorded)])
    assert by_id(outcome)["shared-gpu"]["remedies"] == []
    assert "share a GPU" in outcome.text and "CUDA_VISIBLE_DEVICES" not in outcome.text


@pytest.mark.parametrize("table_size", [256, 512 * KIB])
@pytest.mark.parametrize("env", [{}, situations.GRACE_HOPPER])
def test_false_sharing_carries_its_thrashing(table_size, env):
    outcome = situations.counter_beside_table(table_size, env).run()
    result = report(outcome.logs)
    (problem,) = (p for p in result["problems"] if p["cause"] != "demand-migration")
    assert (problem["cause"], remedy_ids(problem)[0]) == ("false-sharing", "pad")
    assert sorted(problem["allocations"]) == ["counter", "limits"]
    costs = [result["findings"][index]["cost_ns"] for index in problem["findings"]]
    assert sum(costs) >= result["totals"]["throttle_ns"]
    assert "writes" not in problem["evidence"]


def test_one_problem_in_many_arrays_is_one_entry_that_lists_them():
    program = Program()
    for name in (f"field{n}" for n in range(150)):
        program.filled(name, 256 * KIB)
    for name in program.sizes:
        program.kernel("sum", name, "r")
    outcome = program.run()
    assert len(outcome.findings) == 150
    assert outcome.text.count("(demand-migration") == 1 == outcome.text.count("Try:")
    text = " ".join(outcome.text.split())
    assert "1. 150 arrays move 37.5 MiB" in text and "and 147 more" in text


def test_pieces_that_are_first_touched_get_one_prefetch_of_their_pool(tmp_path):
    log = Log()
    log.allocate(0, BASE, 8 * MIB, "arena")
    for n in range(64):
        time, address = (n + 1) * MS, BASE + n * 128 * KIB
        log.add(time, "piece", address=address, bytes=128 * KIB, name=log.string("cell"), source=1)
        log.kernel(time + 1, time + 2, time + 200_000, "clear")
        log.gpu_fault(time + 10, 100_000, address)
    (finding,) = report(log.save(tmp_path))["findings"]
    assert (finding["id"], remedy_ids(finding)) == ("gpu-first-touch", ["prefetch-to-gpu"])
    assert "One call for the part of arena" in finding["advice"]


def test_a_real_trace_without_kernels_is_host_only():
    trace = real_trace("field/hostonly-lu-cpufaults.sqlite")
    assert {finding["id"] for finding in report(trace)["findings"]} == {"host-only"}
    text = " ".join(text_report(trace).split())
    assert "Size: 312 MiB" in text and "No kernel ran" in text and "malloc" not in text


def test_an_import_with_kernels_may_hide_advice_and_so_is_never_host_only():
    """Its GPUs read their input through a mapping, and nsys recorded no cudaMemAdvise."""
    findings = report(real_trace("v100-mc-2gpu-memadvise-allocs.sqlite"))["findings"]
    assert "host-only" not in {finding["id"] for finding in findings}
    assert next(f for f in findings if f["id"] == "gpu-first-touch")["ranges"] is None


def test_a_real_scalar_is_copied_or_pinned():
    (finding,) = report(real_trace("field/rtx3090-scalar-pingpong.sqlite"))["findings"]
    assert remedy_ids(finding) == ["copy-explicitly", "use-pinned"]


def test_a_real_fortran_program_gets_no_cxx():
    result = report(real_trace("field/rtx2080ti-lu-with-samples.sqlite"))
    assert result["platform"]["driver.cuda"] == "12.2"
    assert all("\n" not in finding["advice"] for finding in result["findings"])
    assert "cudafor" in result["findings"][0]["advice"]
