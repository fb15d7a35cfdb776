"""Each remedy, applied blindly, keeps the results, removes its finding and brings no worse one."""

import re
import shutil

import pytest
import situations
from harness import ROOT, report, run
from logs import MIB
from node_hosts import needs_own_malloc
from programs import ADVICE_PROGRAMS, remedy_ids
from remedies import apply
from simulated import record
from test_mpi_job import ENV, MPIRUN
from test_workload_findings import rank_variables

needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="mpirun is not installed")

# The program, its first finding, and the remedies that are applied together.
FIRST = [
    (situations.input_read_once(), "demand-migration", ["prefetch-to-gpu"]),
    (situations.result_read_once(), "demand-migration", ["prefetch-to-host"]),
    (situations.too_large(), "demand-migration", ["keep-on-host"]),
    (situations.slices(), "demand-migration", ["prefetch-in-tiles"]),
    (situations.sparse_lookups(), "oversubscription", ["keep-on-host"]),
    (situations.on_every_gpu(), "gpu-bounce", ["accumulate-per-gpu"]),
    (situations.on_every_gpu("wr"), "gpu-bounce", ["copy-explicitly"]),
    (situations.filled_twice(), "overwritten-fill", ["skip-initialization"]),
    (situations.flooded_by_memset(), "oversubscription", ["keep-on-host", "skip-initialization"]),
    (situations.flooded_by_memset({}), "oversubscription", ["skip-initialization"]),
    (situations.prefetched_for_every_launch(), "idle-prefetch", ["move-prefetch"]),
    (situations.read_into_a_pool(), "pageable-copy", ["use-pinned"]),
    (situations.prefetched_layers(), "oversubscription", ["keep-on-host", "trim-prefetch"]),
    (situations.prefetched_layers(is_advised=True), "oversubscription", ["trim-prefetch"]),
    (situations.too_large(is_prefetched=True), "wasted-prefetch", ["prefetch-in-tiles"]),
    (situations.arrays_in_turn(), "oversubscription", ["prefetch-to-gpu"]),
    (situations.barely_too_large(), "oversubscription", ["keep-on-host"]),
    (situations.crowded_by_device_memory(), "oversubscription", ["free-device-memory"]),
    (situations.prefetched_too_early(), "wasted-prefetch", ["move-prefetch"]),
    (situations.prefetched_too_early(is_used=False), "wasted-prefetch", ["remove-prefetch"]),
    (situations.taking_turns(), "ping-pong", ["move-step"]),
    (situations.taking_turns_on_grace_hopper(), "ping-pong", ["keep-on-gpu"]),
    (situations.written_under_read_mostly(), "harmful-advice", ["remove-advice"]),
    (situations.put_on_gpu_for_the_host(is_preferred=False), "demand-migration", ["use-pinned"]),
    (situations.scalar_read_back(), "ping-pong", ["copy-explicitly"]),
    (situations.polled_flag(), "thrashing", ["use-pinned"]),
    (situations.polled_flag(4 * MIB), "thrashing", ["keep-on-host"]),
    (situations.polled_flag(env=situations.GRACE_HOPPER), "thrashing", ["use-host"]),
    (situations.counter_beside_table(), "false-sharing", ["pad"]),
    (situations.never_on_gpu(), "host-only", ["use-host"]),
    (situations.temporaries(), "allocation-churn", ["hoist"]),
    (situations.overlapping_temporaries(), "allocation-churn", ["pool"]),
    (situations.two_gpus(), "gpu-bounce", ["split-by-gpu"]),
    (situations.dragged(), "gpu-bounce", ["split-by-gpu"]),
]
# Those that come after the first, on programs that meet their conditions.
LATER = [
    (situations.taking_turns(), "ping-pong", ["prefetch-to-gpu", "prefetch-to-host"]),
    (situations.too_large(), "demand-migration", ["prefetch-in-tiles"]),
    (situations.lookup_table(), "ping-pong", ["read-mostly"]),
    (situations.lookup_table(), "ping-pong", ["keep-a-copy"]),
    (situations.on_every_gpu("rr"), "gpu-bounce", ["read-mostly"]),
    (situations.scalar_read_back(), "ping-pong", ["use-pinned"]),
    (situations.put_on_gpu_for_the_host(), "demand-migration", ["use-host"]),
    (situations.two_gpus(), "gpu-bounce", ["keep-on-gpu"]),
    (situations.dragged(), "gpu-bounce", ["remove-prefetch"]),
]
ON_RANKS = {"use-device", "one-gpu-per-rank"}


