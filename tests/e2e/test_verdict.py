"""An all-clear is given only on evidence, and every format gives the same verdict."""

import gzip
import json

import pytest
from databases import CALLS, PID, PROCESS, export, recording
from harness import ROOT, UM_REPORT, real_trace, report, run
from logs import BASE, DTOH, MIB, MS, US, USUAL_FEATURES, Log
from simulated import record_workload
from test_savings import swept, words

CLEAR = "Page faults and migrations are not this program's problem."
MIGRATIONS, CPU_FAULTS, GPU_FAULTS = 0b110, 1 << 3, 1 << 4
SYSTEM, SYSTEM_MEMORY, MEMSET = 2, 1 << 6, 1


def healthy(run_ns=1900 * MS, work_at=US, kind=0, **options):
    """It could save 3.8 ms, early in the run."""
    log = swept(DTOH, run_ns=run_ns, **options)
    log.kernel(work_at, work_at, work_at + US, "fill", kind=kind)
    return log


def having(event, **fields):
    log = healthy()
    log.add(2 * MS, event, **fields)
    return log


def with_long_kernel():
    log = healthy()
    log.kernel(500 * MS, 500 * MS, 600 * MS, "solve")
    return log


def with_malloc_memory(**residency):
    log = healthy(features=USUAL_FEATURES | SYSTEM_MEMORY)
    log.add(0, "property", key="addressing", value="ats")
    log.allocate(0, BASE + 64 * MIB, 4 * MIB, "table", kind=SYSTEM)
    if residency:
        log.add(MS, "residency", address=BASE + 64 * MIB, bytes=4 * MIB, **residency)
    return log


@pytest.mark.parametrize("log", [healthy(), with_malloc_memory(gpu_bytes=4 * MIB)])
def test_a_clear_run_gets_no_advice_in_full_unless_asked(log, tmp_path):
    path = log.save(tmp_path)
    assert report(path)["verdict"] == "clear" and report(path)["findings"]
    assert CLEAR in words(path) and "Try:" not in words(path)
    assert "Try:" in words("--top", "1", path)


@pytest.mark.parametrize(
    "log, reason",
    [
        (having("exit", status=1), "the program failed"),
        (swept(DTOH, run_ns=1900 * MS), "no kernel"),
        (healthy(kind=MEMSET), "no kernel"),
        (healthy(counters=MIGRATIONS), "GPU's page faults were not recorded"),
        (healthy(counters=MIGRATIONS | GPU_FAULTS), "host's page faults were not recorded"),
        (having("property", key="addressing", value="ats"), "malloc memory, which was not tracked"),
        (having("property", key="addressing", value="hmm"), "malloc memory, which was not tracked"),
        (with_malloc_memory(), "malloc memory on the host"),
        (with_malloc_memory(host_bytes=4 * MIB), "malloc memory on the host"),
        (having("remote_map", address=BASE, bytes=MIB), "mapped in place"),
        (with_long_kernel(), "pinned memory on the host"),
        (having("loss", count=1), "incomplete"),
    ],
)
def test_what_could_have_gone_unseen_withholds_it(log, reason, tmp_path):
    path = log.save(tmp_path)
    text = words(path)
    assert report(path)["verdict"] == "unknown"
    assert "problem" not in text and reason in text.partition("No verdict: ")[2]


@pytest.mark.parametrize(
    "calls, verdict",
    [
        (["cudaMallocManaged_v6000", "cudaMalloc_v3020", "cudaLaunchHostFunc_v10000"], "clear"),
        (["cudaMallocManaged_v6000", "cudaMallocHost_v3020"], "unknown"),
        (["cudaMallocManaged_v6000", "cudaHostAlloc_v3020"], "unknown"),
        (["cudaMallocManaged_v6000", "cuMemHostRegister_v2"], "unknown"),
        (["cuMemAllocManaged", "cuMemAllocHost_v2"], "unknown"),
        ([], "unknown"),
    ],
)
def test_a_trace_is_clear_only_if_its_calls_show_that_it_pinned_nothing(calls, verdict, tmp_path):
    usual = recording()
    rows = {
        "StringIds": usual["StringIds"] + list(enumerate(calls, 2)),
        CALLS: [(MS * i, PROCESS | PID, i, i) for i, _ in enumerate(calls, 2)] + usual[CALLS],
    }
    path = export(tmp_path / "run.sqlite", **rows)
    assert report(path)["verdict"] == verdict
    assert ("pinned memory on the host" in words(path)) == (verdict == "unknown")


