"""Each workload yields its finding first, and the advised fix removes it."""

import re

import pytest
from harness import report
from simulated import PAGE_SIZES, VIRTUAL_CLOCK, record_workload, scratch_folder

# Workload: finding, a pattern for the allocation, and a part of the advice that --fixed follows.
CASES = {
    "ping_pong": ("ping-pong", "field", "cudaMemPrefetchAsync"),
    "cg_solve": ("ping-pong", "halo_(send|recv)", "cudaMemPrefetchAsync"),
    "thrashing": ("thrashing", "mailbox", "cudaMemAdviseSetAccessedBy"),
    "read_only_sharing": ("ping-pong", "table", "cudaMemAdviseSetReadMostly"),
    "false_sharing": ("false-sharing", "(gpu|host)_tallies", "2 MiB"),
    "stream_add": ("demand-migration", "[xy]", "cudaMemPrefetchAsync"),
    "gpu_first_touch": ("gpu-first-touch", "workspace", "cudaMemPrefetchAsync"),
    "oversubscription": ("oversubscription", "archive", "cudaMemAdviseSetAccessedBy"),
    "wasted_prefetch": ("wasted-prefetch", "samples", "prefetch"),
    "allocation_churn": ("allocation-churn", "scratch", "once"),
    "gpu_bounce": ("gpu-bounce", "boundary", "cudaMemAdviseSetAccessedBy"),
    "harmful_advice": ("harmful-advice", "weights", "ReadMostly"),
    "host_only": ("host-only", "history", "malloc"),
    "shared_gpu": ("shared-gpu", "particles", "CUDA_VISIBLE_DEVICES"),
}


def rank_variables(rank, ranks):
    return {
        "OMPI_COMM_WORLD_RANK": rank,
        "OMPI_COMM_WORLD_LOCAL_RANK": rank,
        "OMPI_COMM_WORLD_SIZE": ranks,
    }


def findings(name, *arguments, env=None):
    folder = scratch_folder()
    ranks = [rank_variables(rank, 2) for rank in range(2)] if name == "shared_gpu" else [{}]
    env = VIRTUAL_CLOCK | (env or {})
    for variables in ranks:
        recording = record_workload(name, *arguments, env=variables | env, folder=folder)
    return report(recording.logs)["findings"]


@pytest.mark.parametrize("page_size", PAGE_SIZES)
@pytest.mark.parametrize("name", CASES)
def test_the_finding_comes_first_and_its_fix_removes_it(name, page_size):
    finding_id, allocation, advice = CASES[name]
    env = {"SIM_PAGE_SIZE": page_size}
    found = findings(name, env=env)
    assert [finding["id"] for finding in found][:1] == [finding_id]
    assert re.match(allocation, found[0]["allocation"])
    assert advice in found[0]["advice"]
    assert found[0]["saving"]["gpu_ns"] + found[0]["saving"]["host_ns"] > 0
    fixed = findings(name, "--fixed", env=env)
    assert finding_id not in {finding["id"] for finding in fixed}


def test_data_that_both_sides_only_read_is_one_ping_pong():
    (finding,) = (f for f in findings("read_only_sharing") if f["allocation"] == "table")
    assert finding["id"] == "ping-pong"
    assert "read-mostly" in [remedy["id"] for remedy in finding["remedies"]]


def test_false_sharing_names_both_arrays():
    finding = findings("false_sharing")[0]
    for name in ("gpu_tallies", "host_tallies"):
        assert name in finding["allocation"] + finding["evidence"]


def test_grace_hopper_gets_its_own_cure_for_ping_pong():
    env = {"SIM_COHERENT": 1, "SIM_PAGE_SIZE": 65536}
    finding = findings("ping_pong", env=env)[0]
    assert finding["id"] == "ping-pong"
    assert "cudaMemAdviseSetPreferredLocation" in finding["advice"]
    assert "cudaMemAdviseSetAccessedBy" in finding["advice"]
    assert "ping-pong" not in {f["id"] for f in findings("ping_pong", "--fixed", env=env)}


@pytest.mark.parametrize("name", ("stream_add", "ping_pong", "gpu_first_touch", "wasted_prefetch"))
def test_a_fully_prefetched_run_gets_no_finding(name):
    assert findings(name, "--fixed") == []
