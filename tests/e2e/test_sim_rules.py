"""The simulated driver keeps the rules of CUDA's headers, and gives nothing away for free."""

import pytest
from collector_hosts import Log
from simulated import BREACH_STATUS, VIRTUAL_CLOCK, record, simulate

BYTES = 2 << 20
CALL_NS, HINT_NS, STAGING_NS, LINK_NS = 2000, 3900, 11600, BYTES // 12
COHERENT = {"SIM_COHERENT": 1}
NO_NODE = COHERENT | {"SIM_NUMA_NODE": -1}


def numbers(scenario, env=None):
    return [int(word) for word in simulate("scenarios", scenario, env=env).result.stdout.split()]


def test_a_prefetch_is_never_free_and_host_memory_costs_the_link():
    prefetch, copy, managed, device, pinned, pageable = numbers("costs", {"SIM_HMM": 1})
    assert (prefetch, copy) == (HINT_NS, CALL_NS + STAGING_NS + LINK_NS)
    assert managed == device == pinned - LINK_NS == pageable - LINK_NS


def test_a_kernel_cannot_use_malloc_memory_without_hmm():
    assert "cannot reach" in simulate("scenarios", "costs", status=BREACH_STATUS).result.stderr


def test_a_reset_frees_all_memory_but_that_of_pools():
    assert numbers("reset") == [False, False, True, True]


def test_waiting_for_one_gpu_does_not_wait_for_another():
    assert numbers("other_device", VIRTUAL_CLOCK | {"SIM_DEVICES": 2}) == [True, True]


def totals(scenario, env=None):
    return simulate("scenarios", scenario, env=env).ledger.totals()


def test_the_preferred_location_overrides_accessed_by():
    assert totals("preferred_and_mapped")["htod_bytes"] == BYTES


def test_a_coherent_gpu_fetches_evicted_pages_again_if_they_prefer_it_or_are_read_mostly():
    result = totals("evicted_with_advice", COHERENT | {"SIM_GPU_MIB": 4})
    assert (result["htod_bytes"], result["remote_map_bytes"]) == (3 * BYTES, 0)


def test_the_copy_at_the_preferred_location_outlasts_read_mostly():
    assert totals("end_of_read_mostly")["gpu_faults"] == 0


@pytest.mark.parametrize("env, moved", [(COHERENT, BYTES), (NO_NODE, 0)])
def test_malloc_memory_moves_only_to_a_gpu_that_is_a_numa_node(env, moved):
    assert totals("prefetch_malloc", env)["htod_bytes"] == moved


def test_the_cpu_cannot_map_a_thrashing_page_on_a_gpu_that_is_no_numa_node():
    assert (
        simulate("thrashing", env=NO_NODE).ledger.totals() == simulate("thrashing").ledger.totals()
    )


def test_arguments_that_cuda_refuses_are_refused():
    assert numbers("bad_arguments", COHERENT) == [True] * 7


def test_the_current_pool_is_the_default_unless_a_live_one_of_its_type_is_set():
    assert numbers("current_pool") == [True] * 4


def test_contexts_end_as_cuda_says():
    assert numbers("contexts") == [True] * 5


def test_the_driver_describes_its_gpus_as_cupti_does():
    env = {"SIM_DEVICES": 2, "SIM_GPU_MIB": 8}
    recording = record("scenarios", "device_facts", env=env | {"SIM_UUID": 5})
    *facts, first, second = recording.result.stdout.split()
    assert facts == [str(8 << 20), "1", "0", "CUDA_ERROR_INVALID_DEVICE", "101"]
    assert sorted(Log(recording.log).values("device", "device", "uuid")) == [
        (0, first),
        (1, second),
    ]
    others = simulate("scenarios", "device_facts", env=env).result.stdout.split()[-2:]
    assert len({first, second, *others}) == 4