def test_faults_that_were_left_unrecorded_are_not_cleared():
    logs = record_workload("gpu_first_touch", options=["--migrations-only"]).logs
    assert report(logs)["verdict"] == "unknown"


def test_one_rank_that_recorded_no_faults_withholds_it(tmp_path):
    healthy(rank=0, ranks=2).save(tmp_path / "0.umlog")
    healthy(rank=1, ranks=2, counters=MIGRATIONS | CPU_FAULTS).save(tmp_path / "1.umlog")
    assert report(tmp_path)["verdict"] == "unknown"


def test_the_worst_rank_is_judged_and_printed_also_from_a_summary(tmp_path):
    (tmp_path / "logs").mkdir()
    for rank in range(24):
        log = Log(rank, 24)
        log.allocate(0, BASE, MIB, "halo")
        log.bounce(MS, BASE, MIB, 200 if rank == 7 else 0)
        log.free(201 * MS, BASE)
        log.save(tmp_path / f"logs/{rank}.umlog")
    run(UM_REPORT, "-o", tmp_path / "all.summary", tmp_path / "logs")
    alone = report(tmp_path / "logs/7.umlog")["saving"]
    share = (alone["gpu_ns"] + alone["host_ns"]) / (200 * MS)
    assert 0.05 < share < 0.24, "the mean must be under the share that is worth fixing"
    for path in (tmp_path / "logs", tmp_path / "all.summary"):
        assert report(path)["verdict"] == "worth-fixing"
        assert f"ms on rank 7, the worst of 24: likely {share:.0%} of the 200 ms" in words(path)


def test_start_up_does_not_dilute_the_share(tmp_path):
    log = healthy(run_ns=20 * MS)
    start = log.events[0]
    log.events[0] = (start[0] - 2000 * MS, *start[1:])
    path = log.save(tmp_path)
    assert report(path)["duration_ns"] > 2000 * MS and report(path)["verdict"] == "worth-fixing"
    assert "19% of the 20 ms since the first GPU work" in words(path)


@pytest.mark.parametrize(
    "name, verdict",
    [
        ("rtx4060-add.sqlite", "worth-fixing"),
        ("pairs/rtx3090-flags-small.before.sqlite", "worth-fixing"),
        ("gh200-lowdensity-gpufaults.sqlite", "unknown"),
        ("v100-mc-2gpu-prefetch-allocs.sqlite", "unknown"),
        ("field/v100-faults-traced-none.sqlite", "clear"),
    ],
)
def test_real_traces(name, verdict):
    assert report(real_trace(name))["verdict"] == verdict


def test_a_released_summary_can_be_worth_fixing_and_is_never_clear():
    assert report(ROOT / "tests/fixtures/v1-0.2-python.summary")["verdict"] == "worth-fixing"
    assert report(ROOT / "tests/fixtures/v1-every-event.summary")["verdict"] == "unknown"


@pytest.mark.parametrize(
    "log, verdict",
    [(healthy(), "clear"), (healthy(38 * MS), "worth-fixing"), (healthy(kind=MEMSET), "unknown")],
)
def test_every_format_that_describes_the_run_agrees(log, verdict, tmp_path):
    path = log.save(tmp_path)

    def written(name):
        return run(UM_REPORT, "--format", name, path, text=False, errors=None).stdout

    assert json.loads(written("json"))["verdict"] == verdict
    assert f'"verdict":"{verdict}"'.encode() in written("html")
    assert f'"umprof.verdict":"{verdict}"'.encode() in written("trace")
    assert f"data={verdict}".encode() in written("cali")
    assert f"umprof.verdict: {verdict}".encode() in gzip.decompress(written("pprof"))
    assert report("diff", path, path)["verdict"] == {"base": verdict, "new": verdict}
    assert (CLEAR in words("diff", path, path)) == (verdict == "clear")
