"""Workloads on simulated machines whose records are easy to misread."""

from simulated import VIRTUAL_CLOCK, record_workload

COUNTERS = {"SIM_COHERENT": 1, "SIM_ACCESS_COUNTERS": 1, "SIM_PAGE_SIZE": 65536}

# Name: the workload with its arguments, and the simulator's variables.
DRIVER_CASES = {
    "counters": (["counter_bounce"], COUNTERS),
    "counters_once": (["counter_bounce", "--once"], COUNTERS),
    "counters_evict": (["oversubscription"], COUNTERS),
    "throttled_together": (["thrashing_table"], {"SIM_FAULT_BATCH": 256}),
    "staged": (["gpu_bounce"], {"SIM_NO_PEER_ACCESS": 1}),
    "read_mostly_evict": (["read_mostly_excess"], {"SIM_GPU_MIB": 8}),
    "read_mostly_prefetch": (["read_mostly_excess", "--prefetch"], {"SIM_GPU_MIB": 8}),
}


def record_case(name, *arguments, env=None):
    command, machine = DRIVER_CASES[name]
    return record_workload(*command, *arguments, env=VIRTUAL_CLOCK | machine | (env or {}))