def saving(finding):
    return (
        sum(finding["saving"][side] or 0 for side in ("gpu_ns", "host_ns"))
        if finding["saving"]
        else 0
    )


def assert_cured(finding, before, after):
    """The savings follow the clock, so "worse" is judged by the modelled cost."""
    known = {(f["id"], f["allocation"]) for f in before}
    for other in after:
        assert (other["id"], other["allocation"]) != (finding["id"], finding["allocation"])
        if (other["id"], other["allocation"]) not in known:
            assert (other["cost_ns"] or 0) < (finding["cost_ns"] or saving(finding)), other


@pytest.mark.parametrize(
    ("program", "finding_id", "remedies", "is_first"),
    [
        pytest.param(*case, case in FIRST, id=f"{'+'.join(case[2])}-{case[1]}")
        for case in FIRST + LATER
    ],
)
def test_a_remedy_cures_its_finding(program, finding_id, remedies, is_first):
    before = program.run()
    findings = before.findings
    finding = next(finding for finding in findings if finding["id"] == finding_id)
    assert (remedy_ids(finding)[: len(remedies)] == remedies) == is_first
    after = apply(program, finding, *remedies).run()
    assert after.checksum == before.checksum != 0
    assert after.modelled_ns < before.modelled_ns
    assert_cured(finding, findings, after.findings)


@needs_own_malloc
def test_binding_malloc_memory_to_the_gpu_makes_it_faster():
    """Only by the model: no sample can find a page on a GPU that this machine lacks."""
    program = situations.malloc_memory_reused()
    before = program.run()
    checksum, modelled_ns = apply(program, before.findings[0], "bind-to-gpu").modelled()
    assert checksum == before.checksum and modelled_ns < before.modelled_ns / 2


def exchange(kind, *options):
    launcher = (MPIRUN[0], "-n", 2, *MPIRUN[3:], "--mca", "btl_vader_single_copy_mechanism", "none")
    return record(ADVICE_PROGRAMS / "exchange", kind, launcher=launcher, env=ENV, options=options)


@needs_mpi
@pytest.mark.parametrize(("place", "kind"), [(0, "pinned"), (1, "device")])
def test_mpi_buffers_are_cured_by_other_memory(place, kind):
    """The program checks what it receives. To MPI, the simulator's device memory is usable."""
    finding = report(exchange("managed").logs)["findings"][0]
    assert (finding["id"], remedy_ids(finding)[place]) == ("ping-pong", f"use-{kind}")
    assert report(exchange(kind).logs)["findings"] == []


def test_the_printed_line_gives_each_rank_its_own_gpu():
    program = situations.small_gpu(8, SIM_RANKS_PER_GPU=2, SIM_DEVICES=2)
    program.filled("particles", 6 * MIB)
    for mode in "uuur":
        program.kernel("push", "particles", mode)
    ranks = [rank_variables(rank, 2) for rank in range(2)]
    before = program.run(ranks)
    finding = before.findings[0]
    assert (finding["id"], remedy_ids(finding)) == ("shared-gpu", ["one-gpu-per-rank"])
    script = finding["advice"].split("\n", 1)[1] + '\necho "$CUDA_VISIBLE_DEVICES"'
    for variables in ranks:
        variables["CUDA_VISIBLE_DEVICES"] = run("sh", "-c", script, env=variables).stdout.strip()
    after = program.run(ranks)
    assert after.checksum == before.checksum
    assert [finding["id"] for finding in after.findings] == ["demand-migration"]


def test_every_remedy_is_applied_by_a_test_here():
    ids = set(re.findall(r'R\(\w+, "([\w-]+)"', (ROOT / "analyze/advice/plan.h").read_text()))
    ids.remove("bind-to-gpu")
    assert {remedy for *_, remedies in FIRST + LATER for remedy in remedies} | ON_RANKS == ids
    never_first = ids - {remedies[0] for *_, remedies in FIRST} - {"one-gpu-per-rank"}
    assert never_first == {"read-mostly", "keep-a-copy", "use-device"}, (
        "these always have a condition"
    )
